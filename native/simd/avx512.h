// AVX-512 with VNNI. Included by target.h, which describes these functions.
#pragma once

#include <immintrin.h>

// In these versions of Clang, 64-byte registers are a feature of their own, which Zig turns off.
#if __clang_major__ >= 18 && __clang_major__ <= 21 && !defined(__apple_build_version__)
#define NBNN_LEVEL_ON \
  NBNN_ENABLE("avx2,fma,bmi,bmi2,avx512f,avx512bw,avx512dq,avx512vl,avx512vnni,evex512")
#else
#define NBNN_LEVEL_ON NBNN_ENABLE("avx2,fma,bmi,bmi2,avx512f,avx512bw,avx512dq,avx512vl,avx512vnni")
#endif
#define NBNN_LEVEL_OFF NBNN_RESTORE

NBNN_TARGET_BEGIN

NBNN_VECTOR_TYPES(64)
constexpr size_t kTileRows = 6;
constexpr size_t kTileColumns = 4;
constexpr int32_t kDotCentre = 0;

using Points = __m512i;
using Quads = __m512i;

NBNN_INLINE Points toPoints(Bytes bytes) { return (__m512i)bytes; }
NBNN_INLINE Quads toQuads(Bytes bytes) { return (__m512i)bytes; }

NBNN_INLINE Ints dot(Ints sum, Points points, Quads quads) {
#ifdef __clang__
  return (Ints)_mm512_dpbusd_epi32((__m512i)sum, points, quads);
#else
  // With the intrinsic, GCC copies every accumulator to another register and back.
  __asm__("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(points), "v"(quads));
  return sum;
#endif
}

NBNN_INLINE uint32_t greaterBits(Ints a, Ints b) {
  return _mm512_cmpgt_epi32_mask((__m512i)a, (__m512i)b);
}

NBNN_INLINE uint32_t greaterBits(Floats a, Floats b) {
  return _mm512_cmp_ps_mask(a, b, _CMP_GT_OQ);
}

NBNN_INLINE Floats squareRoot(Floats values) { return _mm512_maskz_sqrt_ps(0xffff, values); }

NBNN_INLINE Longs shiftIn(Longs previous, Longs values) {
  return (Longs)_mm512_maskz_alignr_epi64(0xff, (__m512i)values, (__m512i)previous, 7);
}

NBNN_TARGET_END
