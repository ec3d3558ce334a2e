#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "index/space.h"

namespace nbnn {

// An estimated squared distance that orders as an integer: the exact one between lossless records,
// and otherwise the bits of a float, which is never negative.
using Rank = int32_t;
constexpr Rank kNoLimit = INT32_MAX;
constexpr Rank kInfiniteFloatRank = 0x7f800000;

inline double estimateOf(bool lossless, Rank rank) {
  if (rank == kNoLimit) return INFINITY;
  return lossless ? rank : static_cast<double>(std::bit_cast<float>(rank));
}

// The largest rank that an estimate up to `estimate` can have.
inline Rank rankOf(bool lossless, double estimate) {
  if (estimate < 0) return -1;
  if (lossless) return estimate < kNoLimit ? static_cast<Rank>(estimate) : kNoLimit;
  return estimate < 1e38 ? std::bit_cast<Rank>(static_cast<float>(estimate)) + 1 : kNoLimit;
}

// A rank and a slot in one integer, so that ties go by insertion order.
using Key = int64_t;
constexpr Key kNoKey = INT64_MAX;

constexpr Key keyOf(Rank rank, uint32_t slot) { return Key{rank} << 32 | slot; }
constexpr Rank rankIn(Key key) { return static_cast<Rank>(key >> 32); }
constexpr uint32_t slotIn(Key key) { return static_cast<uint32_t>(key); }

// Numbers the group of a slot. 0 is none.
using GroupOf = std::function<uint64_t(uint32_t slot)>;

// The smallest keys offered so far. A short list is kept sorted by SIMD insertion, in storage that
// its owner provides on a cache line. A long one piles up, and is cut back now and then.
class Shortlist {
 public:
  static constexpr size_t kLongestSorted = 160;
  static constexpr size_t kKeysPerLine = kCacheLine / sizeof(Key);

  static size_t storageFor(size_t capacity) {
    return capacity > kLongestSorted ? 0 : roundUp(capacity, kKeysPerLine);
  }

  void start(size_t capacity, Rank limit, Key* storage) {
    capacity_ = std::min(capacity, kMaxSlots);
    sorted_ = capacity > kLongestSorted ? nullptr : storage;
    groupOf_ = nullptr;
    restart(limit);
  }

  // From now on a short list holds only the smallest key of each group.
  void keepOneOfEach(const GroupOf& groupOf) { groupOf_ = sorted_ != nullptr ? &groupOf : nullptr; }
  const GroupOf* groupOf() const { return groupOf_; }

  void restart(Rank limit) {
    limit_ = limit;
    pile_.clear();
    std::fill_n(sorted_, storageFor(capacity_), kNoKey);
  }

  size_t capacity() const { return capacity_; }

  // No key of a higher rank can enter.
  Rank limit() const { return limit_; }

  // The keys held, smallest first.
  std::span<const Key> keys();

  // The same, in any order, for a list that was never offered more than it holds.
  std::span<const Key> unsortedKeys() { return sorted_ != nullptr ? keys() : pile_; }

  // How far a search for `count` keys must look, judging by those found so far.
  Rank radius(size_t count) {
    if (count > capacity_) return limit_;
    if (sorted_ != nullptr) return std::min(limit_, rankIn(sorted_[count - 1]));
    return keys().size() < count ? limit_ : rankIn(pile_[count - 1]);
  }

  // For the kernels, which insert: see ScanKernels::offer.
  Key* sorted() { return sorted_; }
  void tighten() { limit_ = std::min(limit_, rankIn(sorted_[capacity_ - 1])); }
  // For the lists that they do not keep sorted themselves.
  bool isPlain() const { return sorted_ != nullptr && groupOf_ == nullptr; }
  void take(Key key, bool mayRepeat);

 private:
  void takeForGroup(Key key);

  Key* sorted_ = nullptr;
  uint32_t capacity_ = 0;
  Rank limit_ = kNoLimit;
  std::vector<Key> pile_;  // or the group of each sorted key
  const GroupOf* groupOf_ = nullptr;
};

}  // namespace nbnn
