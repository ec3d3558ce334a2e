// A fixed rotation that gives all values of a vector about the same spread, in n log n steps: the
// randomized Hadamard transform.
#pragma once

#include <cstddef>
#include <vector>

#include "simd/level.h"

namespace nbnn {

// The step of the best uniform quantizer of a standard normal value, by its bits (Max, 1960).
constexpr float kNormalSteps[] = {0,       1.596f,  0.9957f, 0.586f, 0.3352f,
                                  0.1881f, 0.1041f, 0.0569f, 0.0308f};

struct RotationKernels {
  // Flips signs and takes the Walsh-Hadamard transform, scaled to keep lengths, or undoes that.
  // `count` is a power of two.
  void (*hadamard)(float* values, const float* signs, size_t count, bool backwards);
};
NBNN_DISPATCH(RotationKernels, rotationKernels)

// Files depend on its signs, which follow from the number of dimensions.
class Rotation {
 public:
  Rotation() = default;
  explicit Rotation(size_t dimensions);

  size_t dimensions() const { return dimensions_; }

  void apply(float* values) const { turn(values, false); }
  void undo(float* values) const { turn(values, true); }

 private:
  void turn(float* values, bool backwards) const;

  size_t dimensions_ = 0;
  std::vector<float> signs_;
};

}  // namespace nbnn
