// Plain values in a run of bytes, little-endian and unaligned.
#pragma once

#include <cstring>
#include <string_view>
#include <vector>

#include "core/buffer.h"

namespace nbnn {

using ByteVector = std::vector<uint8_t>;

inline ByteSpan bytesOf(std::string_view text) {
  return {reinterpret_cast<const uint8_t*>(text.data()), text.size()};
}

inline std::string_view textOf(ByteSpan bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

inline void appendBytes(ByteVector& target, ByteSpan bytes) {
  target.insert(target.end(), bytes.begin(), bytes.end());
}

template <typename T>
void appendPlain(ByteVector& target, const T& value) {
  appendBytes(target, {reinterpret_cast<const uint8_t*>(&value), sizeof value});
}

inline void appendSized(ByteVector& target, ByteSpan bytes) {
  appendPlain<uint64_t>(target, bytes.size());
  appendBytes(target, bytes);
}

// Reading past the end is damage.
class ByteReader {
 public:
  explicit ByteReader(ByteSpan bytes) : rest_(bytes) {}

  bool atEnd() const { return rest_.empty(); }
  ByteSpan rest() const { return rest_; }

  ByteSpan take(size_t count) {
    requireIntact(count <= rest_.size(), "length");
    const ByteSpan taken = rest_.first(count);
    rest_ = rest_.subspan(count);
    return taken;
  }

  template <typename T>
  T plain() {
    T value;
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
    return value;
  }

  ByteSpan sized() { return take(plain<uint64_t>()); }

 private:
  ByteSpan rest_;
};

}  // namespace nbnn
