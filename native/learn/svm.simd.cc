#include "learn/svm.h"

#include "simd/target.h"

NBNN_TARGET_BEGIN
namespace {

float dotProduct(const float* a, const float* b, size_t length) {
  Floats even{}, odd{};
  size_t i = 0;
  for (; i + 2 * kLanes <= length; i += 2 * kLanes) {
    even += load<Floats>(a + i) * load<Floats>(b + i);
    odd += load<Floats>(a + i + kLanes) * load<Floats>(b + i + kLanes);
  }
  if (i < length) even += load<Floats>(a + i) * load<Floats>(b + i);
  return sumLanes(even + odd);
}

void addScaled(float* sum, float factor, const float* values, size_t length) {
  for (size_t i = 0; i < length; i += kLanes) {
    store(sum + i, load<Floats>(sum + i) + factor * load<Floats>(values + i));
  }
}

}  // namespace

const SvmKernels kSvmKernels = {dotProduct, addScaled};
NBNN_TARGET_END
