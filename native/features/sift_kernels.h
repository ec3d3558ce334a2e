// The inner loops of dense SIFT. Lanes run along a row, so nothing is summed across a register.
#pragma once

#include <cstddef>
#include <cstdint>

#include "simd/level.h"

namespace nbnn {

constexpr size_t kOrientations = 8;
constexpr size_t kBinsPerSide = 4;
constexpr size_t kSpatialBins = kBinsPerSide * kBinsPerSide;
constexpr size_t kSiftDimensions = kSpatialBins * kOrientations;

// The kernels round every length up to whole vectors, of at most this many floats.
constexpr size_t kRowPadding = 16;

// One row of the grid of patches.
struct PatchRow {
  // Orientation t in spatial bin c of patch k is weights[c] × bins[c][t × planeStride + k].
  const float* bins[kSpatialBins];
  float weights[kSpatialBins];
  size_t planeStride;
  size_t patches;

  float leastSum;  // patches whose values add up to less are dropped
  bool root;       // RootSIFT (Arandjelović and Zisserman)
};

struct SiftKernels {
  // out[x] = Σ_i weights[i] × rows[i][x]: every convolution, along either axis.
  void (*weightedSum)(const float* const* rows, const float* weights, size_t taps, size_t length,
                      float* out);

  // The gradient at row[x], whose neighbours are 1 and `stride` floats away. Angles run from 0
  // to 8.
  void (*gradient)(const float* row, size_t stride, size_t length, float* magnitudes,
                   float* angles);

  // Shares each magnitude between the two nearest of 8 planes, which are `length` floats each.
  void (*splitByOrientation)(const float* magnitudes, const float* angles, size_t length,
                             float* planes);

  // Writes the descriptors and grid columns of the patches that are kept, and returns how many.
  size_t (*describeRow)(const PatchRow& row, uint8_t* descriptors, uint32_t* columns);
};
NBNN_DISPATCH(SiftKernels, siftKernels)

}  // namespace nbnn
