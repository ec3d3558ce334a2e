#pragma once

#include "index/graph/entries.h"

namespace nbnn {

// A copy of a graph, which may be empty, that also holds `records` in the next slots.
GraphNodes growGraph(const Space& space, const GraphNodes& old, const EntryPoints& entries,
                     Matrix records, uint64_t seed, const Job& job);

}  // namespace nbnn
