#include "codec/rotation.h"

#include "simd/target.h"

NBNN_TARGET_BEGIN
namespace {

// The butterflies between lanes that are `Stride` apart, and then those of longer strides.
template <size_t Stride>
NBNN_INLINE Floats mixLanes(Floats values) {
  if constexpr (Stride == kLanes) {
    return values;
  } else {
    Floats partners, signs;
    NBNN_UNROLL for (size_t lane = 0; lane < kLanes; ++lane) {
      partners[lane] = values[lane ^ Stride];
      signs[lane] = (lane & Stride) == 0 ? 1 : -1;
    }
    return mixLanes<2 * Stride>(values * signs + partners);
  }
}

// One pass over the values does the butterflies between `Radix` vectors that are `stride` apart.
// The first pass also does those within each vector. The signs, if any, go before or after it.
template <size_t Radix, bool IsFirst>
NBNN_INLINE void mix(float* values, size_t count, size_t stride, const float* before,
                     const float* after) {
  const float scale = 1 / std::sqrt(static_cast<float>(count));
  for (size_t block = 0; block < count; block += Radix * stride) {
    for (size_t at = block; at < block + stride; at += kLanes) {
      Floats some[Radix];
      NBNN_UNROLL for (size_t i = 0; i < Radix; ++i) {
        some[i] = load<Floats>(values + at + i * stride);
        if (before != nullptr) some[i] *= load<Floats>(before + at + i * stride);
        if constexpr (IsFirst) some[i] = mixLanes<1>(some[i] * scale);
      }
      NBNN_UNROLL for (size_t apart = 1; apart < Radix; apart *= 2) {
        NBNN_UNROLL for (size_t i = 0; i < Radix; ++i) {
          if ((i & apart) != 0) continue;
          const Floats low = some[i], high = some[i + apart];
          some[i] = low + high;
          some[i + apart] = low - high;
        }
      }
      NBNN_UNROLL for (size_t i = 0; i < Radix; ++i) {
        if (after != nullptr) some[i] *= load<Floats>(after + at + i * stride);
        store(values + at + i * stride, some[i]);
      }
    }
  }
}

template <bool IsFirst>
void mixFrom(float* values, size_t count, size_t stride, const float* before, const float* after) {
  if (count == stride) return mix<1, IsFirst>(values, count, stride, before, after);
  if (count == 2 * stride) return mix<2, IsFirst>(values, count, stride, before, after);
  if (count == 4 * stride) return mix<4, IsFirst>(values, count, stride, before, after);
  mix<8, IsFirst>(values, count, stride, before, count == 8 * stride ? after : nullptr);
  if (count > 8 * stride) mixFrom<false>(values, count, 8 * stride, nullptr, after);
}

void hadamard(float* values, const float* signs, size_t count, bool backwards) {
  if (count >= kLanes)
    return mixFrom<true>(values, count, kLanes, backwards ? nullptr : signs,
                         backwards ? signs : nullptr);
  const float scale = 1 / std::sqrt(static_cast<float>(count));
  for (size_t i = 0; i < count; ++i) values[i] *= backwards ? scale : scale * signs[i];
  for (size_t stride = 1; stride < count; stride *= 2) {
    for (size_t i = 0; i < count; ++i) {
      if ((i & stride) != 0) continue;
      const float low = values[i], high = values[i + stride];
      values[i] = low + high;
      values[i + stride] = low - high;
    }
  }
  for (size_t i = 0; i < count && backwards; ++i) values[i] *= signs[i];
}

}  // namespace

const RotationKernels kRotationKernels = {hadamard};
NBNN_TARGET_END
