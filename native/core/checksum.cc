#include "core/checksum.h"

#include <bit>
#include <cstring>
#include <utility>

#include "core/error.h"

namespace nbnn {
namespace {

constexpr uint64_t kPrime1 = 0x9e3779b185ebca87;
constexpr uint64_t kPrime2 = 0xc2b2ae3d27d4eb4f;
constexpr uint64_t kPrime3 = 0x165667b19e3779f9;
constexpr uint64_t kPrime4 = 0x85ebca77c2b2ae63;
constexpr uint64_t kPrime5 = 0x27d4eb2f165667c5;

template <typename Word = uint64_t>
uint64_t wordAt(const uint8_t* bytes) {
  Word word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

uint64_t absorb(uint64_t lane, uint64_t word) {
  return std::rotl(lane + word * kPrime2, 31) * kPrime1;
}

uint64_t hashStripes(const uint8_t* stripe, const uint8_t* end, uint64_t seed) {
  uint64_t a = seed + kPrime1 + kPrime2, b = seed + kPrime2, c = seed, d = seed - kPrime1;
  for (; stripe < end; stripe += 32) {
    a = absorb(a, wordAt(stripe));
    b = absorb(b, wordAt(stripe + 8));
    c = absorb(c, wordAt(stripe + 16));
    d = absorb(d, wordAt(stripe + 24));
  }
  uint64_t hash = std::rotl(a, 1) + std::rotl(b, 7) + std::rotl(c, 12) + std::rotl(d, 18);
  for (const uint64_t lane : {a, b, c, d}) hash = (hash ^ absorb(0, lane)) * kPrime1 + kPrime4;
  return hash;
}

}  // namespace

uint64_t checksum(std::span<const uint8_t> bytes, uint64_t seed) {
  const uint8_t* next = bytes.data() + bytes.size() / 32 * 32;
  const uint8_t* end = bytes.data() + bytes.size();
  uint64_t hash = bytes.size() < 32 ? seed + kPrime5 : hashStripes(bytes.data(), next, seed);
  hash += bytes.size();
  for (; end - next >= 8; next += 8) {
    hash = std::rotl(hash ^ absorb(0, wordAt(next)), 27) * kPrime1 + kPrime4;
  }
  if (end - next >= 4) {
    hash = std::rotl(hash ^ wordAt<uint32_t>(next) * kPrime1, 23) * kPrime2 + kPrime3;
    next += 4;
  }
  for (; next < end; ++next) hash = std::rotl(hash ^ *next * kPrime5, 11) * kPrime1;
  hash = (hash ^ (hash >> 33)) * kPrime2;
  hash = (hash ^ (hash >> 29)) * kPrime3;
  return hash ^ (hash >> 32);
}

void verifyPage(const uint8_t* page, uint64_t number, uint64_t expected, const std::string& file) {
  if (checksumPage(page, number) == expected) return;
  throw damaged(file,
                "the block at byte " + std::to_string(number * kPageBytes) + " fails its checksum");
}

PageVerifier::PageVerifier(std::shared_ptr<uint8_t> file, size_t pages, std::string name)
    : file_(std::move(file)),
      pages_(pages),
      name_(std::move(name)),
      verified_(std::make_unique<std::atomic<bool>[]>(pages)) {}

void PageVerifier::verifyFirstUse(size_t page, size_t endOfRead) const {
  // A long read must not fetch page by page from a section that is otherwise scattered.
  constexpr size_t kAheadPages = 64;
  if (page % kAheadPages == 0 && endOfRead >= (page + kAheadPages) * kPageBytes) {
    advise(file_.get() + page * kPageBytes, kAheadPages * kPageBytes, Access::kSoon);
  }
  const uint8_t* checksums = file_.get() + pages_ * kPageBytes;
  verifyPage(file_.get() + page * kPageBytes, page, wordAt(checksums + page * sizeof(uint64_t)),
             name_);
  verified_[page].store(true, std::memory_order_relaxed);
}

}  // namespace nbnn
