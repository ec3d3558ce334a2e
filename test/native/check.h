// The native tests need no framework, so that they cross-compile and run under an emulator.
#pragma once

#include <stdexcept>
#include <string>
#include <vector>

struct TestCase {
  const char* name;
  void (*run)();
};

inline std::vector<TestCase>& testCases() {
  static std::vector<TestCase> cases;
  return cases;
}

// Each test runs at every SIMD level that the CPU has.
#define TEST(name)                                                               \
  static void name();                                                            \
  static const bool name##Listed = (testCases().push_back({#name, name}), true); \
  static void name()

#define CHECK(condition) \
  if (!(condition)) throw std::runtime_error(std::to_string(__LINE__) + ": " #condition)
