#pragma once

#include <cstddef>
#include <string>
#include <vector>

// The instruction sets of this architecture, worst first. CMakeLists.txt has the same list.
#if defined(__x86_64__)
#define NBNN_EACH_LEVEL(apply, with) \
  apply(portable, with) apply(avx2, with) apply(avx_vnni, with) apply(avx512, with)
#elif defined(__aarch64__)
#define NBNN_EACH_LEVEL(apply, with) apply(portable, with) apply(neon, with) apply(neon_dot, with)
#else
#define NBNN_EACH_LEVEL(apply, with) apply(portable, with)
#endif

#define NBNN_DECLARE_TABLE(level, Table) \
  namespace level {                      \
  extern const Table k##Table;           \
  }
#define NBNN_TABLE_ADDRESS(level, Table) &level::k##Table,

// Declares each level's copy of `Table`, a struct of function pointers that a *.simd.cc file
// defines as `const Table kTable`, and `accessor()`, which returns the copy of the active level.
#define NBNN_DISPATCH(Table, accessor)                                                      \
  NBNN_EACH_LEVEL(NBNN_DECLARE_TABLE, Table)                                                \
  inline const Table& accessor() {                                                          \
    static constexpr const Table* kTables[] = {NBNN_EACH_LEVEL(NBNN_TABLE_ADDRESS, Table)}; \
    return *kTables[simd::activeLevel()];                                                   \
  }

namespace nbnn::simd {

// The names of the levels that this CPU can run, worst first.
const std::vector<std::string>& supportedLevels();

// A position in NBNN_EACH_LEVEL: that of the best supported level, unless forceLevel() was called.
size_t activeLevel();
std::string activeLevelName();

void forceLevel(const std::string& name);

}  // namespace nbnn::simd
