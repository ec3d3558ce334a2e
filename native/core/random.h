#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace nbnn {

// SplitMix64. The distributions of <random> differ between standard libraries; this does not.
class Random {
 public:
  // Each `stream` of a seed is its own sequence, so parallel tasks need not share a generator.
  explicit Random(uint64_t seed, uint64_t stream = 0) : state_(seed) {
    state_ = next() + stream;
    state_ = next();
  }

  uint64_t next() {
    uint64_t mixed = state_ += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111eb;
    return mixed ^ (mixed >> 31);
  }

  size_t below(size_t bound) { return next() % bound; }

  // Uniform in [0, 1).
  double unit() { return static_cast<double>(next() >> 11) * 0x1p-53; }

  template <typename T>
  void shuffle(std::vector<T>& values) {
    for (size_t i = values.size(); i > 1; --i) std::swap(values[i - 1], values[below(i)]);
  }

  // `count` distinct numbers below `total`, ascending: one from each of `count` equal strata.
  std::vector<uint32_t> sample(size_t count, size_t total) {
    std::vector<uint32_t> chosen(count < total ? count : total);
    for (size_t i = 0; i < chosen.size(); ++i) {
      const size_t first = i * total / chosen.size();
      chosen[i] = first + below((i + 1) * total / chosen.size() - first);
    }
    return chosen;
  }

 private:
  uint64_t state_;
};

}  // namespace nbnn
