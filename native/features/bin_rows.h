#pragma once

#include <cstddef>
#include <cstdint>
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
// Bins are centred on multiples of g = gcd(bin size, step), and a triangle of half-width b is one
// of half-width g followed by one of b / g over every g-th pixel. So the planes are first pooled
// into cells of g pixels, and the wide filter runs on those.
//
// Rows are stored by phase: pixel x is entry x / step of phase x % step, and cells likewise. The
// same bin of successive patches is then contiguous, and the phases and rows that no bin is centred
// on are never filtered.
class BinRows {
 public:
  // At least one patch must fit the image.
  BinRows(const FloatImage& blurred, SiftGrid grid);

  // Points `patches` at the bins of the grid row whose first bin is at `top`, which may only grow.
  void select(size_t top, PatchRow& patches);

 private:
  // The last few rows that were computed. A row is 8 planes for each of its phases.
  class Ring {
   public:
    Ring(size_t rows, size_t phases, size_t planeLength);
    float* operator[](size_t y) { return values_.data() + y % rows_ * length_; }
    size_t length() const { return length_; }

   private:
    size_t rows_;
    size_t length_;
    Buffer<float> values_;
  };

  void splitPixelRow(size_t y);
  const float* pooledCellRow(size_t y);
  void filterAlongX(const float* row, size_t step, const std::vector<float>& triangle,
                    size_t centres, size_t spacing, float* out);
  void filterAlongY(Ring& rows, size_t first, const std::vector<float>& triangle, float* out);
  bool isBinRow(size_t y) const;

  const SiftKernels& kernels_ = siftKernels();
  const FloatImage& image_;
  size_t cellSize_;
  SiftGrid cells_;  // the grid, counted in cells
  std::vector<float> cellTriangle_, binTriangle_;
  size_t pixelPhases_, cellPhases_, binPhases_;
  size_t planeLength_;             // entries of one plane in one phase
  std::vector<uint32_t> pixelOf_;  // by phase and entry; the margins repeat the edge pixels

  std::vector<float> magnitudes_, angles_, phaseMagnitudes_, phaseAngles_;
  std::vector<const float*> taps_;

  // The stages in order. Rows and columns count from the outer skirt of the first patch.
  Ring pixels_, pooledAlongY_, pooled_, binsAlongX_, bins_;
  size_t nextPixelRow_ = 0, nextCellRow_ = 0;
};

}  // namespace nbnn
