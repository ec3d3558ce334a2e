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

// `cells` holds the cell of each point, row by row in a grid of 2^levels × 2^levels. The result
// lists each cell of each level, coarsest first. Its length is 1, and all levels weigh the same.
std::vector<float> fisherVector(const Mixture& mixture, std::span<const float> points,
                                std::span<const uint32_t> cells, size_t levels, const Job& job);

struct FisherKernels {
  // Writes one cell into a zeroed `vector`, and returns its squared length. It has a block u for
  // each Gaussian and then a block v for each, as signed roots. The blocks are brought to about the
  // same length, so that a texture that fills the cell does not drown the rest.
  float (*finish)(const Mixture&, const Moments&, size_t cell, float* vector);
};
NBNN_DISPATCH(FisherKernels, fisherKernels)

}  // namespace nbnn
