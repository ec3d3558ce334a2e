#include "index/search.h"

#include "binding/snapshot.h"

namespace nbnn::binding {
namespace {

size_t toChecks(Napi::Value value) {
  return toDouble(value) >= kMaxSlots ? Effort::kEverything : toSize(value);
}

// A synchronous search takes these as arguments, since reading a property costs as much as
// measuring fifty distances.
SearchRequest requestAt(Call call, size_t first) {
  return {toSize(call[first]),
          toDouble(call[first + 1]),
          toChecks(call[first + 2]),
          toDouble(call[first + 3]),
          SlotMask(viewOf<uint8_t>(call[first + 4])),
          toSize(call[first + 5])};
}

template <typename T>
Napi::Value joined(Napi::Env env, const std::vector<Neighbours>& parts,
                   std::vector<T> Neighbours::*member) {
  size_t length = 0;
  for (const Neighbours& part : parts) length += (part.*member).size();
  const Napi::Value array = newArray(env, kArrayType<T>, length);
  T* target = viewOf<T>(array).data();
  for (const Neighbours& part : parts) target = std::ranges::copy(part.*member, target).out;
  return array;
}

Napi::Value searchOne(Call call) {
  const std::shared_ptr<Snapshot> snapshot = unwrap<Snapshot>(call[0]);
  Matrix query(1, snapshot->space().rowBytes());
  if (writeValues(snapshot->space(), call[1], query, 0)) {
    return Napi::Number::New(call.Env(), -1);
  }
  const Neighbours found = std::move(search(*snapshot, query, requestAt(call, 3), {})[0]);
  const std::span<double> pairs = viewOf<double>(call[2]);
  for (size_t i = 0; i < found.slots.size() && 2 * i + 1 < pairs.size(); ++i) {
    pairs[2 * i] = found.slots[i];
    pairs[2 * i + 1] = found.distances[i];
  }
  return Napi::Number::New(call.Env(), static_cast<double>(found.slots.size()));
}

Napi::Value searchMany(Call call) {
  SearchRequest request = requestAt(call, 2);
  request.withoutHidden = call[8].ToBoolean();
  return runAsync(
      call[9],
      [snapshot = unwrap<Snapshot>(call[0]), queries = unwrap<Matrix>(call[1]), request,
       hidden = copyOf<uint8_t>(call[6])](const Job& job) mutable {
        request.hidden = SlotMask(hidden);
        return search(*snapshot, *queries, request, job);
      },
      [](Napi::Env env, const std::vector<Neighbours>& parts) {
        double examined = 0;
        for (const Neighbours& part : parts) examined += static_cast<double>(part.examined);
        Napi::Object result = Napi::Object::New(env);
        result["slots"] = joined(env, parts, &Neighbours::slots);
        result["distances"] = joined(env, parts, &Neighbours::distances);
        result["counts"] = joined(env, parts, &Neighbours::counts);
        result["examined"] = examined;
        return result;
      });
}

}  // namespace

void registerSearch(Napi::Object exports) {
  define(exports, "searchOne", searchOne);
  define(exports, "searchMany", searchMany);
  registerSnapshot(exports);
  registerClustering(exports);
}

}  // namespace nbnn::binding
