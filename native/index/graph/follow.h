// The inner loop of a walk.
#pragma once

#include "core/heap.h"
#include "index/graph/nodes.h"

namespace nbnn {

constexpr size_t kMaxDegree = 128;

// What a walk has met. It is reused, since a search is too short to allocate.
struct Trail {
  // The kernels write whole steps and read whole vectors past the end.
  static constexpr size_t kSpare = 4 * kMaxDegree;

  std::vector<uint64_t> seen;   // a bit for each node
  std::vector<uint32_t> nodes;  // in the order met
  std::vector<Rank> ranks;      // of the measured ones
  size_t count = 0;
  size_t measured = 0;  // the records of the rest are on their way from memory
  MinHeap frontier;
};

struct Walk {
  const GraphNodes& nodes;
  const Scan& scan;
  const Effort& effort;
  Trail& trail;
  const Query& query;
  Shortlist& found;
  // Steers the walk where `found` cannot: under a radius, and under a budget of checks.
  Shortlist* guide = nullptr;

  Rank bound = kNoLimit;  // nodes up to this rank are followed
  double reach = effort.reach;
  double slack = 0;  // what the margin adds to the radius
  size_t steps = 0;
  size_t findsSinceBound = 0;
};

struct WalkKernels {
  // Adds the nodes that have not been seen to the trail.
  void (*meet)(Walk&, std::span<const uint32_t> nodes);
  // Goes on until the walk ends, and then returns true, or until it has met `pause` nodes.
  bool (*follow)(Walk&, size_t pause);
  // Takes in the nodes of the trail from `first` on, which another walk has measured.
  void (*adopt)(Walk&, size_t first);
  // Offers ranks with their slots, which are all visible. It reads whole vectors past their end.
  void (*offerAll)(Shortlist&, const Rank* ranks, const uint32_t* slots, size_t count);
};
NBNN_DISPATCH(WalkKernels, walkKernels)

}  // namespace nbnn
