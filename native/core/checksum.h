#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "core/memory.h"

namespace nbnn {

// Files are checksummed a page at a time.
constexpr size_t kPageBytes = 4096;

// XXH64.
uint64_t checksum(std::span<const uint8_t> bytes, uint64_t seed);

// Seeded with the page's number, so that a misplaced page fails too.
inline uint64_t checksumPage(const uint8_t* page, uint64_t number) {
  return checksum({page, kPageBytes}, number);
}

void verifyPage(const uint8_t* page, uint64_t number, uint64_t expected, const std::string& file);

// Verifies each page of a mapped file the first time that it is used, from any thread.
class PageVerifier {
 public:
  // The file holds `pages` pages, then their checksums.
  PageVerifier(std::shared_ptr<uint8_t> file, size_t pages, std::string name);

  void verify(const void* start, size_t bytes) const {
    const size_t offset = static_cast<const uint8_t*>(start) - file_.get();
    for (size_t page = offset / kPageBytes; page * kPageBytes < offset + bytes; ++page) {
      if (!verified_[page].load(std::memory_order_relaxed)) verifyFirstUse(page, offset + bytes);
    }
  }

 private:
  void verifyFirstUse(size_t page, size_t endOfRead) const;

  std::shared_ptr<uint8_t> file_;
  size_t pages_;
  std::string name_;
  std::unique_ptr<std::atomic<bool>[]> verified_;
};

}  // namespace nbnn
