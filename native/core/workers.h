#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <list>
#include <mutex>
#include <thread>

namespace nbnn {

// Threads that start when there is work for them, and leave after a while without.
class Workers {
 public:
  explicit Workers(size_t most) : most_(most) {}
  ~Workers() { finish(); }

  // `task` must not throw. This throws if there is no thread to run it, and none can be started.
  void run(std::function<void()> task);

  // Waits for every task.
  void finish();

 private:
  void serve(std::list<std::thread>::iterator self);

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> tasks_;
  std::list<std::thread> serving_, left_;
  size_t most_, idle_ = 0;
  bool finishing_ = false;
};

}  // namespace nbnn
