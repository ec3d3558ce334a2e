// Embeddings have far fewer effective dimensions than values, so searches can run on their first
// principal components, as in LeanVec (Tepper and others).
#pragma once

#include "codec/codes.h"
#include "core/sections.h"

namespace nbnn {

// The axes are stored in strips of so many, as bytes that are interleaved like those of a block.
constexpr size_t kStripAxes = 64;

struct AxisKernels {
  // The dot products of a record's codes with the codes of `strips` strips of axes.
  void (*multiply)(const uint8_t* axes, size_t strips, size_t quads, const uint8_t* record,
                   int32_t* products);
};
NBNN_DISPATCH(AxisKernels, axisKernels)

// Orthonormal rows that span about the `count` directions of most variance, the strongest first.
// `points` are centred.
std::vector<float> leadingAxes(const std::vector<float>& points, size_t dimensions, size_t count,
                               uint64_t seed, const Job& job);

class CodeProjection {
 public:
  // The first `count` rows of `axes`.
  CodeProjection(const Space& from, std::span<const float> axes, size_t count);
  CodeProjection(const Space& from, const Sections& sections);

  const Space& space() const { return to_; }
  size_t bytes() const { return axes_.bytes() + scales_.bytes(); }

  // Rounding left the axes not quite orthonormal. Squared lengths change by at most this share.
  double distortion() const { return distortion_; }

  // Writes the components of a record.
  void apply(const uint8_t* record, double* values) const;

  void save(const Sections& sections) const;

 private:
  Space from_, to_;
  Region axes_;
  Buffer<float> scales_;
  double distortion_ = 0;
};

}  // namespace nbnn
