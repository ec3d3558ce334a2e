#include "features/sift_kernels.h"

#include <numbers>
#include <utility>

#include "simd/target.h"

NBNN_TARGET_BEGIN
namespace {

constexpr float kEpsilon = 0x1p-23f;
constexpr float kLargestComponent = 0.2f;
constexpr float kByteScale = 512;
constexpr size_t kWords = kSiftDimensions / 4;

// VLFeat's square root, which is zero where rounding noise would be all that it measures.
NBNN_INLINE Floats guardedRoot(Floats squares) {
  return squares < 1e-8f ? Floats{} : squareRoot(squares);
}

// Eight sums at once hide the latency of the multiply-add; narrower runs finish the row.
template <size_t Vectors>
NBNN_INLINE void sumRuns(const float* const* rows, const float* weights, size_t taps, size_t x,
                         size_t length, float* out) {
  for (; x + (Vectors - 1) * kLanes < length; x += Vectors * kLanes) {
    Floats sums[Vectors] = {};
    for (size_t tap = 0; tap < taps; ++tap) {
      const float* row = rows[tap] + x;
      NBNN_UNROLL for (size_t v = 0; v < Vectors; ++v) {
        sums[v] += weights[tap] * load<Floats>(row + v * kLanes);
      }
    }
    NBNN_UNROLL for (size_t v = 0; v < Vectors; ++v) store(out + x + v * kLanes, sums[v]);
  }
  if constexpr (Vectors > 1) sumRuns<Vectors / 2>(rows, weights, taps, x, length, out);
}

void weightedSum(const float* const* rows, const float* weights, size_t taps, size_t length,
                 float* out) {
  sumRuns<8>(rows, weights, taps, 0, length, out);
}

void gradient(const float* row, size_t stride, size_t length, float* magnitudes, float* angles) {
  constexpr float kPerRadian = 4 / std::numbers::pi_v<float>;
  for (size_t x = 0; x < length; x += kLanes) {
    const float* at = row + x;
    const Floats gx = 0.5f * (load<Floats>(at + 1) - load<Floats>(at - 1));
    const Floats gy = 0.5f * (load<Floats>(at + stride) - load<Floats>(at - stride));
    store(magnitudes + x, guardedRoot(gx * gx + gy * gy));

    // In the first quadrant, atan2(y, x) ≈ π/4 − 0.9675 r + 0.1821 r³ with r = (x − y) / (x + y).
    const Floats across = absolute(gx), down = absolute(gy) + kEpsilon;
    const Floats r = (across - down) / (across + down);
    Floats angle = 1.0f + r * (0.1821f * kPerRadian * r * r - 0.9675f * kPerRadian);
    angle = gx < 0.0f ? 4.0f - angle : angle;
    store(angles + x, gy < 0.0f ? 8.0f - angle : angle);
  }
}

void splitByOrientation(const float* magnitudes, const float* angles, size_t length,
                        float* planes) {
  for (size_t x = 0; x < length; x += kLanes) {
    const auto magnitude = load<Floats>(magnitudes + x), angle = load<Floats>(angles + x);
    NBNN_UNROLL for (size_t t = 0; t < kOrientations; ++t) {
      // Plane 0 is also plane 8.
      const Floats away = t == 0 ? min(angle, 8.0f - angle) : absolute(angle - float(t));
      store(planes + t * length + x, max(magnitude - magnitude * away, Floats{}));
    }
  }
}

struct Norms {
  Floats sum{}, squares{};
};

// The norms of kLanes descriptors from patch k on. With `Capped`, bin c is cut off at caps[c].
template <bool Capped>
NBNN_INLINE Norms measure(const PatchRow& row, size_t k, const Floats* caps) {
  Norms total;
  for (size_t c = 0; c < kSpatialBins; ++c) {
    Norms bin;
    NBNN_UNROLL for (size_t t = 0; t < kOrientations; ++t) {
      auto value = load<Floats>(row.bins[c] + t * row.planeStride + k);
      if constexpr (Capped) value = min(value, caps[c]);
      bin.sum += value;
      bin.squares += value * value;
    }
    total.sum += row.weights[c] * bin.sum;
    total.squares += row.weights[c] * row.weights[c] * bin.squares;
  }
  return total;
}

// Normalises kLanes descriptors. Each lane of words[w] gets bytes 4w to 4w + 3 of its descriptor.
template <bool Root>
NBNN_INLINE void normalize(const PatchRow& row, size_t k, Floats squares, Ints* words) {
  const Floats length = guardedRoot(squares) + kEpsilon;
  Floats caps[kSpatialBins];
  for (size_t c = 0; c < kSpatialBins; ++c) caps[c] = kLargestComponent / row.weights[c] * length;

  const Norms capped = measure<true>(row, k, caps);
  const Floats scale = Root ? kByteScale * kByteScale / (capped.sum + kEpsilon * length)
                            : kByteScale / (squareRoot(capped.squares) + kEpsilon * length);
  for (size_t c = 0; c < kSpatialBins; ++c) {
    const Floats binScale = scale * row.weights[c];
    Ints halves[2] = {};
    NBNN_UNROLL for (size_t t = 0; t < kOrientations; ++t) {
      Floats value = min(load<Floats>(row.bins[c] + t * row.planeStride + k), caps[c]) * binScale;
      if constexpr (Root) value = squareRoot(value);
      halves[t / 4] |= truncate(min(value, splat<Floats>(255.0f))) << (t % 4 * 8);
    }
    words[2 * c] = halves[0];
    words[2 * c + 1] = halves[1];
  }
}

// a[first], b[first], a[first + 1], b[first + 1] and so on, which compilers turn into a shuffle.
template <size_t First, size_t... Lane>
NBNN_INLINE Ints interleave(Ints a, Ints b, std::index_sequence<Lane...>) {
  return Ints{(Lane % 2 == 0 ? a : b)[First + Lane / 2]...};
}

// Transposes kLanes vectors: a perfect shuffle, once for each bit of a lane's number.
NBNN_INLINE void transpose(Ints* square) {
  constexpr auto kEachLane = std::make_index_sequence<kLanes>();
  constexpr size_t kHalf = kLanes / 2;
  NBNN_UNROLL for (int round = 0; round < std::countr_zero(kLanes); ++round) {
    Ints shuffled[kLanes];
    NBNN_UNROLL for (size_t i = 0; i < kHalf; ++i) {
      shuffled[2 * i] = interleave<0>(square[i], square[i + kHalf], kEachLane);
      shuffled[2 * i + 1] = interleave<kHalf>(square[i], square[i + kHalf], kEachLane);
    }
    NBNN_UNROLL for (size_t i = 0; i < kLanes; ++i) square[i] = shuffled[i];
  }
}

size_t describeRow(const PatchRow& row, uint8_t* descriptors, uint32_t* columns) {
  size_t count = 0;
  for (size_t k = 0; k < row.patches; k += kLanes) {
    const Norms norms = measure<false>(row, k, nullptr);
    const uint32_t inRow = (1u << min(kLanes, row.patches - k)) - 1;
    uint32_t kept = inRow & ~greaterBits(splat<Floats>(row.leastSum), norms.sum);
    if (kept == 0) continue;

    Ints words[kWords];
    if (row.root) {
      normalize<true>(row, k, norms.squares, words);
    } else {
      normalize<false>(row, k, norms.squares, words);
    }
    for (size_t w = 0; w < kWords; w += kLanes) transpose(words + w);
    for (; kept != 0; kept &= kept - 1) {
      const int lane = std::countr_zero(kept);
      uint8_t* descriptor = descriptors + count * kSiftDimensions;
      NBNN_UNROLL for (size_t w = 0; w < kWords; w += kLanes) {
        store(descriptor + 4 * w, words[w + lane]);
      }
      columns[count++] = k + lane;
    }
  }
  return count;
}

}  // namespace

const SiftKernels kSiftKernels = {weightedSum, gradient, splitByOrientation, describeRow};
NBNN_TARGET_END
