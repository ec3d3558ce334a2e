#include "query/ordinals.h"

#include "simd/target.h"

NBNN_TARGET_BEGIN
namespace {

void markWithin(const uint32_t* ordinals, size_t count, uint32_t first, uint32_t width,
                uint64_t* words) {
  using Words = VectorOf<uint32_t, kLanes>::Type;
  // With the top bit flipped, a signed comparison orders unsigned numbers.
  constexpr uint32_t kTopBit = 1U << 31;
  const auto limits = (Ints)splat<Words>(width ^ kTopBit);
  size_t i = 0;
  for (; i + 64 <= count; i += 64) {
    uint64_t bits = 0;
    NBNN_UNROLL for (size_t lane = 0; lane < 64; lane += kLanes) {
      const auto offsets = (Ints)(load<Words>(ordinals + i + lane) - (first ^ kTopBit));
      bits |= uint64_t{greaterBits(limits, offsets)} << lane;
    }
    words[i / 64] = bits;
  }
  for (; i < count; ++i) words[i / 64] |= uint64_t{ordinals[i] - first < width} << (i % 64);
}

}  // namespace

const OrdinalKernels kOrdinalKernels = {markWithin};
NBNN_TARGET_END
