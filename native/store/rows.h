// Converts between the caller's values and rows.
#pragma once

#include <optional>
#include <span>

#include "index/space.h"

namespace nbnn {

struct BadValue {
  size_t position;  // in the caller's values
  enum class Fault : uint8_t { kValue, kZeroVector, kBeyondHalf, kBelowHalf } fault;
};

// Checks whole vectors, and writes them to `rows` from row `first`.
// `Source` is float, double, uint8_t or int8_t.
template <typename Source>
std::optional<BadValue> writeRows(const Space& space, std::span<const Source> values, Matrix& rows,
                                  size_t first);

// The first of `count` float rows from `first` on that half floats cannot hold.
std::optional<BadValue> checkHalves(const Space& space, const Matrix& rows, size_t first,
                                    size_t count);

// Writes the vector as it was added: dimensions × valueBytes(type) bytes.
void readRow(const Space& space, const uint8_t* row, uint8_t* values);

std::vector<double> valuesOf(const Space& space, const uint8_t* row);

}  // namespace nbnn
