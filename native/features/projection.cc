#include "features/projection.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "core/arithmetic.h"
#include "core/error.h"
#include "features/projection_kernels.h"
#include "simd/matmul.h"

namespace nbnn {
namespace {

// A whole number of register tiles at every level, and small enough for the first-level cache.
constexpr size_t kBatch = 48;

// Sums of this many byte products fit 32 bits.
constexpr size_t kLongestDescriptor = size_t{1} << 16;

}  // namespace

Projector::Projector(const Projection& projection)
    : projection_(projection),
      depth_(projection.mean.size()),
      columns_(roundUp(projection.dimensions(), kMatrixPadding)),
      scales_(columns_),
      offsets_(columns_),
      inLength_(columns_, 1),
      xWeights_(columns_),
      yWeights_(columns_),
      products_(kBatch * columns_),
      finished_(kBatch * columns_ * sizeof(float)) {
  const size_t rows = projection.matrixRows();
  require(rows > 0 && depth_ <= kLongestDescriptor && rows * depth_ == projection.matrix.size(),
          "the projection's matrix does not match its mean");
  require(std::all_of(projection.matrix.begin(), projection.matrix.end(),
                      [](float weight) { return std::isfinite(weight); }),
          "the projection's matrix is not finite");
  require(projection.unscaledRows < rows, "the projection has too few rows");
  std::fill(inLength_.begin() + (rows - projection.unscaledRows), inLength_.end(), 0);
  if (projection.positionWeights) {
    xWeights_[rows] = (*projection.positionWeights)[0];
    yWeights_[rows + 1] = (*projection.positionWeights)[1];
  }
}

void Projector::prepareForBytes() {
  byteMatrix_ = Region(roundUp(depth_, 4) * columns_);
  paddedBytes_ = Region(kBatch * roundUp(depth_, 4));
  columnSums_.assign(columns_, 0);
  for (size_t column = 0; column < projection_.matrixRows(); ++column) {
    const float* weights = &projection_.matrix[column * depth_];
    double largest = 0, ofMean = 0;
    for (size_t k = 0; k < depth_; ++k) largest = std::max<double>(largest, std::abs(weights[k]));
    const double toByte = largest > 0 ? 127 / largest : 0;
    for (size_t k = 0; k < depth_; ++k) {
      const auto weight = static_cast<int32_t>(std::lrint(weights[k] * toByte));
      byteMatrix_.data()[(k / 4 * columns_ + column) * 4 + k % 4] = static_cast<uint8_t>(weight);
      columnSums_[column] += weight;
      ofMean += weight * static_cast<double>(projection_.mean[k]);
    }
    scales_[column] = largest / 127;
    offsets_[column] = -ofMean * largest / 127;
  }
}

void Projector::prepareForFloats() {
  floatMatrix_ = Buffer<float>(depth_ * columns_);
  centred_ = Buffer<float>(kBatch * depth_);
  for (size_t column = 0; column < projection_.matrixRows(); ++column) {
    for (size_t k = 0; k < depth_; ++k) {
      floatMatrix_.data()[k * columns_ + column] = projection_.matrix[column * depth_ + k];
    }
    scales_[column] = 1;
    offsets_[column] = 0;
  }
}

void Projector::multiply(const uint8_t* descriptors, size_t count) {
  if (std::exchange(preparedFor_, ValueType::kUint8) != ValueType::kUint8) prepareForBytes();
  const size_t quads = divideUp(depth_, 4);
  if (depth_ % 4 != 0) {
    for (size_t row = 0; row < count; ++row) {
      std::copy_n(descriptors + row * depth_, depth_, paddedBytes_.data() + row * 4 * quads);
    }
    descriptors = paddedBytes_.data();
  }
  projectionKernels().multiplyBytes({descriptors, count, quads,
                                     reinterpret_cast<const int8_t*>(byteMatrix_.data()),
                                     columnSums_.data(), columns_, products_.data()});
}

void Projector::multiply(const float* descriptors, size_t count) {
  if (std::exchange(preparedFor_, ValueType::kFloat32) != ValueType::kFloat32) prepareForFloats();
  // Subtracting first keeps the precision of descriptors that lie far from the origin.
  for (size_t row = 0; row < count; ++row) {
    std::transform(descriptors + row * depth_, descriptors + (row + 1) * depth_,
                   projection_.mean.begin(), centred_.data() + row * depth_, std::minus());
  }
  matrixKernels().multiply({count, depth_, columns_, centred_.data(), depth_, 1,
                            floatMatrix_.data(), columns_, products_.data(), columns_});
}

template <typename Value>
void Projector::appendBatches(std::span<const Value> descriptors, std::span<const float> positions,
                              std::vector<uint8_t>& out) {
  const size_t total = descriptors.size() / depth_, rowBytes = projection_.rowBytes();
  const bool positioned = projection_.positionWeights.has_value();
  require(total * depth_ == descriptors.size(), "the descriptors do not match the projection");
  require(!positioned || positions.size() == 2 * total, "each descriptor needs a position");
  for (size_t first = 0; first < total; first += kBatch) {
    const size_t count = std::min(kBatch, total - first);
    multiply(&descriptors[first * depth_], count);
    projectionKernels().finish({products_.data(), positioned ? &positions[2 * first] : nullptr,
                                count, columns_, scales_.data(), offsets_.data(), inLength_.data(),
                                xWeights_.data(), yWeights_.data(), projection_.length,
                                projection_.output, rowBytes, finished_.data()});
    out.insert(out.end(), finished_.data(), finished_.data() + count * rowBytes);
  }
}

void Projector::append(std::span<const uint8_t> descriptors, std::span<const float> positions,
                       std::vector<uint8_t>& out) {
  appendBatches(descriptors, positions, out);
}

void Projector::append(std::span<const float> descriptors, std::span<const float> positions,
                       std::vector<uint8_t>& out) {
  appendBatches(descriptors, positions, out);
}

}  // namespace nbnn
