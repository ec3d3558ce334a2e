#include "query/selection.h"

#include "index/blocks.h"

namespace nbnn {
namespace {

// A copy pays for itself after about so many scans. Many filters, such as one on the present time,
// never come again.
constexpr size_t kScansBeforeCopy = 3;

}  // namespace

Selection::Selection(Bitmap slots, bool isKept) : count_(slots.count()), isKept_(isKept) {
  const size_t asBits = slots.words().size_bytes(), asList = count_ * sizeof(uint32_t);
  bytes_ += std::min(asBits, asList);
  if (asList < asBits) {
    slots_.get([&] { return slots.members(); });
  } else {
    bits_.get([&] { return std::move(slots); });
  }
}

Selection::Selection(std::vector<uint32_t> slots) : count_(slots.size()) {
  slots_.get([&] { return std::move(slots); });
}

bool Selection::isInUse(size_t queries) const {
  return isKept_ && (uses_ > kScansBeforeCopy || (uses_ += queries) > kScansBeforeCopy);
}

const Bitmap& Selection::bits() const {
  return bits_.get([&] {
    Bitmap bits(count_ == 0 ? 0 : slots().back() + 1);
    for (const uint32_t slot : slots()) bits.add(slot);
    bytes_ += bits.words().size_bytes();
    return bits;
  });
}

std::span<const uint32_t> Selection::slots() const {
  return slots_.get([&] {
    bytes_ += count_ * sizeof(uint32_t);
    return bits().members();
  });
}

bool Selection::scan(const IndexedVectors& vectors, const Scan& scan,
                     std::span<Collector* const> collectors, bool mayCopy, const Job& job) const {
  const Structure& structure = *vectors.structure;
  if (!mayCopy || (!blocks_.isMade() && (scans_ += collectors.size()) <= kScansBeforeCopy)) {
    const double share = static_cast<double>(count_) / static_cast<double>(structure.size());
    if (collectors.size() <= kScansBeforeCopy && share <= structure.mostScannedInPlace()) {
      for (Collector* collector : collectors) structure.scanInPlace(scan, slots(), *collector);
      return true;
    }
    if (!mayCopy || share * (1 + structure.readCost()) >= 1) return false;
  }
  const Region& copy = blocks(vectors, job);
  scanRun(scan, copy, 0, copy.size(), collectors, job);
  return true;
}

const Region& Selection::blocks(const IndexedVectors& vectors, const Job& job) const {
  return blocks_.get([&] {
    const Scan scan(vectors.quantizer.codeSpace(), 0);
    Region blocks(divideUp(count_, kBlockRecords) * scan.layout.bytes);
    parallelRanges(job, count_, 8 * kBlockRecords, [&](size_t first, size_t end) {
      const std::span<const uint32_t> some = slots().subspan(first, end - first);
      Matrix records(some.size(), scan.recordBytes);
      vectors.structure->read(some, records, job.serial());
      fillBlocks(scan, records, some, blocks.data() + first / kBlockRecords * scan.layout.bytes);
    });
    bytes_ += blocks.bytes();
    return blocks;
  });
}

}  // namespace nbnn
