// The structure for one query at a time: a proximity graph over the records.
#include "core/lazy.h"
#include "index/blocks.h"
#include "index/graph/grow.h"
#include "index/graph/shrink.h"
#include "index/graph/walk.h"
#include "index/types.h"

namespace nbnn {
namespace {

// From so many queries on, an exhaustive search pays for turning records into blocks.
constexpr size_t kWorthInterleaving = 8;
// Short records in the cache are measured far faster as blocks, so such a graph keeps those too
// once it has been scanned.
constexpr size_t kLongestKeptAsBlocks = 256, kMostBytesKeptAsBlocks = 32 << 20;

class Graph : public Structure {
 public:
  Graph(const Space& space, GraphNodes nodes) : space_(space), nodes_(std::move(nodes)) {
    const Scan scan(space, 0);
    entryBlocks_ = Region(divideUp(nodes_.entries.size(), kBlockRecords) * scan.layout.bytes);
    appendToBlocks(scan, nodes_.records, nodes_.entries.readAll(), 0, 0, entryBlocks_.data());
  }

  size_t size() const override { return nodes_.twins.size(); }

  size_t bytes() const override {
    return nodes_.records.region().bytes() + nodes_.links.bytes() + nodes_.slots.bytes() +
           nodes_.twins.bytes() + entryBlocks_.bytes();
  }

  // In nanoseconds: each record is a cache miss and a place in the heap, while a scan streams.
  double examineCost() const override {
    constexpr size_t kCachedBytes = 24 << 20;
    const size_t bytes = space_.dimensions + 12;
    return (19 + 0.03 * bytes) / (bytes * (size() * bytes <= kCachedBytes ? 0.014 : 0.03));
  }
  double readCost() const override { return 6; }
  size_t cheapChecks() const override { return 600; }

  size_t search(const Scan& scan, std::span<Collector* const> collectors, const Effort& effort,
                const Job& job) const override {
    const bool exhaustive = effort.checks >= nodes_.count();
    if (exhaustive && collectors.size() >= kWorthInterleaving) {
      forEachRun(scan,
                 [&](const Region& run) { scanRun(scan, run, 0, run.size(), collectors, job); });
      return size() * collectors.size();
    }
    if (exhaustive && nodes_.records.stride() <= kLongestKeptAsBlocks &&
        size() * nodes_.records.stride() <= kMostBytesKeptAsBlocks) {
      const Region& blocks = blocks_.get([&] {
        Region all;
        forEachRun(scan, [&](const Region& run) { all = all.followedBy(run.readAll()); });
        return all;
      });
      scanRun(scan, blocks, 0, blocks.size(), collectors, job);
      return size() * collectors.size();
    }
    Walker walker(nodes_, entryBlocks_, scan, effort, job);
    alignas(kCacheLine) Key keys[Shortlist::kLongestSorted];
    Shortlist found;
    size_t examined = 0;
    for (Collector* collector : collectors) {
      Shortlist& list = collector->list;
      found.start(list.capacity(), list.limit(), keys);
      if (!exhaustive) examined += walker.walk(collector->query, found);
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
    return std::make_shared<Graph>(space_,
                                   growGraph(space_, nodes_, entryBlocks_, records, 0, job));
  }

  StructurePtr without(const Bitmap& removed, const Job& job) const override {
    GraphNodes nodes = shrinkGraph(space_, nodes_, removed, job);
    return nodes.entries.empty() ? nullptr : std::make_shared<Graph>(space_, std::move(nodes));
  }

  void read(std::span<const uint32_t> slots, Matrix& rows, const Job& job) const override {
    const std::vector<uint32_t>& nodeOf = nodeOfSlot_.get([&] { return findNodesOfSlots(); });
    parallelRanges(job, slots.size(), 4096, [&](size_t first, size_t end) {
      for (size_t i = first; i < end; ++i) {
        if (i + 8 < end) nodes_.records.prefetch(nodeOf[slots[i + 8]]);
        std::copy_n(nodes_.records[nodeOf[slots[i]]], rows.stride(), rows.writable(i));
      }
    });
  }

  double mostScannedInPlace() const override {
    return nodes_.records.stride() <= kLongestKeptAsBlocks ? 0.15 : 0.55;
  }

  void scanInPlace(const Scan& scan, std::span<const uint32_t> slots,
                   Collector& collector) const override {
    constexpr size_t kAtOnce = 8;
    const std::vector<uint32_t>& nodeOf = nodeOfSlot_.get([&] { return findNodesOfSlots(); });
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
  void offerSlots(const Scan& scan, std::span<const Key> nodeKeys, Shortlist& list) const {
    for (const Key key : nodeKeys) __builtin_prefetch(nodes_.slots.address(slotIn(key)));
    const bool hasTwins = size() > nodes_.count();
    for (const Key key : nodeKeys) {
      size_t offered = 0;
      nodes_.forEachSlot(slotIn(key), [&](uint32_t slot) {
        if (scan.hidden.hides(slot)) return hasTwins;
        scanKernels().offer(list, keyOf(rankIn(key), slot));
        return hasTwins && ++offered < list.capacity();
      });
    }
  }

  // Calls use(blocks) with the records of all slots, a few blocks at a time.
  template <typename Use>
  void forEachRun(const Scan& scan, Use use) const {
    constexpr size_t kBlocksAtOnce = 16;
    Region blocks(kBlocksAtOnce * scan.layout.bytes);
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
        records.push_back(nodes_.records[node]);
        slots.push_back(slot);
        if (slots.size() == kBlocksAtOnce * kBlockRecords) flush();
        return size() > nodes_.count();
      });
    }
    flush();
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
  Region entryBlocks_;
  Lazy<std::vector<uint32_t>> nodeOfSlot_;
  Lazy<Region> blocks_;
};

StructurePtr build(const Space& space, Matrix&& records, const Plan& plan, const Job& job) {
  require(plan.degree > 0 && plan.degree <= kMaxDegree, "the degree is out of range");
  GraphNodes empty;
  empty.degree = plan.degree;
  return std::make_shared<Graph>(space,
                                 growGraph(space, empty, {}, std::move(records), plan.seed, job));
}

StructurePtr load(const Space& space, size_t size, const Sections& sections) {
  GraphNodes nodes{0,
                   Matrix(sections.get("records"), space.recordBytes()),
                   sections.get<uint32_t>("links"),
                   sections.get<uint32_t>("slots"),
                   sections.get<uint32_t>("twins"),
                   sections.get<uint32_t>("entries")};
  const size_t count = nodes.count();
  requireIntact(count > 0 && count <= size && nodes.records.count() == count &&
                    nodes.twins.size() == size && nodes.links.size() % count == 0,
                "number of nodes");
  nodes.degree = nodes.links.size() / count;
  requireIntact(nodes.degree > 0 && nodes.degree <= kMaxDegree, "degree");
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

constinit const StructureType kGraph = {"graph", complete, build, load};

}  // namespace nbnn
