#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <vector>

namespace nbnn {

constexpr size_t divideUp(size_t value, size_t divisor) { return (value + divisor - 1) / divisor; }
constexpr size_t roundUp(size_t value, size_t unit) { return divideUp(value, unit) * unit; }

inline size_t rootOf(size_t count) { return static_cast<size_t>(std::sqrt(count)); }

inline std::vector<uint32_t> countFrom(size_t first, size_t count) {
  std::vector<uint32_t> numbers(count);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

}  // namespace nbnn
