// NEON, which every arm64 CPU has. Included by target.h, which describes these functions.
#pragma once

#define NBNN_LEVEL_ON
#define NBNN_LEVEL_OFF

#include "simd/neon_common.h"

NBNN_TARGET_BEGIN

constexpr size_t kTileRows = 4;
constexpr size_t kTileColumns = 4;
constexpr int32_t kDotCentre = 0;

// Even and odd bytes as 16-bit values, so that neighbouring products belong to one lane.
struct Points {
  int16x8_t even, odd;
};
using Quads = Points;

NBNN_INLINE Points toPoints(Bytes bytes) {
  return {(int16x8_t)((Shorts)bytes & 0xff), (int16x8_t)vshrq_n_u16((uint16x8_t)bytes, 8)};
}

NBNN_INLINE Quads toQuads(Bytes bytes) {
  return {vshrq_n_s16(vshlq_n_s16((int16x8_t)bytes, 8), 8), vshrq_n_s16((int16x8_t)bytes, 8)};
}

// An unsigned byte times a signed one always fits 16 bits.
NBNN_INLINE Ints dot(Ints sum, const Points& points, const Quads& quads) {
  const int32x4_t withEven = vpadalq_s16((int32x4_t)sum, vmulq_s16(points.even, quads.even));
  return (Ints)vpadalq_s16(withEven, vmulq_s16(points.odd, quads.odd));
}

NBNN_TARGET_END
