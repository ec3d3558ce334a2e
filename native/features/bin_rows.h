#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "core/buffer.h"
#include "features/float_image.h"

namespace nbnn {

// Square patches of 4 × 4 bins, every `step` pixels from the top left corner.
struct SiftGrid {
  size_t binSize;
  size_t step;

  // How many patches fit along a side of `length` pixels.
  size_t patchesAlong(size_t length) const {
    return length > 3 * binSize ? (length - 1 - 3 * binSize) / step + 1 : 0;
  }
};

// The orientation histogram of every spatial bin that a grid uses: the gradient's 8 planes under a
// triangle filter. It works down the image, and keeps only the rows that are still needed.
//
// Rows are stored by phase: pixel x is entry x / step of phase x % step. The same bin of successive
// patches is then contiguous, and phases and rows that no bin is centred on are never filtered.
class BinRows {
 public:
  // At least one patch must fit the image.
  BinRows(const FloatImage& blurred, SiftGrid grid);

  // Points `patches` at the bins of the grid row whose first bin is at `top`, which may only grow.
  void select(size_t top, PatchRow& patches);

 private:
  // The last few rows that were computed.
  struct Ring {
    Ring(size_t rows, size_t length);
    float* slot(size_t y) { return values.data() + y % held.size() * rowLength; }
    // Whether row y has to be computed into its slot.
    bool claim(size_t y) { return std::exchange(held[y % held.size()], y) != y; }

    size_t rowLength;
    std::vector<size_t> held;
    Buffer<float> values;
  };

  const float* filteredAlongX(size_t y);
  const float* filteredAlongBoth(size_t y);
  void splitRow(size_t y);

  const SiftKernels& kernels_ = siftKernels();
  const FloatImage& image_;
  SiftGrid grid_;
  std::vector<float> triangle_;
  size_t phases_;
  size_t planeLength_;             // entries of one plane in one phase
  std::vector<size_t> binPhases_;  // the distinct phases of a patch's four bin centres
  std::vector<uint32_t> pixelOf_;  // by phase and entry; the margins repeat the edge pixels

  std::vector<float> magnitudes_, angles_, phaseMagnitudes_, phaseAngles_;
  Buffer<float> planes_;             // one row, by phase, orientation and entry
  std::vector<const float*> xTaps_;  // into planes_, by bin phase and tap
  std::vector<const float*> yTaps_;
  Ring alongX_, alongBoth_;  // each row by bin phase, orientation and entry
};

}  // namespace nbnn
