#include "features/dense_sift.h"

#include <algorithm>
#include <cmath>

#include "core/error.h"

namespace nbnn {
namespace {

constexpr size_t kLongestSide = size_t{1} << 16;
constexpr size_t kColouredDimensions = kSiftDimensions + kColourDimensions;

// The flat window: a bin's weight is the mean of the Gaussian window across it.
float binWeight(size_t bin, size_t binSize, double windowSize) {
  const auto size = static_cast<double>(binSize);
  double sum = 0;
  for (size_t pixel = 1; pixel < 2 * binSize; ++pixel) {
    const double z = (pixel - size - size * (bin - 1.5)) / (windowSize * size);
    sum += std::exp(-z * z / 2);
  }
  return sum / (2 * size - 1);
}

PatchRow patchRowOf(SiftGrid grid, size_t width, const SiftSettings& settings) {
  PatchRow row{};
  for (size_t c = 0; c < kSpatialBins; ++c) {
    row.weights[c] = binWeight(c / kBinsPerSide, grid.binSize, settings.windowSize) *
                     binWeight(c % kBinsPerSide, grid.binSize, settings.windowSize);
  }
  const float side = 3 * grid.binSize + 1;
  row.patches = grid.patchesAlong(width);
  row.leastSum = settings.threshold * side * side;
  row.root = settings.root;
  return row;
}

// Each row of the grid is projected while its descriptors are still in the first-level cache.
void describeGrid(const Job& job, const FloatImage& blurred,
                  const std::optional<PatchColours>& colours, SiftGrid grid,
                  const SiftSettings& settings, std::optional<Projector>& projector,
                  SiftResult& result) {
  BinRows bins(blurred, grid);
  PatchRow row = patchRowOf(grid, blurred.width(), settings);
  std::vector<uint8_t> descriptors(row.patches * kSiftDimensions);
  std::vector<uint8_t> coloured(colours ? row.patches * kColouredDimensions : 0);
  std::vector<uint32_t> columns(row.patches);
  const float size = grid.binSize, width = blurred.width(), height = blurred.height();

  for (size_t top = 0; top + 3 * grid.binSize < blurred.height(); top += grid.step) {
    job.throwIfCancelled();
    bins.select(top, row);
    const size_t count = siftKernels().describeRow(row, descriptors.data(), columns.data());

    const size_t done = result.positions.size() / 2;
    result.frames.resize(3 * (done + count));
    result.positions.resize(2 * (done + count));
    float* frames = result.frames.data() + 3 * done;
    float* positions = result.positions.data() + 2 * done;
    for (size_t i = 0; i < count; ++i) {
      const float x = columns[i] * grid.step + 1.5f * size, y = top + 1.5f * size;
      frames[3 * i] = x;
      frames[3 * i + 1] = y;
      frames[3 * i + 2] = size;
      positions[2 * i] = (x + 0.5f) / width;
      positions[2 * i + 1] = (y + 0.5f) / height;
    }

    std::span<const uint8_t> found(descriptors.data(), count * kSiftDimensions);
    if (colours) {
      for (size_t i = 0; i < count; ++i) {
        uint8_t* colour = std::copy_n(&found[i * kSiftDimensions], kSiftDimensions,
                                      &coloured[i * kColouredDimensions]);
        colours->describe(positions[2 * i], positions[2 * i + 1], 1.5f * size / width,
                          1.5f * size / height, colour);
      }
      found = {coloured.data(), count * kColouredDimensions};
    }
    if (projector) {
      projector->append(found, {positions, 2 * count}, result.rows);
    } else {
      result.rows.insert(result.rows.end(), found.begin(), found.end());
    }
  }
}

size_t patchCount(const GreyImage& image, SiftGrid grid) {
  return grid.patchesAlong(image.width) * grid.patchesAlong(image.height);
}

void check(const GreyImage& image, const SiftSettings& settings) {
  require(image.width <= kLongestSide && image.height <= kLongestSide &&
              image.pixels.size() == image.width * image.height,
          "the pixels do not match the image's size");
  require(settings.windowSize >= 0.5f, "the window is too small");
  require(settings.blur == 0 || (settings.blur >= 0.1f && settings.blur <= 100),
          "the blur is out of range");
  for (const auto [binSize, step] : settings.grids) {
    require(binSize > 0 && binSize <= kLongestSide && step > 0 && step <= kLongestSide,
            "a bin size or step is out of range");
  }
}

}  // namespace

SiftResult denseSift(const Job& job, const GreyImage& image, const std::optional<RgbImage>& colours,
                     const SiftSettings& settings, const std::optional<Projection>& projection) {
  check(image, settings);
  const size_t dimensions = colours ? kColouredDimensions : kSiftDimensions;
  std::optional<Projector> projector;
  if (projection) {
    require(projection->mean.size() == dimensions, "the projection does not take SIFT");
    projector.emplace(*projection);
  }

  const size_t views = settings.mirror ? 2 : 1;
  size_t most = 0;
  for (const SiftGrid grid : settings.grids) most += views * patchCount(image, grid);
  SiftResult result;
  result.rows.reserve(most * (projection ? projection->rowBytes() : dimensions));
  result.frames.reserve(3 * most);
  result.positions.reserve(2 * most);

  FloatImage original(image.width, image.height), blurred(image.width, image.height);
  for (size_t view = 0; view < views && most > 0; ++view) {
    original.assign(image, view == 1);
    std::optional<PatchColours> patchColours;
    if (colours) patchColours.emplace(*colours, view == 1);
    if (settings.blur > 0) blurred.assignBlurred(original, settings.blur);
    for (const SiftGrid grid : settings.grids) {
      if (patchCount(image, grid) == 0) continue;
      if (settings.blur == 0) blurred.assignBlurred(original, grid.binSize / 6.0);
      describeGrid(job, blurred, patchColours, grid, settings, projector, result);
    }
  }
  return result;
}

}  // namespace nbnn
