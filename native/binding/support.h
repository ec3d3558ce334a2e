// What every binding needs: arguments, results, handles and work off the event loop.
#pragma once

#include <napi.h>

#include <algorithm>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <typeinfo>
#include <utility>
#include <vector>

#include "binding/handles.h"
#include "binding/jobs.h"
#include "core/error.h"

namespace nbnn::binding {

using Call = const Napi::CallbackInfo&;

// Exports `function`, whose C++ exceptions become NbnnErrors.
void define(Napi::Object exports, const char* name, Napi::Value (*function)(Call));

Napi::Error toJavaScript(Napi::Env env, const std::exception_ptr& failure);

// A safe integer that is not negative.
size_t toSize(Napi::Value value);
double toDouble(Napi::Value value);
std::string toText(Napi::Value value);
Napi::Value toNumber(Napi::Env env, size_t value);
Napi::Value field(Napi::Value object, const char* name);

struct ArrayView {
  napi_typedarray_type type;
  std::span<uint8_t> bytes;
};

// The memory of a typed array. It is valid only during the call: copy what a job needs.
ArrayView viewOfAny(Napi::Value value);

template <typename T>
constexpr napi_typedarray_type kArrayType = std::is_same_v<T, float>      ? napi_float32_array
                                            : std::is_same_v<T, double>   ? napi_float64_array
                                            : std::is_same_v<T, uint32_t> ? napi_uint32_array
                                            : std::is_same_v<T, int32_t>  ? napi_int32_array
                                            : std::is_same_v<T, uint16_t> ? napi_uint16_array
                                            : std::is_same_v<T, int16_t>  ? napi_int16_array
                                            : std::is_same_v<T, int8_t>   ? napi_int8_array
                                                                          : napi_uint8_array;

template <typename T>
std::span<T> viewOf(Napi::Value value) {
  const ArrayView view = viewOfAny(value);
  require(view.type == kArrayType<T>, "a typed array has the wrong type");
  return {reinterpret_cast<T*>(view.bytes.data()), view.bytes.size() / sizeof(T)};
}

template <typename T>
std::vector<T> copyOf(Napi::Value value) {
  const std::span<T> view = viewOf<T>(value);
  return {view.begin(), view.end()};
}

// A new, zeroed typed array. Throws if there is no memory for it.
Napi::Value newArray(Napi::Env env, napi_typedarray_type type, size_t length);

template <typename T>
Napi::Value toArray(Napi::Env env, std::span<const T> values) {
  const Napi::Value array = newArray(env, kArrayType<T>, values.size());
  std::copy(values.begin(), values.end(), viewOf<T>(array).begin());
  return array;
}

template <typename T>
Napi::Value toArray(Napi::Env env, const std::vector<T>& values) {
  return toArray(env, std::span<const T>(values));
}

Napi::Value newHandle(Napi::Env env, std::shared_ptr<void> object, const std::type_info& type);
Handle& handleOf(Napi::Value value, const std::type_info& type);

// Tells the garbage collector how much memory a handle keeps alive.
void reportBytes(Napi::Env env, Handle& handle, size_t bytes);

template <typename T>
Napi::Value wrap(Napi::Env env, T object) {
  return newHandle(env, std::make_shared<T>(std::move(object)), typeid(T));
}

template <typename T>
std::shared_ptr<T> unwrap(Napi::Value value) {
  return std::static_pointer_cast<T>(handleOf(value, typeid(T)).object);
}

// Gives up the handle too.
template <typename T>
std::shared_ptr<T> take(Napi::Value value) {
  std::shared_ptr<T> object = unwrap<T>(value);
  Handles::release(value);
  return object;
}

void discard(Napi::Env env, std::shared_ptr<const void> object);

Napi::Value startJob(Napi::Value job, std::function<Finish(const Job&)> work);

// Runs work(Job) off the event loop, and returns a promise of finish(env, result). If `job`, a
// NativeJob of binding.d.ts, is synchronous, it does both at once and returns the value itself.
// `work` must hold no JavaScript value and no view of one.
template <typename Work, typename Convert>
Napi::Value runAsync(Napi::Value job, Work work, Convert finish) {
  return startJob(job, [work = std::move(work), finish](const Job& running) mutable -> Finish {
    return [result = std::make_shared<decltype(work(running))>(work(running)),
            finish](Napi::Env env) -> Napi::Value { return finish(env, *result); };
  });
}

void registerSupport(Napi::Object exports);
void registerKernels(Napi::Object exports);
void registerStorage(Napi::Object exports);
void registerDrafts(Napi::Object exports);
void registerIndex(Napi::Object exports);
void registerSearch(Napi::Object exports);
void registerGroups(Napi::Object exports);
void registerClustering(Napi::Object exports);
void registerFeatures(Napi::Object exports);
void registerLearn(Napi::Object exports);

}  // namespace nbnn::binding
