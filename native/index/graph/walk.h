#pragma once

#include "core/heap.h"
#include "index/graph/nodes.h"

namespace nbnn {

constexpr size_t kMaxDegree = 128;

// Best-first search of a graph, by one thread.
class Walker {
 public:
  // `entryBlocks` holds the entry nodes' records, with nodes in place of slots.
  Walker(const GraphNodes& nodes, const Region& entryBlocks, const Scan& scan, const Effort& effort,
         const Job& job);
  ~Walker();

  // Fills `found`, whose keys name nodes, and returns how many records it examined.
  size_t walk(const Query& query, Shortlist& found);

  // Whether the last walk stopped because it would have passed the budget.
  bool gaveUp() const { return gaveUp_; }

  // The same, with every node examined.
  size_t sweep(const Query& query, Shortlist& found);

 private:
  // Nodes whose records have been asked of the memory, but not yet measured.
  struct Fetch {
    size_t count = 0;
    uint32_t nodes[kMaxDegree + 1];
  };

  // Reused between searches, which are too short to allocate.
  struct Scratch {
    std::vector<uint64_t> seen;
    std::vector<uint32_t> seenNodes;
    MinHeap frontier;
    std::vector<Key> passedOver;  // measured, and beyond the bound of that time
  };

  static Scratch& scratchOfThread();

  bool isVisible(uint32_t node) const;
  void enter(const Query& query, Fetch& fetch);
  void fetchUnseen(std::span<const uint32_t> candidates, Fetch& fetch);
  void measure(const Query& query, const Fetch& fetch, Rank* ranks) const;
  void consider(const Query& query, const Fetch& fetch, Shortlist& found);
  void follow(const Query& query, Fetch& first, Shortlist& found);
  bool widen(Shortlist& found);
  bool isOverBudget();
  void updateBound(const Query& query, Shortlist& found);
  void forgetSeen();

  const GraphNodes& nodes_;
  const Region& entryBlocks_;
  const Scan& scan_;
  const Effort& effort_;
  const Job& job_;
  const ScanKernels& kernels_;
  Scratch& scratch_;

  // Steers the walk where `found` cannot: under a radius, and under a budget of checks.
  Shortlist guide_;
  alignas(kCacheLine) Key guideKeys_[Shortlist::kLongestSorted];
  bool guided_ = false;
  size_t findsSinceBound_ = 0;
  Rank bound_ = kNoLimit;
  double slack_ = 0;  // what the margin adds to the radius
  size_t steps_ = 0;
  size_t nextForecast_ = 0, stepsAtForecast_ = 0, seenAtForecast_ = 0;
  bool gaveUp_ = false;
};

}  // namespace nbnn
