#include "simd/matmul.h"

#include "simd/target.h"

NBNN_TARGET_BEGIN
namespace {

// So many rows of one strip of the right operand stay in the first-level cache.
constexpr size_t kDepthSlice = 128;

template <size_t Rows, size_t Columns>
NBNN_INLINE void multiplyTile(const MatrixProduct& task, size_t row, size_t column) {
  float* product = task.product + row * task.productStride + column;
  Floats sums[Rows][Columns];
  NBNN_UNROLL for (size_t r = 0; r < Rows; ++r) {
    NBNN_UNROLL for (size_t c = 0; c < Columns; ++c) {
      sums[r][c] =
          task.accumulate ? load<Floats>(product + r * task.productStride + c * kLanes) : Floats{};
    }
  }
  for (size_t k = 0; k < task.depth; ++k) {
    const float* left = task.left + row * task.leftRowStride + k * task.leftDepthStride;
    const float* right = task.right + k * task.rightStride + column;
    NBNN_UNROLL for (size_t r = 0; r < Rows; ++r) {
      const auto factor = splat<Floats>(left[r * task.leftRowStride]);
      NBNN_UNROLL for (size_t c = 0; c < Columns; ++c) {
        sums[r][c] += factor * load<Floats>(right + c * kLanes);
      }
    }
  }
  NBNN_UNROLL for (size_t r = 0; r < Rows; ++r) {
    NBNN_UNROLL for (size_t c = 0; c < Columns; ++c) {
      store(product + r * task.productStride + c * kLanes, sums[r][c]);
    }
  }
}

template <size_t Columns>
void multiplyStrips(const MatrixProduct task, size_t column) {
  for (; column + Columns * kLanes <= task.columns; column += Columns * kLanes) {
    size_t row = 0;
    for (; row + kTileRows <= task.rows; row += kTileRows) {
      multiplyTile<kTileRows, Columns>(task, row, column);
    }
    for (; row < task.rows; ++row) multiplyTile<1, Columns>(task, row, column);
  }
  if constexpr (Columns > 1) multiplyStrips<Columns / 2>(task, column);
}

void multiply(const MatrixProduct& task) {
  for (size_t k = 0; k == 0 || k < task.depth; k += kDepthSlice) {
    MatrixProduct slice = task;
    slice.depth = min(kDepthSlice, task.depth - k);
    slice.left += k * task.leftDepthStride;
    slice.right += k * task.rightStride;
    slice.accumulate = task.accumulate || k > 0;
    multiplyStrips<kTileColumns>(slice, 0);
  }
}

}  // namespace

const MatrixKernels kMatrixKernels = {multiply};
NBNN_TARGET_END
