#include "codec/projection.h"

#include "simd/target.h"

NBNN_TARGET_BEGIN
namespace {

void multiply(const uint8_t* axes, size_t strips, size_t quads, const uint8_t* record,
              int32_t* products) {
  constexpr size_t kColumns = std::min<size_t>(8, kStripAxes / kLanes), kRowBytes = 4 * kStripAxes;
  int32_t sum = 0;
  for (size_t i = 0; i < 4 * quads; ++i) sum += static_cast<int8_t>(record[i]);
  for (size_t axis = 0; axis < strips * kStripAxes; axis += kColumns * kLanes) {
    const uint8_t* row = axes + axis / kStripAxes * quads * kRowBytes + axis % kStripAxes * 4;
    Ints sums[kColumns];
    NBNN_UNROLL for (size_t c = 0; c < kColumns; ++c) sums[c] =
        splat<Ints>((kDotCentre - 128) * sum);
    for (size_t quad = 0; quad < quads; ++quad, row += kRowBytes) {
      const Quads four = toQuads((Bytes)splat<Ints>(load<int32_t>(record + 4 * quad)));
      NBNN_UNROLL for (size_t c = 0; c < kColumns; ++c) {
        sums[c] = dot(sums[c], toPoints(load<Bytes>(row + c * kVectorBytes)), four);
      }
    }
    NBNN_UNROLL for (size_t c = 0; c < kColumns; ++c) store(products + axis + c * kLanes, sums[c]);
  }
}

}  // namespace

const AxisKernels kAxisKernels = {multiply};
NBNN_TARGET_END
