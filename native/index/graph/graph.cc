// The structure for one query at a time: a proximity graph over the records.
#include "core/groups.h"
#include "core/lazy.h"
#include "index/blocks.h"
#include "index/graph/grow.h"
#include "index/graph/shrink.h"
#include "index/graph/walk.h"
#include "index/nibbles.h"
#include "index/types.h"

namespace nbnn {
namespace {

// From so many queries on, an exhaustive search pays for turning records into blocks.
constexpr size_t kWorthInterleaving = 8;
// Short records in the cache are measured far faster as blocks, so such a graph keeps those too
// once it has been scanned.
constexpr size_t kLongestKeptAsBlocks = 256, kMostBytesKeptAsBlocks = 32 << 20;

// A graph is linked in unpacked records.
StructurePtr packedGraph(const Space& space, GraphNodes nodes, const Job& job);

class Graph : public Structure {
 public:
  Graph(const Space& space, GraphNodes nodes)
      : space_(space), nodes_(std::move(nodes)), entries_(nodes_, space, space) {}

  size_t size() const override { return nodes_.twins.size(); }

  size_t bytes() const override {
    return nodes_.records.region().bytes() + nodes_.links.bytes() + nodes_.slots.bytes() +
           nodes_.twins.bytes() + entries_.bytes();
  }

  // In nanoseconds: each record is a cache miss and a place in the heap, while a scan streams.
  double examineCost() const override {
    constexpr size_t kCachedBytes = 24 << 20;
    const size_t bytes = BlockLayout(space_).bytes / kBlockRecords;
    return (19 + 0.03 * bytes) / (bytes * (size() * bytes <= kCachedBytes ? 0.014 : 0.03));
  }
  double readCost() const override { return 6; }
  size_t cheapChecks() const override {
    return std::clamp<size_t>(1200 * kCacheLine / nodes_.records.stride(), 300, 600);
  }

  size_t search(const Scan& scan, std::span<Collector* const> collectors, const Effort& effort,
                const Job& job) const override {
    const bool exhaustive = effort.checks >= nodes_.count();
    if (exhaustive && collectors.size() >= kWorthInterleaving) {
      forEachRun(scan,
                 [&](const Region& run) { scanRun(scan, run, 0, run.size(), collectors, job); });
      return size() * collectors.size();
    }
    if (exhaustive && !scan.isOneOff && nodes_.records.stride() <= kLongestKeptAsBlocks &&
        size() * nodes_.records.stride() <= kMostBytesKeptAsBlocks) {
      const Region& blocks = blocks_.get([&] {
        Region all(divideUp(size(), kBlockRecords) * scan.layout.bytes);
        size_t filled = 0;
        forEachRun(scan, [&](const Region& run) {
          requireIntact(run.size() <= all.size() - filled, "slot");
          std::ranges::copy(run.readAll(), all.data() + filled);
          filled += run.size();
        });
        return all;
      });
      scanRun(scan, blocks, 0, blocks.size(), collectors, job);
      return size() * collectors.size();
    }
    Walker walker(space_, nodes_, entries_, scan, effort, job);
    alignas(kCacheLine) Key keys[Shortlist::kLongestSorted];
    Shortlist found;
    GroupOf groupOfNode;
    size_t examined = 0;
    for (Collector* collector : collectors) {
      Shortlist& list = collector->list;
      found.start(list.capacity(), list.limit(), keys);
      if (list.groupOf() != nullptr) found.keepOneOfEach(groupOfNode = ofNodes(*list.groupOf()));
      const uint32_t own = collector->ownSlot;
      if (!exhaustive)
        examined +=
            walker.walk(collector->query, found, own == kNoSlot ? own : nodesOfSlots()[own]);
      const bool isShort =
          !exhaustive && (walker.gaveUp() || found.radius(effort.wanted) == kNoLimit);
      collector->abandoned = isShort && effort.budget != Effort::kEverything;
      if (collector->abandoned) continue;
      if (exhaustive || isShort) {
        found.restart(list.limit());
        examined += walker.sweep(collector->query, found);
      }
      offerSlots(scan, found.keys(), list);
    }
    return examined;
  }

  StructurePtr extended(const Matrix& records, const Job& job) const override {
    const Space plain = space_.unpacked();
    GraphNodes nodes =
        Growth(plain, unpackedNodes(job), {nodes_, space_, plain}, records, 0, job).linked(job);
    return packedGraph(space_, std::move(nodes), job);
  }

  StructurePtr without(const Bitmap& removed, const Job& job) const override {
    GraphNodes nodes = shrinkGraph(space_.unpacked(), unpackedNodes(job), removed, job);
    return nodes.entries.empty() ? nullptr : packedGraph(space_, std::move(nodes), job);
  }

  std::vector<uint32_t> slotsByPlace() const override {
    const Groups<uint32_t> byNode = groupByLabel(nodesOfSlots(), nodes_.count());
    return {byNode.values().begin(), byNode.values().end()};
  }

  void read(std::span<const uint32_t> slots, Matrix& rows, const Job& job) const override {
    const std::vector<uint32_t>& nodeOf = nodesOfSlots();
    parallelRanges(job, slots.size(), 4096, [&](size_t first, size_t end) {
      for (size_t i = first; i < end; ++i) {
        if (i + 8 < end) nodes_.records.prefetch(nodeOf[slots[i + 8]]);
        unpackRecord(space_, nodes_.records[nodeOf[slots[i]]], rows.writable(i));
      }
    });
  }

  double mostScannedInPlace() const override {
    return nodes_.records.stride() <= kLongestKeptAsBlocks ? 0.15 : 0.55;
  }

  void scanInPlace(const Scan& scan, std::span<const uint32_t> slots,
                   Collector& collector) const override {
    constexpr size_t kAtOnce = 8;
    const std::vector<uint32_t>& nodeOf = nodesOfSlots();
    const uint8_t* records[kAtOnce];
    Rank ranks[kAtOnce];
    for (size_t first = 0; first < slots.size(); first += kAtOnce) {
      const size_t count = std::min(kAtOnce, slots.size() - first);
      for (size_t i = 0, at = first; i < count; ++i, ++at) {
        if (at + 6 * kAtOnce < slots.size()) __builtin_prefetch(&nodeOf[slots[at + 6 * kAtOnce]]);
        if (at + 2 * kAtOnce < slots.size())
          nodes_.records.prefetch(nodeOf[slots[at + 2 * kAtOnce]]);
        records[i] = nodes_.records[nodeOf[slots[at]]];
      }
      scanKernels().measure(scan, collector.query, {records, count}, ranks);
      for (size_t i = 0; i < count; ++i) {
        if (ranks[i] <= collector.list.limit() && !scan.hidden.hides(slots[first + i]))
          scanKernels().offer(collector.list, keyOf(ranks[i], slots[first + i]));
      }
    }
  }

  void save(const Sections& sections) const override {
    sections.put("records", nodes_.records.region());
    sections.put("links", nodes_.links);
    sections.put("slots", nodes_.slots);
    sections.put("twins", nodes_.twins);
    sections.put("entries", nodes_.entries);
  }

 private:
  GraphNodes unpackedNodes(const Job& job) const {
    GraphNodes nodes = nodes_;
    nodes.records = unpackRecords(space_, nodes_.records, job);
    return nodes;
  }

  // A node of several slots is a group of its own.
  GroupOf ofNodes(const GroupOf& groupOf) const {
    return [this, &groupOf](uint32_t node) {
      uint32_t first = kNoSlot;
      bool isShared = false;
      nodes_.forEachSlot(node, [&](uint32_t slot) {
        isShared = std::exchange(first, slot) != kNoSlot;
        return !isShared && size() > nodes_.count();
      });
      return isShared ? ~uint64_t{node} : groupOf(first);
    };
  }

  void offerSlots(const Scan& scan, std::span<const Key> nodeKeys, Shortlist& list) const {
    constexpr size_t kAtOnce = 64;
    Rank ranks[kAtOnce] = {};
    uint32_t slots[kAtOnce];
    size_t count = 0;
    const auto flush = [&] { walkKernels().offerAll(list, ranks, slots, std::exchange(count, 0)); };
    const bool hasTwins = size() > nodes_.count();
    for (const Key key : nodeKeys) {
      size_t offered = 0;
      nodes_.forEachSlot(slotIn(key), [&](uint32_t slot) {
        if (scan.hidden.hides(slot)) return hasTwins;
        ranks[count] = rankIn(key);
        slots[count] = slot;
        if (++count == kAtOnce) flush();
        return hasTwins && ++offered < list.capacity();
      });
    }
    flush();
  }

  // Calls use(blocks) with the records of all slots, a few blocks at a time.
  template <typename Use>
  void forEachRun(const Scan& scan, Use use) const {
    constexpr size_t kBlocksAtOnce = 16;
    Region blocks(kBlocksAtOnce * scan.layout.bytes);
    Matrix unpacked(space_.packed ? kBlocksAtOnce * kBlockRecords : 0, scan.recordBytes);
    std::vector<const uint8_t*> records;
    std::vector<uint32_t> slots;
    const auto flush = [&] {
      size_t bytes = 0;
      for (size_t first = 0; first < slots.size(); first += kBlockRecords) {
        const size_t count = std::min(kBlockRecords, slots.size() - first);
        scanKernels().interleave(scan, {&records[first], count}, &slots[first], 0,
                                 blocks.data() + bytes);
        bytes += scan.layout.bytes;
      }
      use(blocks.slice(0, bytes));
      records.clear();
      slots.clear();
    };
    for (size_t node = 0; node < nodes_.count(); ++node) {
      nodes_.forEachSlot(node, [&](uint32_t slot) {
        if (space_.packed)
          unpackRecord(space_, nodes_.records[node], unpacked.writable(slots.size()));
        records.push_back(space_.packed ? unpacked[slots.size()] : nodes_.records[node]);
        slots.push_back(slot);
        if (slots.size() == kBlocksAtOnce * kBlockRecords) flush();
        return size() > nodes_.count();
      });
    }
    flush();
  }

  const std::vector<uint32_t>& nodesOfSlots() const {
    return nodeOfSlot_.get([&] { return findNodesOfSlots(); });
  }

  std::vector<uint32_t> findNodesOfSlots() const {
    std::vector<uint32_t> nodeOf(size(), kNoSlot);
    for (size_t node = 0; node < nodes_.count(); ++node) {
      nodes_.forEachSlot(node, [&](uint32_t slot) {
        requireIntact(nodeOf[slot] == kNoSlot, "slot");
        nodeOf[slot] = node;
        return true;
      });
    }
    requireIntact(std::ranges::find(nodeOf, kNoSlot) == nodeOf.end(), "slot");
    return nodeOf;
  }

  Space space_;
  GraphNodes nodes_;
  EntryPoints entries_;
  Lazy<std::vector<uint32_t>> nodeOfSlot_;
  Lazy<Region> blocks_;
};

StructurePtr packedGraph(const Space& space, GraphNodes nodes, const Job& job) {
  nodes.records = packRecords(space, nodes.records, job);
  return std::make_shared<Graph>(space, std::move(nodes));
}

class Draft : public Graph {
 public:
  Draft(const Space& space, Growth growth)
      : Graph(space, growth.unlinked()), space_(space), growth_(std::move(growth)) {}

  StructurePtr finished(const Job& job) const override {
    return std::make_shared<Graph>(space_, growth_.linked(job));
  }

 private:
  Space space_;
  Growth growth_;
};

Growth firstGrowth(const Space& space, Matrix&& records, const Plan& plan, const Job& job) {
  require(plan.degree > 0 && plan.degree <= kMaxDegree, "the degree is out of range");
  GraphNodes empty;
  empty.degree = plan.degree;
  return {space.unpacked(), empty, {}, std::move(records), plan.seed, job};
}

StructurePtr build(const Space& space, Matrix&& records, const Plan& plan, const Job& job) {
  GraphNodes nodes = firstGrowth(space, std::move(records), plan, job).linked(job);
  return packedGraph(space, std::move(nodes), job);
}

StructurePtr draft(const Space& space, Matrix&& records, const Plan& plan, const Job& job) {
  return std::make_shared<Draft>(space, firstGrowth(space, std::move(records), plan, job));
}

StructurePtr load(const Space& space, size_t size, const Sections& sections) {
  GraphNodes nodes{0,
                   Matrix(sections.get("records"), space.storedBytes()),
                   sections.get<uint32_t>("links"),
                   sections.get<uint32_t>("slots"),
                   sections.get<uint32_t>("twins"),
                   sections.get<uint32_t>("entries")};
  const size_t count = nodes.count();
  requireIntact(count > 0 && count <= size && nodes.records.count() == count &&
                    nodes.twins.size() == size && nodes.links.size() % count == 0,
                "number of nodes");
  nodes.degree = nodes.links.size() / count;
  requireIntact(nodes.degree <= kMaxDegree && (nodes.degree > 0 || nodes.entries.empty()),
                "degree");
  requireIntact(nodes.entries.size() <= count &&
                    std::ranges::all_of(nodes.entries.readAll(),
                                        [count](uint32_t node) { return node < count; }),
                "entry node");
  return std::make_shared<Graph>(space, std::move(nodes));
}

Plan complete(const Plan& given, size_t /*size*/) {
  return {.degree = given.degree > 0 ? given.degree : 32};
}

}  // namespace

constinit const StructureType kGraph = {"graph", complete, build, load, draft};

}  // namespace nbnn
