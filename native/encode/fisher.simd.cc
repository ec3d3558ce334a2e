#include "encode/fisher.h"

#include "simd/target.h"

NBNN_TARGET_BEGIN
namespace {

// A block whose squared length is this share of the average is only half levelled: one that holds
// next to nothing must not be blown up.
constexpr float kDamping = 0.05f;

NBNN_INLINE Floats signedRoot(Floats values) {
  return (Floats)((Ints)squareRoot(absolute(values)) | ((Ints)values & INT32_MIN));
}

// With z = (x − μ) / σ: u = Σ q·z / √p and v = Σ q(z² − 1) / √(2p). The textbook also divides by
// the number of points, which the scaling undoes.
float finish(const Mixture& mixture, const Moments& moments, size_t cell, float* vector) {
  const size_t size = mixture.size, dimensions = mixture.dimensions;
  const size_t length = mixture.paddedDimensions;
  std::vector<float> blocks(2 * size * length), squares(2 * size);
  float total = 0;
  for (size_t k = 0; k < size; ++k) {
    const float mass = moments.masses[cell * size + k];
    const float* sums = moments.sums.address((cell * size + k) * 2 * length);
    const float scaleOfU = 1 / std::sqrt(mixture.weights[k]);
    const float scaleOfV = 1 / std::sqrt(2 * mixture.weights[k]);
    Floats squaresOfU{}, squaresOfV{};
    for (size_t d = 0; d < length; d += kLanes) {
      const auto precision = load<Floats>(mixture.precisions.address(k * length + d));
      const Floats u = load<Floats>(sums + d) * precision * scaleOfU;
      const Floats spread = load<Floats>(sums + length + d) * precision * precision - mass;
      const Floats v = precision > 0 ? spread * scaleOfV : Floats{};
      store(&blocks[k * length + d], signedRoot(u));
      store(&blocks[(size + k) * length + d], signedRoot(v));
      squaresOfU += absolute(u);
      squaresOfV += absolute(v);
    }
    squares[k] = sumLanes(squaresOfU);
    squares[size + k] = sumLanes(squaresOfV);
    total += squares[k] + squares[size + k];
  }
  if (!(total > 0)) return 0;

  float levelled = 0;
  for (size_t block = 0; block < 2 * size; ++block) {
    const float scale = 1 / std::sqrt(squares[block] + kDamping * total / (2 * size));
    levelled += squares[block] * scale * scale;
    for (size_t d = 0; d < dimensions; ++d) {
      vector[block * dimensions + d] = blocks[block * length + d] * scale;
    }
  }
  return levelled;
}

}  // namespace

const FisherKernels kFisherKernels = {finish};
NBNN_TARGET_END
