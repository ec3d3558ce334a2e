#include "codec/rotation.h"

#include <bit>

#include "core/random.h"

namespace nbnn {
namespace {

constexpr size_t kRounds = 4;

}  // namespace

Rotation::Rotation(size_t dimensions) : dimensions_(dimensions), signs_(kRounds * dimensions) {
  Random random(dimensions);
  for (float& sign : signs_) sign = random.next() % 2 == 0 ? 1 : -1;
}

// By turns on the first and the last power of two of values.
void Rotation::turn(float* values, bool backwards) const {
  const size_t span = std::bit_floor(dimensions_);
  for (size_t step = 0; step < kRounds; ++step) {
    const size_t round = backwards ? kRounds - 1 - step : step;
    rotationKernels().hadamard(values + (round % 2 == 0 ? 0 : dimensions_ - span),
                               &signs_[round * dimensions_], span, backwards);
  }
}

}  // namespace nbnn
