#include "features/projection_kernels.h"

#include "simd/target.h"

NBNN_TARGET_BEGIN
namespace {

template <size_t Rows, size_t Columns>
NBNN_INLINE void multiplyTile(const ByteProduct& task, size_t row, size_t column) {
  Ints sums[Rows][Columns] = {};
  for (size_t quad = 0; quad < task.quads; ++quad) {
    Quads weights[Columns];
    NBNN_UNROLL for (size_t c = 0; c < Columns; ++c) {
      const size_t first = quad * task.columns + column + c * kLanes;
      weights[c] = toQuads(load<Bytes>(task.matrix + 4 * first));
    }
    NBNN_UNROLL for (size_t r = 0; r < Rows; ++r) {
      const auto four = load<int32_t>(task.rows + 4 * ((row + r) * task.quads + quad));
      const Points values = toPoints((Bytes)splat<Ints>(four));
      NBNN_UNROLL for (size_t c = 0; c < Columns; ++c) {
        sums[r][c] = dot(sums[r][c], values, weights[c]);
      }
    }
  }
  NBNN_UNROLL for (size_t c = 0; c < Columns; ++c) {
    const size_t first = column + c * kLanes;
    const Ints centring = kDotCentre * load<Ints>(task.columnSums + first);
    NBNN_UNROLL for (size_t r = 0; r < Rows; ++r) {
      store(task.product + (row + r) * task.columns + first, toFloats(sums[r][c] + centring));
    }
  }
}

template <size_t Columns>
void multiplyFrom(const ByteProduct task, size_t column) {
  for (; column + Columns * kLanes <= task.columns; column += Columns * kLanes) {
    size_t row = 0;
    for (; row + kTileRows <= task.count; row += kTileRows) {
      multiplyTile<kTileRows, Columns>(task, row, column);
    }
    for (; row < task.count; ++row) multiplyTile<1, Columns>(task, row, column);
  }
  if constexpr (Columns > 1) multiplyFrom<Columns / 2>(task, column);
}

void multiplyBytes(const ByteProduct& task) { multiplyFrom<kTileColumns>(task, 0); }

NBNN_INLINE Floats projected(const Finishing& task, size_t row, size_t column) {
  return load<Floats>(task.products + row * task.columns + column) *
             load<Floats>(task.scales + column) +
         load<Floats>(task.offsets + column);
}

NBNN_INLINE float factorToLength(const Finishing& task, size_t row) {
  Floats squares{};
  for (size_t column = 0; column < task.columns; column += kLanes) {
    const Floats values = projected(task, row, column) * load<Floats>(task.inLength + column);
    squares += values * values;
  }
  const float sum = sumLanes(squares);
  return sum > 0 ? task.length / std::sqrt(sum) : 0;
}

void finish(const Finishing& given) {
  const Finishing task = given;  // Stores of bytes could alias the original.
  const int32_t zero = task.output == ValueType::kUint8 ? 128 : 0;
  for (size_t row = 0; row < task.count; ++row) {
    const float factor = task.length > 0 ? factorToLength(task, row) : 1;
    const float x = task.positions ? task.positions[2 * row] - 0.5f : 0;
    const float y = task.positions ? task.positions[2 * row + 1] - 0.5f : 0;
    uint8_t* out = task.out + row * task.rowBytes;
    for (size_t column = 0; column < task.columns; column += kLanes) {
      const Floats inLength = load<Floats>(task.inLength + column);
      const Floats values = (factor * inLength + (1.0f - inLength)) * projected(task, row, column) +
                            x * load<Floats>(task.xWeights + column) +
                            y * load<Floats>(task.yWeights + column);
      if (task.output == ValueType::kFloat32) {
        store(out + column * sizeof(float), values);
      } else {
        const Floats clamped = min(max(values, splat<Floats>(-128.0f)), splat<Floats>(127.0f));
        storeBytes(out + column, nearest(clamped) + zero);
      }
    }
  }
}

}  // namespace

const ProjectionKernels kProjectionKernels = {multiplyBytes, finish};
NBNN_TARGET_END
