#include "codec/codes.h"

#include "codec/rotation.h"
#include "index/nibbles.h"
#include "simd/target.h"

NBNN_TARGET_BEGIN
namespace {

constexpr size_t kStep = kLanes / 2;

// Adding this rounds to an integer.
constexpr double kRounder = 0x1.8p52;

// Four running totals that take turns, so that no step waits for the one before.
struct Totals {
  NBNN_INLINE void turn(Doubles newest) {
    a = b;
    b = c;
    c = d;
    d = newest;
  }
  NBNN_INLINE void addProduct(Doubles left, Doubles right) { turn(a + left * right); }
  NBNN_INLINE double sum() const { return sumLanes((a + b) + (c + d)); }

  Doubles a{}, b{}, c{}, d{};
};

NBNN_INLINE double squaresOf(const double* values, size_t dimensions) {
  Totals squares;
  for (size_t i = 0; i < dimensions; i += kStep) {
    squares.addProduct(load<Doubles>(values + i), load<Doubles>(values + i));
  }
  return squares.sum();
}

NBNN_INLINE void storeCodes(uint8_t* target, Doubles codes) {
  const auto whole = __builtin_convertvector(codes, VectorOf<int32_t, kStep>::Type);
  store(target, __builtin_convertvector(whole, VectorOf<uint8_t, kStep>::Type));
}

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

  const double length = space.metric == Metric::kL2 ? 0 : std::sqrt(squaresOf(values, dimensions));
  const double factor = space.metric == Metric::kCosine && length > 0 ? 1 / length : 1;
  for (size_t i = 0; i < dimensions; i += kStep) {
    store(values + i, (load<Doubles>(values + i) * factor - load<Doubles>(centre + i)) * unit);
  }
  return length;
}

CodeError quantize(const Space& space, const double* values, uint8_t* record) {
  const size_t dimensions = space.dimensions;
  Doubles extremes{};
  Totals squares;
  for (size_t i = 0; i < dimensions; i += kStep) {
    const auto value = load<Doubles>(values + i);
    // The bits of magnitudes order as integers, whose maximum is the quicker.
    extremes = (Doubles)max((Longs)extremes, (Longs)value & INT64_MAX);
    squares.addProduct(value, value);
  }
  const double length = std::sqrt(squares.sum());
  const double step = maxLanes(extremes) / 127;
  const double inverse = step > 1e-150 ? 1 / step : 0;

  Totals codeSquares, errorSquares;
  for (size_t i = 0; i < dimensions; i += kStep) {
    const Doubles scaled = load<Doubles>(values + i) * inverse;
    const Doubles code = (scaled + kRounder) - kRounder;
    storeCodes(record + i, code);
    codeSquares.addProduct(code, code);
    errorSquares.addProduct(scaled - code, scaled - code);
  }
  const double scale = length > kLongestCode ? step * kLongestCode / length : step;
  const CodeFactors factors = {static_cast<float>(scale), static_cast<int32_t>(codeSquares.sum())};
  store(record + space.recordBytes() - sizeof factors, factors);
  return {min(length, kLongestCode), scale * std::sqrt(errorSquares.sum())};
}

CodeError quantizeToNibbles(const Space& space, const double* values, uint8_t* record) {
  const size_t dimensions = space.dimensions;
  const double squares = squaresOf(values, dimensions);
  const double step = kNormalSteps[4] * std::sqrt(squares / static_cast<double>(dimensions));
  const double inverse = step > 1e-150 ? 1 / step : 0;
  Totals products, codeSquares;
  for (size_t i = 0; i < dimensions; i += kStep) {
    const auto value = load<Doubles>(values + i);
    const Doubles nibble = min(max(value * inverse + 7.5, Doubles{}), splat<Doubles>(15.0));
    const Doubles code = ((nibble + kRounder) - kRounder) * kNibbleStep + kLowestNibbleCode;
    storeCodes(record + i, code);
    products.addProduct(code, value);
    codeSquares.addProduct(code, code);
  }
  const double product = products.sum(), scale = inverse > 0 ? squares / product : 0;
  const CodeFactors factors = {static_cast<float>(scale), static_cast<int32_t>(codeSquares.sum())};
  store(record + space.recordBytes() - sizeof factors, factors);
  return {std::sqrt(squares), std::sqrt(max(0.0, scale * scale * codeSquares.sum() - squares))};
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

const CodeKernels kCodeKernels = {transform, quantize, quantizeToNibbles, accumulate};
NBNN_TARGET_END
