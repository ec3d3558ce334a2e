// The mean colour of each quarter of a patch, on two opponent axes.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace nbnn {

constexpr size_t kColourDimensions = 8;

// Interleaved red, green and blue. It may be coarser than the grey image that it belongs to.
struct RgbImage {
  std::span<const uint8_t> pixels;
  size_t width;
  size_t height;
};

class PatchColours {
 public:
  PatchColours(const RgbImage& image, bool mirrored);

  // Writes kColourDimensions bytes, where 128 is grey. The centre and the half sides are shares of
  // the image's width and height.
  void describe(float x, float y, float halfWidth, float halfHeight, uint8_t* out) const;

 private:
  using Chroma = std::array<double, 2>;

  const Chroma& sumBefore(size_t x, size_t y) const { return sums_[y * (width_ + 1) + x]; }

  size_t width_;
  size_t height_;
  std::vector<Chroma> sums_;  // a summed-area table
};

}  // namespace nbnn
