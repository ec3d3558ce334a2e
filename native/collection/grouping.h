// The groups of a state under one key, as far as a filter admits their vectors.
#pragma once

#include "collection/search.h"
#include "query/partition.h"

namespace nbnn {

// Consecutive slots of one segment.
struct Stretch {
  uint32_t segment, first, end;
};

size_t firstPositionOf(const State& state, size_t segment);

class Grouping {
 public:
  // A group is named by its number in the first layer that has its value.
  struct Group {
    uint32_t layer, number;

    bool operator==(const Group&) const = default;
    uint64_t key() const { return uint64_t{layer} << 32 | number; }
  };

  Grouping(const State& state, std::string_view key, const Filter& filter);

  // Whether making one takes no time to speak of.
  static bool isQuick(const State& state, std::string_view key);

  const Value& valueOf(Group group) const;
  std::optional<Group> groupAt(size_t position) const;
  // In place of what `members` held.
  void listMembers(Group group, std::vector<Stretch>& members) const;
  // Every group that has members, and perhaps some whose members are all gone.
  std::vector<Group> all() const;

  // About how many vectors of a segment are admitted.
  size_t admitted(size_t segment) const;
  // Of the vectors of a group, on average.
  double meanSize() const;
  // Whether any live vector has the key, admitted or not.
  bool hasAny() const;

 private:
  // A segment's documents as it was built, or the edits that lie over them.
  struct Layer {
    uint32_t segment;
    std::shared_ptr<const Partition> partition;
    const Partition* edits;
  };

  Group named(uint32_t layer, uint32_t number) const;
  void appendVisible(const Layer& layer, const Partition::Range& range, const Selection* selection,
                     std::vector<Stretch>& members) const;

  const State& state_;
  std::vector<SelectionPtr> selections_;
  std::vector<Layer> layers_;
};

}  // namespace nbnn
