#pragma once

#include <cstddef>
#include <cstdint>

#include "simd/distance.h"
#include "simd/level.h"

namespace nbnn {

// product[i][j] = Σ_k rows[i][k] × matrix[k][j], exactly.
struct ByteProduct {
  const uint8_t* rows;
  size_t count;
  size_t quads;               // the length of a row, in fours
  const int8_t* matrix;       // by quad, column, and place in the quad
  const int32_t* columnSums;  // Σ_k matrix[k][j]
  size_t columns;             // a multiple of kMatrixPadding
  float* product;
};

// Turns products into finished rows. The five arrays hold one value for each column.
struct Finishing {
  const float* products;
  const float* positions;  // x and y for each row, or null
  size_t count;
  size_t columns;  // a multiple of kMatrixPadding

  const float* scales;
  const float* offsets;
  const float* inLength;  // 1 where `length` applies, else 0
  const float* xWeights;
  const float* yWeights;
  float length;  // 0 leaves each row as long as it is

  ValueType output;
  size_t rowBytes;
  uint8_t* out;  // each row is written with all its columns, so the last needs room for them
};

struct ProjectionKernels {
  void (*multiplyBytes)(const ByteProduct&);
  void (*finish)(const Finishing&);
};
NBNN_DISPATCH(ProjectionKernels, projectionKernels)

}  // namespace nbnn
