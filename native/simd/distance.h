#pragma once

#include <cstddef>
#include <cstdint>

#include "simd/level.h"

namespace nbnn {

enum class Metric : uint8_t { kL2, kCosine, kInnerProduct };
enum class ValueType : uint8_t { kFloat32, kUint8, kInt8 };

constexpr size_t valueBytes(ValueType type) { return type == ValueType::kFloat32 ? 4 : 1; }

// The distance between two plain vectors. Sums are doubles, so bytes are exact, and no float is too
// large or too small.
using DistanceFunction = double (*)(const void* a, const void* b, size_t dimensions);

// The same, while another vector is fetched. Asked for all at once, much of it would not come.
using FetchingDistance = double (*)(const void* a, const void* b, size_t dimensions,
                                    const void* upcoming);

struct DistanceKernels {
  DistanceFunction (*exact)(ValueType, Metric);
  FetchingDistance (*fetching)(ValueType, Metric);
};
NBNN_DISPATCH(DistanceKernels, distanceKernels)

}  // namespace nbnn
