// NEON with the dot-product extension. Included by target.h, which describes these functions.
#pragma once

#include <arm_neon.h>

#if defined(__ARM_FEATURE_DOTPROD)
#define NBNN_LEVEL_ON
#define NBNN_LEVEL_OFF
#elif defined(__clang__)
#define NBNN_LEVEL_ON NBNN_ENABLE("dotprod")
#define NBNN_LEVEL_OFF NBNN_RESTORE
#else
#define NBNN_LEVEL_ON NBNN_ENABLE("arch=armv8.2-a+dotprod")
#define NBNN_LEVEL_OFF NBNN_RESTORE
#endif

#include "simd/neon_common.h"

NBNN_TARGET_BEGIN

constexpr size_t kTileRows = 6;
constexpr size_t kTileColumns = 4;

// sdot takes two signed operands, so the points are moved down by 128.
constexpr int32_t kDotCentre = 128;

using Points = int8x16_t;
using Quads = int8x16_t;

NBNN_INLINE Points toPoints(Bytes bytes) { return (int8x16_t)(bytes ^ 0x80); }
NBNN_INLINE Quads toQuads(Bytes bytes) { return (int8x16_t)bytes; }

NBNN_INLINE Ints dot(Ints sum, Points points, Quads quads) {
  // Before version 16, Clang declares the intrinsic only when a flag enables the extension.
  __asm__("sdot %0.4s, %1.16b, %2.16b" : "+w"(sum) : "w"(points), "w"(quads));
  return sum;
}

NBNN_TARGET_END
