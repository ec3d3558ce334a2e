// Lossy records: a vector less the data's centre, rounded to 8 bits on a scale of its own.
#pragma once

#include <vector>

#include "index/space.h"
#include "simd/level.h"

namespace nbnn {

// Longer vectors are shortened to this, so that squares fit a float. That moves no two points
// further apart, so it loses no neighbour.
constexpr double kLongestCode = 1e15;

// What encoding did to one vector, in code units.
struct CodeError {
  double length;  // of the vector before rounding
  double error;   // the length of what rounding changed
};

// Values are padded with zeros to a multiple of this.
constexpr size_t kCodePadding = 8;

struct CodeKernels {
  // values = (row, at unit length under cosine, − centre) × unit
  void (*transform)(const Space&, const uint8_t* row, const double* centre, double unit,
                    double* values);
  CodeError (*quantize)(const Space&, const double* values, uint8_t* record);
  // sums += the values that a record of either kind stands for
  void (*accumulate)(const Space&, const uint8_t* record, float* sums);
};
NBNN_DISPATCH(CodeKernels, codeKernels)

class Quantizer {
 public:
  explicit Quantizer(const Space& space);
  Quantizer(const Space& space, const Region& stored);

  static Quantizer train(const Space& space, const Matrix& rows, uint64_t seed);

  // Encodes vectors that will be stored, and widens the error bound to cover them.
  Matrix encode(const Matrix& rows, const Job& job);

  CodeError encodeQuery(const uint8_t* row, uint8_t* record) const;

  // The caller's values for a point of code space. Not for cosine.
  void decode(float* values) const;

  // Estimates are never negative: under `ip` they are this less twice the dot product.
  float innerProductShift(const CodeError& query) const;

  // The largest estimate that a stored vector within the true `distance` can have. With a
  // `confidence` below 1, that share of the worst case is allowed for.
  double largestEstimate(const CodeError& query, double distance, double confidence) const;

  Region save() const;

 private:
  Space space_;
  Buffer<double> centre_;
  double unit_ = 1;
  double relativeError_ = 0;
  double longest_ = 0;
};

// The record nearest to a point of code space, such as a centroid.
void encodePoint(const Space& space, const float* values, uint8_t* record);

// Adds to the squared length that a lossy record claims, and so to all its squared distances.
void lengthen(const Space& space, uint8_t* record, double squared);

// Records as floats, `dimensions` to a row.
std::vector<float> decodeRecords(const Space& space, const Matrix& records);

}  // namespace nbnn
