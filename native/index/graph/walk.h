#pragma once

#include "index/graph/entries.h"
#include "index/graph/follow.h"

namespace nbnn {

// Best-first search of a graph, by one thread.
class Walker {
 public:
  Walker(const Space& space, const GraphNodes& nodes, const EntryPoints& entries, const Scan& scan,
         const Effort& effort, const Job& job);
  ~Walker();

  // Fills `found`, whose keys name nodes, and returns how many records it examined.
  size_t walk(const Query& query, Shortlist& found, uint32_t firstNode = kNoSlot);

  // Whether the last walk stopped because it would have passed the budget.
  bool gaveUp() const { return gaveUp_; }

  // The same, with every node examined.
  size_t sweep(const Query& query, Shortlist& found);

 private:
  static constexpr size_t kEntriesKept = 16;

  void enter(Walk& walk, uint32_t firstNode);
  std::vector<Key> promising(Walk& walk, std::span<const Key> entries, double share) const;
  void restart(Walk& walk, bool isStrange);
  bool crossesHidden(Walk& walk) const;
  void follow(Walk& walk);
  void measureFrom(uint32_t node, std::span<const uint8_t* const> records, Rank* ranks) const;
  double linkLength(uint32_t node) const;
  void widen(Walk& walk);
  void forgetSeen();

  const Space& space_;
  const GraphNodes& nodes_;
  const EntryPoints& entries_;
  const Scan& scan_;
  const Effort& effort_;
  const Job& job_;
  Trail& trail_;
  bool gaveUp_ = false;
  alignas(kCacheLine) Key entryKeys_[kEntriesKept];
  std::span<const Key> firstEntries_;  // of this walk
};

}  // namespace nbnn
