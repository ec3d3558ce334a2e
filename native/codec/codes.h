// Lossy records: a point rounded to 8 bits on a scale of its own.
#pragma once

#include <vector>

#include "index/space.h"
#include "simd/level.h"

namespace nbnn {

// Longer vectors are shortened to this, so that squares fit a float. That moves no two points
// further apart, so it loses no neighbour.
constexpr double kLongestCode = 1e15;

// What rounding did to one vector, in code units.
struct CodeError {
  double length;  // of the vector before rounding
  double error;   // the length of what rounding changed
};

// Values are padded with zeros to a multiple of this.
constexpr size_t kCodePadding = 8;

struct CodeKernels {
  // values = (row, at unit length under cosine, − centre) × unit. Returns the length of the row,
  // unless the metric is L2.
  double (*transform)(const Space&, const uint8_t* row, const double* centre, double unit,
                      double* values);
  CodeError (*quantize)(const Space&, const double* values, uint8_t* record);
  // To 16 values, for a packed space. As in RaBitQ (Gao and Long), the scale makes products
  // unbiased.
  CodeError (*quantizeToNibbles)(const Space&, const double* values, uint8_t* record);
  // sums += the values that a record of either kind stands for
  void (*accumulate)(const Space&, const uint8_t* record, float* sums);
};
NBNN_DISPATCH(CodeKernels, codeKernels)

// Memory of the calling thread for the values of one vector, with the padding zeroed.
double* scratchValues(const Space& space);

CodeFactors factorsIn(const Space& space, const uint8_t* record);

// The record nearest to a point of code space, such as a centroid.
void encodePoint(const Space& space, const float* values, uint8_t* record);

// Adds to the squared length that a lossy record claims, and so to all its squared distances.
void lengthen(const Space& space, uint8_t* record, double squared);

// Records as floats, `dimensions` to a row.
std::vector<float> decodeRecords(const Space& space, const Matrix& records);

}  // namespace nbnn
