#include "binding/jobs.h"

#include "binding/support.h"

namespace nbnn::binding {

struct Jobs::Task {
  Napi::Promise::Deferred deferred;
  std::shared_ptr<CancelFlag> cancelled;
  std::function<Finish(const Job&)> work;
  Finish finish;
  std::exception_ptr failure;
};

Jobs::Jobs(Napi::Env env) {
  if (napi_create_threadsafe_function(env, nullptr, nullptr, Napi::String::New(env, "nbnn"), 0, 1,
                                      nullptr, nullptr, this, settle, &finished_) != napi_ok) {
    throw Napi::Error::New(env);
  }
  napi_unref_threadsafe_function(env, finished_);
  // Hooks run last first, so this one runs while that function still exists.
  napi_add_env_cleanup_hook(env, shutDown, this);
}

void Jobs::shutDown(void* data) {
  Jobs& jobs = *static_cast<Jobs*>(data);
  for (Task* task : jobs.running_) *task->cancelled = true;
  jobs.workers_.finish();
}

Napi::Value Jobs::start(Napi::Env env, size_t threads, std::shared_ptr<CancelFlag> cancelled,
                        std::function<Finish(const Job&)> work) {
  auto owned = std::make_unique<Task>(
      Task{Napi::Promise::Deferred(env), std::move(cancelled), std::move(work), {}, {}});
  workers_.run([this, task = owned.get(), threads] {
    try {
      task->finish = task->work({threads, task->cancelled.get()});
    } catch (...) {
      task->failure = std::current_exception();
    }
    task->work = nullptr;  // Large inputs are freed here, and not on the event loop.
    napi_call_threadsafe_function(finished_, task, napi_tsfn_nonblocking);
  });
  Task* task = owned.release();
  if (running_.empty()) napi_ref_threadsafe_function(env, finished_);
  running_.insert(task);
  return task->deferred.Promise();
}

void Jobs::discard(std::shared_ptr<const void> object) {
  workers_.run([object = std::move(object)] {});
}

void Jobs::settle(napi_env env, napi_value /*unused*/, void* data, void* finished) {
  const std::unique_ptr<Task> task(static_cast<Task*>(finished));
  if (env == nullptr) return;
  Jobs& jobs = *static_cast<Jobs*>(data);
  jobs.running_.erase(task.get());
  if (jobs.running_.empty()) napi_unref_threadsafe_function(env, jobs.finished_);
  try {
    try {
      if (task->failure) std::rethrow_exception(task->failure);
      task->deferred.Resolve(task->finish(env));
    } catch (...) {
      task->deferred.Reject(toJavaScript(env, std::current_exception()).Value());
    }
  } catch (const Napi::Error&) {
    // The worker thread that waited for this is being terminated.
  }
}

}  // namespace nbnn::binding
