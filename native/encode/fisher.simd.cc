#include "encode/fisher.h"

#include "simd/target.h"

NBNN_TARGET_BEGIN
namespace {

NBNN_INLINE Floats signedRoot(Floats values) {
  return (Floats)((Ints)squareRoot(absolute(values)) | ((Ints)values & INT32_MIN));
}

// With z = (x − μ) / σ: u = Σ q·z / √p and v = Σ q(z² − 1) / √(2p). The textbook also divides by
// the number of points, which the final scaling undoes.
void finish(const Mixture& mixture, const Moments& moments, size_t cell, float* vector) {
  const size_t size = mixture.size, dimensions = mixture.dimensions;
  const size_t length = mixture.paddedDimensions;
  std::vector<float> u(length), v(length);
  Floats squares{};
  for (size_t k = 0; k < size; ++k) {
    const float mass = moments.masses[cell * size + k];
    const float* sums = &moments.sums[(cell * size + k) * 2 * length];
    const float scaleOfU = 1 / std::sqrt(mixture.weights[k]);
    const float scaleOfV = 1 / std::sqrt(2 * mixture.weights[k]);
    for (size_t d = 0; d < length; d += kLanes) {
      const auto precision = load<Floats>(mixture.precisions.address(k * length + d));
      const Floats ofMean = load<Floats>(sums + d) * precision * scaleOfU;
      const Floats spread = load<Floats>(sums + length + d) * precision * precision - mass;
      const Floats ofVariance = precision > 0 ? spread * scaleOfV : Floats{};
      squares += absolute(ofMean) + absolute(ofVariance);
      store(&u[d], signedRoot(ofMean));
      store(&v[d], signedRoot(ofVariance));
    }
    std::copy_n(u.begin(), dimensions, vector + k * dimensions);
    std::copy_n(v.begin(), dimensions, vector + (size + k) * dimensions);
  }
  const float scale = 1 / max(std::sqrt(sumLanes(squares)), 1e-12f);
  for (size_t i = 0; i < 2 * size * dimensions; ++i) vector[i] *= scale;
}

}  // namespace

const FisherKernels kFisherKernels = {finish};
NBNN_TARGET_END
