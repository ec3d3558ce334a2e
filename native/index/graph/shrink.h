#pragma once

#include "index/graph/nodes.h"

namespace nbnn {

// A copy of a graph without the `removed` slots, and with the others numbered anew.
GraphNodes shrinkGraph(const Space& space, const GraphNodes& old, const Bitmap& removed,
                       const Job& job);

}  // namespace nbnn
