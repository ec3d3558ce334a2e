// What AVX2 has with and without VNNI. Included by avx2.h and avx_vnni.h.
#pragma once

#include <immintrin.h>

NBNN_TARGET_BEGIN

NBNN_VECTOR_TYPES(32)

NBNN_INLINE uint32_t greaterBits(Ints a, Ints b) { return _mm256_movemask_ps((__m256)(a > b)); }
NBNN_INLINE uint32_t greaterBits(Floats a, Floats b) { return _mm256_movemask_ps((__m256)(a > b)); }

NBNN_INLINE Floats squareRoot(Floats values) { return _mm256_sqrt_ps(values); }

NBNN_INLINE Longs shiftIn(Longs previous, Longs values) {
  const __m256i straddling = _mm256_permute2x128_si256((__m256i)previous, (__m256i)values, 0x21);
  return (Longs)_mm256_alignr_epi8((__m256i)values, straddling, 8);
}

NBNN_TARGET_END
