// AVX2 with the byte dot product, as on Intel's desktop and laptop CPUs since 2021. Included by
// target.h, which describes these functions.
#pragma once

#include <immintrin.h>

#define NBNN_LEVEL_ON NBNN_ENABLE("avx2,fma,bmi,bmi2,avxvnni")
#define NBNN_LEVEL_OFF NBNN_RESTORE

#include "simd/avx_common.h"

NBNN_TARGET_BEGIN

constexpr size_t kTileRows = 6;
constexpr size_t kTileColumns = 2;
constexpr int32_t kDotCentre = 0;

using Points = __m256i;
using Quads = __m256i;

NBNN_INLINE Points toPoints(Bytes bytes) { return (__m256i)bytes; }
NBNN_INLINE Quads toQuads(Bytes bytes) { return (__m256i)bytes; }

NBNN_INLINE Ints dot(Ints sum, Points points, Quads quads) {
#ifdef __clang__
  return (Ints)_mm256_dpbusd_avx_epi32((__m256i)sum, points, quads);
#else
  // See avx512.h. Without the prefix, this would be assembled as AVX-512.
  __asm__("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum) : "x"(points), "x"(quads));
  return sum;
#endif
}

NBNN_TARGET_END
