// One-against-the-rest support vector machines, by coordinate ascent on the dual.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/parallel.h"
#include "learn/gram.h"
#include "simd/level.h"

namespace nbnn {

// For each class, with y = ±1, minimise
//   ½(|w|² + b²) + Σ_i costs_i × max(0, margins_i − y_i(w·x_i + b))
struct SvmProblem {
  Table samples;  // the x_i, or the rows of their Gram matrix
  bool isGram;
  std::vector<uint32_t> classes;
  size_t classCount;
  std::vector<double> costs;
  std::vector<double> margins;
  double tolerance;  // of the duality gap, as a share of the objective
  uint64_t seed;
};

// α_i × y_i for each class and sample. Their sum is b, and they combine the x_i into w.
std::vector<float> solveSvm(const SvmProblem& problem, const Job& job);

// Lengths are multiples of kMatrixPadding.
struct SvmKernels {
  float (*dotProduct)(const float* a, const float* b, size_t length);
  void (*addScaled)(float* sum, float factor, const float* values, size_t length);
};
NBNN_DISPATCH(SvmKernels, svmKernels)

}  // namespace nbnn
