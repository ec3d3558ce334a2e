#include <cstdio>

#include "check.h"
#include "simd/level.h"

int main() {
  int passed = 0, failed = 0;
  for (const std::string& level : nbnn::simd::supportedLevels()) {
    nbnn::simd::forceLevel(level);
    for (const TestCase& test : testCases()) {
      try {
        test.run();
        ++passed;
      } catch (const std::exception& error) {
        std::printf("FAILED %s at level %s, line %s\n", test.name, level.c_str(), error.what());
        ++failed;
      }
    }
    std::printf("ran level %s\n", level.c_str());
  }
  std::printf("native tests: %d of %d succeeded\n", passed, passed + failed);
  return failed == 0 ? 0 : 1;
}
