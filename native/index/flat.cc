// All the records in one run of blocks, in the order of their slots. Adding copies only the last
// block, so this is also where small writes go.
#include "index/blocks.h"
#include "index/types.h"

namespace nbnn {
namespace {

class Flat : public Structure {
 public:
  Flat(const Space& space, size_t size, Region full, Region last)
      : scan_(space, 0),
        space_(space),
        size_(size),
        full_(std::move(full)),
        last_(std::move(last)) {}

  size_t size() const override { return size_; }
  size_t bytes() const override { return full_.bytes() + last_.bytes(); }

  size_t search(const Scan& scan, std::span<Collector* const> collectors, const Effort& /*effort*/,
                const Job& job) const override {
    scanRun(scan, full_, 0, full_.size(), collectors, job);
    scanRun(scan, last_, 0, last_.size(), collectors, job);
    return size_ * collectors.size();
  }

  StructurePtr extended(const Matrix& records, const Job& job) const override {
    const size_t blockBytes = scan_.layout.bytes, filled = size_ % kBlockRecords;
    const size_t total = filled + records.count();
    Region blocks(divideUp(total, kBlockRecords) * blockBytes);
    std::ranges::copy(last_.readAll(), blocks.data());
    parallelRanges(job, total, 256 * kBlockRecords, [&](size_t first, size_t end) {
      first = std::max(first, filled);
      appendToBlocks(scan_, records, countFrom(first - filled, end - first), size_, first,
                     blocks.data());
    });
    const size_t fullBytes = total / kBlockRecords * blockBytes;
    const Region full = blocks.slice(0, fullBytes);
    return std::make_shared<Flat>(space_, size_ + records.count(),
                                  full_.empty() ? full : full_.followedBy(full.readAll()),
                                  blocks.slice(fullBytes, blocks.size() - fullBytes));
  }

  StructurePtr without(const Bitmap& /*removed*/, const Job& /*job*/) const override { return {}; }

  void read(std::span<const uint32_t> slots, Matrix& records, const Job& job) const override {
    const size_t blockBytes = scan_.layout.bytes;
    parallelRanges(job, slots.size(), 4096, [&](size_t first, size_t end) {
      for (size_t i = first; i < end; ++i) {
        const size_t start = slots[i] / kBlockRecords * blockBytes;
        readFromBlock(scan_,
                      start < full_.size() ? full_.read(start, blockBytes) : last_.readAll().data(),
                      slots[i] % kBlockRecords, records.writable(i));
      }
    });
  }

  void save(const Sections& sections) const override {
    sections.putPieces("blocks", {full_, last_});
  }

 private:
  Scan scan_;
  Space space_;
  size_t size_;
  Region full_, last_;
};

StructurePtr load(const Space& space, size_t size, const Sections& sections) {
  const size_t blockBytes = BlockLayout(space).bytes, fullBytes = size / kBlockRecords * blockBytes;
  Sections::Pieces pieces = sections.pieces("blocks");
  if (pieces.size() == 1 && pieces[0].size() >= fullBytes) {
    pieces = {pieces[0].slice(0, fullBytes),
              pieces[0].slice(fullBytes, pieces[0].size() - fullBytes)};
  }
  requireIntact(pieces.size() == 2 && pieces[0].size() == fullBytes &&
                    pieces[1].size() == (size % kBlockRecords == 0 ? 0 : blockBytes),
                "number of vectors");
  return std::make_shared<Flat>(space, size, pieces[0], pieces[1]);
}

}  // namespace

constinit const StructureType kFlat = {
    "flat",
    [](const Plan& /*given*/, size_t /*size*/) { return Plan{}; },
    [](const Space& space, Matrix&& records, const Plan& /*plan*/, const Job& job) {
      return Flat(space, 0, {}, {}).extended(records, job);
    },
    load,
};

}  // namespace nbnn
