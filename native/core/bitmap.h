#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>
#include <vector>

#include "core/arithmetic.h"

namespace nbnn {

// A set of small numbers. It grows as they are added.
class Bitmap {
 public:
  Bitmap() = default;
  explicit Bitmap(size_t room) : words_(divideUp(room, 64)) {}
  explicit Bitmap(std::span<const uint64_t> words) : words_(words.begin(), words.end()) {}

  static Bitmap full(size_t count) {
    Bitmap all(count);
    all.addRange(0, count);
    return all;
  }

  std::span<const uint64_t> words() const { return words_; }

  bool has(size_t number) const {
    return number / 64 < words_.size() && (words_[number / 64] >> (number % 64) & 1) != 0;
  }

  void add(size_t number) {
    if (number / 64 >= words_.size()) words_.resize(number / 64 + 1);
    words_[number / 64] |= uint64_t{1} << (number % 64);
  }

  void remove(size_t number) {
    if (has(number)) words_[number / 64] ^= uint64_t{1} << (number % 64);
  }

  void addRange(size_t first, size_t end) {
    for (; first < end && first % 64 != 0; ++first) add(first);
    for (; end > first && end % 64 != 0; --end) add(end - 1);
    if (first == end) return;
    words_.resize(std::max(words_.size(), end / 64));
    std::fill(words_.begin() + first / 64, words_.begin() + end / 64, ~uint64_t{0});
  }

  void unite(const Bitmap& other) {
    words_.resize(std::max(words_.size(), other.words_.size()));
    for (size_t i = 0; i < other.words_.size(); ++i) words_[i] |= other.words_[i];
  }

  void intersect(const Bitmap& other) {
    words_.resize(std::min(words_.size(), other.words_.size()));
    for (size_t i = 0; i < words_.size(); ++i) words_[i] &= other.words_[i];
  }

  void subtract(const Bitmap& other) {
    const size_t shared = std::min(words_.size(), other.words_.size());
    for (size_t i = 0; i < shared; ++i) words_[i] &= ~other.words_[i];
  }

  size_t count() const {
    size_t total = 0;
    // Baseline x64 has no instruction for this. Unlike the library's call, these steps vectorise.
    for (uint64_t word : words_) {
      word -= word >> 1 & 0x5555555555555555;
      word = (word & 0x3333333333333333) + (word >> 2 & 0x3333333333333333);
      word = (word + (word >> 4)) & 0x0f0f0f0f0f0f0f0f;
      word += word >> 8;
      word += word >> 16;
      total += (word + (word >> 32)) & 0x7f;
    }
    return total;
  }

  // One more than the largest number held.
  size_t end() const {
    size_t used = words_.size();
    while (used > 0 && words_[used - 1] == 0) --used;
    return used == 0 ? 0 : 64 * used - std::countl_zero(words_[used - 1]);
  }

  // In ascending order.
  template <typename Use>
  void forEach(Use use) const {
    for (size_t i = 0; i < words_.size(); ++i) {
      for (uint64_t word = words_[i]; word != 0; word &= word - 1) {
        use(static_cast<uint32_t>(64 * i + std::countr_zero(word)));
      }
    }
  }

  template <typename Passes>
  Bitmap filtered(Passes passes) const {
    Bitmap passing(64 * words_.size());
    forEach([&](uint32_t number) {
      passing.words_[number / 64] |= uint64_t{passes(number)} << (number % 64);
    });
    return passing;
  }

  std::vector<uint32_t> members() const {
    std::vector<uint32_t> all;
    all.reserve(count());
    forEach([&](uint32_t number) { all.push_back(number); });
    return all;
  }

  // The numbers below `total` that it lacks.
  Bitmap complement(size_t total) const {
    Bitmap others = full(total);
    others.subtract(*this);
    return others;
  }

 private:
  std::vector<uint64_t> words_;
};

}  // namespace nbnn
