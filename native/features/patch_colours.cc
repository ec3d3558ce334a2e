#include "features/patch_colours.h"

#include <algorithm>
#include <cmath>

#include "core/error.h"

namespace nbnn {
namespace {

// Keeps the noise of dark pixels from being taken for colour.
constexpr float kDarkness = 40;
// Below this saturation the root turns into a straight line.
constexpr float kFaintest = 0.03f;
// The most saturated colours then just fit a byte.
constexpr float kByteScale = 85;

// Red against green and yellow against blue. Dividing by brightness discounts shading, and the root
// of the saturation lets pale colours count beside vivid ones.
std::array<float, 2> opponentsOf(const uint8_t* rgb) {
  const float red = rgb[0], green = rgb[1], blue = rgb[2];
  const float brightness = (red + green + blue) / 3 + kDarkness;
  const float u = (red - green) * 0.7071f / brightness;
  const float v = (red + green - 2 * blue) * 0.4082f / brightness;
  const float scale = kByteScale / std::sqrt(std::sqrt(u * u + v * v) + kFaintest);
  return {u * scale, v * scale};
}

struct Range {
  size_t first, end;
};

// The pixels on either side of a centre. Each side has at least one.
std::array<Range, 2> halvesOf(float centre, float half, size_t length) {
  const auto range = [length](float from, float to) {
    const float size = length;
    const auto first = static_cast<size_t>(std::clamp(from * size + 0.5f, 0.0f, size - 1));
    return Range{first, static_cast<size_t>(std::clamp(to * size + 0.5f, first + 1.0f, size))};
  };
  return {range(centre - half, centre), range(centre, centre + half)};
}

}  // namespace

PatchColours::PatchColours(const RgbImage& image, bool mirrored)
    : width_(image.width), height_(image.height) {
  require(width_ > 0 && height_ > 0 && width_ <= UINT16_MAX && height_ <= UINT16_MAX &&
              image.pixels.size() == 3 * width_ * height_,
          "the colours do not match their size");
  sums_.resize((width_ + 1) * (height_ + 1));
  for (size_t y = 0; y < height_; ++y) {
    Chroma ofRow{};
    for (size_t x = 0; x < width_; ++x) {
      const size_t column = mirrored ? width_ - 1 - x : x;
      const auto chroma = opponentsOf(&image.pixels[3 * (y * width_ + column)]);
      for (size_t axis = 0; axis < 2; ++axis) {
        ofRow[axis] += chroma[axis];
        sums_[(y + 1) * (width_ + 1) + x + 1][axis] = sumBefore(x + 1, y)[axis] + ofRow[axis];
      }
    }
  }
}

void PatchColours::describe(float x, float y, float halfWidth, float halfHeight,
                            uint8_t* out) const {
  const auto columns = halvesOf(x, halfWidth, width_);
  for (const auto [top, bottom] : halvesOf(y, halfHeight, height_)) {
    for (const auto [left, right] : columns) {
      const double share = 1.0 / ((right - left) * (bottom - top));
      for (size_t axis = 0; axis < 2; ++axis) {
        const double sum = sumBefore(right, bottom)[axis] - sumBefore(left, bottom)[axis] -
                           sumBefore(right, top)[axis] + sumBefore(left, top)[axis];
        *out++ = static_cast<uint8_t>(std::clamp(128.5 + sum * share, 0.0, 255.0));
      }
    }
  }
}

}  // namespace nbnn
