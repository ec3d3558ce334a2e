#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace nbnn {

// A binary min-heap. Unlike std::priority_queue it picks a child without a branch, which matters
// because a search mispredicts half of those.
class MinHeap {
 public:
  bool empty() const { return keys_.empty(); }
  int64_t top() const { return keys_.front(); }
  std::span<const int64_t> keys() const { return keys_; }
  void clear() { keys_.clear(); }

  void push(int64_t key) {
    keys_.push_back(key);
    raise(keys_.size() - 1, key);
  }

  int64_t pop() {
    const int64_t smallest = keys_.front(), last = keys_.back();
    const size_t size = keys_.size() - 1;
    size_t hole = 0;
    for (size_t child = 1; child < size; child = 2 * hole + 1) {
      child += keys_[child + 1] < keys_[child];
      keys_[hole] = keys_[child];
      hole = child;
    }
    raise(hole, last);
    keys_.pop_back();
    return smallest;
  }

 private:
  void raise(size_t hole, int64_t key) {
    for (; hole > 0 && key < keys_[(hole - 1) / 2]; hole = (hole - 1) / 2) {
      keys_[hole] = keys_[(hole - 1) / 2];
    }
    keys_[hole] = key;
  }

  std::vector<int64_t> keys_;
};

}  // namespace nbnn
