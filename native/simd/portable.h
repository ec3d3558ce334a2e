// Any CPU: the compiler maps 16-byte vectors to what it has. Included by target.h, which describes
// these functions.
#pragma once

#define NBNN_LEVEL_ON
#define NBNN_LEVEL_OFF

NBNN_TARGET_BEGIN

NBNN_VECTOR_TYPES(16)
constexpr size_t kTileRows = 2;
constexpr size_t kTileColumns = 4;
constexpr int32_t kDotCentre = 0;

struct Points {
  Shorts even, odd;
};
using Quads = Points;
using UnsignedShorts = uint16_t __attribute__((vector_size(16)));
using UnsignedInts = uint32_t __attribute__((vector_size(16)));

NBNN_INLINE Points toPoints(Bytes bytes) {
  return {(Shorts)bytes & 0xff, (Shorts)((UnsignedShorts)bytes >> 8)};
}

NBNN_INLINE Quads toQuads(Bytes bytes) {
  return {(Shorts)((UnsignedShorts)bytes << 8) >> 8, (Shorts)bytes >> 8};
}

NBNN_INLINE Ints addPairs(Shorts values) {
  return ((Ints)((UnsignedInts)values << 16) >> 16) + ((Ints)values >> 16);
}

// An unsigned byte times a signed one always fits 16 bits.
NBNN_INLINE Ints dot(Ints sum, const Points& points, const Quads& quads) {
  return sum + addPairs(points.even * quads.even) + addPairs(points.odd * quads.odd);
}

template <typename Vector>
NBNN_INLINE uint32_t greaterBits(Vector a, Vector b) {
  const Ints bits = (a > b) & Ints{1, 2, 4, 8};
  return bits[0] | bits[1] | bits[2] | bits[3];
}

NBNN_INLINE Floats squareRoot(Floats values) {
  return Floats{std::sqrt(values[0]), std::sqrt(values[1]), std::sqrt(values[2]),
                std::sqrt(values[3])};
}

NBNN_INLINE Longs shiftIn(Longs previous, Longs values) { return Longs{previous[1], values[0]}; }

NBNN_TARGET_END
