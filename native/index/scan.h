// The inner loops of every search.
#pragma once

#include <span>

#include "index/shortlist.h"
#include "index/space.h"
#include "simd/level.h"

namespace nbnn {

// A block holds 16 records with their dimensions interleaved four at a time, so that one
// dot-product instruction advances 16 distances. Each part is a cache line:
//   one line for each quad of dimensions, as unsigned bytes (code + 128), or for two if packed
//   the squared lengths: int32 if lossless, else float
//   the scales, unless lossless
//   the slots, kNoSlot where a lane is unused
constexpr size_t kBlockRecords = 16;

struct BlockLayout {
  explicit BlockLayout(const Space& space)
      : lines(space.packed ? space.quads() / 2 : space.quads()),
        norms(lines * kCacheLine),
        scales(norms + kCacheLine),
        slots(space.lossless() ? scales : scales + kCacheLine),
        bytes(slots + kCacheLine) {}

  size_t lines, norms, scales, slots, bytes;
};

// A record, with the terms of its distances that do not depend on the other record.
struct Query {
  const uint8_t* record;
  int32_t sum;      // of the codes
  int32_t squares;  // of the codes
  float scale;
  float norm;  // what every estimate starts from: the squared length, but for `ip`
};

struct Collector {
  Query query;
  Shortlist list;
  // The search stopped at its budget, so the list says nothing.
  bool abandoned = false;
  // The query is the vector of this slot, so a graph can start there.
  uint32_t ownSlot = kNoSlot;
};

// What all the queries of one scan share.
struct Scan {
  explicit Scan(const Space& space, size_t slotCount, Selector hidden = {})
      : layout(space),
        lossless(space.lossless()),
        packed(space.packed),
        quads(space.quads()),
        recordBytes(space.recordBytes()),
        normWeight(space.metric == Metric::kInnerProduct ? 0 : 1),
        slotCount(slotCount),
        hidden(hidden) {}

  BlockLayout layout;
  bool lossless, packed;
  size_t quads, recordBytes;
  float normWeight;
  size_t slotCount;
  Selector hidden;
  bool mayRepeat = false;  // a slot is stored more than once
  bool isOneOff = false;   // so nothing is worth keeping for the next
};

// Memory that will be scanned next. A scan fetches it bit by bit, while its own work is in the
// cache.
using Upcoming = std::span<const uint8_t>;

// Memory of the calling thread, for the kernels. Its content lasts while `bytes` stays the same.
inline uint8_t* scanScratch(size_t bytes) {
  thread_local std::vector<uint8_t> scratch;
  scratch.resize(bytes);
  return scratch.data();
}

struct ScanKernels {
  Query (*prepare)(const Scan&, const uint8_t* record);
  // Offers every visible record of the blocks to every collector.
  void (*scan)(const Scan&, std::span<const uint8_t> blocks, std::span<Collector* const>, Upcoming);
  // Ranks scattered records, which are packed if the scan is.
  void (*measure)(const Scan&, const Query&, std::span<const uint8_t* const> records, Rank* ranks);
  void (*offer)(Shortlist&, Key);
  // Fills lanes of a block from `firstLane`, and marks those after them as unused.
  void (*interleave)(const Scan&, std::span<const uint8_t* const> records, const uint32_t* slots,
                     size_t firstLane, uint8_t* block);
};
NBNN_DISPATCH(ScanKernels, scanKernels)

// Collectors that are searched together, with the storage of their lists.
class Collectors {
 public:
  Collectors(size_t count, size_t capacity)
      : collectors_(count),
        pointers_(count),
        capacity_(capacity),
        storage_(count * Shortlist::storageFor(capacity)) {}

  Collector& start(size_t index, const Query& query, Rank limit = kNoLimit) {
    Collector& collector = collectors_[index];
    collector.query = query;
    collector.abandoned = false;
    collector.list.start(capacity_, limit,
                         storage_.data() + index * Shortlist::storageFor(capacity_));
    pointers_[index] = &collector;
    return collector;
  }

  Collector& operator[](size_t index) { return collectors_[index]; }
  std::span<Collector* const> all() const { return pointers_; }

 private:
  std::vector<Collector> collectors_;
  std::vector<Collector*> pointers_;
  size_t capacity_;
  Buffer<Key> storage_;
};

}  // namespace nbnn
