#include "simd/distance.h"

#include "simd/target.h"

NBNN_TARGET_BEGIN
namespace {

template <Metric kMetric, typename Number>
struct Sums {
  Number main{}, squaresOfA{}, squaresOfB{};

  NBNN_INLINE void add(Number a, Number b) {
    main += kMetric == Metric::kL2 ? (a - b) * (a - b) : a * b;
    if constexpr (kMetric == Metric::kCosine) {
      squaresOfA += a * a;
      squaresOfB += b * b;
    }
  }
};

template <typename Value, Metric kMetric>
NBNN_INLINE double distanceFetching(const void* first, const void* second, size_t dimensions,
                                    const void* upcoming) {
  constexpr size_t kStep = kLanes / 2;
  const auto* a = static_cast<const Value*>(first);
  const auto* b = static_cast<const Value*>(second);
  Sums<kMetric, Doubles> even, odd;
  size_t i = 0;
  for (; i + 2 * kStep <= dimensions; i += 2 * kStep) {
    if (upcoming != nullptr) __builtin_prefetch(static_cast<const Value*>(upcoming) + i);
    even.add(loadWidened<Doubles>(a + i), loadWidened<Doubles>(b + i));
    odd.add(loadWidened<Doubles>(a + i + kStep), loadWidened<Doubles>(b + i + kStep));
  }
  if (upcoming != nullptr) __builtin_prefetch(static_cast<const Value*>(upcoming) + dimensions - 1);
  Sums<kMetric, double> total{sumLanes(even.main + odd.main),
                              sumLanes(even.squaresOfA + odd.squaresOfA),
                              sumLanes(even.squaresOfB + odd.squaresOfB)};
  for (; i < dimensions; ++i) total.add(a[i], b[i]);

  if constexpr (kMetric == Metric::kL2) return total.main;
  if constexpr (kMetric == Metric::kInnerProduct) return 1 - total.main;
  return max(0.0, 1 - total.main / std::sqrt(total.squaresOfA * total.squaresOfB));
}

template <typename Value, Metric kMetric>
double distance(const void* first, const void* second, size_t dimensions) {
  return distanceFetching<Value, kMetric>(first, second, dimensions, nullptr);
}

// Integer sums are four times as wide as doubles, and the compiler finds the multiply-add itself.
template <typename Value>
double squaredByteDistance(const void* first, const void* second, size_t dimensions) {
  constexpr size_t kSafeRun = INT32_MAX / (255 * 255);
  const auto* a = static_cast<const Value*>(first);
  const auto* b = static_cast<const Value*>(second);
  double total = 0;
  for (size_t start = 0; start < dimensions; start += kSafeRun) {
    const size_t end = min(dimensions, start + kSafeRun);
    int32_t sum = 0;
    for (size_t i = start; i < end; ++i) {
      const auto difference = static_cast<int16_t>(a[i] - b[i]);
      sum += difference * difference;
    }
    total += sum;
  }
  return total;
}

template <typename Value>
DistanceFunction exactOf(Metric metric) {
  if (metric == Metric::kCosine) return distance<Value, Metric::kCosine>;
  if (metric == Metric::kInnerProduct) return distance<Value, Metric::kInnerProduct>;
  if constexpr (sizeof(Value) == 1) {
    return squaredByteDistance<Value>;
  } else {
    return distance<Value, Metric::kL2>;
  }
}

DistanceFunction exact(ValueType type, Metric metric) {
  if (type == ValueType::kUint8) return exactOf<uint8_t>(metric);
  if (type == ValueType::kInt8) return exactOf<int8_t>(metric);
  return exactOf<float>(metric);
}

template <typename Value>
FetchingDistance fetchingOf(Metric metric) {
  if (metric == Metric::kCosine) return distanceFetching<Value, Metric::kCosine>;
  if (metric == Metric::kInnerProduct) return distanceFetching<Value, Metric::kInnerProduct>;
  return distanceFetching<Value, Metric::kL2>;
}

FetchingDistance fetching(ValueType type, Metric metric) {
  if (type == ValueType::kUint8) return fetchingOf<uint8_t>(metric);
  if (type == ValueType::kInt8) return fetchingOf<int8_t>(metric);
  return fetchingOf<float>(metric);
}

}  // namespace

const DistanceKernels kDistanceKernels = {exact, fetching};
NBNN_TARGET_END
