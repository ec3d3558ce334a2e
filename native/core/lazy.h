#pragma once

#include <atomic>
#include <mutex>
#include <optional>

namespace nbnn {

// A value that is made on first use, from any thread.
template <typename T>
class Lazy {
 public:
  template <typename Make>
  const T& get(Make make) const {
    if (!isMade()) {
      const std::lock_guard lock(mutex_);
      if (!value_) value_ = make();
      made_.store(true, std::memory_order_release);
    }
    return *value_;
  }

  bool isMade() const { return made_.load(std::memory_order_acquire); }

 private:
  mutable std::mutex mutex_;
  mutable std::optional<T> value_;
  mutable std::atomic<bool> made_ = false;
};

}  // namespace nbnn
