#pragma once

#include <atomic>
#include <cstddef>
#include <functional>

namespace nbnn {

// What a piece of work may use, and how it learns that it is no longer wanted.
struct Job {
  size_t threads = 1;
  const std::atomic<bool>* cancelled = nullptr;

  void throwIfCancelled() const;

  // For work inside a parallel task.
  Job serial() const { return {1, cancelled}; }
};

// Runs task(0) to task(count - 1) in any order, and rethrows the first exception.
// Cancellation is checked between tasks, so keep each under a few milliseconds.
void parallelFor(const Job& job, size_t count, const std::function<void(size_t)>& task);

// Runs task(first, end) over [0, count) in ranges of `grain`, which do not depend on the threads.
void parallelRanges(const Job& job, size_t count, size_t grain,
                    const std::function<void(size_t, size_t)>& task);

}  // namespace nbnn
