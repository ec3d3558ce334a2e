#pragma once

#include <cstdint>
#include <vector>

#include "core/parallel.h"

namespace nbnn {

struct PrincipalAxes {
  std::vector<float> mean;
  std::vector<float> axes;  // orthonormal rows, the largest variance first
  std::vector<float> variances;
};

// The first `count` axes of the rows, by subspace iteration, which needs no covariance matrix and
// so suits any number of dimensions.
PrincipalAxes principalAxes(std::vector<float> rows, size_t dimensions, size_t count, uint64_t seed,
                            const Job& job);

}  // namespace nbnn
