#include <optional>
#include <string>

#include "binding/support.h"
#include "features/dense_sift.h"

namespace nbnn::binding {
namespace {

Projection projectionOf(Napi::Value value) {
  const std::string output = field(value, "output").ToString();
  Projection projection{copyOf<float>(field(value, "mean")), copyOf<float>(field(value, "matrix")),
                        0, std::nullopt,
                        output == "float32" ? ValueType::kFloat32
                        : output == "int8"  ? ValueType::kInt8
                                            : ValueType::kUint8};
  if (const Napi::Value length = field(value, "length"); !length.IsUndefined()) {
    projection.length = toDouble(length);
  }
  if (const Napi::Value rows = field(value, "unscaledRows"); !rows.IsUndefined()) {
    projection.unscaledRows = toSize(rows);
  }
  if (const Napi::Value weights = field(value, "position"); !weights.IsUndefined()) {
    const float x = toDouble(field(weights, "0")), y = toDouble(field(weights, "1"));
    projection.positionWeights = {x, y};
  }
  return projection;
}

SiftSettings settingsOf(Napi::Value value) {
  const std::vector<uint32_t> binSizes = copyOf<uint32_t>(field(value, "binSizes"));
  const std::vector<uint32_t> steps = copyOf<uint32_t>(field(value, "steps"));
  require(binSizes.size() == steps.size(), "each bin size needs a step");
  SiftSettings settings{{},
                        static_cast<float>(toDouble(field(value, "threshold"))),
                        static_cast<float>(toDouble(field(value, "windowSize"))),
                        static_cast<float>(toDouble(field(value, "blur"))),
                        field(value, "root").ToBoolean(),
                        field(value, "mirror").ToBoolean()};
  for (size_t i = 0; i < steps.size(); ++i) settings.grids.push_back({binSizes[i], steps[i]});
  return settings;
}

Napi::Value toRows(Napi::Env env, ValueType type, const std::vector<uint8_t>& bytes) {
  const napi_typedarray_type arrayType = type == ValueType::kFloat32 ? napi_float32_array
                                         : type == ValueType::kInt8  ? napi_int8_array
                                                                     : napi_uint8_array;
  const Napi::Value array = newArray(env, arrayType, bytes.size() / valueBytes(type));
  std::copy(bytes.begin(), bytes.end(), viewOfAny(array).bytes.begin());
  return array;
}

// A copy, so that the caller may change its own while the work goes on.
struct Pixels {
  explicit Pixels(Napi::Value value)
      : data(copyOf<uint8_t>(field(value, "data"))),
        width(toSize(field(value, "width"))),
        height(toSize(field(value, "height"))) {}

  std::vector<uint8_t> data;
  size_t width, height;
};

Napi::Value describe(Call call) {
  std::optional<Pixels> colours;
  if (const Napi::Value rgb = field(call[0], "colours"); !rgb.IsUndefined()) colours.emplace(rgb);
  std::optional<Projection> projection;
  if (!call[2].IsUndefined()) projection = projectionOf(call[2]);
  const ValueType type = projection ? projection->output : ValueType::kUint8;
  return runAsync(
      call[3],
      [grey = Pixels(call[0]), colours = std::move(colours), settings = settingsOf(call[1]),
       projection = std::move(projection)](const Job& job) {
        std::optional<RgbImage> rgb;
        if (colours) rgb = RgbImage{colours->data, colours->width, colours->height};
        return denseSift(job, {grey.data, grey.width, grey.height}, rgb, settings, projection);
      },
      [type](Napi::Env env, const SiftResult& result) {
        Napi::Object found = Napi::Object::New(env);
        found.Set("descriptors", toRows(env, type, result.rows));
        found.Set("frames", toArray(env, result.frames));
        found.Set("positions", toArray(env, result.positions));
        return found;
      });
}

template <typename Value>
Napi::Value projectValues(Call call) {
  Projection projection = projectionOf(call[2]);
  const ValueType type = projection.output;
  return runAsync(
      call[3],
      [descriptors = copyOf<Value>(call[0]), positions = copyOf<float>(call[1]),
       projection = std::move(projection)](const Job&) {
        Projector projector(projection);
        std::vector<uint8_t> rows;
        rows.reserve(descriptors.size() / projection.mean.size() * projection.rowBytes());
        projector.append(std::span(descriptors), positions, rows);
        return rows;
      },
      [type](Napi::Env env, const std::vector<uint8_t>& rows) { return toRows(env, type, rows); });
}

Napi::Value project(Call call) {
  const bool floats = viewOfAny(call[0]).type == napi_float32_array;
  return floats ? projectValues<float>(call) : projectValues<uint8_t>(call);
}

}  // namespace

void registerFeatures(Napi::Object exports) {
  define(exports, "describeImage", describe);
  define(exports, "projectDescriptors", project);
}

}  // namespace nbnn::binding
