#pragma once

#include <cstddef>
#include <cstdint>

#include "simd/level.h"

namespace nbnn {

struct OrdinalKernels {
  // Sets bit i of `words`, which start as zeros, where ordinals[i] − first is below `width`.
  void (*markWithin)(const uint32_t* ordinals, size_t count, uint32_t first, uint32_t width,
                     uint64_t* words);
};
NBNN_DISPATCH(OrdinalKernels, ordinalKernels)

}  // namespace nbnn
