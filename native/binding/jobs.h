// Work off the event loop, on threads of the addon's own: libuv's few serve the program's files.
#pragma once

#include <napi.h>

#include <unordered_set>

#include "core/parallel.h"
#include "core/workers.h"

namespace nbnn::binding {

using CancelFlag = std::atomic<bool>;
using Finish = std::function<Napi::Value(Napi::Env)>;

// The jobs of one JavaScript thread. When it ends, they are cancelled and waited for.
class Jobs {
 public:
  explicit Jobs(Napi::Env env);

  // Returns a promise of what the work's Finish returns.
  Napi::Value start(Napi::Env env, size_t threads, std::shared_ptr<CancelFlag> cancelled,
                    std::function<Finish(const Job&)> work);

  // Lets go of `object` on another thread.
  void discard(std::shared_ptr<const void> object);

 private:
  struct Task;

  static void settle(napi_env env, napi_value unused, void* jobs, void* task);
  static void shutDown(void* jobs);

  napi_threadsafe_function finished_ = nullptr;
  std::unordered_set<Task*> running_;
  Workers workers_{64};
};

}  // namespace nbnn::binding
