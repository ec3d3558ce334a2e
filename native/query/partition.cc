#include "query/partition.h"

#include <bit>

#include "query/column.h"

namespace nbnn {
namespace {

// A sum, since the order of an object's keys does not count.
size_t hashOf(const Value& value, size_t depth) {
  constexpr size_t kDeepestHashed = 8;
  if (!value.isComposite()) return ValueHash()(value);
  size_t sum = 0;
  for (ByteReader members = membersOf(value); depth < kDeepestHashed && !members.atEnd();) {
    sum = (value.tag == Tag::kArray ? 31 * sum : sum) + hashOf(readValue(members), depth + 1);
  }
  return sum;
}

}  // namespace

size_t Partition::Hash::operator()(const Value& value) const { return hashOf(value, 0); }

void Partition::add(std::string_view document, uint32_t first, uint32_t end) {
  Value value;
  anyValueAt(documentOf(document), path_, [&](const Value& found) {
    value = found;
    return found.tag != Tag::kMissing;
  });
  uint32_t group = kNoGroup;
  if (value.tag != Tag::kMissing) {
    group = numbers_.try_emplace(value, values_.size()).first->second;
    if (group == values_.size()) values_.push_back(value);
  }
  if (!ranges_.empty() && ranges_.back().group == group && ranges_.back().end == first) {
    ranges_.back().end = end;
  } else {
    ranges_.push_back({first, end, group});
  }
}

void Partition::finish() {
  if (!ranges_.empty()) shift_ = std::bit_width(ranges_.back().end / ranges_.size()) - 1;
  for (size_t i = 0; i < ranges_.size(); ++i) {
    while (signposts_.size() << shift_ < ranges_[i].end) signposts_.push_back(i);
  }
  const auto isInGroup = [](const Range& range) { return range.group != kNoGroup; };
  if (ranges_.size() == values_.size() && std::ranges::all_of(ranges_, isInGroup)) return;
  members_ = {values_.size(), [&](auto emit) {
                for (const Range& range : ranges_) {
                  if (isInGroup(range)) emit(range.group, range);
                }
              }};
}

size_t Partition::bytes() const {
  // A node of the hash table holds a value again, with its number, its hash and two links.
  constexpr size_t kBytesOfGroup = 2 * sizeof(Value) + 5 * sizeof(size_t);
  return values_.size() * kBytesOfGroup +
         (ranges_.size() + members_.values().size()) * sizeof(Range) +
         signposts_.size() * sizeof(uint32_t);
}

uint32_t Partition::find(const Value& value) const {
  const auto found = numbers_.find(value);
  return found == numbers_.end() ? kNoGroup : found->second;
}

const Partition::Range* Partition::rangeFrom(uint32_t slot) const {
  const size_t post = slot >> shift_;
  if (post >= signposts_.size()) return nullptr;
  const auto end =
      post + 1 < signposts_.size() ? ranges_.begin() + signposts_[post + 1] : ranges_.end();
  const auto found =
      std::ranges::upper_bound(ranges_.begin() + signposts_[post], end, slot, {}, &Range::end);
  return found == ranges_.end() ? nullptr : &*found;
}

}  // namespace nbnn
