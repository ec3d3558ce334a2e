// A link to a removed node is replaced by one to the nearest of that node's own links, much as
// FreshDiskANN (Singh and others) consolidates deletions.
#include "index/graph/shrink.h"

#include "index/graph/link.h"
#include "index/graph/walk.h"

namespace nbnn {
namespace {

// Fills the slots and twins of `nodes`, and returns the old nodes that have no slot left.
Bitmap keepSlots(const GraphNodes& old, const Bitmap& removed, GraphNodes& nodes) {
  const std::vector<uint32_t> numbers = renumbering(old.twins.size(), removed);
  std::vector<uint32_t> firsts, twins(old.twins.size() - removed.count(), kNoSlot);
  Bitmap gone(old.count());
  for (size_t node = 0; node < old.count(); ++node) {
    uint32_t last = kNoSlot;
    old.forEachSlot(node, [&](uint32_t slot) {
      if (numbers[slot] == kNoSlot) return true;
      (last == kNoSlot ? firsts.emplace_back() : twins[last]) = numbers[slot];
      last = numbers[slot];
      return true;
    });
    if (last == kNoSlot) gone.add(node);
  }
  nodes.slots = Buffer<uint32_t>(firsts);
  nodes.twins = Buffer<uint32_t>(twins);
  return gone;
}

class Relinker {
 public:
  Relinker(const Space& space, const GraphNodes& old, const Bitmap& gone)
      : scan_(space.geometric(), 0), old_(old), numbers_(renumbering(old.count(), gone)) {}

  bool stays(uint32_t node) const { return node < old_.count() && numbers_[node] != kNoSlot; }

  // The new number of the node that takes the place of `link`, or kNoSlot.
  uint32_t substitute(uint32_t node, uint32_t link, std::span<const uint32_t> taken) const {
    if (link >= old_.count()) return kNoSlot;
    if (stays(link)) return numbers_[link];
    const uint8_t* records[kMaxDegree];
    uint32_t candidates[kMaxDegree];
    size_t count = 0;
    for (const uint32_t next : old_.linksOf(link)) {
      if (!stays(next) || next == node || std::ranges::count(taken, numbers_[next]) > 0) continue;
      records[count] = old_.records[next];
      candidates[count++] = numbers_[next];
    }
    if (count == 0) return kNoSlot;
    Rank ranks[kMaxDegree];
    scanKernels().measure(scan_, scanKernels().prepare(scan_, old_.records[node]), {records, count},
                          ranks);
    return candidates[std::min_element(ranks, ranks + count) - ranks];
  }

  void relink(uint32_t node, std::span<uint32_t> links) const {
    std::ranges::fill(links, kNoSlot);
    size_t count = 0;
    // The links that stay come first, so that no substitute repeats one.
    for (const bool staying : {true, false}) {
      for (const uint32_t link : old_.linksOf(node)) {
        if (stays(link) != staying) continue;
        links[count] = substitute(node, link, links.first(count));
        count += links[count] != kNoSlot;
      }
    }
  }

 private:
  Scan scan_;
  const GraphNodes& old_;
  std::vector<uint32_t> numbers_;
};

}  // namespace

GraphNodes shrinkGraph(const Space& space, const GraphNodes& old, const Bitmap& removed,
                       const Job& job) {
  GraphNodes nodes;
  nodes.degree = old.degree;
  const Bitmap gone = keepSlots(old, removed, nodes);
  const std::vector<uint32_t> kept = gone.complement(old.count()).members();
  nodes.records = old.records.gather(kept, job);
  nodes.links = Buffer<uint32_t>(kept.size() * nodes.degree);
  const Relinker relinker(space, old, gone);
  parallelRanges(job, kept.size(), 1024, [&](size_t first, size_t end) {
    for (size_t node = first; node < end; ++node) {
      relinker.relink(kept[node], {nodes.links.data() + node * nodes.degree, nodes.degree});
    }
  });

  std::vector<uint32_t> entries;
  for (const uint32_t entry : old.entries.readAll()) {
    const uint32_t next = relinker.substitute(entry, entry, entries);
    if (next != kNoSlot && std::ranges::count(entries, next) == 0) entries.push_back(next);
  }
  nodes.entries = Buffer<uint32_t>(entries);
  Linker(space, nodes).adoptOrphans();
  return nodes;
}

}  // namespace nbnn
