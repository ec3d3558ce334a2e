// What NEON has with and without the dot-product extension. Included by neon.h and neon_dot.h.
#pragma once

#include <arm_neon.h>

NBNN_TARGET_BEGIN

NBNN_VECTOR_TYPES(16)

template <typename Vector>
NBNN_INLINE uint32_t greaterBits(Vector a, Vector b) {
  return vaddvq_s32((int32x4_t)((a > b) & Ints{1, 2, 4, 8}));
}

NBNN_INLINE Floats squareRoot(Floats values) { return (Floats)vsqrtq_f32((float32x4_t)values); }

NBNN_INLINE Longs shiftIn(Longs previous, Longs values) {
  return (Longs)vextq_s64((int64x2_t)previous, (int64x2_t)values, 1);
}

NBNN_TARGET_END
