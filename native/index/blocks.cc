#include "index/blocks.h"

#include <cstring>

#include "index/nibbles.h"

namespace nbnn {

void appendToBlocks(const Scan& scan, const Matrix& records, std::span<const uint32_t> members,
                    size_t firstSlot, size_t filled, uint8_t* blocks) {
  const uint8_t* sources[kBlockRecords];
  uint32_t slots[kBlockRecords];
  while (!members.empty()) {
    const size_t firstLane = filled % kBlockRecords;
    const size_t count = std::min(members.size(), kBlockRecords - firstLane);
    for (size_t i = 0; i < count; ++i) {
      if (i + count < members.size()) records.prefetch(members[i + count]);
      sources[i] = records[members[i]];
      slots[i] = firstSlot + members[i];
    }
    scanKernels().interleave(scan, {sources, count}, slots, firstLane,
                             blocks + filled / kBlockRecords * scan.layout.bytes);
    filled += count;
    members = members.subspan(count);
  }
}

void fillBlocks(const Scan& scan, const Matrix& records, std::span<const uint32_t> slots,
                uint8_t* blocks) {
  const uint8_t* sources[kBlockRecords];
  for (size_t first = 0; first < slots.size(); first += kBlockRecords) {
    const size_t count = std::min(kBlockRecords, slots.size() - first);
    for (size_t i = 0; i < count; ++i) sources[i] = records[first + i];
    scanKernels().interleave(scan, {sources, count}, &slots[first], 0,
                             blocks + first / kBlockRecords * scan.layout.bytes);
  }
}

void scanRun(const Scan& scan, const Region& blocks, size_t firstByte, size_t endByte,
             std::span<Collector* const> collectors, const Job& job, Upcoming upcoming) {
  constexpr size_t kCachedBytes = 256 << 10;
  const size_t piece = endByte - firstByte <= kCachedBytes
                           ? kCachedBytes
                           : roundUp(kCachedBytes, 4 * scan.layout.bytes);
  for (size_t start = firstByte; start < endByte; start += piece) {
    job.throwIfCancelled();
    const size_t bytes = std::min(piece, endByte - start);
    const size_t left = endByte - start - bytes;
    const Upcoming next = left > 0 ? Upcoming(blocks.address(start + bytes), left) : upcoming;
    scanKernels().scan(scan, {blocks.read(start, bytes), bytes}, collectors,
                       next.first(std::min(piece, next.size())));
  }
}

uint32_t slotInBlock(const BlockLayout& layout, const uint8_t* block, size_t lane) {
  uint32_t slot = 0;
  std::memcpy(&slot, block + layout.slots + 4 * lane, sizeof slot);
  return slot;
}

void readFromBlock(const Scan& scan, const uint8_t* block, size_t lane, uint8_t* record) {
  const BlockLayout& layout = scan.layout;
  for (size_t quad = 0; quad < layout.lines; ++quad) {
    uint32_t codes = 0;
    std::memcpy(&codes, block + quad * kCacheLine + 4 * lane, sizeof codes);
    if (scan.packed) {
      const uint32_t high = highQuad(codes);
      std::memcpy(record + 4 * (layout.lines + quad), &high, sizeof high);
    }
    codes = scan.packed ? lowQuad(codes) : codes ^ 0x80808080;
    std::memcpy(record + 4 * quad, &codes, sizeof codes);
  }
  if (scan.lossless) return;
  CodeFactors factors{};
  float norm = 0;
  std::memcpy(&factors.scale, block + layout.scales + 4 * lane, sizeof factors.scale);
  std::memcpy(&norm, block + layout.norms + 4 * lane, sizeof norm);
  const double squares = norm / (static_cast<double>(factors.scale) * factors.scale);
  if (squares > 0) factors.squares = std::lrint(std::min<double>(squares, INT32_MAX));
  std::memcpy(record + scan.recordBytes - sizeof factors, &factors, sizeof factors);
}

void copyLane(const BlockLayout& layout, const uint8_t* source, size_t sourceLane, uint8_t* target,
              size_t targetLane, uint32_t slot) {
  for (size_t line = 0; line < layout.slots; line += kCacheLine) {
    std::memcpy(target + line + 4 * targetLane, source + line + 4 * sourceLane, 4);
  }
  std::memcpy(target + layout.slots + 4 * targetLane, &slot, sizeof slot);
}

}  // namespace nbnn
