// Shorter forms of float rows, for the `storage` option.
#pragma once

#include <vector>

#include "codec/rotation.h"
#include "core/sections.h"
#include "index/space.h"
#include "simd/level.h"

namespace nbnn {

constexpr float kLargestHalf = 65504, kSmallestNormalHalf = 0x1p-14f;

struct RowKernels {
  void (*toHalves)(const float* values, size_t count, uint16_t* halves);
  void (*fromHalves)(const uint16_t* halves, size_t count, float* values);
  // Codes of `bits` each, eight to a word, as levels around 0.
  void (*unpack)(std::span<const uint8_t> codes, size_t bits, size_t count, float* values);
  // values = values × scale + centre, within the range of floats
  void (*rescale)(float* values, float scale, const float* centre, size_t count);
};
NBNN_DISPATCH(RowKernels, rowKernels)

// With 16 bits, IEEE half floats. With up to 8, a row less the centre is turned by a fixed
// rotation, which gives every value the same spread, and rounded on a scale of its own.
class RowCodec {
 public:
  static constexpr size_t kHalf = 16;

  RowCodec(size_t dimensions, size_t bits, Buffer<float> centre = {});
  RowCodec(size_t dimensions, const Sections& sections);

  size_t bits() const { return bits_; }
  size_t rowBytes() const;

  Matrix encode(const Matrix& rows, const Job& job) const;
  void decode(const uint8_t* stored, float* values) const;

  // The squared distance of a row from the centre, to which its error is proportional.
  double offsetOf(const float* values) const;

  bool operator==(const RowCodec& other) const;
  void save(const Sections& sections) const;

 private:
  void encodeRow(const float* values, uint8_t* stored) const;

  size_t dimensions_, bits_;
  Buffer<float> centre_;
  Rotation rotation_;
};

}  // namespace nbnn
