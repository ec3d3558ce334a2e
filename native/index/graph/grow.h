#pragma once

#include "index/graph/nodes.h"

namespace nbnn {

// A copy of a graph, which may be empty, that also holds `records` in the next slots.
GraphNodes growGraph(const Space& space, const GraphNodes& old, const Region& entryBlocks,
                     Matrix records, uint64_t seed, const Job& job);

}  // namespace nbnn
