#include "index/blocks.h"

#include <cstring>
#include <numeric>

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

Region toBlocks(const Scan& scan, const Matrix& records, size_t firstSlot) {
  std::vector<uint32_t> all(records.count());
  std::iota(all.begin(), all.end(), 0);
  Region blocks(divideUp(all.size(), kBlockRecords) * scan.layout.bytes);
  appendToBlocks(scan, records, all, firstSlot, 0, blocks.data());
  return blocks;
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

void readFromBlock(const BlockLayout& layout, const uint8_t* block, size_t lane, uint8_t* record) {
  for (size_t quad = 0; quad < layout.quads; ++quad) {
    uint32_t codes = 0;
    std::memcpy(&codes, block + quad * kCacheLine + 4 * lane, sizeof codes);
    codes ^= 0x80808080;
    std::memcpy(record + 4 * quad, &codes, sizeof codes);
  }
}

}  // namespace nbnn
