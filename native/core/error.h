#pragma once

#include <stdexcept>
#include <string>

namespace nbnn {

// Reaches JavaScript as an NbnnError. `code` is one of those in lib/core/errors.ts.
class Error : public std::runtime_error {
 public:
  Error(const char* code, const std::string& message, int systemError = 0)
      : std::runtime_error(message), code_(code), systemError_(systemError) {}
  const char* code() const { return code_; }
  // The errno behind it, or 0.
  int systemError() const { return systemError_; }

 private:
  const char* code_;
  int systemError_;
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

inline Error damaged(const std::string& source, const std::string& reason) {
  return {"DAMAGED_FILE", source + " is damaged: " + reason};
}

}  // namespace nbnn
