#pragma once

#include "core/blobs.h"
#include "index/space.h"
#include "query/value.h"

namespace nbnn {

// A number or a string.
using Id = Value;

// The id of each slot of a segment. Consecutive integers take no memory, and ascending ones need no
// hash table.
class Ids {
 public:
  // Up to so many, a table can be extended in place, and is not saved.
  static constexpr size_t kMostExtended = 4096;

  class Builder {
   public:
    void add(const Id& id);
    Ids finish() const;

   private:
    size_t count_ = 0;
    double first_ = 0;
    std::vector<double> numbers_;
    Blobs::Builder texts_;
  };

  Ids() = default;
  Ids(double first, size_t count) : shape_{count, first, 1} {}
  explicit Ids(const Sections& sections);

  size_t count() const { return shape_.count; }
  size_t bytes() const { return numbers_.bytes() + texts_.bytes() + table_.bytes(); }
  Tag kind() const { return texts_.count() > 0 ? Tag::kString : Tag::kNumber; }
  bool isAscending() const { return shape_.isAscending != 0; }

  Id operator[](size_t slot) const {
    if (texts_.count() > 0) return {Tag::kString, 0, texts_[slot]};
    return {Tag::kNumber,
            numbers_.empty() ? shape_.first + static_cast<double>(slot) : *numbers_.read(slot, 1),
            {}};
  }

  // The slot with this id that is not `removed`, or kNoSlot. If the id was given twice, it is the
  // later.
  uint32_t find(const Id& id, const Bitmap* removed) const;

  // Only one thread may extend, and the slots of the ids that come again must count as removed.
  Ids followedBy(const Ids& more) const;

  void save(const Sections& sections) const;

 private:
  struct Shape {
    uint64_t count = 0;
    double first = 0;
    uint64_t isAscending = 1;
  };

  void index();
  void enter(uint32_t slot, uint32_t firstReplaceable);

  Shape shape_;
  Buffer<double> numbers_;
  Blobs texts_;
  // Open addressing: each entry is a slot plus one. Shorter Ids share it, and skip later slots.
  Buffer<uint32_t> table_;
  std::shared_ptr<size_t> entries_;
};

}  // namespace nbnn
