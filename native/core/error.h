#pragma once

#include <stdexcept>
#include <string>

namespace nbnn {

// Reaches JavaScript as an NbnnError. `code` is one of those in lib/core/errors.ts.
class Error : public std::runtime_error {
 public:
  Error(const char* code, const std::string& message) : std::runtime_error(message), code_(code) {}
  const char* code() const { return code_; }

 private:
  const char* code_;
};

[[noreturn]] __attribute__((noinline, cold)) inline void fail(const char* code, const char* lead,
                                                              const char* detail) {
  throw Error(code, std::string(lead) + detail);
}

inline void require(bool holds, const char* message) {
  if (!holds) fail("INVALID_ARGUMENT", "", message);
}

// For what was read from a file: a right checksum does not make it right.
inline void requireIntact(bool holds, const char* part) {
  if (!holds) fail("DAMAGED_FILE", "the stored index is damaged: invalid ", part);
}

}  // namespace nbnn
