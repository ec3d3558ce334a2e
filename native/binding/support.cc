#include "binding/support.h"

#include <atomic>
#include <cmath>
#include <exception>
#include <new>
#include <string>

#include "core/long_slices.h"

namespace nbnn::binding {
namespace {

using CancelFlag = std::atomic<bool>;

Napi::Error toJavaScript(Napi::Env env, const std::exception_ptr& failure) {
  const char* code = "INTERNAL";
  std::string message;
  try {
    std::rethrow_exception(failure);
  } catch (const Napi::Error& error) {
    return error;
  } catch (const Error& error) {
    code = error.code();
    message = error.what();
  } catch (const std::bad_alloc&) {
    code = "OUT_OF_MEMORY";
    message = "There is not enough memory for this call";
  } catch (const std::exception& error) {
    message = error.what();
  }
  const auto* errorClass = env.GetInstanceData<Napi::FunctionReference>();
  if (errorClass == nullptr) return Napi::Error::New(env, message);
  return {env, errorClass->New({Napi::String::New(env, code), Napi::String::New(env, message)})};
}

class PromiseWorker : public Napi::AsyncWorker {
 public:
  PromiseWorker(Napi::Env env, std::function<Finish()> work)
      : AsyncWorker(env, "nbnn"), deferred_(env), work_(std::move(work)) {}

  Napi::Promise promise() const { return deferred_.Promise(); }

 private:
  void Execute() override {
    const LongSlices longSlices;
    try {
      finish_ = work_();
    } catch (...) {
      failure_ = std::current_exception();
    }
    work_ = nullptr;  // Large inputs are freed here, and not on the event loop.
  }

  void OnOK() override {
    try {
      settle();
    } catch (const Napi::Error&) {
      // The worker thread that waited for this is being terminated.
    }
  }

  void settle() {
    try {
      if (failure_) std::rethrow_exception(failure_);
      deferred_.Resolve(finish_(Env()));
    } catch (...) {
      deferred_.Reject(toJavaScript(Env(), std::current_exception()).Value());
    }
  }

  Napi::Promise::Deferred deferred_;
  std::function<Finish()> work_;
  Finish finish_;
  std::exception_ptr failure_;
};

Handle& anyHandleOf(Napi::Value value) {
  require(value.IsExternal(), "expected a native handle");
  return *value.As<Napi::External<Handle>>().Data();
}

Napi::Value setErrorClass(Call call) {
  call.Env().SetInstanceData(
      new Napi::FunctionReference(Napi::Persistent(call[0].As<Napi::Function>())));
  return {};
}

Napi::Value release(Call call) {
  Handle& handle = anyHandleOf(call[0]);
  handle.object = nullptr;
  reportBytes(call.Env(), handle, 0);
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
  const auto finalize = [](Napi::Env owner, Handle* handle) {
    reportBytes(owner, *handle, 0);
    delete handle;
  };
  return Napi::External<Handle>::New(env, new Handle{std::move(object), &type}, finalize);
}

Handle& handleOf(Napi::Value value, const std::type_info& type) {
  Handle& handle = anyHandleOf(value);
  require(*handle.type == type, "a native handle has the wrong type");
  if (!handle.object) throw Error("DISPOSED", "This object has been disposed");
  return handle;
}

void reportBytes(Napi::Env env, Handle& handle, size_t bytes) {
  // V8 collects the whole heap for every 64 MB reported, which stalls a program with many objects.
  // At this share, undisposed objects are still found before they pass 512 MB.
  constexpr size_t kReportedOneIn = 8;
  const int64_t change = static_cast<int64_t>(bytes / kReportedOneIn) - handle.reportedBytes;
  int64_t total = 0;
  if (change != 0) napi_adjust_external_memory(env, change, &total);
  handle.reportedBytes += change;
}

Napi::Value startJob(Napi::Value job, std::function<Finish(const Job&)> work) {
  const size_t threads = std::max<size_t>(1, toSize(field(job, "threads")));
  const Napi::Value flagHandle = field(job, "cancelFlag");
  if (flagHandle.IsUndefined()) return work(Job{threads})(job.Env());

  auto* worker = new PromiseWorker(
      job.Env(), [threads, flag = unwrap<CancelFlag>(flagHandle), work = std::move(work)] {
        return work(Job{threads, flag.get()});
      });
  worker->Queue();
  return worker->promise();
}

void registerSupport(Napi::Object exports) {
  define(exports, "setErrorClass", setErrorClass);
  define(exports, "release", release);
  define(exports, "createCancelFlag", createCancelFlag);
  define(exports, "cancel", cancel);
}

}  // namespace nbnn::binding
