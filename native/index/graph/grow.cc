// New nodes find each other through batched searches of inverted lists, which is many times cheaper
// than walking a graph once for each. They find the older nodes by walking.
#include "index/graph/grow.h"

#include <cmath>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <string_view>

#include "core/groups.h"
#include "core/random.h"
#include "index/graph/link.h"
#include "index/graph/walk.h"
#include "index/ivf.h"
#include "index/types.h"

namespace nbnn {
namespace {

double knob(const char* name, double value) { return getenv(name) ? atof(getenv(name)) : value; }

const size_t kNearCandidates = knob("NEAR", 64);
const size_t kFarCandidates = knob("FAR", 16);
// Each level of longer links is chosen from a sample this many times smaller.
const size_t kLevelRatio = knob("RATIO", 16);
const size_t kChecksPerRoot = knob("CHECKS", 10);
constexpr size_t kMostScannedWhole = 4096;
constexpr size_t kWalkChecks = 2000;

size_t rootOf(size_t count) { return static_cast<size_t>(std::sqrt(count)); }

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
                                 const Region& entryBlocks, const Matrix& records, const Job& job) {
  std::vector<Key> nearest(records.count() * kNearCandidates, kNoKey);
  const Scan scan(space.geometric(), old.twins.size());
  const Effort effort{kWalkChecks, 0, kNearCandidates};
  parallelRanges(job, records.count(), 64, [&](size_t first, size_t end) {
    Walker walker(old, entryBlocks, scan, effort, job);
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
  return trainIvfRouter(space, records, 2 * rootOf(records.count()), seed, job);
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
  const Effort effort{kChecksPerRoot * rootOf(sample.count()), 0, kFarCandidates};
  findNearest(*index, space, records, effort, job, [&](size_t i, std::span<const Key> keys) {
    Key candidates[64];
    std::ranges::transform(keys, candidates, [&](Key key) { return sampleNodes[slotIn(key)]; });
    linker.offer(members[i], {candidates, keys.size()});
  });
}

template <typename T>
Buffer<T> copyExtended(const Buffer<T>& values, size_t size, T fill) {
  Buffer<T> longer(size);
  std::fill(std::ranges::copy(values.readAll(), longer.data()).out, longer.data() + size, fill);
  return longer;
}

}  // namespace

GraphNodes growGraph(const Space& space, const GraphNodes& old, const Region& entryBlocks,
                     const Matrix& records, uint64_t seed, const Job& job) {
  const size_t firstSlot = old.twins.size(), firstNode = old.count();
  Random random(seed, firstSlot);
  GraphNodes nodes = old;
  nodes.twins = copyExtended(old.twins, firstSlot + records.count(), kNoSlot);
  std::vector<uint32_t> fresh = distinctRecords(records, firstSlot, nodes.twins.data(), job);

  std::vector<Key> oldNeighbours;
  if (firstNode > 0) {
    oldNeighbours = nearestOldNodes(space, old, entryBlocks, records, job);
    std::erase_if(fresh, [&](uint32_t i) {
      const Key nearest = oldNeighbours[i * kNearCandidates];
      if (nearest == kNoKey || !sameRecord(old.records, slotIn(nearest), records, i)) return false;
      uint32_t last = 0;
      old.forEachSlot(slotIn(nearest), [&](uint32_t slot) { return last = slot, true; });
      nodes.twins.data()[last] = firstSlot + i;
      return true;
    });
  }
  if (fresh.empty()) return nodes;

  Matrix added = fresh.size() == records.count() ? records : records.gather(fresh, job);
  const std::shared_ptr<const Router> router = routerFor(space, added, random.next(), job);
  if (router) {
    const Groups<uint32_t> cells = groupByLabel(router->assign(added, job), router->cells());
    std::vector<uint32_t> ordered(fresh.size());
    std::ranges::transform(cells.values(), ordered.begin(), [&](uint32_t i) { return fresh[i]; });
    fresh = std::move(ordered);
    added = records.gather(fresh, job);
  }
  const size_t count = firstNode + fresh.size();
  nodes.records = old.records.followedBy(added);
  nodes.links = copyExtended(old.links, count * nodes.degree, kNoSlot);
  nodes.slots = copyExtended(old.slots, count, kNoSlot);
  for (size_t i = 0; i < fresh.size(); ++i)
    nodes.slots.data()[firstNode + i] = firstSlot + fresh[i];

  Linker linker(space, nodes);
  std::vector<uint32_t> members(fresh.size());
  std::iota(members.begin(), members.end(), firstNode);
  if (kFarCandidates > 0) linkFar(space, added, members, linker, random, job);
  const Effort effort{kChecksPerRoot * rootOf(added.count()), 0, kNearCandidates};
  findNearest(
      *buildCellIndex(space, router, added, job), space, added, effort, job,
      [&](size_t i, std::span<const Key> keys) {
        linker.offer(firstNode + i, keys, firstNode);
        if (firstNode == 0) return;
        const Key* older = &oldNeighbours[fresh[i] * kNearCandidates];
        linker.offer(firstNode + i, {older, std::find(older, older + kNearCandidates, kNoKey)});
      });
  linker.addReverseLinks(firstNode, job);
  linker.adoptOrphans();

  const size_t entryCount =
      divideUp(fresh.size() * (16 + knob("ENTRIES", 0.5) * rootOf(count)), count);
  nodes.entries =
      copyExtended(old.entries, old.entries.size() + std::min(entryCount, fresh.size()), kNoSlot);
  std::ranges::transform(random.sample(entryCount, fresh.size()),
                         nodes.entries.data() + old.entries.size(),
                         [&](uint32_t i) { return firstNode + i; });
  return nodes;
}

}  // namespace nbnn
