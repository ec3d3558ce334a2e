#include "store/row_codec.h"

#include <cfloat>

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

void unpack(std::span<const uint8_t> codes, size_t bits, size_t count, float* values) {
  using Words = VectorOf<uint32_t, 8>::Type;
  using Levels = VectorOf<float, 8>::Type;
  const auto width = static_cast<uint32_t>(bits), mask = (1U << width) - 1;
  const Words shifts = Words{0, 1, 2, 3, 0, 1, 2, 3} * width;
  const float lowest = 0.5f - static_cast<float>(1 << (bits - 1));
  for (size_t first = 0, at = 0; first < count; first += 8, at += bits) {
    const bool isWhole = at + 8 <= codes.size() && first + 8 <= count;
    uint64_t word = 0;
    if (isWhole) {
      word = load<uint64_t>(&codes[at]);
    } else {
      for (size_t byte = 0; byte < bits; ++byte) word |= uint64_t{codes[at + byte]} << 8 * byte;
    }
    const auto low = static_cast<uint32_t>(word), high = static_cast<uint32_t>(word >> 4 * bits);
    const Words eight = Words{low, low, low, low, high, high, high, high} >> shifts & mask;
    const Levels levels =
        __builtin_convertvector((VectorOf<int32_t, 8>::Type)eight, Levels) + lowest;
    if (isWhole) {
      store(values + first, levels);
    } else {
      for (size_t i = first; i < min(first + 8, count); ++i) values[i] = levels[i - first];
    }
  }
}

void rescale(float* values, float scale, const float* centre, size_t count) {
  size_t i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    const Floats moved = load<Floats>(values + i) * scale + load<Floats>(centre + i);
    store(values + i, min(max(moved, splat<Floats>(-FLT_MAX)), splat<Floats>(FLT_MAX)));
  }
  for (; i < count; ++i) values[i] = min(max(values[i] * scale + centre[i], -FLT_MAX), FLT_MAX);
}

}  // namespace

const RowKernels kRowKernels = {toHalves, fromHalves, unpack, rescale};
NBNN_TARGET_END
