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

uint64_t wordAt(const uint8_t* bytes) {
  uint64_t word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

uint64_t absorb(uint64_t lane, uint64_t word) {
  return std::rotl(lane + word * kPrime2, 31) * kPrime1;
}

}  // namespace

uint64_t checksumPage(const uint8_t* page, uint64_t number) {
  uint64_t a = number + kPrime1 + kPrime2, b = number + kPrime2, c = number, d = number - kPrime1;
  for (const uint8_t* stripe = page; stripe < page + kPageBytes; stripe += 32) {
    a = absorb(a, wordAt(stripe));
    b = absorb(b, wordAt(stripe + 8));
    c = absorb(c, wordAt(stripe + 16));
    d = absorb(d, wordAt(stripe + 24));
  }
  uint64_t hash = std::rotl(a, 1) + std::rotl(b, 7) + std::rotl(c, 12) + std::rotl(d, 18);
  for (const uint64_t lane : {a, b, c, d}) hash = (hash ^ absorb(0, lane)) * kPrime1 + kPrime4;
  hash += kPageBytes;
  hash = (hash ^ (hash >> 33)) * kPrime2;
  hash = (hash ^ (hash >> 29)) * kPrime3;
  return hash ^ (hash >> 32);
}

PageVerifier::PageVerifier(const MappedFile& file, size_t pages, std::string name)
    : file_(file.bytes), pages_(pages), name_(std::move(name)) {
  require(pages <= file.size / (kPageBytes + sizeof(uint64_t)), "more pages than the file holds");
  verified_ = std::make_unique<std::atomic<bool>[]>(pages);
}

void PageVerifier::verifyPage(size_t page, size_t endOfRead) const {
  // A long read must not fetch page by page from a section that is otherwise scattered.
  constexpr size_t kAheadPages = 64;
  if (page % kAheadPages == 0 && endOfRead >= (page + kAheadPages) * kPageBytes) {
    advise(file_.get() + page * kPageBytes, kAheadPages * kPageBytes, Access::kSoon);
  }
  const uint8_t* checksums = file_.get() + pages_ * kPageBytes;
  if (checksumPage(file_.get() + page * kPageBytes, page) !=
      wordAt(checksums + page * sizeof(uint64_t))) {
    throw Error("DAMAGED_FILE", name_ + " is damaged: the block at byte " +
                                    std::to_string(page * kPageBytes) + " fails its checksum");
  }
  verified_[page].store(true, std::memory_order_relaxed);
}

}  // namespace nbnn
