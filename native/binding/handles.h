// JavaScript holds native objects through handles. A job keeps its own reference to the object, so
// a handle can be given up at any time.
#pragma once

#include <napi.h>

#include <memory>
#include <typeinfo>
#include <unordered_set>

namespace nbnn::binding {

class Handles;

struct Handle {
  std::shared_ptr<void> object;
  const std::type_info* type;
  std::shared_ptr<Handles> owner;
  napi_ref weak = nullptr;
  size_t bytes = 0;
};

// The handles of one JavaScript thread. Finalizers wait for the event loop, which a long
// synchronous run never reaches, so collected handles' objects are also freed as memory grows.
class Handles : public std::enable_shared_from_this<Handles> {
 public:
  Napi::Value create(Napi::Env env, std::shared_ptr<void> object, const std::type_info& type);

  // Null if it was given up.
  static Handle* find(Napi::Value value);
  static void release(Napi::Value value);

  // Tells the garbage collector how much memory a handle keeps alive.
  void weigh(Napi::Env env, Handle& handle, size_t bytes);

 private:
  static void destroy(napi_env env, void* handle, void* unused);
  void report(napi_env env, int64_t change);
  void sweep(Napi::Env env);

  std::unordered_set<Handle*> weighed_;
  int64_t unreported_ = 0;
  size_t grownSinceSweep_ = 0;
};

}  // namespace nbnn::binding
