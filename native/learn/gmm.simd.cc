#include "learn/gmm.h"

#include "simd/matmul.h"
#include "simd/target.h"

NBNN_TARGET_BEGIN
namespace {

// So many points go through the matrix product together.
constexpr size_t kBatch = 48;

// e^x for x ≤ 0, to float precision: 2^n times a Taylor polynomial of the remainder.
NBNN_INLINE Floats exponential(Floats x) {
  // Anything smaller would make denormal numbers, which are slow.
  x = max(x, splat<Floats>(-60.0f));
  const Ints n = nearest(x * 1.44269504f);
  const Floats r = x - toFloats(n) * 0.693147181f;
  const Floats tail = 1.0f / 24 + r * (1.0f / 120 + r * (1.0f / 720));
  return (1.0f + r * (1.0f + r * (0.5f + r * (1.0f / 6 + r * tail)))) * (Floats)((n + 127) << 23);
}

struct Softmax {
  float peak;
  float total;
};

// Turns log-densities l into e^(l − peak).
NBNN_INLINE Softmax exponentiate(float* values, const float* offsets, size_t count) {
  Floats peaks = splat<Floats>(-INFINITY), totals{};
  for (size_t k = 0; k < count; k += kLanes) {
    peaks = max(peaks, load<Floats>(values + k) + load<Floats>(offsets + k));
  }
  const float peak = maxLanes(peaks);
  for (size_t k = 0; k < count; k += kLanes) {
    const Floats shares = exponential(load<Floats>(values + k) + load<Floats>(offsets + k) - peak);
    store(values + k, shares);
    totals += shares;
  }
  return {peak, sumLanes(totals)};
}

NBNN_INLINE uint64_t bitsAbove(const float* values, size_t count, float limit) {
  uint64_t bits = 0;
  for (size_t k = 0; k < count; k += kLanes) {
    bits |= uint64_t{greaterBits(load<Floats>(values + k), splat<Floats>(limit))} << k;
  }
  // Whatever the points are, the padding must never count as a Gaussian.
  return bits & (~uint64_t{0} >> (64 - count));
}

NBNN_INLINE void addPoint(const float* point, const float* mean, size_t length, float posterior,
                          float* sums) {
  for (size_t d = 0; d < length; d += kLanes) {
    const Floats offset = load<Floats>(point + d) - load<Floats>(mean + d);
    const Floats weighted = posterior * offset;
    store(sums + d, load<Floats>(sums + d) + weighted);
    store(sums + length + d, load<Floats>(sums + length + d) + weighted * offset);
  }
}

void accumulate(const Mixture& mixture, const PointRange& points, float threshold,
                Moments& moments) {
  const size_t length = mixture.paddedDimensions, width = mixture.paddedSize;
  const size_t dimensions = mixture.dimensions;
  Buffer<float> scratch(kBatch * (2 * length + width));
  float* powers = scratch.data();
  float* shares = powers + kBatch * 2 * length;
  Softmax softmax[kBatch];
  const float* means = mixture.means.address(0);
  float* masses = moments.masses.data();
  float* sums = moments.sums.data();

  for (size_t start = 0; start < points.count; start += kBatch) {
    const size_t count = min(kBatch, points.count - start);
    for (size_t i = 0; i < count; ++i) {
      const float* point = points.values + (start + i) * points.stride;
      float* row = powers + i * 2 * length;
      size_t d = 0;
      for (; d + kLanes <= dimensions; d += kLanes) store(row + d, load<Floats>(point + d));
      for (; d < dimensions; ++d) row[d] = point[d];
      for (d = 0; d < length; d += kLanes) {
        store(row + length + d, load<Floats>(row + d) * load<Floats>(row + d));
      }
    }
    matrixKernels().multiply({.rows = count,
                              .depth = length + dimensions,
                              .columns = width,
                              .left = powers,
                              .leftRowStride = 2 * length,
                              .leftDepthStride = 1,
                              .right = mixture.factors.address(0),
                              .rightStride = width,
                              .product = shares,
                              .productStride = width});
    for (size_t i = 0; i < count; ++i) {
      softmax[i] = exponentiate(shares + i * width, mixture.offsets.address(0), width);
      const size_t ahead = min(start + kBatch + i, points.count - 1);
      for (size_t d = 0; d < dimensions; d += kMatrixPadding) {
        __builtin_prefetch(points.values + ahead * points.stride + d);
      }
    }

    // A point belongs to a few Gaussians only, so this part is sparse.
    for (size_t i = 0; i < count; ++i) {
      const auto [peak, total] = softmax[i];
      const float* ofPoint = shares + i * width;
      const size_t firstSlot = points.cells ? points.cells[start + i] * mixture.size : 0;
      moments.logLikelihood += peak + std::log(total);
      for (size_t group = 0; group < mixture.size; group += 64) {
        const size_t members = min<size_t>(64, mixture.size - group);
        uint64_t bits = bitsAbove(ofPoint + group, members, threshold * total);
        for (; bits != 0; bits &= bits - 1) {
          const size_t k = group + std::countr_zero(bits);
          const float posterior = ofPoint[k] / total;
          masses[firstSlot + k] += posterior;
          addPoint(powers + i * 2 * length, means + k * length, length, posterior,
                   sums + (firstSlot + k) * 2 * length);
        }
      }
    }
  }
}

}  // namespace

const GmmKernels kGmmKernels = {accumulate};
NBNN_TARGET_END
