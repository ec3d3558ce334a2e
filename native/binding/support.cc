#include "binding/support.h"

#include <atomic>
#include <cmath>
#include <exception>
#include <new>
#include <string>

namespace nbnn::binding {
namespace {

// What the addon keeps for one JavaScript thread.
struct Instance {
  explicit Instance(Napi::Env env) : jobs(env) {}

  Napi::FunctionReference makeError;
  std::shared_ptr<Handles> handles = std::make_shared<Handles>();
  Jobs jobs;
};

Instance& instanceOf(Napi::Env env) { return *env.GetInstanceData<Instance>(); }

Napi::Value setErrorMaker(Call call) {
  instanceOf(call.Env()).makeError = Napi::Persistent(call[0].As<Napi::Function>());
  return {};
}

Napi::Value release(Call call) {
  Handles::release(call[0]);
  return {};
}

Napi::Value createCancelFlag(Call call) {
  return newHandle(call.Env(), std::make_shared<CancelFlag>(false), typeid(CancelFlag));
}

Napi::Value cancel(Call call) {
  *unwrap<CancelFlag>(call[0]) = true;
  return {};
}

}  // namespace

Napi::Error toJavaScript(Napi::Env env, const std::exception_ptr& failure) {
  const char* code = "INTERNAL";
  std::string message;
  int systemError = 0;
  try {
    std::rethrow_exception(failure);
  } catch (const Napi::Error& error) {
    return error;
  } catch (const Error& error) {
    code = error.code();
    message = error.what();
    systemError = error.systemError();
  } catch (const std::bad_alloc&) {
    code = "OUT_OF_MEMORY";
    message = "There is not enough memory for this call";
  } catch (const std::exception& error) {
    message = error.what();
  }
  const Napi::FunctionReference& makeError = instanceOf(env).makeError;
  if (makeError.IsEmpty()) return Napi::Error::New(env, message);
  return {env, makeError.Call({Napi::String::New(env, code), Napi::String::New(env, message),
                               Napi::Number::New(env, systemError)})};
}

void define(Napi::Object exports, const char* name, Napi::Value (*function)(Call)) {
  const auto guarded = [function](Call call) {
    try {
      return function(call);
    } catch (...) {
      throw toJavaScript(call.Env(), std::current_exception());
    }
  };
  exports.Set(name, Napi::Function::New(exports.Env(), guarded, name));
}

double toDouble(Napi::Value value) {
  double number = 0;
  require(napi_get_value_double(value.Env(), value, &number) == napi_ok, "expected a number");
  return number;
}

size_t toSize(Napi::Value value) {
  const double number = toDouble(value);
  require(number >= 0 && number < 0x1p53 && number == std::floor(number), "expected a count");
  return static_cast<size_t>(number);
}

std::string toText(Napi::Value value) { return value.As<Napi::String>(); }

Napi::Value toNumber(Napi::Env env, size_t value) {
  return Napi::Number::New(env, static_cast<double>(value));
}

Napi::Value field(Napi::Value object, const char* name) {
  return object.As<Napi::Object>().Get(name);
}

ArrayView viewOfAny(Napi::Value value) {
  // By napi_typedarray_type, up to the 64-bit integers.
  constexpr size_t kElementBytes[] = {1, 1, 1, 2, 2, 4, 4, 4, 8, 8, 8};
  napi_typedarray_type type = napi_uint8_array;
  size_t length = 0;
  void* data = nullptr;
  const napi_status status =
      napi_get_typedarray_info(value.Env(), value, &type, &length, &data, nullptr, nullptr);
  require(status == napi_ok && type <= napi_biguint64_array, "expected a typed array");
  return {type, {static_cast<uint8_t*>(data), length * kElementBytes[type]}};
}

Napi::Value newArray(Napi::Env env, napi_typedarray_type type, size_t length) {
  constexpr const char* kConstructors[] = {"Int8Array",   "Uint8Array",   "Uint8ClampedArray",
                                           "Int16Array",  "Uint16Array",  "Int32Array",
                                           "Uint32Array", "Float32Array", "Float64Array"};
  // napi_create_arraybuffer aborts the process when memory runs out; a constructor throws.
  const auto constructor = env.Global().Get(kConstructors[type]).As<Napi::Function>();
  try {
    return constructor.New({Napi::Number::New(env, static_cast<double>(length))});
  } catch (const Napi::Error&) {
    throw std::bad_alloc();
  }
}

Napi::Value newHandle(Napi::Env env, std::shared_ptr<void> object, const std::type_info& type) {
  return instanceOf(env).handles->create(env, std::move(object), type);
}

Handle& handleOf(Napi::Value value, const std::type_info& type) {
  Handle* handle = Handles::find(value);
  if (handle == nullptr) throw Error("DISPOSED", "This object has been disposed");
  require(*handle->type == type, "a native handle has the wrong type");
  return *handle;
}

void reportBytes(Napi::Env env, Handle& handle, size_t bytes) {
  handle.owner->weigh(env, handle, bytes);
}

void discard(Napi::Env env, std::shared_ptr<const void> object) {
  instanceOf(env).jobs.discard(std::move(object));
}

Napi::Value startJob(Napi::Value job, std::function<Finish(const Job&)> work) {
  const size_t threads = std::max<size_t>(1, toSize(field(job, "threads")));
  const Napi::Value flagHandle = field(job, "cancelFlag");
  if (flagHandle.IsUndefined()) return work(Job{threads})(job.Env());

  return instanceOf(job.Env()).jobs.start(job.Env(), threads, unwrap<CancelFlag>(flagHandle),
                                          std::move(work));
}

void registerSupport(Napi::Object exports) {
  exports.Env().SetInstanceData(new Instance(exports.Env()));
  define(exports, "setErrorMaker", setErrorMaker);
  define(exports, "release", release);
  define(exports, "createCancelFlag", createCancelFlag);
  define(exports, "cancel", cancel);
}

}  // namespace nbnn::binding
