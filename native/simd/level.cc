#include "simd/level.h"

#include <algorithm>
#include <atomic>

#include "core/error.h"

namespace nbnn::simd {
namespace {

std::vector<std::string> detectLevels() {
  std::vector<std::string> levels = {"portable"};
#if defined(__x86_64__)
  __builtin_cpu_init();
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
      !__builtin_cpu_supports("bmi2")) {
    return levels;
  }
  levels.emplace_back("avx2");
  if (__builtin_cpu_supports("avx512vnni") && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl")) {
    levels.emplace_back("avx512");
  }
#endif
  return levels;
}

std::atomic<size_t> active = supportedLevels().size() - 1;

}  // namespace

const std::vector<std::string>& supportedLevels() {
  static const std::vector<std::string> levels = detectLevels();
  return levels;
}

size_t activeLevel() { return active.load(std::memory_order_relaxed); }

void forceLevel(const std::string& name) {
  const std::vector<std::string>& levels = supportedLevels();
  const auto found = std::find(levels.begin(), levels.end(), name);
  require(found != levels.end(), "this CPU cannot run that SIMD level");
  active = found - levels.begin();
}

}  // namespace nbnn::simd
