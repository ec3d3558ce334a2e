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

inline void require(bool holds, const char* message) {
  if (!holds) [[unlikely]] {
    throw Error("INVALID_ARGUMENT", message);
  }
}

// For what was read from a file: a right checksum does not make it right.
inline void requireIntact(bool holds, const char* part) {
  if (!holds) [[unlikely]] {
    throw Error("DAMAGED_FILE", std::string("the stored index is damaged: invalid ") + part);
  }
}

}  // namespace nbnn
