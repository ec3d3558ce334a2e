// Embeddings have far fewer effective dimensions than values, so searches can run on their first
// principal components, as in LeanVec (Tepper and others). Vectors that need all their dimensions
// are only rotated, so that 4 bits do for each.
#pragma once

#include <functional>

#include "codec/codes.h"
#include "codec/rotation.h"
#include "core/sections.h"

namespace nbnn {

// The axes are stored in strips of so many, as bytes that are interleaved like those of a block.
constexpr size_t kStripAxes = 64;

// So many records share each pass over the axes.
constexpr size_t kProjectedTogether = 6;

struct AxisKernels {
  // The dot products of each record's codes with the codes of `strips` strips of axes.
  void (*multiply)(const uint8_t* axes, size_t strips, const Space& from, const uint8_t* records,
                   size_t count, int32_t* products);
};
NBNN_DISPATCH(AxisKernels, axisKernels)

// Orthonormal rows that span about the `count` directions of most variance, the strongest first.
// `records` are centred.
std::vector<float> leadingAxes(const Space& space, const Matrix& records, size_t count,
                               uint64_t seed, const Job& job);

class CodeProjection {
 public:
  // The first rows of `axes`. For a packed space they are turned at random, which gives every
  // component the same spread.
  CodeProjection(const Space& from, const Space& to, std::span<const float> axes, const Job& job);
  // A rotation, of which the first values are kept.
  CodeProjection(const Space& from, const Space& to);
  CodeProjection(const Space& from, const Sections& sections);

  const Space& space() const { return to_; }
  bool hasAxes() const { return !scales_.empty(); }
  size_t bytes() const { return axes_.bytes() + scales_.bytes(); }

  // Rounding left the axes not quite orthonormal. Squared lengths change by at most this share.
  double distortion() const { return distortion_; }

  // The nearest ten lie among so many by these codes, as measured.
  size_t shortlisted() const { return shortlisted_; }
  void setShortlisted(size_t count) { shortlisted_ = count; }

  // Calls use(i, the components of record i) for up to kProjectedTogether consecutive records.
  void apply(const uint8_t* records, size_t count,
             const std::function<void(size_t, const double*)>& use) const;

  void save(const Sections& sections) const;

 private:
  using Use = std::function<void(size_t, const double*)>;

  void rotate(const uint8_t* records, size_t count, const Use& use) const;

  Space from_, to_;
  Rotation rotation_;  // where there are no axes
  Region axes_;
  Buffer<float> scales_;
  double distortion_ = 0;
  uint32_t shortlisted_ = 16;
};

}  // namespace nbnn
