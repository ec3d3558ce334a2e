#include "core/parallel.h"

#include <algorithm>
#include <exception>
#include <thread>
#include <vector>

#include "core/arithmetic.h"
#include "core/error.h"

namespace nbnn {

void Job::throwIfCancelled() const {
  if (cancelled != nullptr && cancelled->load(std::memory_order_relaxed)) {
    throw Error("ABORTED", "The operation was aborted");
  }
}

// Threads live for one call. That costs some 20 µs each, and leaves nothing running when a worker
// thread unloads the addon.
void parallelFor(const Job& job, size_t count, const std::function<void(size_t)>& task) {
  std::atomic<size_t> next = 0;
  std::atomic<bool> failed = false;
  std::exception_ptr failure;
  const auto drain = [&] {
    try {
      for (size_t index = next++; index < count && !failed; index = next++) {
        job.throwIfCancelled();
        task(index);
      }
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
    }
  };

  std::vector<std::thread> helpers;
  try {
    while (helpers.size() + 1 < std::min(job.threads, count)) helpers.emplace_back(drain);
  } catch (const std::exception&) {
    // The system has no more threads to give: those that started share the work.
  }
  drain();
  for (std::thread& helper : helpers) helper.join();
  if (failure) std::rethrow_exception(failure);
}

void parallelRanges(const Job& job, size_t count, size_t grain,
                    const std::function<void(size_t, size_t)>& task) {
  parallelFor(job, divideUp(count, grain),
              [&](size_t range) { task(range * grain, std::min(count, (range + 1) * grain)); });
}

}  // namespace nbnn
