// New nodes find each other through batched searches of inverted lists, which is many times cheaper
// than walking a graph once for each. They find the older nodes by walking.
#include "index/graph/grow.h"

#include <cstring>
#include <string_view>

#include "codec/codes.h"
#include "index/graph/link.h"
#include "index/graph/neighbours.h"
#include "index/graph/walk.h"
#include "index/ivf.h"
#include "index/rearrange.h"
#include "index/types.h"

namespace nbnn {
namespace {

constexpr size_t kNearCandidates = 64;
constexpr size_t kFarCandidates = 16, kFarAmongFamilies = 48;
// Each level of longer links is chosen from a sample this many times smaller.
constexpr size_t kLevelRatio = 16;
constexpr size_t kChecksPerRoot = 10, kCellsVisited = 20;
constexpr size_t kMostScannedWhole = 4096;
constexpr size_t kWalkChecks = 2000;

bool sameRecord(const Matrix& a, size_t rowOfA, const Matrix& b, size_t rowOfB) {
  return std::memcmp(a[rowOfA], b[rowOfB], a.stride()) == 0;
}

// Chains equal records in `twins`, and returns the first of each kind.
std::vector<uint32_t> distinctRecords(const Matrix& records, size_t firstSlot, uint32_t* twins,
                                      const Job& job) {
  std::vector<uint32_t> hashes(records.count());
  parallelRanges(job, records.count(), 4096, [&](size_t first, size_t end) {
    for (size_t i = first; i < end; ++i) {
      hashes[i] = std::hash<std::string_view>()(
          {reinterpret_cast<const char*>(records[i]), records.stride()});
    }
  });
  std::vector<uint32_t> latest(std::bit_ceil(2 * records.count()), kNoSlot), distinct;
  for (uint32_t i = 0; i < records.count(); ++i) {
    size_t place = hashes[i] & (latest.size() - 1);
    while (latest[place] != kNoSlot && (hashes[latest[place]] != hashes[i] ||
                                        !sameRecord(records, latest[place], records, i))) {
      place = (place + 1) & (latest.size() - 1);
    }
    if (latest[place] == kNoSlot) {
      distinct.push_back(i);
    } else {
      twins[firstSlot + latest[place]] = firstSlot + i;
    }
    latest[place] = i;
  }
  return distinct;
}

// For each record, kNearCandidates keys of old nodes, nearest first and padded with kNoKey.
std::vector<Key> nearestOldNodes(const Space& space, const GraphNodes& old,
                                 const EntryPoints& entries, const Matrix& records,
                                 const Job& job) {
  std::vector<Key> nearest(records.count() * kNearCandidates, kNoKey);
  const Scan scan(space.geometric(), old.twins.size());
  const Effort effort{kWalkChecks, 0, kNearCandidates};
  parallelRanges(job, records.count(), 64, [&](size_t first, size_t end) {
    Walker walker(space, old, entries, scan, effort, job);
    Collectors collectors(1, kNearCandidates);
    for (size_t i = first; i < end; ++i) {
      Collector& collector = collectors.start(0, scanKernels().prepare(scan, records[i]));
      walker.walk(collector.query, collector.list);
      std::ranges::copy(collector.list.keys(), &nearest[i * kNearCandidates]);
    }
  });
  return nearest;
}

std::shared_ptr<const Router> routerFor(const Space& space, const Matrix& records, uint64_t seed,
                                        const Job& job) {
  if (records.count() <= kMostScannedWhole) return nullptr;
  return trainIvfRouter(space.geometric(), records, 2 * rootOf(records.count()), seed, job);
}

// Whether the nearest in `index` are mostly of a record's own family, such as patches of one image.
// Their distances then rise steeply.
bool hasFamilies(const Space& space, const Structure& index, const Matrix& records,
                 const Effort& effort, const Job& job) {
  constexpr size_t kAsked = 200;
  constexpr double kSteep = 1.5;
  const Matrix asked = records.gather(Random(0).sample(kAsked, records.count()), job);
  std::atomic<size_t> steep = 0;
  findNearest(index, space, asked, effort, job, [&](size_t /*i*/, std::span<const Key> keys) {
    const auto distanceOf = [&](Key key) { return estimateOf(space.lossless(), rankIn(key)); };
    steep += keys.size() > 1 && distanceOf(keys.back()) > kSteep * distanceOf(keys[1]);
  });
  return 2 * steep > asked.count();
}

// Offers each of the nodes `members` its nearest in a sample of them, and so on within the sample.
void linkFar(const Space& space, const Matrix& records, const std::vector<uint32_t>& members,
             Linker& linker, Random& random, const Job& job) {
  const std::vector<uint32_t> chosen = random.sample(members.size() / kLevelRatio, members.size());
  if (chosen.size() < 2) return;
  const Matrix sample = records.gather(chosen, job);
  std::vector<uint32_t> sampleNodes(chosen.size());
  std::ranges::transform(chosen, sampleNodes.begin(), [&](uint32_t i) { return members[i]; });
  linkFar(space, sample, sampleNodes, linker, random, job);

  const StructurePtr index =
      buildCellIndex(space, routerFor(space, sample, random.next(), job), sample, job);
  Effort effort{kChecksPerRoot * rootOf(sample.count()), 0, kFarCandidates};
  // A query's neighbours come from several families, so these need links between them.
  if (hasFamilies(space, *index, records, effort, job)) effort.wanted = kFarAmongFamilies;
  findNearest(*index, space, records, effort, job, [&](size_t i, std::span<const Key> keys) {
    Key candidates[kFarAmongFamilies];
    std::ranges::transform(keys, candidates, [&](Key key) { return sampleNodes[slotIn(key)]; });
    linker.offer(members[i], {candidates, keys.size()});
  });
}

// The new places hold kNoSlot.
Buffer<uint32_t> copyExtended(const Buffer<uint32_t>& values, size_t size) {
  Buffer<uint32_t> longer(size);
  std::fill(std::ranges::copy(values.readAll(), longer.data()).out, longer.data() + size, kNoSlot);
  return longer;
}

// The place of the record that is nearest to the mean of them all.
size_t medoidOf(const Space& space, const Matrix& records) {
  std::vector<float> mean(space.dimensions);
  std::vector<const uint8_t*> members(records.count());
  for (size_t i = 0; i < members.size(); ++i)
    codeKernels().accumulate(space, members[i] = records[i], mean.data());
  for (float& value : mean) value /= static_cast<float>(members.size());
  Matrix centre(1, space.recordBytes());
  encodePoint(space, mean.data(), centre.writable(0));
  const Scan scan(space.geometric(), 0);
  std::vector<Rank> ranks(members.size());
  scanKernels().measure(scan, scanKernels().prepare(scan, centre[0]), members, ranks.data());
  return std::ranges::min_element(ranks) - ranks.begin();
}

// A medoid speaks for its surroundings far better than a node at random does.
std::vector<uint32_t> medoidsOf(const Space& space, const Matrix& added,
                                const Groups<uint32_t>& cells, const Job& job) {
  std::vector<uint32_t> medoids(cells.count(), kNoSlot);
  parallelFor(job, cells.count(), [&](size_t cell) {
    const size_t first = cells.between(0, cell).size();
    if (!cells[cell].empty())
      medoids[cell] = first + medoidOf(space, added.slice(first, cells[cell].size()));
  });
  std::erase(medoids, kNoSlot);
  return medoids;
}

// New nodes bring their share of entries, so that a new region of the space has some of its own.
void addEntries(GraphNodes& nodes, size_t firstNode, std::span<const uint32_t> candidates,
                Random& random) {
  const size_t added = nodes.count() - firstNode, known = nodes.entries.size();
  const size_t share = divideUp(added * (kBlockRecords + 2 * rootOf(nodes.count())), nodes.count());
  const std::vector<uint32_t> chosen = random.sample(share, candidates.size());
  nodes.entries = copyExtended(nodes.entries, known + chosen.size());
  for (size_t i = 0; i < chosen.size(); ++i)
    nodes.entries.data()[known + i] = firstNode + candidates[chosen[i]];
}

}  // namespace

std::span<const Key> Growth::oldNeighboursOf(size_t row) const {
  if (oldNeighbours_.empty()) return {};
  const Key* keys = &oldNeighbours_[row * kNearCandidates];
  return {keys, std::find(keys, keys + kNearCandidates, kNoKey)};
}

// A record that equals an old node's joins that node.
void Growth::joinOldTwins(const GraphNodes& old, const Matrix& records) {
  std::erase_if(fresh_, [&](uint32_t row) {
    const std::span<const Key> nearest = oldNeighboursOf(row);
    if (nearest.empty() || !sameRecord(old.records, slotIn(nearest[0]), records, row)) return false;
    uint32_t last = 0;
    old.forEachSlot(slotIn(nearest[0]), [&](uint32_t slot) {
      last = slot;
      return true;
    });
    nodes_.twins.data()[last] = old.twins.size() + row;
    return true;
  });
}

Growth::Growth(const Space& space, const GraphNodes& old, const EntryPoints& entries,
               Matrix records, uint64_t seed, const Job& job)
    : space_(space), random_(seed, old.twins.size()), nodes_(old) {
  const size_t firstSlot = old.twins.size();
  nodes_.twins = copyExtended(old.twins, firstSlot + records.count());
  fresh_ = distinctRecords(records, firstSlot, nodes_.twins.data(), job);
  if (old.count() > 0) oldNeighbours_ = nearestOldNodes(space, old, entries, records, job);
  joinOldTwins(old, records);
  if (fresh_.empty()) return;

  if (fresh_.size() < records.count()) records = rearranged(std::move(records), fresh_, job);
  router_ = routerFor(space, records, random_.next(), job);
  if (router_) {
    cells_ = groupByLabel(router_->assign(records, job), router_->cells());
    records = rearranged(std::move(records), cells_->values(), job);
    std::vector<uint32_t> ordered(fresh_.size());
    std::ranges::transform(cells_->values(), ordered.begin(),
                           [&](uint32_t i) { return fresh_[i]; });
    fresh_ = std::move(ordered);
  }
  nodes_.records = old.records.followedBy(records);
  nodes_.slots = copyExtended(old.slots, old.count() + fresh_.size());
  for (size_t i = 0; i < fresh_.size(); ++i)
    nodes_.slots.data()[old.count() + i] = firstSlot + fresh_[i];
}

GraphNodes Growth::linked(const Job& job) const {
  if (fresh_.empty()) return nodes_;
  GraphNodes nodes = nodes_;
  Random random = random_;
  const size_t firstNode = nodes.count() - fresh_.size();
  const Matrix added = nodes.records.slice(firstNode, fresh_.size());
  nodes.links = copyExtended(nodes.links, nodes.count() * nodes.degree);
  addEntries(nodes, firstNode,
             cells_ ? medoidsOf(space_, added, *cells_, job) : countFrom(0, fresh_.size()), random);

  Linker linker(space_, nodes);
  linkFar(space_, added, countFrom(firstNode, fresh_.size()), linker, random, job);
  const auto link = [&](size_t i, std::span<const Key> keys) {
    linker.offer(firstNode + i, keys, firstNode);
    if (firstNode > 0) linker.offer(firstNode + i, oldNeighboursOf(fresh_[i]));
  };
  if (cells_) {
    findNeighbours(space_, *router_, *cells_, added, kCellsVisited, kNearCandidates, job, link);
  } else {
    findNearest(*buildFlat(space_, added, job), space_, added,
                {Effort::kEverything, 0, kNearCandidates}, job, link);
  }
  linker.addReverseLinks(firstNode, job);
  linker.adoptOrphans();
  return nodes;
}

}  // namespace nbnn
