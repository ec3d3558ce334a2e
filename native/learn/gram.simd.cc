#include "learn/gram.h"

#include "simd/target.h"

NBNN_TARGET_BEGIN
namespace {

// So many values of each row of a tile stay in the first-level cache.
constexpr size_t kSlice = 1024;

// Unlike the matrix product, this reads both operands along their rows. Neither is transposed
// first, and the intersection is the same loop.
template <Kernel kKernel, size_t Rows, size_t Columns>
NBNN_INLINE void addTile(const GramBlock& block, size_t i, size_t j, size_t first, size_t end) {
  const float* a = block.a + i * block.stride;
  const float* b = block.b + j * block.stride;
  Floats sums[Rows][Columns] = {};
  for (size_t d = first; d < end; d += kLanes) {
    Floats ofB[Columns];
    NBNN_UNROLL for (size_t c = 0; c < Columns; ++c) {
      ofB[c] = load<Floats>(b + c * block.stride + d);
    }
    NBNN_UNROLL for (size_t r = 0; r < Rows; ++r) {
      const auto ofA = load<Floats>(a + r * block.stride + d);
      NBNN_UNROLL for (size_t c = 0; c < Columns; ++c) {
        sums[r][c] += kKernel == Kernel::kLinear ? ofA * ofB[c] : min(ofA, ofB[c]);
      }
    }
  }
  NBNN_UNROLL for (size_t r = 0; r < Rows; ++r) {
    NBNN_UNROLL for (size_t c = 0; c < Columns; ++c) {
      block.sums[(i + r) * block.sumStride + j + c] += sumLanes(sums[r][c]);
    }
  }
}

template <Kernel kKernel, size_t Rows>
void addStrip(const GramBlock block, size_t i, size_t first, size_t end) {
  size_t j = 0;
  for (; j + kTileColumns <= block.bCount; j += kTileColumns) {
    addTile<kKernel, Rows, kTileColumns>(block, i, j, first, end);
  }
  for (; j < block.bCount; ++j) addTile<kKernel, Rows, 1>(block, i, j, first, end);
}

template <Kernel kKernel>
void addSlices(const GramBlock& block) {
  for (size_t first = 0; first < block.stride; first += kSlice) {
    const size_t end = min(block.stride, first + kSlice);
    size_t i = 0;
    for (; i + kTileRows <= block.aCount; i += kTileRows) {
      addStrip<kKernel, kTileRows>(block, i, first, end);
    }
    for (; i < block.aCount; ++i) addStrip<kKernel, 1>(block, i, first, end);
  }
}

void addBlock(const GramBlock& block, Kernel kernel) {
  (kernel == Kernel::kLinear ? addSlices<Kernel::kLinear>
                             : addSlices<Kernel::kIntersection>)(block);
}

}  // namespace

const GramKernels kGramKernels = {addBlock};
NBNN_TARGET_END
