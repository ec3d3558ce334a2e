// AVX2 with FMA. Included by target.h, which describes these functions.
#pragma once

#include <immintrin.h>

#define NBNN_LEVEL_ON NBNN_ENABLE("avx2,fma,bmi,bmi2")
#define NBNN_LEVEL_OFF NBNN_RESTORE

#include "simd/avx_common.h"

NBNN_TARGET_BEGIN

constexpr size_t kTileRows = 4;
constexpr size_t kTileColumns = 2;
constexpr int32_t kDotCentre = 0;

// vpmaddubsw saturates on full bytes, so even and odd bytes are multiplied as 16-bit values.
struct Points {
  __m256i even, odd;
};
using Quads = Points;

NBNN_INLINE Points toPoints(Bytes bytes) {
  return {(__m256i)((Shorts)bytes & 0xff), _mm256_srli_epi16((__m256i)bytes, 8)};
}

NBNN_INLINE Quads toQuads(Bytes bytes) {
  return {_mm256_srai_epi16(_mm256_slli_epi16((__m256i)bytes, 8), 8),
          _mm256_srai_epi16((__m256i)bytes, 8)};
}

NBNN_INLINE Ints dot(Ints sum, const Points& points, const Quads& quads) {
  return sum + (Ints)_mm256_madd_epi16(points.even, quads.even) +
         (Ints)_mm256_madd_epi16(points.odd, quads.odd);
}

// Nibbles do not saturate it, and eight of its results add up in 16 bits.
#define NBNN_OWN_NIBBLE_DOT
using NibbleSums = Shorts;
constexpr size_t kMostNibbleDots = 8;

NBNN_INLINE Shorts dotNibbles(Shorts sum, Bytes nibbles, Bytes quads) {
  sum += (Shorts)_mm256_maddubs_epi16((__m256i)nibbles, (__m256i)quads);
  // Or the compiler would reorder the additions, and run out of registers.
  __asm__("" : "+x"(sum));
  return sum;
}

NBNN_INLINE Ints widenSums(Shorts sums) {
  return (Ints)_mm256_madd_epi16((__m256i)sums, _mm256_set1_epi16(1));
}

NBNN_TARGET_END
