#pragma once

#include <cstddef>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

#include "core/buffer.h"

namespace nbnn {

// Values sorted into numbered groups by counting. Each group keeps the order of arrival.
template <typename Value>
class Groups {
 public:
  // each(emit) calls emit(group, value) for every value. It is called twice.
  template <typename Each>
  Groups(size_t groups, Each each) : starts_(groups + 2) {
    each([&](size_t group, const Value&) { ++starts_[group + 2]; });
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    values_ = Buffer<Value>(starts_.back());
    each([&](size_t group, const Value& value) { values_.data()[starts_[group + 1]++] = value; });
  }

  size_t count() const { return starts_.size() - 2; }
  std::span<const Value> values() const { return values_.readAll(); }
  std::span<const Value> operator[](size_t group) const { return between(group, group + 1); }
  std::span<const Value> between(size_t first, size_t end) const {
    return values().subspan(starts_[first], starts_[end] - starts_[first]);
  }

 private:
  std::vector<size_t> starts_;
  Buffer<Value> values_;
};

// The members of each group, where member i belongs to the group labels[i].
inline Groups<uint32_t> groupByLabel(std::span<const uint32_t> labels, size_t groups) {
  return {groups, [&](auto emit) {
            for (size_t member = 0; member < labels.size(); ++member) emit(labels[member], member);
          }};
}

}  // namespace nbnn
