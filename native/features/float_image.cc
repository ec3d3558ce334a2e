#include "features/float_image.h"

#include <cmath>
#include <numeric>

namespace nbnn {
namespace {

std::vector<float> gaussianTaps(double sigma) {
  const double radius = std::ceil(3 * sigma);
  std::vector<float> taps(2 * static_cast<size_t>(radius) + 1);
  for (size_t i = 0; i < taps.size(); ++i) {
    const double z = (static_cast<double>(i) - radius) / sigma;
    taps[i] = std::exp(-z * z / 2);
  }
  const double sum = std::accumulate(taps.begin(), taps.end(), 0.0);
  for (float& tap : taps) tap /= sum;
  return taps;
}

}  // namespace

void FloatImage::assign(const GreyImage& image, bool mirrored) {
  for (size_t y = 0; y < height_; ++y) {
    const uint8_t* source = &image.pixels[y * width_];
    float* target = row(y);
    for (size_t x = 0; x < width_; ++x) target[x] = source[x] * (1.0f / 255);
    if (mirrored) std::reverse(target, target + width_);
  }
}

void FloatImage::assignBlurred(const FloatImage& source, double sigma) {
  const SiftKernels& kernels = siftKernels();
  const std::vector<float> weights = gaussianTaps(sigma);
  const size_t taps = weights.size(), radius = taps / 2;
  std::vector<float> line(stride_ + 2 * radius);
  std::vector<const float*> above(taps), beside(taps);
  for (size_t tap = 0; tap < taps; ++tap) beside[tap] = &line[tap];

  for (size_t y = 0; y < height_; ++y) {
    for (size_t tap = 0; tap < taps; ++tap) {
      above[tap] = source.row(clampedTap(y, tap, radius, height_));
    }
    kernels.weightedSum(above.data(), weights.data(), taps, width_, &line[radius]);
    std::fill_n(line.begin(), radius, line[radius]);
    std::fill_n(line.begin() + radius + width_, radius, line[radius + width_ - 1]);
    kernels.weightedSum(beside.data(), weights.data(), taps, width_, row(y));
  }
  extrapolateEdges();
}

void FloatImage::extrapolateEdges() {
  const auto extrapolate = [](float* edge, ptrdiff_t outward) {
    edge[outward] = 2 * edge[0] - edge[-outward];
  };
  const auto down = static_cast<ptrdiff_t>(stride_);
  for (size_t y = 0; y < height_; ++y) {
    extrapolate(row(y), -1);
    extrapolate(row(y) + width_ - 1, 1);
  }
  for (size_t x = 0; x < width_; ++x) {
    extrapolate(row(0) + x, -down);
    extrapolate(row(height_ - 1) + x, down);
  }
}

}  // namespace nbnn
