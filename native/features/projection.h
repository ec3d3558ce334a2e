#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/buffer.h"
#include "simd/distance.h"

namespace nbnn {

// matrix · (descriptor − mean), then the weighted position. lib/images/project.ts has the details.
struct Projection {
  std::vector<float> mean;
  std::vector<float> matrix;  // one row for each value that comes out
  float length;               // 0 leaves each result as long as it is
  std::optional<std::array<float, 2>> positionWeights;
  ValueType output;
  size_t unscaledRows = 0;  // the last so many take no part in `length`

  size_t matrixRows() const { return mean.empty() ? 0 : matrix.size() / mean.size(); }
  size_t dimensions() const { return matrixRows() + (positionWeights ? 2 : 0); }
  size_t rowBytes() const { return dimensions() * valueBytes(output); }
};

// Applies a projection, which must outlive it, on one thread.
class Projector {
 public:
  explicit Projector(const Projection& projection);

  // Appends the projected descriptors to `out`. For bytes, each row of the matrix is rounded to 8
  // bits of its largest value, which makes the product four times as fast.
  void append(std::span<const uint8_t> descriptors, std::span<const float> positions,
              std::vector<uint8_t>& out);
  void append(std::span<const float> descriptors, std::span<const float> positions,
              std::vector<uint8_t>& out);

 private:
  void prepareForBytes();
  void prepareForFloats();
  void multiply(const uint8_t* descriptors, size_t count);
  void multiply(const float* descriptors, size_t count);
  template <typename Value>
  void appendBatches(std::span<const Value> descriptors, std::span<const float> positions,
                     std::vector<uint8_t>& out);

  const Projection& projection_;
  size_t depth_;
  size_t columns_;
  std::optional<ValueType> preparedFor_;

  Region byteMatrix_, paddedBytes_;
  std::vector<int32_t> columnSums_;
  Buffer<float> floatMatrix_, centred_;

  std::vector<float> scales_, offsets_, inLength_, xWeights_, yWeights_;
  Buffer<float> products_;
  Region finished_;
};

}  // namespace nbnn
