#include "learn/gram.h"

#include <algorithm>

#include "core/arithmetic.h"
#include "core/error.h"
#include "simd/matmul.h"

namespace nbnn {
namespace {

// One slice of so many rows stays in the second-level cache.
constexpr size_t kBlockRows = 144;
constexpr size_t kMaxValues = size_t{1} << 34;

size_t strideOf(size_t dimensions) {
  const size_t lines = divideUp(dimensions, kMatrixPadding);
  // An odd number of cache lines keeps the rows of a tile out of each other's cache sets.
  return (lines < 64 ? lines : lines | 1) * kMatrixPadding;
}

size_t checkedProduct(size_t rows, size_t columns) {
  require(columns > 0 && rows <= kMaxValues / columns, "a table has an impossible size");
  return rows * columns;
}

}  // namespace

Table::Table(size_t capacity, size_t dimensions)
    : dimensions_(dimensions),
      stride_(strideOf(dimensions)),
      values_(checkedProduct(capacity, stride_)) {}

void Table::append(std::span<const float> rows) {
  require(rows.size() % dimensions_ == 0, "the values are not whole rows");
  require(count_ + rows.size() / dimensions_ <= values_.size() / stride_, "the table is full");
  for (size_t first = 0; first < rows.size(); first += dimensions_) {
    std::copy_n(&rows[first], dimensions_, values_.data() + count_++ * stride_);
  }
}

std::vector<float> gramMatrix(const Table& a, const Table& b, Kernel kernel, const Job& job) {
  require(a.dimensions() == b.dimensions(), "the tables differ in dimensions");
  const size_t rows = a.count(), columns = b.count();
  const bool symmetric = a.row(0) == b.row(0) && rows == columns;
  const size_t across = divideUp(columns, kBlockRows);
  std::vector<float> gram(checkedProduct(rows, columns));
  parallelFor(job, divideUp(rows, kBlockRows) * across, [&](size_t block) {
    const size_t top = block / across * kBlockRows, left = block % across * kBlockRows;
    if (symmetric && left < top) return;
    const size_t height = std::min(kBlockRows, rows - top);
    const size_t width = std::min(kBlockRows, columns - left);
    gramKernels().addBlock(
        {a.row(top), height, b.row(left), width, a.stride(), &gram[top * columns + left], columns},
        kernel);
    if (!symmetric || left == top) return;
    for (size_t j = left; j < left + width; ++j) {
      for (size_t i = top; i < top + height; ++i) gram[j * columns + i] = gram[i * columns + j];
    }
  });
  return gram;
}

Table combineRows(const Table& table, std::span<const float> factors, const Job& job) {
  constexpr size_t kColumnsPerTask = 1024;
  const size_t count = table.count(), stride = table.stride();
  require(count > 0 && factors.size() % count == 0, "the factors do not match the table");
  const size_t rows = factors.size() / count;
  std::vector<float> sums(checkedProduct(rows, stride));
  parallelRanges(job, stride, kColumnsPerTask, [&](size_t first, size_t end) {
    matrixKernels().multiply({.rows = rows,
                              .depth = count,
                              .columns = end - first,
                              .left = factors.data(),
                              .leftRowStride = count,
                              .leftDepthStride = 1,
                              .right = table.row(0) + first,
                              .rightStride = stride,
                              .product = sums.data() + first,
                              .productStride = stride});
  });
  Table combined(rows, table.dimensions());
  for (size_t i = 0; i < rows; ++i) combined.append({&sums[i * stride], table.dimensions()});
  return combined;
}

}  // namespace nbnn
