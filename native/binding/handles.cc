#include "binding/handles.h"

#include <utility>

namespace nbnn::binding {
namespace {

constexpr int64_t kLeastReported = 256 << 10;
constexpr size_t kGrowthBetweenSweeps = 8 << 20;

// V8 collects the whole heap for every 64 MB reported, which stalls a program with many objects. It
// is small indexes that are made and dropped by the thousand, so large ones count for less.
int64_t weightOf(size_t bytes) {
  constexpr size_t kSmall = 16 << 20;
  return static_cast<int64_t>(std::min(bytes, kSmall) / 2 + bytes / 16);
}

}  // namespace

Napi::Value Handles::create(Napi::Env env, std::shared_ptr<void> object,
                            const std::type_info& type) {
  auto handle = std::make_unique<Handle>(Handle{std::move(object), &type, shared_from_this()});
  const Napi::Object value = Napi::Object::New(env);
  if (napi_wrap(env, value, handle.get(), destroy, nullptr, &handle->weak) != napi_ok)
    throw Napi::Error::New(env);
  static_cast<void>(handle.release());
  return value;
}

Handle* Handles::find(Napi::Value value) {
  void* handle = nullptr;
  return napi_unwrap(value.Env(), value, &handle) == napi_ok ? static_cast<Handle*>(handle)
                                                             : nullptr;
}

void Handles::release(Napi::Value value) {
  void* handle = nullptr;
  if (napi_remove_wrap(value.Env(), value, &handle) == napi_ok)
    destroy(value.Env(), handle, nullptr);
}

void Handles::destroy(napi_env env, void* data, void* /*unused*/) {
  const std::unique_ptr<Handle> handle(static_cast<Handle*>(data));
  napi_delete_reference(env, handle->weak);
  if (handle->owner->weighed_.erase(handle.get()) > 0)
    handle->owner->report(env, -weightOf(handle->bytes));
}

void Handles::report(napi_env env, int64_t change) {
  unreported_ += change;
  if (std::abs(unreported_) < kLeastReported) return;
  int64_t total = 0;
  napi_adjust_external_memory(env, std::exchange(unreported_, 0), &total);
}

void Handles::weigh(Napi::Env env, Handle& handle, size_t bytes) {
  const size_t before = std::exchange(handle.bytes, bytes);
  weighed_.insert(&handle);
  report(env, weightOf(bytes) - weightOf(before));
  grownSinceSweep_ += bytes - std::min(bytes, before);
  if (grownSinceSweep_ > std::max(kGrowthBetweenSweeps, 1024 * weighed_.size())) sweep(env);
}

void Handles::sweep(Napi::Env env) {
  const Napi::HandleScope scope(env);
  grownSinceSweep_ = 0;
  int64_t freed = 0;
  std::erase_if(weighed_, [&](Handle* handle) {
    napi_value value = nullptr;
    if (napi_get_reference_value(env, handle->weak, &value) != napi_ok || value != nullptr)
      return false;
    handle->object = nullptr;
    freed += weightOf(handle->bytes);
    return true;
  });
  report(env, -freed);
}

}  // namespace nbnn::binding
