#include "features/bin_rows.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace nbnn {
namespace {

std::vector<float> triangleTaps(size_t halfWidth) {
  std::vector<float> taps(2 * halfWidth - 1);
  for (size_t i = 0; i < taps.size(); ++i) taps[i] = 1 - std::abs(float(i + 1) / halfWidth - 1);
  return taps;
}

// The width of one patch, with the skirts of its outer triangles.
size_t patchSpan(SiftGrid grid) { return 5 * grid.binSize - 1; }

}  // namespace

// Filters read up to a plane past the end of a row, and use none of it.
BinRows::Ring::Ring(size_t rows, size_t phases, size_t planeLength)
    : rows_(rows),
      length_(phases * kOrientations * planeLength),
      values_(rows * length_ + planeLength + kRowPadding) {}

BinRows::BinRows(const FloatImage& blurred, SiftGrid grid)
    : image_(blurred),
      cellSize_(std::gcd(grid.binSize, grid.step)),
      cells_{grid.binSize / cellSize_, grid.step / cellSize_},
      cellTriangle_(triangleTaps(cellSize_)),
      binTriangle_(triangleTaps(cells_.binSize)),
      pixelPhases_(std::min(grid.step, patchSpan(grid))),
      cellPhases_(std::min(cells_.step, patchSpan(cells_))),
      binPhases_(std::min(cells_.step, kBinsPerSide)),
      planeLength_(roundUp(grid.patchesAlong(blurred.width()) + (patchSpan(grid) - 1) / grid.step,
                           kRowPadding)),
      magnitudes_(blurred.stride()),
      angles_(blurred.stride()),
      phaseMagnitudes_(pixelPhases_ * planeLength_),
      phaseAngles_(pixelPhases_ * planeLength_),
      taps_(std::max(cellTriangle_.size(), binTriangle_.size())),
      pixels_(cellTriangle_.size(), pixelPhases_, planeLength_),
      pooledAlongY_(1, pixelPhases_, planeLength_),
      pooled_(1, cellPhases_, planeLength_),
      binsAlongX_(binTriangle_.size(), binPhases_, planeLength_),
      bins_(3 * cells_.binSize + 1, binPhases_, planeLength_) {
  for (size_t phase = 0; phase < pixelPhases_; ++phase) {
    for (size_t entry = 0; entry < planeLength_; ++entry) {
      pixelOf_.push_back(clampedTap(entry * grid.step, phase, grid.binSize - 1, blurred.width()));
    }
  }
}

void BinRows::select(size_t top, PatchRow& patches) {
  const size_t first = top / cellSize_, reach = binTriangle_.size() - 1;
  for (size_t y = std::max(nextCellRow_, first); y < first + patchSpan(cells_); ++y) {
    filterAlongX(pooledCellRow(y), cells_.step, binTriangle_, binPhases_, cells_.binSize,
                 binsAlongX_[y]);
    if (y >= first + reach && isBinRow(y - reach)) {
      filterAlongY(binsAlongX_, y - reach, binTriangle_, bins_[y - reach]);
    }
  }
  nextCellRow_ = first + patchSpan(cells_);

  patches.planeStride = planeLength_;
  for (size_t c = 0; c < kSpatialBins; ++c) {
    const size_t j = c / kBinsPerSide, i = c % kBinsPerSide;
    const float* row = bins_[first + j * cells_.binSize];
    patches.bins[c] =
        row + i % binPhases_ * kOrientations * planeLength_ + i * cells_.binSize / cells_.step;
  }
}

bool BinRows::isBinRow(size_t y) const {
  for (size_t j = 0; j < binPhases_; ++j) {
    if (y % cells_.step == j * cells_.binSize % cells_.step) return true;
  }
  return false;
}

const float* BinRows::pooledCellRow(size_t y) {
  const size_t first = y * cellSize_, end = first + cellTriangle_.size();
  for (size_t row = std::max(nextPixelRow_, first); row < end; ++row) splitPixelRow(row);
  nextPixelRow_ = end;
  if (cellSize_ == 1) return pixels_[y];
  filterAlongY(pixels_, first, cellTriangle_, pooledAlongY_[y]);
  filterAlongX(pooledAlongY_[y], cells_.step * cellSize_, cellTriangle_, cellPhases_, cellSize_,
               pooled_[y]);
  return pooled_[y];
}

void BinRows::splitPixelRow(size_t y) {
  const size_t skirt = cells_.binSize * cellSize_ - 1;
  kernels_.gradient(image_.row(clampedTap(y, 0, skirt, image_.height())), image_.stride(),
                    image_.width(), magnitudes_.data(), angles_.data());
  for (size_t i = 0; i < pixelOf_.size(); ++i) {
    phaseMagnitudes_[i] = magnitudes_[pixelOf_[i]];
    phaseAngles_[i] = angles_[pixelOf_[i]];
  }
  float* planes = pixels_[y];
  for (size_t first = 0; first < pixelOf_.size(); first += planeLength_) {
    kernels_.splitByOrientation(&phaseMagnitudes_[first], &phaseAngles_[first], planeLength_,
                                planes + first * kOrientations);
  }
}

// Phase i of `out` is the triangle that starts at phase i × spacing of `row`, which has `step`
// phases. All 8 planes are filtered as one run: the entries that mix two belong to no patch.
void BinRows::filterAlongX(const float* row, size_t step, const std::vector<float>& triangle,
                           size_t centres, size_t spacing, float* out) {
  const size_t run = kOrientations * planeLength_;
  for (size_t i = 0; i < centres; ++i) {
    size_t phase = i * spacing % step, entry = 0;
    for (size_t tap = 0; tap < triangle.size(); ++tap) {
      taps_[tap] = row + phase * run + entry;
      if (++phase == step) phase = 0, ++entry;
    }
    kernels_.weightedSum(taps_.data(), triangle.data(), triangle.size(), run, out + i * run);
  }
}

void BinRows::filterAlongY(Ring& rows, size_t first, const std::vector<float>& triangle,
                           float* out) {
  for (size_t tap = 0; tap < triangle.size(); ++tap) taps_[tap] = rows[first + tap];
  kernels_.weightedSum(taps_.data(), triangle.data(), triangle.size(), rows.length(), out);
}

}  // namespace nbnn
