#pragma once

#include "core/lazy.h"
#include "query/indexed_vectors.h"

namespace nbnn {

// The slots of one segment that a filter admits, in whichever form a search needs.
class Selection {
 public:
  // `isKept` says that later searches will use it too.
  Selection(Bitmap slots, bool isKept);
  // `slots` ascend.
  explicit Selection(std::vector<uint32_t> slots);

  size_t count() const { return count_; }
  // Counts these queries, and tells whether so many have come that a copy will pay for itself.
  bool isInUse(size_t queries) const;
  size_t bytes() const { return bytes_; }

  const Bitmap& bits() const;
  std::span<const uint32_t> slots() const;

  // Scans the selected records alone, unless a scan of all costs less. With `mayCopy`, it keeps
  // them side by side once they have been asked for often enough.
  bool scan(const IndexedVectors& vectors, const Scan& scan, std::span<Collector* const> collectors,
            bool mayCopy, const Job& job) const;

 private:
  const Region& blocks(const IndexedVectors& vectors, const Job& job) const;

  size_t count_;
  bool isKept_ = false;
  Lazy<Bitmap> bits_;
  Lazy<std::vector<uint32_t>> slots_;
  Lazy<Region> blocks_;
  mutable std::atomic<size_t> scans_ = 0, uses_ = 0;
  mutable std::atomic<size_t> bytes_ = sizeof(Selection);
};

using SelectionPtr = std::shared_ptr<const Selection>;

}  // namespace nbnn
