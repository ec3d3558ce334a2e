#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace nbnn {

constexpr size_t kCacheLine = 64;

// Zeroed memory on a cache line. Large blocks use huge pages, cost nothing until they are touched,
// and go back to the system when freed.
std::shared_ptr<uint8_t> allocate(size_t bytes);

enum class Access : uint8_t { kScattered, kSoon };

// Tells the system how part of a mapped file will be read, so that it reads ahead or does not.
void advise(const void* start, size_t bytes, Access access);

}  // namespace nbnn
