#pragma once

#include <cstddef>

#include "simd/level.h"

namespace nbnn {

// Rows of the right operand and of the product are padded to a multiple of this.
constexpr size_t kMatrixPadding = 16;

// product[i][j] (+)= Σ_k left[i][k] × right[k][j]. Strides count floats.
struct MatrixProduct {
  size_t rows;
  size_t depth;
  size_t columns;  // a multiple of kMatrixPadding

  const float* left;
  size_t leftRowStride;
  size_t leftDepthStride;  // 1, or the row length of a matrix that is read transposed

  const float* right;
  size_t rightStride;

  float* product;
  size_t productStride;
  bool accumulate = false;
};

struct MatrixKernels {
  void (*multiply)(const MatrixProduct&);
};
NBNN_DISPATCH(MatrixKernels, matrixKernels)

}  // namespace nbnn
