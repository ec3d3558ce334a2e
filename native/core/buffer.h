#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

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
  explicit Buffer(size_t size) : memory_(allocate(size * sizeof(T))), size_(size) {}

  explicit Buffer(std::span<const T> values) : Buffer(values.size()) {
    std::copy(values.begin(), values.end(), data());
  }

  Buffer(std::shared_ptr<uint8_t> memory, size_t size, std::shared_ptr<const PageVerifier> verifier)
      : memory_(std::move(memory)), verifier_(std::move(verifier)), size_(size) {}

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

  bool isMapped() const { return verifier_ != nullptr; }

  // Nobody else sees it, so it may be written to again.
  bool isSoleHolder() const { return memory_.use_count() == 1 && !isMapped(); }

  // Tells, without keeping the memory alive, whether it still is.
  std::weak_ptr<const void> watch() const { return memory_; }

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

  // This buffer and then `more`. The first extension takes the spare capacity in place, where
  // holders of the shorter buffer never look.
  Buffer followedBy(std::span<const T> more) const {
    if (more.empty()) return *this;
    Buffer longer = *this;
    longer.size_ += more.size();
    size_t claimed = size_;
    if (!spare_ || longer.size_ > spare_->capacity ||
        !spare_->claimed.compare_exchange_strong(claimed, longer.size_)) {
      const size_t capacity = std::max(longer.size_, size_ + size_ / 2);
      longer.memory_ = allocate(capacity * sizeof(T));
      longer.verifier_ = nullptr;
      longer.spare_ = std::make_shared<Spare>(capacity, longer.size_);
      std::copy_n(read(0, size_), size_, longer.data());
    }
    std::ranges::copy(more, longer.data() + size_);
    return longer;
  }

 private:
  struct Spare {
    Spare(size_t capacity, size_t claimed) : capacity(capacity), claimed(claimed) {}
    size_t capacity;
    std::atomic<size_t> claimed;
  };

  std::shared_ptr<uint8_t> memory_;
  std::shared_ptr<const PageVerifier> verifier_;
  std::shared_ptr<Spare> spare_;
  size_t size_ = 0;
};

// The memory of `values`, with no copy and so on no cache line.
template <typename T>
Buffer<T> adopted(std::vector<T> values) {
  const auto owner = std::make_shared<std::vector<T>>(std::move(values));
  return {{owner, reinterpret_cast<uint8_t*>(owner->data())}, owner->size(), nullptr};
}

using Region = Buffer<uint8_t>;
using ByteSpan = std::span<const uint8_t>;

}  // namespace nbnn
