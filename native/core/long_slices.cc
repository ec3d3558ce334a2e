#include "core/long_slices.h"

#ifdef __linux__
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>
#endif

namespace nbnn {
namespace {

constexpr uint64_t kLongSliceNanoseconds = 10'000'000;

// Gives the slice that the thread had, or 0 if it was left alone.
uint64_t exchangeSlice([[maybe_unused]] uint64_t nanoseconds) {
#ifdef __linux__
  // The kernel's sched_attr, which older C libraries do not declare.
  struct {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t slice, deadline, period;
  } attributes{};
  // A sandbox may punish these calls by killing the process.
  if (prctl(PR_GET_SECCOMP) != 0) return 0;
  if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0) return 0;
  const uint64_t previous = attributes.slice;
  if (attributes.policy != SCHED_OTHER || previous == 0) return 0;
  attributes.slice = nanoseconds;
  return syscall(SYS_sched_setattr, 0, &attributes, 0) == 0 ? previous : 0;
#else
  return 0;
#endif
}

}  // namespace

LongSlices::LongSlices() : previous_(exchangeSlice(kLongSliceNanoseconds)) {}

LongSlices::~LongSlices() {
  if (previous_ != 0) exchangeSlice(previous_);
}

}  // namespace nbnn
