#include "binding/snapshot.h"

namespace nbnn::binding {
namespace {

std::string textOf(Napi::Value value) { return value.As<Napi::String>(); }

Napi::Value number(Napi::Env env, size_t value) {
  return Napi::Number::New(env, static_cast<double>(value));
}

Napi::Value createSnapshot(Call call) { return wrap(call.Env(), Snapshot(spaceOf(call[0]))); }

Napi::Value retainSnapshot(Call call) {
  return newHandle(call.Env(), unwrap<Snapshot>(call[0]), typeid(Snapshot));
}

Napi::Value assignSnapshot(Call call) {
  Handle& target = handleOf(call[0], typeid(Snapshot));
  const std::shared_ptr<Snapshot> source = unwrap<Snapshot>(call[1]);
  target.object = source;
  reportBytes(call.Env(), target, source->bytes());
  return {};
}

Napi::Value snapshotBytes(Call call) {
  return number(call.Env(), unwrap<Snapshot>(call[0])->bytes());
}
Napi::Value snapshotSize(Call call) {
  return number(call.Env(), unwrap<Snapshot>(call[0])->size());
}

Napi::Value createRows(Call call) {
  const size_t count = toSize(call[1]);
  require(count <= kMaxSlots, "too many rows");
  return wrap(call.Env(), Matrix(count, unwrap<Snapshot>(call[0])->space().rowBytes()));
}

Napi::Value writeRowValues(Call call) {
  const std::optional<BadValue> bad = writeValues(unwrap<Snapshot>(call[0])->space(), call[3],
                                                  *unwrap<Matrix>(call[1]), toSize(call[2]));
  if (!bad) return {};
  Napi::Object result = Napi::Object::New(call.Env());
  result["position"] = number(call.Env(), bad->position);
  result["isZeroVector"] = bad->isZeroVector;
  return result;
}

Napi::Value truncateRows(Call call) {
  Matrix& rows = *unwrap<Matrix>(call[0]);
  rows = rows.slice(0, toSize(call[1]));
  return {};
}

Napi::Value readRows(Call call) {
  return runAsync(
      call[2],
      [snapshot = unwrap<Snapshot>(call[0]), slots = copyOf<uint32_t>(call[1])](const Job& job) {
        return snapshot->read(slots, job);
      },
      wrap<Matrix>);
}

Napi::Value readVector(Call call) {
  const std::shared_ptr<Snapshot> snapshot = unwrap<Snapshot>(call[0]);
  const Space& space = snapshot->space();
  const uint32_t slot = toSize(call[1]);
  const std::span<uint8_t> target = viewOfAny(call[2]).bytes;
  require(target.size() == space.dimensions * valueBytes(space.type),
          "the array has the wrong length");
  readRow(space, snapshot->read({&slot, 1}, {})[0], target.data());
  return {};
}

// The arguments start with a snapshot and rows, and end with a job.
template <typename Change>
Napi::Value successor(Call call, Change change) {
  return runAsync(
      call[call.Length() - 1],
      [snapshot = unwrap<Snapshot>(call[0]), rows = unwrap<Matrix>(call[1]),
       change = std::move(change)](const Job& job) { return change(*snapshot, *rows, job); },
      wrap<Snapshot>);
}

Napi::Value appendRows(Call call) { return successor(call, std::mem_fn(&Snapshot::appended)); }
Napi::Value mergeRows(Call call) { return successor(call, std::mem_fn(&Snapshot::merged)); }

Napi::Value rebuild(Call call) {
  const auto setting = [&](const char* name) {
    const Napi::Value value = field(call[3], name);
    return value.IsUndefined() ? 0 : toSize(value);
  };
  const Plan plan{textOf(field(call[3], "type")),
                  setting("seed"),
                  setting("lists"),
                  setting("trees"),
                  setting("leafSize"),
                  setting("degree"),
                  setting("spill")};
  return successor(call, [plan, removed = copyOf<uint8_t>(call[2])](
                             const Snapshot& snapshot, const Matrix& rows, const Job& job) {
    return snapshot.rebuilt(rows, SlotMask(removed), plan, job);
  });
}

Napi::Value saveSnapshot(Call call) {
  Sections::Regions regions;
  unwrap<Snapshot>(call[0])->save(Sections(regions));
  Napi::Object result = Napi::Object::New(call.Env());
  for (const auto& [name, region] : regions) result[name] = wrap(call.Env(), region);
  return result;
}

Napi::Value loadSnapshot(Call call) {
  Sections::Regions regions;
  const Napi::Array names = call[3].As<Napi::Object>().GetPropertyNames();
  for (uint32_t i = 0; i < names.Length(); ++i) {
    regions[textOf(names[i])] = *unwrap<Region>(call[3].As<Napi::Object>().Get(names.Get(i)));
  }
  return wrap(call.Env(),
              Snapshot(spaceOf(call[0]), textOf(call[1]), toSize(call[2]), Sections(regions)));
}

}  // namespace

Space spaceOf(Napi::Value description) {
  const std::string type = textOf(field(description, "dtype"));
  const std::string metric = textOf(field(description, "metric"));
  const Space space{toSize(field(description, "dimensions")),
                    type == "uint8"  ? ValueType::kUint8
                    : type == "int8" ? ValueType::kInt8
                                     : ValueType::kFloat32,
                    metric == "cosine" ? Metric::kCosine
                    : metric == "ip"   ? Metric::kInnerProduct
                                       : Metric::kL2};
  require(space.dimensions > 0 && space.dimensions <= kMaxDimensions, "dimensions out of range");
  return space;
}

std::optional<BadValue> writeValues(const Space& space, Napi::Value values, Matrix& rows,
                                    size_t first) {
  require(rows.stride() == space.rowBytes(), "the rows are of another index");
  switch (viewOfAny(values).type) {
    case napi_float32_array:
      return writeRows<float>(space, viewOf<float>(values), rows, first);
    case napi_float64_array:
      return writeRows<double>(space, viewOf<double>(values), rows, first);
    case napi_int8_array:
      return writeRows<int8_t>(space, viewOf<int8_t>(values), rows, first);
    default:
      return writeRows<uint8_t>(space, viewOf<uint8_t>(values), rows, first);
  }
}

void registerSnapshot(Napi::Object exports) {
  define(exports, "createSnapshot", createSnapshot);
  define(exports, "retainSnapshot", retainSnapshot);
  define(exports, "assignSnapshot", assignSnapshot);
  define(exports, "snapshotBytes", snapshotBytes);
  define(exports, "snapshotSize", snapshotSize);
  define(exports, "createRows", createRows);
  define(exports, "writeRows", writeRowValues);
  define(exports, "truncateRows", truncateRows);
  define(exports, "readRows", readRows);
  define(exports, "readVector", readVector);
  define(exports, "appendRows", appendRows);
  define(exports, "mergeRows", mergeRows);
  define(exports, "rebuild", rebuild);
  define(exports, "saveSnapshot", saveSnapshot);
  define(exports, "loadSnapshot", loadSnapshot);
}

}  // namespace nbnn::binding
