#include "index/graph/entries.h"

#include "index/blocks.h"
#include "index/nibbles.h"

namespace nbnn {
namespace {

constexpr size_t kSampledOneIn = 6, kBestOfSample = 4;
constexpr size_t kLeastSampled = 12 * kBlockRecords;

Region blocksOf(const Space& space, const Matrix& records, std::span<const uint32_t> slots) {
  const Scan scan(space, 0);
  Region blocks(divideUp(slots.size(), kBlockRecords) * scan.layout.bytes);
  fillBlocks(scan, records, slots, blocks.data());
  return blocks;
}

void scanBytes(const Scan& scan, const Region& blocks, size_t first, size_t end,
               Collector& collector, const Job& job) {
  Collector* pointer = &collector;
  scanRun(scan, blocks, first, end, {&pointer, 1}, job);
}

}  // namespace

EntryPoints::EntryPoints(const GraphNodes& nodes, const Space& from, const Space& to)
    : nodeCount_(nodes.count()), entryCount_(nodes.entries.size()) {
  const Matrix records = unpackRecords(from, nodes.records.gather(nodes.entries.readAll(), {}), {});
  all_ = blocksOf(to, records, nodes.entries.readAll());
  if (entryCount_ < kLeastSampled) return;
  std::vector<uint32_t> places;
  for (size_t place = kSampledOneIn / 2; place < entryCount_; place += kSampledOneIn)
    places.push_back(place);
  sample_ = blocksOf(to, records.gather(places, {}), places);
}

void EntryPoints::rankAll(Scan scan, Collector& nearest, const Job& job) const {
  scan.slotCount = nodeCount_;
  scan.hidden = {};
  scanBytes(scan, all_, 0, all_.size(), nearest, job);
}

void EntryPoints::rankSome(Scan scan, Collector& nearest, const Job& job) const {
  if (sample_.empty()) return rankAll(scan, nearest, job);
  alignas(kCacheLine) Key keys[Shortlist::kKeysPerLine];
  Collector best{nearest.query, {}};
  best.list.start(kBestOfSample, kNoLimit, keys);
  scan.slotCount = entryCount_;
  scan.hidden = {};
  scanBytes(scan, sample_, 0, sample_.size(), best, job);

  scan.slotCount = nodeCount_;
  const auto blockOf = [](Key key) { return slotIn(key) / kBlockRecords; };
  const std::span<const Key> found = best.list.keys();
  for (auto key = found.begin(); key != found.end(); ++key) {
    if (std::ranges::find(found.begin(), key, blockOf(*key), blockOf) != key) continue;
    const size_t first = blockOf(*key) * scan.layout.bytes;
    scanBytes(scan, all_, first, first + scan.layout.bytes, nearest, job);
  }
}

}  // namespace nbnn
