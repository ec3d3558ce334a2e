#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>

#include "core/checksum.h"
#include "core/error.h"
#include "core/memory.h"

namespace nbnn {

// An aligned array that is filled once and then shared: copies see the same memory.
// It may be part of a mapped file, so all reading goes through read(), which verifies.
template <typename T>
class Buffer {
 public:
  Buffer() = default;

  // Zeroed.
  explicit Buffer(size_t size) : Buffer(size, size) {}

  explicit Buffer(std::span<const T> values) : Buffer(values.size()) {
    std::copy(values.begin(), values.end(), data());
  }

  Buffer(std::shared_ptr<uint8_t> memory, size_t size, std::shared_ptr<const PageVerifier> verifier)
      : memory_(std::move(memory)), verifier_(std::move(verifier)), size_(size), capacity_(size) {}

  size_t size() const { return size_; }
  size_t bytes() const { return size_ * sizeof(T); }
  bool empty() const { return size_ == 0; }

  // For filling a new buffer.
  T* data() { return reinterpret_cast<T*>(memory_.get()); }

  const T* read(size_t first, size_t count) const {
    const T* start = address(first);
    if (verifier_) [[unlikely]] {
      verifier_->verify(start, count * sizeof(T));
    }
    return start;
  }

  std::span<const T> readAll() const { return {read(0, size_), size_}; }

  // If this is mapped, only the pages that are read come from the disk, and not those around them.
  void expectScatteredReads() const {
    if (verifier_) advise(memory_.get(), bytes(), Access::kScattered);
  }

  // For prefetching only.
  const T* address(size_t index) const { return reinterpret_cast<const T*>(memory_.get()) + index; }

  Buffer slice(size_t first, size_t count) const {
    require(first <= size_ && count <= size_ - first, "a range lies outside its buffer");
    return {{memory_, memory_.get() + first * sizeof(T)}, count, verifier_};
  }

  template <typename Other>
  Buffer<Other> as() const {
    requireIntact(bytes() % sizeof(Other) == 0, "section length");
    return {memory_, bytes() / sizeof(Other), verifier_};
  }

  // This buffer and `count` more values, which the caller fills. Spare capacity is used in place:
  // holders of the shorter buffer never look there, but only one extension may be kept.
  Buffer extended(size_t count) const {
    Buffer longer = *this;
    longer.size_ += count;
    if (longer.size_ <= capacity_) return longer;
    longer = Buffer(size_ + count, std::max(size_ + count, size_ + size_ / 2));
    std::copy_n(read(0, size_), size_, longer.data());
    return longer;
  }

 private:
  Buffer(size_t size, size_t capacity)
      : memory_(allocate(capacity * sizeof(T))), size_(size), capacity_(capacity) {}

  std::shared_ptr<uint8_t> memory_;
  std::shared_ptr<const PageVerifier> verifier_;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

using Region = Buffer<uint8_t>;

}  // namespace nbnn
