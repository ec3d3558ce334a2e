#include "core/priority.h"

#ifdef _WIN32
#include <windows.h>
#elif defined(__APPLE__)
#include <pthread.h>
#else
#include <sys/resource.h>
#include <unistd.h>
#endif

namespace nbnn {

void lowerThreadPriority() {
#ifdef _WIN32
  SetThreadPriority(GetCurrentThread(), THREAD_PRIORITY_BELOW_NORMAL);
#elif defined(__APPLE__)
  pthread_set_qos_class_self_np(QOS_CLASS_UTILITY, 0);
#elif defined(__linux__)
  // Here 0 is the calling thread, and the process's id is its first one.
  constexpr int kSteps = 9;
  setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, getpid()) + kSteps);
#endif
}

}  // namespace nbnn
