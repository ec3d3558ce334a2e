#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/arithmetic.h"
#include "features/sift_kernels.h"

namespace nbnn {

struct GreyImage {
  std::span<const uint8_t> pixels;
  size_t width;
  size_t height;
};

// Grey values from 0 to 1, in padded rows with at least one spare pixel on every side.
class FloatImage {
 public:
  FloatImage(size_t width, size_t height)
      : width_(width),
        height_(height),
        stride_(roundUp(width + 2, kRowPadding)),
        values_((height + 2) * stride_ + kRowPadding) {}

  void assign(const GreyImage& image, bool mirrored);

  // Becomes `source` under a Gaussian, edges repeated. The spare pixels continue the slope at the
  // edge, so that a central difference there equals the one-sided one.
  void assignBlurred(const FloatImage& source, double sigma);

  size_t width() const { return width_; }
  size_t height() const { return height_; }
  size_t stride() const { return stride_; }
  const float* row(size_t y) const { return &values_[(y + 1) * stride_ + 1]; }

 private:
  float* row(size_t y) { return &values_[(y + 1) * stride_ + 1]; }
  void extrapolateEdges();

  size_t width_;
  size_t height_;
  size_t stride_;
  std::vector<float> values_;
};

// The index `offset` after `at`, moved back by `radius` and held inside [0, length).
inline size_t clampedTap(size_t at, size_t offset, size_t radius, size_t length) {
  return at + offset < radius ? 0 : std::min(at + offset - radius, length - 1);
}

}  // namespace nbnn
