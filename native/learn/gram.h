// Tables of float vectors, and the kernel values between their rows.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/buffer.h"
#include "core/parallel.h"
#include "simd/level.h"

namespace nbnn {

// Rows padded with zeros to whole registers. Rows are only ever appended, so a job's copy of the
// table shares the memory and never sees a change.
class Table {
 public:
  Table(size_t capacity, size_t dimensions);

  size_t count() const { return count_; }
  size_t dimensions() const { return dimensions_; }
  size_t stride() const { return stride_; }
  size_t bytes() const { return values_.bytes(); }
  const float* row(size_t index) const { return values_.address(index * stride_); }

  void append(std::span<const float> rows);

 private:
  size_t count_ = 0;
  size_t dimensions_;
  size_t stride_;
  Buffer<float> values_;
};

enum class Kernel : uint8_t {
  kLinear,        // Σ a_d × b_d
  kIntersection,  // Σ min(a_d, b_d)
};

// K(a_i, b_j), row by row. A table against itself costs half.
std::vector<float> gramMatrix(const Table& a, const Table& b, Kernel kernel, const Job& job);

// Σ_j factors[i][j] × row j, for each i.
Table combineRows(const Table& table, std::span<const float> factors, const Job& job);

struct GramBlock {
  const float* a;
  size_t aCount;
  const float* b;
  size_t bCount;
  size_t stride;
  float* sums;  // sums[i * sumStride + j] += K(a_i, b_j)
  size_t sumStride;
};

struct GramKernels {
  void (*addBlock)(const GramBlock&, Kernel);
};
NBNN_DISPATCH(GramKernels, gramKernels)

}  // namespace nbnn
