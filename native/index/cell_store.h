#pragma once

#include "core/groups.h"
#include "index/structure.h"

namespace nbnn {

// Records grouped into cells, each a contiguous run of blocks.
class CellStore {
 public:
  // Empty cells.
  CellStore(const Space& space, size_t cells);
  CellStore(const Space& space, size_t cells, const Sections& sections);

  // A copy in which cell c also holds the records members[c], from slot `firstSlot` on.
  CellStore extended(const Matrix& records, const Groups<uint32_t>& members, size_t firstSlot,
                     const Job& job) const;

  // A copy in which each slot has its number in `numbers`, and is gone if that is kNoSlot.
  CellStore renumbered(std::span<const uint32_t> numbers, const Job& job) const;

  size_t bytes() const { return blocks_.bytes() + sizes_.bytes(); }
  std::span<const uint32_t> sizes() const { return sizes_.readAll(); }

  // Scans the cells from `first` up to `end`.
  void scan(const Scan& scan, size_t first, size_t end, std::span<Collector* const> collectors,
            const Job& job, Upcoming upcoming = {}) const;

  // Scans at least the first counts[c] records of each cell c.
  void scanFronts(const Scan& scan, std::span<const uint32_t> counts,
                  std::span<Collector* const> collectors, const Job& job) const;

  Upcoming bytesOf(size_t cell) const {
    return {blocks_.address(starts_[cell]), starts_[cell + 1] - starts_[cell]};
  }

  // The share of these cells' records that a scan sees, by about so many samples.
  double visibleShare(const Scan& scan, std::span<const uint32_t> cells, size_t samples) const;

  // For each slot, its position among the lanes of the first `cells` cells.
  std::vector<uint32_t> positions(size_t cells, size_t slots) const;
  void read(size_t position, uint8_t* record) const;

  void save(const Sections& sections) const;

 private:
  void locateCells();

  Scan scan_;
  Space space_;
  BlockLayout layout_;
  Region blocks_;
  Buffer<uint32_t> sizes_;
  std::vector<size_t> starts_;  // in bytes, with the end as the last
};

}  // namespace nbnn
