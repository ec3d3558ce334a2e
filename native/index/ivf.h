#pragma once

#include "index/router.h"

namespace nbnn {

// Routes to the lists of about `lists` centroids, which k-means finds.
std::shared_ptr<const Router> trainIvfRouter(const Space& space, const Matrix& records,
                                             size_t lists, uint64_t seed, const Job& job);

}  // namespace nbnn
