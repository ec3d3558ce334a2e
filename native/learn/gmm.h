// Mixtures of diagonal Gaussians: the E step, which both fitting and Fisher vectors are made of.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/buffer.h"
#include "core/parallel.h"
#include "learn/gram.h"
#include "simd/level.h"

namespace nbnn {

// A mixture, laid out for the kernels. The log-density of x under every Gaussian at once is
// offsets + [x, x²] × factors.
struct Mixture {
  Mixture(std::span<const float> weights, std::span<const float> means,
          std::span<const float> variances);

  size_t size;
  size_t dimensions;
  size_t paddedSize;
  size_t paddedDimensions;
  std::vector<float> weights;
  Buffer<float> means;       // size × paddedDimensions
  Buffer<float> precisions;  // 1 / σ, likewise
  Buffer<float> offsets;     // paddedSize
  Buffer<float> factors;     // 2 × paddedDimensions rows of paddedSize
};

// Sums over points x with posteriors q, for each Gaussian in each cell. They are taken about the
// Gaussian's own mean, so that floats lose nothing when a variance is worked out.
struct Moments {
  Moments(const Mixture& mixture, size_t cells);

  std::vector<float> masses;  // Σ q
  Buffer<float> sums;         // Σ q(x − μ), then Σ q(x − μ)², each of paddedDimensions
  double logLikelihood = 0;
};

struct PointRange {
  const float* values;
  size_t count;
  size_t stride;
  const uint32_t* cells;  // of each point, or null for cell 0
};

// The moments of all points, without padding.
struct Expectation {
  std::vector<double> masses, first, second;
  double logLikelihood = 0;
};

Expectation expectation(const Mixture& mixture, const Table& points, const Job& job);

struct GmmKernels {
  // Posteriors below `threshold` are left out.
  void (*accumulate)(const Mixture&, const PointRange&, float threshold, Moments&);
};
NBNN_DISPATCH(GmmKernels, gmmKernels)

}  // namespace nbnn
