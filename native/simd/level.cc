#include "simd/level.h"

#include <algorithm>
#include <atomic>

#include "core/error.h"

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#elif defined(__aarch64__) && defined(_WIN32)
#include <windows.h>
#endif

namespace nbnn::simd {
namespace {

#if defined(__x86_64__)

bool hasAll(unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; }

// Which registers the operating system saves between threads.
unsigned savedRegisters() {
  unsigned low = 0, high = 0;
  __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
  return low;
}

// __builtin_cpu_supports would need a runtime library that not every toolchain links.
std::vector<std::string> detectLevels() {
  constexpr unsigned kYmmRegisters = 0x06, kZmmRegisters = 0xe6;
  constexpr unsigned kAvxVnni = 1 << 4;
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  const bool hasAvx2 = __get_cpuid(1, &eax, &ebx, &ecx, &edx) &&
                       hasAll(ecx, bit_OSXSAVE | bit_AVX | bit_FMA | bit_POPCNT) &&
                       hasAll(savedRegisters(), kYmmRegisters) &&
                       __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) &&
                       hasAll(ebx, bit_AVX2 | bit_BMI | bit_BMI2);
  if (!hasAvx2) return {"portable"};
  std::vector<std::string> levels = {"portable", "avx2"};
  const bool hasAvx512 = hasAll(ebx, bit_AVX512F | bit_AVX512BW | bit_AVX512DQ | bit_AVX512VL) &&
                         hasAll(ecx, bit_AVX512VNNI) && hasAll(savedRegisters(), kZmmRegisters);
  const unsigned lastSubleaf = eax;
  if (lastSubleaf >= 1 && __get_cpuid_count(7, 1, &eax, &ebx, &ecx, &edx) &&
      hasAll(eax, kAvxVnni)) {
    levels.emplace_back("avx_vnni");
  }
  if (hasAvx512) levels.emplace_back("avx512");
  return levels;
}

#elif defined(__aarch64__)

bool hasDotProduct() {
#if defined(__ARM_FEATURE_DOTPROD)
  return true;  // as on every Apple CPU that runs macOS
#elif defined(__linux__)
  constexpr unsigned long kHwcapAsimdDotProduct = 1 << 20;
  return (getauxval(AT_HWCAP) & kHwcapAsimdDotProduct) != 0;
#elif defined(_WIN32)
  return IsProcessorFeaturePresent(PF_ARM_V82_DP_INSTRUCTIONS_AVAILABLE);
#else
  return false;
#endif
}

std::vector<std::string> detectLevels() {
  if (!hasDotProduct()) return {"portable", "neon"};
  return {"portable", "neon", "neon_dot"};
}

#else

std::vector<std::string> detectLevels() { return {"portable"}; }

#endif

#define NBNN_NAME_OF(level, unused) #level,
constexpr const char* kLevelNames[] = {NBNN_EACH_LEVEL(NBNN_NAME_OF, )};

size_t positionOf(const std::string& name) {
  return std::ranges::find(kLevelNames, name) - std::begin(kLevelNames);
}

std::atomic<size_t> active = positionOf(supportedLevels().back());

}  // namespace

const std::vector<std::string>& supportedLevels() {
  static const std::vector<std::string> levels = detectLevels();
  return levels;
}

size_t activeLevel() { return active.load(std::memory_order_relaxed); }

std::string activeLevelName() { return kLevelNames[activeLevel()]; }

void forceLevel(const std::string& name) {
  require(std::ranges::count(supportedLevels(), name) > 0, "this CPU cannot run that SIMD level");
  active = positionOf(name);
}

}  // namespace nbnn::simd
