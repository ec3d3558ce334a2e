// Records of 4 bits a dimension. A nibble n stands for the code 16 n − 120. Each byte holds one
// dimension of the record's first half in its low nibble, and that of the second in its high one.
#pragma once

#include "index/space.h"

namespace nbnn {

constexpr int32_t kNibbleStep = 16, kLowestNibbleCode = -120;

// A packed record fills whole cache lines, with its factors.
constexpr size_t packedDimensions(size_t lines) {
  return 2 * (lines * kCacheLine - sizeof(CodeFactors));
}

// Four codes of each half, and back.
constexpr uint32_t packQuads(uint32_t low, uint32_t high) {
  return ((low >> 4 & 0x0f0f0f0f) | (high & 0xf0f0f0f0)) ^ 0x88888888;
}
constexpr uint32_t highQuad(uint32_t packed) { return (packed & 0xf0f0f0f0) ^ 0x88888888; }
constexpr uint32_t lowQuad(uint32_t packed) { return highQuad(packed << 4); }

// Records as a structure of this space stores them, and back. Each is a copy only if it must be.
Matrix packRecords(const Space& space, const Matrix& records, const Job& job);
Matrix unpackRecords(const Space& space, const Matrix& stored, const Job& job);

void unpackRecord(const Space& space, const uint8_t* stored, uint8_t* record);

}  // namespace nbnn
