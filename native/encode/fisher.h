// Improved Fisher vectors (Perronnin, Sánchez and Mensink) over a spatial pyramid.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/parallel.h"
#include "learn/gmm.h"
#include "simd/level.h"

namespace nbnn {

// `cells` holds the cell of each point, row by row in a grid of 2^levels × 2^levels. The result is
// one vector for each cell of each level, coarsest first, of length 1 or, in an empty cell, 0.
std::vector<float> fisherVectors(const Mixture& mixture, std::span<const float> points,
                                 std::span<const uint32_t> cells, size_t levels, const Job& job);

struct FisherKernels {
  // Writes the 2 × size × dimensions values of one cell.
  void (*finish)(const Mixture&, const Moments&, size_t cell, float* vector);
};
NBNN_DISPATCH(FisherKernels, fisherKernels)

}  // namespace nbnn
