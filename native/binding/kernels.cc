#include "binding/support.h"
#include "simd/distance.h"

namespace nbnn::binding {
namespace {

Napi::Value supportedLevels(Call call) {
  Napi::Array names = Napi::Array::New(call.Env());
  for (const std::string& name : simd::supportedLevels()) names.Set(names.Length(), name);
  return names;
}

Napi::Value activeLevel(Call call) {
  return Napi::String::New(call.Env(), simd::activeLevelName());
}

Napi::Value forceLevel(Call call) {
  simd::forceLevel(call[0].As<Napi::String>());
  return {};
}

struct Operands {
  ArrayView a, b;
  size_t valueSize;
  DistanceFunction squaredDistance;
};

Operands operandsOf(Call call) {
  const ArrayView a = viewOfAny(call[0]), b = viewOfAny(call[1]);
  require(a.type == b.type, "the arrays differ in type");
  const ValueType type = a.type == napi_float32_array ? ValueType::kFloat32
                         : a.type == napi_int8_array  ? ValueType::kInt8
                                                      : ValueType::kUint8;
  return {a, b, valueBytes(type), distanceKernels().exact(type, Metric::kL2)};
}

Napi::Value squaredDistance(Call call) {
  const auto [a, b, valueSize, distance] = operandsOf(call);
  require(a.bytes.size() == b.bytes.size(), "the arrays differ in length");
  return Napi::Number::New(call.Env(),
                           distance(a.bytes.data(), b.bytes.data(), a.bytes.size() / valueSize));
}

Napi::Value pairwiseDistances(Call call) {
  constexpr size_t kCachedBytes = 16 << 10;
  const auto [a, b, valueSize, distance] = operandsOf(call);
  const size_t dimensions = toSize(call[2]), rowBytes = dimensions * valueSize;
  require(dimensions > 0, "no dimensions");
  const size_t rows = a.bytes.size() / rowBytes, columns = b.bytes.size() / rowBytes;
  const Napi::Value result = newArray(call.Env(), napi_float64_array, rows * columns);
  double* distances = viewOf<double>(result).data();
  parallelRanges({}, columns, 1 + kCachedBytes / rowBytes,
                 [&, a = a, b = b, distance = distance](size_t first, size_t end) {
                   for (size_t row = 0; row < rows; ++row) {
                     for (size_t column = first; column < end; ++column) {
                       distances[row * columns + column] = distance(
                           &a.bytes[row * rowBytes], &b.bytes[column * rowBytes], dimensions);
                     }
                   }
                 });
  return result;
}

}  // namespace

void registerKernels(Napi::Object exports) {
  define(exports, "supportedLevels", supportedLevels);
  define(exports, "activeLevel", activeLevel);
  define(exports, "forceLevel", forceLevel);
  define(exports, "squaredDistance", squaredDistance);
  define(exports, "pairwiseDistances", pairwiseDistances);
}

}  // namespace nbnn::binding
