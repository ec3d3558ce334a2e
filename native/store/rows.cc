#include "store/rows.h"

#include <cmath>
#include <limits>
#include <type_traits>

#include "store/row_codec.h"

namespace nbnn {
namespace {

// Lossless rows are signed, so unsigned values are stored less 128.
uint8_t signFlip(const Space& space) {
  return space.lossless() && space.type == ValueType::kUint8 ? 0x80 : 0;
}

template <typename Target, typename Source>
bool fits(Source value) {
  using Limits = std::numeric_limits<Target>;
  if constexpr (std::is_integral_v<Source>) {
    return value >= Limits::lowest() && value <= Limits::max();
  } else if constexpr (std::is_floating_point_v<Target>) {
    return std::abs(value) <= Limits::max();
  } else {
    return value >= Limits::min() && value <= Limits::max() && value == static_cast<int>(value);
  }
}

template <typename Target, typename Source>
std::optional<BadValue> convert(const Space& space, std::span<const Source> values, Matrix& rows,
                                size_t first) {
  const size_t dimensions = space.dimensions;
  const uint8_t flip = signFlip(space);
  for (size_t start = 0; start < values.size(); start += dimensions) {
    const Source* source = &values[start];
    auto* target = reinterpret_cast<Target*>(rows.writable(first++));
    // Counting, with no early exit, lets the compiler vectorise the common case.
    int misfits = 0;
    for (size_t i = 0; i < dimensions; ++i) misfits += !fits<Target>(source[i]);
    if (misfits > 0) {
      const Source* bad = std::find_if_not(source, source + dimensions - 1, fits<Target, Source>);
      return BadValue{start + (bad - source), BadValue::Fault::kValue};
    }
    for (size_t i = 0; i < dimensions; ++i) {
      if constexpr (std::is_floating_point_v<Target>) {
        target[i] = static_cast<Target>(source[i]);
      } else {
        target[i] = static_cast<Target>(static_cast<int>(source[i]) ^ flip);
      }
    }
    if (space.metric == Metric::kCosine &&
        std::all_of(target, target + dimensions, [](Target value) { return value == 0; })) {
      return BadValue{start, BadValue::Fault::kZeroVector};
    }
  }
  return std::nullopt;
}

}  // namespace

template <typename Source>
std::optional<BadValue> writeRows(const Space& space, std::span<const Source> values, Matrix& rows,
                                  size_t first) {
  require(values.size() % space.dimensions == 0 &&
              first + values.size() / space.dimensions <= rows.count(),
          "the values do not fit the rows");
  if (space.type == ValueType::kUint8) return convert<uint8_t>(space, values, rows, first);
  if (space.type == ValueType::kInt8) return convert<int8_t>(space, values, rows, first);
  return convert<float>(space, values, rows, first);
}

template std::optional<BadValue> writeRows(const Space&, std::span<const float>, Matrix&, size_t);
template std::optional<BadValue> writeRows(const Space&, std::span<const double>, Matrix&, size_t);
template std::optional<BadValue> writeRows(const Space&, std::span<const uint8_t>, Matrix&, size_t);
template std::optional<BadValue> writeRows(const Space&, std::span<const int8_t>, Matrix&, size_t);

std::optional<BadValue> checkHalves(const Space& space, const Matrix& rows, size_t first,
                                    size_t count) {
  for (size_t row = 0; row < count; ++row) {
    // The bits of floats without their signs order as integers, which the compiler vectorises.
    const std::span bits(reinterpret_cast<const int32_t*>(rows[first + row]), space.dimensions);
    int32_t most = 0;
    for (const int32_t value : bits) most = std::max(most, value & INT32_MAX);
    const auto largest = std::bit_cast<float>(most);
    if (largest == 0 || (largest >= kSmallestNormalHalf && largest <= kLargestHalf)) continue;
    const size_t column =
        std::ranges::find(bits, most, [](int32_t value) { return value & INT32_MAX; }) -
        bits.begin();
    return BadValue{row * space.dimensions + column, largest > kLargestHalf
                                                         ? BadValue::Fault::kBeyondHalf
                                                         : BadValue::Fault::kBelowHalf};
  }
  return std::nullopt;
}

std::vector<double> valuesOf(const Space& space, const uint8_t* row) {
  std::vector<double> values(space.dimensions);
  for (size_t i = 0; i < values.size(); ++i) {
    values[i] = space.type == ValueType::kFloat32 ? reinterpret_cast<const float*>(row)[i]
                : space.type == ValueType::kInt8  ? static_cast<float>(static_cast<int8_t>(row[i]))
                                                  : static_cast<float>(row[i] ^ signFlip(space));
  }
  return values;
}

void readRow(const Space& space, const uint8_t* row, uint8_t* values) {
  const uint8_t flip = signFlip(space);
  const size_t bytes = space.dimensions * valueBytes(space.type);
  for (size_t i = 0; i < bytes; ++i) values[i] = row[i] ^ flip;
}

}  // namespace nbnn
