#include "index/cell_store.h"

#include "index/blocks.h"

namespace nbnn {

CellStore::CellStore(const Space& space, size_t cells)
    : scan_(space, 0), space_(space), layout_(space), sizes_(cells) {
  locateCells();
}

CellStore::CellStore(const Space& space, size_t cells, const Sections& sections)
    : scan_(space, 0),
      space_(space),
      layout_(space),
      blocks_(sections.get("blocks")),
      sizes_(sections.get<uint32_t>("sizes")) {
  requireIntact(sizes_.size() == cells, "number of cells");
  locateCells();
  requireIntact(std::is_sorted(starts_.begin(), starts_.end()) && starts_.back() == blocks_.size(),
                "cell sizes");
}

void CellStore::save(const Sections& sections) const {
  sections.put("blocks", blocks_);
  sections.put("sizes", sizes_);
}

void CellStore::locateCells() {
  starts_.assign(1, 0);
  for (const uint32_t size : sizes()) {
    starts_.push_back(starts_.back() + divideUp(size, kBlockRecords) * layout_.bytes);
  }
}

CellStore CellStore::extended(const Matrix& records, const Groups<uint32_t>& members,
                              size_t firstSlot, const Job& job) const {
  // A large cell is shared out among the threads in pieces of whole blocks.
  constexpr size_t kPiece = 256 * kBlockRecords;
  struct Piece {
    size_t cell, first, end;
  };
  const std::span<const uint32_t> oldSizes = sizes();
  CellStore larger(space_, oldSizes.size());
  std::vector<Piece> pieces;
  for (size_t cell = 0; cell < oldSizes.size(); ++cell) {
    const size_t size = oldSizes[cell] + members[cell].size();
    larger.sizes_.data()[cell] = size;
    for (size_t first = 0; first < size; first += kPiece) {
      pieces.push_back({cell, first, std::min(size, first + kPiece)});
    }
  }
  larger.locateCells();
  larger.blocks_ = Region(larger.starts_.back());

  parallelRanges(job, pieces.size(), 16, [&](size_t firstPiece, size_t endPiece) {
    for (const auto [cell, first, end] :
         std::span(pieces).subspan(firstPiece, endPiece - firstPiece)) {
      uint8_t* run = larger.blocks_.data() + larger.starts_[cell];
      const size_t firstNew = std::clamp<size_t>(oldSizes[cell], first, end);
      if (firstNew > first) {
        const size_t offset = first / kBlockRecords * layout_.bytes;
        const size_t bytes = divideUp(firstNew, kBlockRecords) * layout_.bytes - offset;
        std::copy_n(blocks_.read(starts_[cell] + offset, bytes), bytes, run + offset);
      }
      if (firstNew == end) continue;
      appendToBlocks(scan_, records,
                     members[cell].subspan(firstNew - oldSizes[cell], end - firstNew), firstSlot,
                     firstNew, run);
    }
  });
  return larger;
}

CellStore CellStore::renumbered(std::span<const uint32_t> numbers, const Job& job) const {
  const auto forEachKept = [&](auto use) {
    parallelRanges(job, sizes_.size(), 16, [&](size_t first, size_t end) {
      for (size_t cell = first; cell < end; ++cell) {
        const uint8_t* run = blocks_.read(starts_[cell], starts_[cell + 1] - starts_[cell]);
        for (size_t i = 0, kept = 0, size = *sizes_.read(cell, 1); i < size; ++i) {
          const uint8_t* block = run + i / kBlockRecords * layout_.bytes;
          const uint32_t slot = slotInBlock(layout_, block, i % kBlockRecords);
          requireIntact(slot < numbers.size(), "slot");
          if (numbers[slot] != kNoSlot) use(cell, kept++, block, i % kBlockRecords, numbers[slot]);
        }
      }
    });
  };
  CellStore smaller(space_, sizes_.size());
  forEachKept([&](size_t cell, size_t place, auto...) { smaller.sizes_.data()[cell] = place + 1; });
  smaller.locateCells();
  smaller.blocks_ = Region(smaller.starts_.back());
  forEachKept([&](size_t cell, size_t place, const uint8_t* block, size_t lane, uint32_t slot) {
    uint8_t* target =
        smaller.blocks_.data() + smaller.starts_[cell] + place / kBlockRecords * layout_.bytes;
    if (place % kBlockRecords == 0) scanKernels().interleave(scan_, {}, nullptr, 0, target);
    copyLane(layout_, block, lane, target, place % kBlockRecords, slot);
  });
  return smaller;
}

void CellStore::scan(const Scan& scan, size_t first, size_t end,
                     std::span<Collector* const> collectors, const Job& job,
                     Upcoming upcoming) const {
  scanRun(scan, blocks_, starts_[first], starts_[end], collectors, job, upcoming);
}

void CellStore::scanFronts(const Scan& scan, std::span<const uint32_t> counts,
                           std::span<Collector* const> collectors, const Job& job) const {
  for (size_t cell = 0; cell < counts.size(); ++cell) {
    const size_t end = std::min(
        starts_[cell + 1], starts_[cell] + divideUp(counts[cell], kBlockRecords) * layout_.bytes);
    scanRun(scan, blocks_, starts_[cell], end, collectors, job,
            cell + 1 < counts.size() ? bytesOf(cell + 1) : Upcoming());
  }
}

double CellStore::visibleShare(const Scan& scan, std::span<const uint32_t> cells,
                               size_t samples) const {
  double seen = 0, visible = 0;
  for (const uint32_t cell : cells) {
    const size_t size = *sizes_.read(cell, 1),
                 taken = std::min(size, divideUp(samples, cells.size()));
    for (size_t i = 0; i < taken; ++i) {
      // From cell to cell the places differ, since a cell is in the order of insertion.
      const size_t record = (i * size + size_t{cell} * 7919 % size) / taken;
      const uint8_t* block =
          blocks_.read(starts_[cell] + record / kBlockRecords * layout_.bytes, layout_.bytes);
      const uint32_t slot = slotInBlock(layout_, block, record % kBlockRecords);
      visible += slot < scan.slotCount && !scan.hidden.hides(slot);
      ++seen;
    }
  }
  return visible / std::max(1.0, seen);
}

std::vector<uint32_t> CellStore::positions(size_t cells, size_t slots) const {
  std::vector<uint32_t> positions(slots, kNoSlot);
  for (size_t block = 0; block * layout_.bytes < starts_[cells]; ++block) {
    const uint8_t* bytes = blocks_.read(block * layout_.bytes, layout_.bytes);
    for (size_t lane = 0; lane < kBlockRecords; ++lane) {
      const uint32_t slot = slotInBlock(layout_, bytes, lane);
      if (slot < slots) positions[slot] = block * kBlockRecords + lane;
    }
  }
  requireIntact(std::find(positions.begin(), positions.end(), kNoSlot) == positions.end(), "slot");
  return positions;
}

void CellStore::read(size_t position, uint8_t* record) const {
  const uint8_t* block = blocks_.read(position / kBlockRecords * layout_.bytes, layout_.bytes);
  readFromBlock(scan_, block, position % kBlockRecords, record);
}

}  // namespace nbnn
