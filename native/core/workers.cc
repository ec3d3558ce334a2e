#include "core/workers.h"

#include <new>

namespace nbnn {

void Workers::run(std::function<void()> task) {
  std::unique_lock lock(mutex_);
  for (; !left_.empty(); left_.pop_front()) left_.front().join();
  if (tasks_.size() >= idle_ && serving_.size() < most_) {
    const auto place = serving_.emplace(serving_.end());
    try {
      *place = std::thread(&Workers::serve, this, place);
    } catch (const std::exception&) {
      serving_.erase(place);
      if (serving_.empty()) throw std::bad_alloc();
    }
  }
  tasks_.push_back(std::move(task));
  lock.unlock();
  changed_.notify_one();
}

void Workers::serve(std::list<std::thread>::iterator self) {
  constexpr std::chrono::seconds kLongestIdle{5};
  std::unique_lock lock(mutex_);
  while (true) {
    ++idle_;
    changed_.wait_for(lock, kLongestIdle, [&] { return !tasks_.empty() || finishing_; });
    --idle_;
    if (tasks_.empty()) break;
    std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    task();
    task = nullptr;
    lock.lock();
  }
  left_.splice(left_.end(), serving_, self);
  if (finishing_) changed_.notify_all();
}

void Workers::finish() {
  std::unique_lock lock(mutex_);
  finishing_ = true;
  changed_.notify_all();
  changed_.wait(lock, [&] { return serving_.empty(); });
  for (; !left_.empty(); left_.pop_front()) left_.front().join();
  finishing_ = false;
}

}  // namespace nbnn
