#include "store/row_codec.h"

#include "simd/target.h"

NBNN_TARGET_BEGIN
namespace {

// Both directions avoid subnormal floats, which some CPUs take a hundred times as long over.
void toHalves(const float* values, size_t count, uint16_t* __restrict halves) {
  for (size_t i = 0; i < count; ++i) {
    const auto bits = std::bit_cast<uint32_t>(values[i]);
    const uint32_t magnitude = bits & INT32_MAX;
    // Adding a half leaves the multiple of 2^-24 in the low bits.
    const uint32_t tiny =
        std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) + 0.5f) - 0x3f000000;
    const uint32_t normal = (magnitude - 0x38000000 + 0xfff + (magnitude >> 13 & 1)) >> 13;
    halves[i] = (bits >> 16 & 0x8000) | (magnitude < 0x38800000 ? tiny : normal);
  }
}

template <typename Real, typename Whole>
NBNN_INLINE Real widenHalves(Whole halves) {
  const Whole magnitude = halves & 0x7fff;
  const Whole normal = (magnitude << 13) + 0x38000000;
  const Real tiny = __builtin_bit_cast(Real, normal + 0x800000) - kSmallestNormalHalf;
  const Whole bits = magnitude < 0x400 ? __builtin_bit_cast(Whole, tiny) : normal;
  return __builtin_bit_cast(Real, bits | (halves & 0x8000) << 16);
}

void fromHalves(const uint16_t* halves, size_t count, float* values) {
  size_t i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    store(values + i, widenHalves<Floats>(loadWidened<Ints>(halves + i)));
  }
  for (; i < count; ++i) values[i] = widenHalves<float>(int32_t{halves[i]});
}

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

void hadamard(float* values, size_t count) {
  const float scale = 1 / std::sqrt(static_cast<float>(count));
  if (count < kLanes) {
    for (size_t i = 0; i < count; ++i) values[i] *= scale;
    for (size_t stride = 1; stride < count; stride *= 2) {
      for (size_t i = 0; i < count; ++i) {
        if ((i & stride) != 0) continue;
        const float low = values[i], high = values[i + stride];
        values[i] = low + high;
        values[i + stride] = low - high;
      }
    }
    return;
  }
  for (size_t i = 0; i < count; i += kLanes)
    store(values + i, mixLanes<1>(load<Floats>(values + i) * scale));
  for (size_t stride = kLanes; stride < count; stride *= 2) {
    for (size_t i = 0; i < count; i += kLanes) {
      if ((i & stride) != 0) continue;
      const auto low = load<Floats>(values + i), high = load<Floats>(values + i + stride);
      store(values + i, low + high);
      store(values + i + stride, low - high);
    }
  }
}

}  // namespace

const RowKernels kRowKernels = {toHalves, fromHalves, hadamard};
NBNN_TARGET_END
