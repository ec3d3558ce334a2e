#include "learn/gmm.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/arithmetic.h"
#include "core/error.h"
#include "simd/matmul.h"

namespace nbnn {

Mixture::Mixture(std::span<const float> givenWeights, std::span<const float> givenMeans,
                 std::span<const float> variances)
    : size(givenWeights.size()),
      dimensions(size > 0 ? givenMeans.size() / size : 0),
      paddedSize(roundUp(size, kMatrixPadding)),
      paddedDimensions(roundUp(dimensions, kMatrixPadding)),
      weights(givenWeights.begin(), givenWeights.end()),
      means(size * paddedDimensions),
      precisions(size * paddedDimensions),
      offsets(paddedSize),
      factors(2 * paddedDimensions * paddedSize) {
  require(dimensions > 0 && givenMeans.size() == size * dimensions &&
              variances.size() == givenMeans.size(),
          "the parts of a mixture differ in size");
  std::fill_n(offsets.data(), paddedSize, -INFINITY);
  for (size_t k = 0; k < size; ++k) {
    double offset = std::log(weights[k]);
    for (size_t d = 0; d < dimensions; ++d) {
      const double mean = givenMeans[k * dimensions + d], variance = variances[k * dimensions + d];
      offset -= (std::log(2 * std::numbers::pi * variance) + mean * mean / variance) / 2;
      means.data()[k * paddedDimensions + d] = mean;
      precisions.data()[k * paddedDimensions + d] = 1 / std::sqrt(variance);
      factors.data()[d * paddedSize + k] = mean / variance;
      factors.data()[(paddedDimensions + d) * paddedSize + k] = -0.5 / variance;
    }
    require(std::isfinite(offset), "a mixture needs positive weights and variances");
    offsets.data()[k] = offset;
  }
}

Moments::Moments(const Mixture& mixture, size_t cells)
    : masses(cells * mixture.size), sums(masses.size() * 2 * mixture.paddedDimensions) {}

Expectation expectation(const Mixture& mixture, const Table& points, const Job& job) {
  constexpr size_t kMaxParts = 32, kMinPartSize = 2048;
  const size_t size = mixture.size, dimensions = mixture.dimensions;
  require(points.dimensions() == dimensions, "the points do not match the mixture");

  const size_t grain = std::max(kMinPartSize, divideUp(points.count(), kMaxParts));
  std::vector<Moments> parts;
  while (parts.size() * grain < points.count()) parts.emplace_back(mixture, 1);
  parallelRanges(job, points.count(), grain, [&](size_t first, size_t end) {
    gmmKernels().accumulate(mixture, {points.row(first), end - first, points.stride(), nullptr},
                            0.01f / size, parts[first / grain]);
  });

  Expectation total{std::vector<double>(size), std::vector<double>(size * dimensions),
                    std::vector<double>(size * dimensions)};
  for (const Moments& part : parts) {
    total.logLikelihood += part.logLikelihood;
    for (size_t k = 0; k < size; ++k) {
      const float* sums = part.sums.address(k * 2 * mixture.paddedDimensions);
      total.masses[k] += part.masses[k];
      for (size_t d = 0; d < dimensions; ++d) {
        total.first[k * dimensions + d] += sums[d];
        total.second[k * dimensions + d] += sums[mixture.paddedDimensions + d];
      }
    }
  }
  return total;
}

}  // namespace nbnn
