// k-means on the caller's floats. Lloyd's algorithm runs on codes, and its last steps on the
// values.
#pragma once

#include "store/row_store.h"

namespace nbnn {

struct Clusters {
  std::vector<float> centroids;       // of unit length, unless the metric is L2
  std::vector<uint32_t> assignments;  // each row's nearest, exactly
};

// Where the rows have fewer than `count` values, some centroids repeat others and have no rows.
Clusters findClusters(const Space& space, const Matrix& rows, size_t count, uint64_t seed,
                      const Job& job);

}  // namespace nbnn
