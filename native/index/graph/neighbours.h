#pragma once

#include "core/groups.h"
#include "index/router.h"

namespace nbnn {

// Calls found(i, the keys of the records nearest to records[i]) from any thread. The records are in
// the order of `cells`, which `router` gave them. It looks into the `visits` nearest cells of each.
void findNeighbours(const Space& space, const Router& router, const Groups<uint32_t>& cells,
                    const Matrix& records, size_t visits, size_t wanted, const Job& job,
                    const std::function<void(size_t, std::span<const Key>)>& found);

}  // namespace nbnn
