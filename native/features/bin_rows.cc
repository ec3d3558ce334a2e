#include "features/bin_rows.h"

#include <algorithm>
#include <cmath>

namespace nbnn {
namespace {

std::vector<float> triangleTaps(size_t binSize) {
  std::vector<float> taps(2 * binSize - 1);
  for (size_t i = 0; i < taps.size(); ++i) taps[i] = 1 - std::abs(float(i + 1) / binSize - 1);
  return taps;
}

// The phases of bin centres repeat, so the distinct ones come first.
std::vector<size_t> distinctBinPhases(SiftGrid grid) {
  std::vector<size_t> phases = {0};
  for (size_t i = 1; i < kBinsPerSide && i * grid.binSize % grid.step != 0; ++i) {
    phases.push_back(i * grid.binSize % grid.step);
  }
  return phases;
}

// The pixels across one patch, with the skirts of its outer triangles.
size_t patchSpan(SiftGrid grid) { return 5 * grid.binSize - 1; }

// Kernels read up to a patch's span past the last plane, and use none of it.
Buffer<float> paddedFloats(size_t count, size_t planeLength) {
  return Buffer<float>(count + planeLength + kRowPadding);
}

}  // namespace

BinRows::Ring::Ring(size_t rows, size_t length)
    : rowLength(length), held(rows, SIZE_MAX), values(paddedFloats(rows * length, 0)) {}

BinRows::BinRows(const FloatImage& blurred, SiftGrid grid)
    : image_(blurred),
      grid_(grid),
      triangle_(triangleTaps(grid.binSize)),
      phases_(std::min(grid.step, patchSpan(grid))),
      planeLength_(roundUp(grid.patchesAlong(blurred.width()) + (patchSpan(grid) - 1) / grid.step,
                           kRowPadding)),
      binPhases_(distinctBinPhases(grid)),
      magnitudes_(blurred.stride()),
      angles_(blurred.stride()),
      phaseMagnitudes_(phases_ * planeLength_),
      phaseAngles_(phases_ * planeLength_),
      planes_(paddedFloats(phases_ * kOrientations * planeLength_, planeLength_)),
      yTaps_(triangle_.size()),
      alongX_(patchSpan(grid), binPhases_.size() * kOrientations * planeLength_),
      alongBoth_(3 * grid.binSize + 1, alongX_.rowLength) {
  // Phases are counted from the left skirt of the first patch.
  const size_t skirt = grid.binSize - 1;
  for (size_t phase = 0; phase < phases_; ++phase) {
    for (size_t entry = 0; entry < planeLength_; ++entry) {
      pixelOf_.push_back(clampedTap(entry * grid.step, phase, skirt, blurred.width()));
    }
  }
  for (const size_t binPhase : binPhases_) {
    for (size_t x = binPhase; x < binPhase + triangle_.size(); ++x) {
      xTaps_.push_back(planes_.data() + x % grid.step * kOrientations * planeLength_ +
                       x / grid.step);
    }
  }
}

void BinRows::select(size_t top, PatchRow& patches) {
  patches.planeStride = planeLength_;
  for (size_t j = 0; j < kBinsPerSide; ++j) {
    const float* row = filteredAlongBoth(top + j * grid_.binSize);
    for (size_t i = 0; i < kBinsPerSide; ++i) {
      const float* phase = row + i % binPhases_.size() * kOrientations * planeLength_;
      patches.bins[j * kBinsPerSide + i] = phase + i * grid_.binSize / grid_.step;
    }
  }
}

const float* BinRows::filteredAlongBoth(size_t y) {
  float* row = alongBoth_.slot(y);
  if (!alongBoth_.claim(y)) return row;
  for (size_t tap = 0; tap < yTaps_.size(); ++tap) {
    yTaps_[tap] = filteredAlongX(clampedTap(y, tap, grid_.binSize - 1, image_.height()));
  }
  kernels_.weightedSum(yTaps_.data(), triangle_.data(), yTaps_.size(), alongBoth_.rowLength, row);
  return row;
}

const float* BinRows::filteredAlongX(size_t y) {
  float* row = alongX_.slot(y);
  if (!alongX_.claim(y)) return row;
  splitRow(y);
  // All 8 planes are filtered as one run. The entries that mix two planes belong to no patch.
  const size_t taps = triangle_.size(), run = kOrientations * planeLength_;
  for (size_t i = 0; i < binPhases_.size(); ++i) {
    kernels_.weightedSum(&xTaps_[i * taps], triangle_.data(), taps, run, row + i * run);
  }
  return row;
}

void BinRows::splitRow(size_t y) {
  kernels_.gradient(image_.row(y), image_.stride(), image_.width(), magnitudes_.data(),
                    angles_.data());
  for (size_t i = 0; i < pixelOf_.size(); ++i) {
    phaseMagnitudes_[i] = magnitudes_[pixelOf_[i]];
    phaseAngles_[i] = angles_[pixelOf_[i]];
  }
  for (size_t first = 0; first < pixelOf_.size(); first += planeLength_) {
    kernels_.splitByOrientation(&phaseMagnitudes_[first], &phaseAngles_[first], planeLength_,
                                planes_.data() + first * kOrientations);
  }
}

}  // namespace nbnn
