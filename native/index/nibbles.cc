#include "index/nibbles.h"

#include <cstring>

namespace nbnn {
namespace {

void packRecord(const Space& space, const uint8_t* record, uint8_t* stored) {
  const size_t half = space.quads() / 2;
  const auto* quads = reinterpret_cast<const uint32_t*>(record);
  auto* packed = reinterpret_cast<uint32_t*>(stored);
  for (size_t i = 0; i < half; ++i) packed[i] = packQuads(quads[i], quads[half + i]);
  std::memcpy(packed + half, record + space.recordBytes() - sizeof(CodeFactors),
              sizeof(CodeFactors));
}

template <typename Convert>
Matrix converted(const Space& space, const Matrix& from, size_t stride, Convert convert,
                 const Job& job) {
  if (!space.packed) return from;
  Matrix to(from.count(), stride);
  parallelRanges(job, from.count(), 4096, [&](size_t first, size_t end) {
    for (size_t i = first; i < end; ++i) convert(space, from[i], to.writable(i));
  });
  return to;
}

}  // namespace

void unpackRecord(const Space& space, const uint8_t* stored, uint8_t* record) {
  if (!space.packed) {
    std::memcpy(record, stored, space.recordBytes());
    return;
  }
  const size_t half = space.quads() / 2;
  const auto* packed = reinterpret_cast<const uint32_t*>(stored);
  auto* quads = reinterpret_cast<uint32_t*>(record);
  for (size_t i = 0; i < half; ++i) {
    quads[i] = lowQuad(packed[i]);
    quads[half + i] = highQuad(packed[i]);
  }
  std::memcpy(record + space.recordBytes() - sizeof(CodeFactors), packed + half,
              sizeof(CodeFactors));
}

Matrix packRecords(const Space& space, const Matrix& records, const Job& job) {
  return converted(space, records, space.storedBytes(), packRecord, job);
}

Matrix unpackRecords(const Space& space, const Matrix& stored, const Job& job) {
  return converted(space, stored, space.recordBytes(), unpackRecord, job);
}

}  // namespace nbnn
