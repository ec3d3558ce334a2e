#include "codec/codes.h"

#include "simd/target.h"

NBNN_TARGET_BEGIN
namespace {

constexpr size_t kStep = kLanes / 2;

template <typename Value>
void widen(const uint8_t* row, size_t dimensions, double* __restrict values) {
  const auto* source = reinterpret_cast<const Value*>(row);
  for (size_t i = 0; i < dimensions; ++i) values[i] = source[i];
}

double transform(const Space& space, const uint8_t* row, const double* centre, double unit,
                 double* values) {
  const size_t dimensions = space.dimensions;
  if (space.type == ValueType::kFloat32) widen<float>(row, dimensions, values);
  if (space.type == ValueType::kUint8) widen<uint8_t>(row, dimensions, values);
  if (space.type == ValueType::kInt8) widen<int8_t>(row, dimensions, values);

  Doubles squares{};
  for (size_t i = 0; i < dimensions && space.metric != Metric::kL2; i += kStep) {
    squares += load<Doubles>(values + i) * load<Doubles>(values + i);
  }
  const double length = std::sqrt(sumLanes(squares));
  const double factor = space.metric == Metric::kCosine && length > 0 ? 1 / length : 1;
  for (size_t i = 0; i < dimensions; i += kStep) {
    store(values + i, (load<Doubles>(values + i) * factor - load<Doubles>(centre + i)) * unit);
  }
  return length;
}

CodeError quantize(const Space& space, const double* values, uint8_t* record) {
  const size_t dimensions = space.dimensions;
  Doubles extremes{}, squares{};
  for (size_t i = 0; i < dimensions; i += kStep) {
    const auto value = load<Doubles>(values + i);
    extremes = max(extremes, value * value);
    squares += value * value;
  }
  const double length = std::sqrt(sumLanes(squares));
  const double step = std::sqrt(maxLanes(extremes)) / 127;
  const double inverse = step > 0 ? 1 / step : 0;

  // Adding this rounds to an integer, and leaves it in the low bits.
  constexpr double kRounder = 0x1.8p52;
  Doubles codeSquares{}, errorSquares{};
  for (size_t i = 0; i < dimensions; i += kStep) {
    const Doubles scaled = load<Doubles>(values + i) * inverse;
    const Doubles shifted = scaled + kRounder;
    const Doubles code = shifted - kRounder;
    store(record + i, __builtin_convertvector((Longs)shifted, VectorOf<uint8_t, kStep>::Type));
    codeSquares += code * code;
    errorSquares += (scaled - code) * (scaled - code);
  }
  const double scale = length > kLongestCode ? step * kLongestCode / length : step;
  const CodeFactors factors = {static_cast<float>(scale),
                               static_cast<int32_t>(sumLanes(codeSquares))};
  store(record + space.recordBytes() - sizeof factors, factors);
  return {min(length, kLongestCode), scale * std::sqrt(sumLanes(errorSquares))};
}

void accumulate(const Space& space, const uint8_t* record, float* __restrict sums) {
  const auto* code = reinterpret_cast<const int8_t*>(record);
  const float scale =
      space.lossless()
          ? 1
          : load<CodeFactors>(record + space.recordBytes() - sizeof(CodeFactors)).scale;
  const size_t dimensions = space.dimensions;
  for (size_t i = 0; i < dimensions; ++i) sums[i] += scale * static_cast<float>(code[i]);
}

}  // namespace

const CodeKernels kCodeKernels = {transform, quantize, accumulate};
NBNN_TARGET_END
