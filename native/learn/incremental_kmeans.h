// k-means for many records. The centroids move after each batch and not only after each pass, as in
// the incremental EM of Neal and Hinton (1998), which needs about half as many passes.
#pragma once

#include "index/structure.h"

namespace nbnn {

// Starts from `centroids`, which it overwrites. Returns the cluster of each record.
std::vector<uint32_t> refineIncrementally(const Space& space, const Matrix& records,
                                          Matrix centroids, const Job& job);

}  // namespace nbnn
