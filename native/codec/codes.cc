#include "codec/codes.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace nbnn {

double* scratchValues(const Space& space) {
  thread_local std::vector<double> values;
  const size_t padded = roundUp(space.dimensions, kCodePadding);
  if (values.size() < padded) values.resize(padded);
  std::fill(values.begin() + space.dimensions, values.begin() + padded, 0);
  return values.data();
}

CodeFactors factorsIn(const Space& space, const uint8_t* record) {
  CodeFactors factors{};
  std::memcpy(&factors, record + space.recordBytes() - sizeof factors, sizeof factors);
  return factors;
}

void encodePoint(const Space& space, const float* values, uint8_t* record) {
  if (space.lossless()) {
    for (size_t i = 0; i < space.dimensions; ++i) record[i] = std::lrint(values[i]);
    return;
  }
  double* wide = scratchValues(space);
  std::copy_n(values, space.dimensions, wide);
  codeKernels().quantize(space, wide, record);
}

void lengthen(const Space& space, uint8_t* record, double squared) {
  CodeFactors factors = factorsIn(space, record);
  const double unit = static_cast<double>(factors.scale) * factors.scale;
  if (!(unit > 0 && squared > 0)) return;
  factors.squares =
      static_cast<int32_t>(std::min<double>(INT32_MAX, factors.squares + squared / unit));
  std::memcpy(record + space.recordBytes() - sizeof factors, &factors, sizeof factors);
}

std::vector<float> decodeRecords(const Space& space, const Matrix& records) {
  std::vector<float> values(records.count() * space.dimensions);
  for (size_t i = 0; i < records.count(); ++i) {
    codeKernels().accumulate(space, records[i], &values[i * space.dimensions]);
  }
  return values;
}

}  // namespace nbnn
