// k-means on records, by the same scan that searches use.
#pragma once

#include <vector>

#include "index/structure.h"

namespace nbnn {

struct Clustering {
  std::vector<float> means;  // in code space, `dimensions` to a row
  Matrix centroids;          // the means as records
  std::vector<uint32_t> assignments;
};

// No cluster is empty, so there are fewer than `clusters` if the records have too few values.
Clustering kmeans(const Space& space, const Matrix& records, size_t clusters, size_t iterations,
                  uint64_t seed, const Job& job);

// The same from a start that is spread over the records, which reaches a lower error sooner and
// seldom leaves two distinct clusters with one centroid. With 0 `iterations` it takes a few
// incremental passes, gives no means, and may leave a cluster empty.
Clustering seededKmeans(const Space& space, const Matrix& records, size_t clusters,
                        size_t iterations, uint64_t seed, const Job& job);

// Centroids for a large set, from a sample that is clustered in two levels. Neighbours in the
// result are mostly neighbours in space.
Matrix trainCentroids(const Space& space, const Matrix& records, size_t clusters, uint64_t seed,
                      const Job& job);

// Moves the centroids of trainCentroids to suit a larger sample, so that searches examine up to a
// tenth fewer records.
Matrix polishCentroids(const Space& space, const Matrix& records, const Matrix& centroids,
                       uint64_t seed, const Job& job);

// For each record, the nearest slot of `centroids` that `checks` finds.
std::vector<uint32_t> assignToNearest(const Structure& centroids, const Space& space,
                                      const Matrix& records, size_t checks, const Job& job);

}  // namespace nbnn
