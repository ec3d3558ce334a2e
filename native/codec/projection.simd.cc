#include "codec/projection.h"

#include "simd/target.h"

NBNN_TARGET_BEGIN
namespace {

constexpr size_t kRowBytes = 4 * kStripAxes;

// A single record is bound by reading the axes, and takes more columns to keep the unit busy.
template <size_t Rows>
void multiplyRows(const uint8_t* axes, size_t strips, const Space& from, const uint8_t* records,
                  size_t count, int32_t* products) {
  if constexpr (Rows > 1) {
    if (count < Rows) return multiplyRows<Rows - 1>(axes, strips, from, records, count, products);
  }
  constexpr size_t kColumns = std::min(Rows == 1 ? 8 : kTileColumns, kStripAxes / kLanes);
  const size_t quads = from.quads(), stride = from.recordBytes(), width = strips * kStripAxes;
  int32_t starts[Rows];
  for (size_t r = 0; r < Rows; ++r) {
    int32_t sum = 0;
    for (size_t i = 0; i < 4 * quads; ++i) sum += static_cast<int8_t>(records[r * stride + i]);
    starts[r] = (kDotCentre - 128) * sum;
  }
  for (size_t axis = 0; axis < width; axis += kColumns * kLanes) {
    const uint8_t* row = axes + axis / kStripAxes * quads * kRowBytes + axis % kStripAxes * 4;
    Ints sums[Rows][kColumns];
    NBNN_UNROLL for (size_t r = 0; r < Rows; ++r) {
      NBNN_UNROLL for (size_t c = 0; c < kColumns; ++c) sums[r][c] = splat<Ints>(starts[r]);
    }
    size_t quad = 0;
    do {
      Points points[kColumns];
      NBNN_UNROLL for (size_t c = 0; c < kColumns; ++c) {
        points[c] = toPoints(load<Bytes>(row + quad * kRowBytes + c * kVectorBytes));
      }
      NBNN_UNROLL for (size_t r = 0; r < Rows; ++r) {
        const Quads four =
            toQuads((Bytes)splat<Ints>(load<int32_t>(records + r * stride + 4 * quad)));
        NBNN_UNROLL for (size_t c = 0; c < kColumns; ++c) sums[r][c] =
            dot(sums[r][c], points[c], four);
      }
    } while (++quad < quads);
    NBNN_UNROLL for (size_t r = 0; r < Rows; ++r) {
      NBNN_UNROLL for (size_t c = 0; c < kColumns; ++c)
          store(products + r * width + axis + c * kLanes, sums[r][c]);
    }
  }
}

void multiply(const uint8_t* axes, size_t strips, const Space& from, const uint8_t* records,
              size_t count, int32_t* products) {
  for (size_t first = 0; first < count; first += kTileRows) {
    multiplyRows<kTileRows>(axes, strips, from, records + first * from.recordBytes(), count - first,
                            products + first * strips * kStripAxes);
  }
}

}  // namespace

const AxisKernels kAxisKernels = {multiply};
NBNN_TARGET_END
