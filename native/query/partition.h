#pragma once

#include <unordered_map>

#include "core/groups.h"
#include "query/value.h"

namespace nbnn {

// Slots divided into groups by their value under one key. It points into the documents. As in
// MongoDB's $group, an array or an object is one value, and so is null.
class Partition {
 public:
  static constexpr uint32_t kNoGroup = UINT32_MAX;

  struct Range {
    uint32_t first, end, group;
  };

  explicit Partition(std::string_view key) : key_(key), path_(splitPath(key_)) {}
  Partition(const Partition&) = delete;
  Partition& operator=(const Partition&) = delete;

  // In ascending order of slots, and then finish().
  void add(std::string_view document, uint32_t first, uint32_t end);
  void finish();

  size_t groupCount() const { return values_.size(); }
  const Value& valueOf(uint32_t group) const { return values_[group]; }
  size_t bytes() const;
  uint32_t find(const Value& value) const;

  // Those without the key too, with kNoGroup.
  std::span<const Range> ranges() const { return ranges_; }
  std::span<const Range> rangesOf(uint32_t group) const {
    return members_.count() == 0 ? ranges().subspan(group, 1) : members_[group];
  }
  // The first that ends after `slot`.
  const Range* rangeFrom(uint32_t slot) const;

 private:
  struct Hash {
    size_t operator()(const Value& value) const;
  };
  struct Equal {
    bool operator()(const Value& a, const Value& b) const { return isDeeplyEqual(a, b); }
  };

  std::string key_;
  std::vector<std::string_view> path_;
  std::vector<Value> values_;
  std::unordered_map<Value, uint32_t, Hash, Equal> numbers_;
  std::vector<Range> ranges_;
  // For each 2^shift_ slots, the first range that ends after their start.
  std::vector<uint32_t> signposts_;
  size_t shift_ = 0;
  // Empty if each range is one whole group, as it is where documents were added whole.
  Groups<Range> members_{0, [](auto /*emit*/) {}};
};

}  // namespace nbnn
