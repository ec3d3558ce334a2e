// The SIMD layer. A *.simd.cc file is compiled once for each level, and looks like this:
//
//   #include "area/kernels.h"  // struct AreaKernels; NBNN_DISPATCH(AreaKernels, areaKernels)
//   #include "simd/target.h"   // last: what is included before it stays baseline code
//
//   NBNN_TARGET_BEGIN
//   namespace { void work(...) { Floats sum = load<Floats>(a) * load<Floats>(b) + 1.0f; ... } }
//   const AreaKernels kAreaKernels = {work};
//   NBNN_TARGET_END
//
// Vectors are GCC and Clang vector types, so operators, `mask ? a : b` and `vector[lane]` work, and
// a * b + c is fused. A level's own header adds only what has no operator:
//
//   kVectorBytes                the register width
//   kTileRows, kTileColumns     how many accumulators fit the registers
//   squareRoot(Floats)
//   greaterBits(a, b)           bit i is set where a[i] > b[i], for Ints and Floats
//   toPoints(Bytes)             unsigned bytes, ready for dot()
//   toQuads(Bytes)              signed bytes, ready for dot()
//   dot(sum, points, quads)     each lane adds four of (point - kDotCentre) × quad
//   dotNibbles(...)             only where that can be faster than dot(): see below
//   shiftIn(previous, Longs)    the last lane of `previous`, then all but the last of the other
//
// Instructions are enabled by pragma and not by flag, so that the linker cannot pick an AVX copy of
// some inline function of the standard library for a CPU without AVX.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#define NBNN_PRAGMA(text) _Pragma(#text)
#define NBNN_STRING(text) #text
// clang-format off
#define NBNN_HEADER_OF(name) NBNN_STRING(simd/name.h)
// clang-format on

#ifdef __clang__
#define NBNN_ENABLE(features) \
  NBNN_PRAGMA(clang attribute push(__attribute__((target(features))), apply_to = function))
#define NBNN_RESTORE NBNN_PRAGMA(clang attribute pop)
#define NBNN_UNROLL NBNN_PRAGMA(unroll)
#else
#define NBNN_ENABLE(features) NBNN_PRAGMA(GCC push_options) NBNN_PRAGMA(GCC target(features))
#define NBNN_RESTORE NBNN_PRAGMA(GCC pop_options)
#define NBNN_UNROLL NBNN_PRAGMA(GCC unroll 16)
#endif

#define NBNN_INLINE inline __attribute__((always_inline))

// Each level's header defines NBNN_LEVEL_ON and NBNN_LEVEL_OFF.
#define NBNN_TARGET_BEGIN NBNN_LEVEL_ON namespace nbnn::NBNN_LEVEL {
#define NBNN_TARGET_END \
  }                     \
  NBNN_LEVEL_OFF

#define NBNN_VECTOR_TYPES(width)                              \
  constexpr size_t kVectorBytes = width;                      \
  using Bytes = uint8_t __attribute__((vector_size(width)));  \
  using Shorts = int16_t __attribute__((vector_size(width))); \
  using Ints = int32_t __attribute__((vector_size(width)));   \
  using Longs = int64_t __attribute__((vector_size(width)));  \
  using Floats = float __attribute__((vector_size(width)));   \
  using Doubles = double __attribute__((vector_size(width)));

#include NBNN_HEADER_OF(NBNN_LEVEL)

NBNN_TARGET_BEGIN

// Of Ints and Floats.
constexpr size_t kLanes = kVectorBytes / 4;

template <typename Element, size_t Count>
struct VectorOf {
  typedef Element Type __attribute__((vector_size(Count * sizeof(Element))));
};

template <typename Vector>
NBNN_INLINE Vector load(const void* source) {
  Vector vector;
  __builtin_memcpy(&vector, source, sizeof vector);
  return vector;
}

template <typename Vector>
NBNN_INLINE void store(void* target, Vector vector) {
  __builtin_memcpy(target, &vector, sizeof vector);
}

template <typename Vector, typename Scalar>
NBNN_INLINE Vector splat(Scalar value) {
  return value - Vector{};
}

// Loads one narrower value for each lane, such as bytes into Floats.
template <typename Vector, typename Element>
NBNN_INLINE Vector loadWidened(const Element* source) {
  constexpr size_t kCount = sizeof(Vector) / sizeof(Vector{}[0]);
  // GCC widens in one instruction only when it is done lane by lane.
  using Wide =
      std::conditional_t<std::is_floating_point_v<Element>, decltype(+Vector{}[0]), int32_t>;
  typename VectorOf<Wide, kCount>::Type whole;
  for (size_t lane = 0; lane < kCount; ++lane) whole[lane] = source[lane];
  return __builtin_convertvector(whole, Vector);
}

// Stores the low byte of each lane.
NBNN_INLINE void storeBytes(void* target, Ints values) {
  store(target, __builtin_convertvector(values, VectorOf<uint8_t, kLanes>::Type));
}

// dotNibbles() is dot() for points below 16. Its sums may be narrow: they hold so many calls, and
// widenSums() gives them as Ints.
#ifndef NBNN_OWN_NIBBLE_DOT
using NibbleSums = Ints;
constexpr size_t kMostNibbleDots = SIZE_MAX;

NBNN_INLINE Ints dotNibbles(Ints sum, Bytes nibbles, Bytes quads) {
  return dot(sum, toPoints(nibbles), toQuads(quads));
}

NBNN_INLINE Ints widenSums(Ints sums) { return sums; }
#endif

NBNN_INLINE Bytes lowNibbles(Bytes bytes) { return bytes & 15; }
NBNN_INLINE Bytes highNibbles(Bytes bytes) { return (Bytes)((Shorts)bytes >> 4) & 15; }

NBNN_INLINE Floats toFloats(Ints values) { return __builtin_convertvector(values, Floats); }
NBNN_INLINE Ints truncate(Floats values) { return __builtin_convertvector(values, Ints); }

// To the nearest integer, for magnitudes below 2^22.
NBNN_INLINE Ints nearest(Floats values) { return (Ints)(values + 0x1.8p23f) - 0x4b400000; }

NBNN_INLINE Floats absolute(Floats values) { return (Floats)((Ints)values & INT32_MAX); }

template <typename Vector>
NBNN_INLINE Vector min(Vector a, Vector b) {
  return a < b ? a : b;
}

template <typename Vector>
NBNN_INLINE Vector max(Vector a, Vector b) {
  return a > b ? a : b;
}

template <bool Largest, typename Vector>
NBNN_INLINE auto foldLanes(Vector vector) {
  auto first = vector[0];
  constexpr size_t kCount = sizeof vector / sizeof first;
  if constexpr (kCount == 2) {
    return Largest ? max(first, vector[1]) : first + vector[1];
  } else {
    typename VectorOf<decltype(first), kCount / 2>::Type halves[2];
    __builtin_memcpy(halves, &vector, sizeof vector);
    return foldLanes<Largest>(Largest ? max(halves[0], halves[1]) : halves[0] + halves[1]);
  }
}

template <typename Vector>
NBNN_INLINE auto sumLanes(Vector vector) {
  return foldLanes<false>(vector);
}

using FourInts = VectorOf<int32_t, 4>::Type;

template <typename Vector>
NBNN_INLINE FourInts sumToFour(Vector vector) {
  if constexpr (sizeof vector == sizeof(FourInts)) {
    return vector;
  } else {
    typename VectorOf<int32_t, sizeof vector / 8>::Type halves[2];
    __builtin_memcpy(halves, &vector, sizeof vector);
    return sumToFour(halves[0] + halves[1]);
  }
}

// The sums of the lanes of four vectors, in fewer steps than one by one.
NBNN_INLINE FourInts sumLanesOfEach(const Ints* four) {
  FourInts pairs[2];
  NBNN_UNROLL for (size_t i = 0; i < 2; ++i) {
    const FourInts a = sumToFour(four[2 * i]), b = sumToFour(four[2 * i + 1]);
    pairs[i] = FourInts{a[0], b[0], a[1], b[1]} + FourInts{a[2], b[2], a[3], b[3]};
  }
  const FourInts a = pairs[0], b = pairs[1];
  return FourInts{a[0], a[1], b[0], b[1]} + FourInts{a[2], a[3], b[2], b[3]};
}

template <typename Vector>
NBNN_INLINE auto maxLanes(Vector vector) {
  return foldLanes<true>(vector);
}

NBNN_TARGET_END
