// SIFT (Lowe) on a grid, with the flat window of VLFeat's vl_dsift, after a Gaussian blur.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "core/parallel.h"
#include "features/bin_rows.h"
#include "features/patch_colours.h"
#include "features/projection.h"

namespace nbnn {

struct SiftSettings {
  std::vector<SiftGrid> grids;
  float threshold;   // the least mean gradient of a patch that is kept
  float windowSize;  // the deviation of the Gaussian window, in bins
  float blur;        // its deviation in pixels, or 0 for a sixth of the bin size
  bool root;
  bool mirror;  // also describe the mirrored image
};

struct SiftResult {
  std::vector<uint8_t> rows;     // 128 bytes a patch and then its colour, or their projection
  std::vector<float> frames;     // x, y and bin size, in pixels
  std::vector<float> positions;  // x and y, from 0 to 1
};

SiftResult denseSift(const Job& job, const GreyImage& image, const std::optional<RgbImage>& colours,
                     const SiftSettings& settings, const std::optional<Projection>& projection);

}  // namespace nbnn
