#include "collection/grouping.h"

namespace nbnn {
namespace {

constexpr size_t kMostPartitionedQuickly = 4096;

std::string nameOf(std::string_view key) { return "by " + std::string(key); }

std::unique_ptr<Partition> partitionOf(const Documents& documents, std::string_view key) {
  auto partition = std::make_unique<Partition>(key);
  for (size_t run = 0; run < documents.blobs().count(); ++run) {
    const auto [first, end] = documents.slotsOf(run);
    partition->add(documents.blobs()[run], first, end);
  }
  partition->finish();
  return partition;
}

std::unique_ptr<Partition> partitionOfEdits(const Metadata& metadata, std::string_view key) {
  std::map<uint32_t, size_t> lastEdits;
  for (size_t edit = 0; edit < metadata.edits().count(); ++edit)
    lastEdits[metadata.editedSlots()[edit]] = edit;
  auto partition = std::make_unique<Partition>(key);
  for (const auto& [slot, edit] : lastEdits) partition->add(metadata.edits()[edit], slot, slot + 1);
  partition->finish();
  return partition;
}

const Partition::Range* rangeAt(const Partition* partition, uint32_t slot) {
  const Partition::Range* range = partition == nullptr ? nullptr : partition->rangeFrom(slot);
  return range != nullptr && range->first <= slot ? range : nullptr;
}

}  // namespace

size_t firstPositionOf(const State& state, size_t segment) {
  size_t position = 0;
  for (size_t i = 0; i < segment; ++i) position += state.segments[i].size();
  return position;
}

Grouping::Grouping(const State& state, std::string_view key, const Filter& filter)
    : state_(state), selections_(select(state, filter)) {
  const std::string name = nameOf(key);
  for (uint32_t i = 0; i < state.segments.size(); ++i) {
    const Segment& segment = state.segments[i];
    const Metadata& metadata = *segment.metadata;
    auto edits = metadata.edits().count() == 0
                     ? nullptr
                     : segment.memo->get<Partition>("edits " + name, segment.metadata, [&] {
                         return partitionOfEdits(metadata, key);
                       });
    layers_.push_back(
        {i,
         segment.memo->get<Partition>(name, metadata.sharedDocuments(),
                                      [&] { return partitionOf(metadata.documents(), key); }),
         edits.get()});
    if (edits) layers_.push_back({i, std::move(edits), nullptr});
  }
}

bool Grouping::isQuick(const State& state, std::string_view key) {
  return std::ranges::all_of(state.segments, [&](const Segment& segment) {
    return segment.metadata->documents().blobs().count() <= kMostPartitionedQuickly ||
           segment.memo->has<Partition>(nameOf(key), segment.metadata->sharedDocuments());
  });
}

const Value& Grouping::valueOf(Group group) const {
  return layers_[group.layer].partition->valueOf(group.number);
}

Grouping::Group Grouping::named(uint32_t layer, uint32_t number) const {
  for (uint32_t earlier = 0; earlier < layer; ++earlier) {
    const uint32_t there = layers_[earlier].partition->find(valueOf({layer, number}));
    if (there != Partition::kNoGroup) return {earlier, there};
  }
  return {layer, number};
}

std::optional<Grouping::Group> Grouping::groupAt(size_t position) const {
  const Place place = state_.placeOf(position);
  for (size_t layer = layers_.size(); layer-- > 0;) {
    if (layers_[layer].segment != place.segment) continue;
    const Partition::Range* range = rangeAt(layers_[layer].partition.get(), place.slot);
    if (range == nullptr) continue;
    if (range->group == Partition::kNoGroup) break;
    return named(layer, range->group);
  }
  return std::nullopt;
}

void Grouping::appendVisible(const Layer& layer, const Partition::Range& range,
                             const Selection* selection, std::vector<Stretch>& members) const {
  const Selector selector{state_.segments[layer.segment].removed.get(),
                          selection == nullptr ? nullptr : &selection->bits()};
  const Partition::Range* edit =
      layer.edits == nullptr ? nullptr : layer.edits->rangeFrom(range.first);
  const bool isEdited = edit != nullptr && edit->first < range.end;
  if (selector.empty() && !isEdited)
    return members.push_back({layer.segment, range.first, range.end});
  const auto isVisible = [&](uint32_t slot) {
    return !selector.hides(slot) && (!isEdited || rangeAt(layer.edits, slot) == nullptr);
  };
  for (uint32_t slot = range.first; slot < range.end; ++slot) {
    const uint32_t first = slot;
    while (slot < range.end && isVisible(slot)) ++slot;
    if (slot > first) members.push_back({layer.segment, first, slot});
  }
}

void Grouping::listMembers(Group group, std::vector<Stretch>& members) const {
  members.clear();
  for (size_t i = group.layer; i < layers_.size(); ++i) {
    const Layer& layer = layers_[i];
    const uint32_t number = i == group.layer ? group.number : layer.partition->find(valueOf(group));
    if (number == Partition::kNoGroup) continue;
    for (const Partition::Range& range : layer.partition->rangesOf(number))
      appendVisible(layer, range, selections_[layer.segment].get(), members);
  }
}

std::vector<Grouping::Group> Grouping::all() const {
  std::vector<Bitmap> present(layers_.size());
  for (uint32_t layer = 0; layer < layers_.size(); ++layer) {
    const Partition& partition = *layers_[layer].partition;
    const auto note = [&](uint32_t number) {
      const Group group = named(layer, number);
      present[group.layer].add(group.number);
    };
    const SelectionPtr& selection = selections_[layers_[layer].segment];
    if (!selection) {
      for (uint32_t number = 0; number < partition.groupCount(); ++number) note(number);
      continue;
    }
    const std::span<const uint32_t> slots = selection->slots();
    for (auto slot = slots.begin(); slot != slots.end();) {
      const Partition::Range* range = partition.rangeFrom(*slot);
      if (range == nullptr) break;
      if (range->group != Partition::kNoGroup) note(range->group);
      slot = std::lower_bound(slot, slots.end(), range->end);
    }
  }
  std::vector<Group> groups;
  for (uint32_t layer = 0; layer < layers_.size(); ++layer)
    present[layer].forEach([&](uint32_t number) { groups.push_back({layer, number}); });
  return groups;
}

size_t Grouping::admitted(size_t segment) const {
  const size_t live = state_.segments[segment].live();
  return selections_[segment] ? std::min(live, selections_[segment]->count()) : live;
}

double Grouping::meanSize() const {
  size_t groups = 1;
  for (const Layer& layer : layers_) groups = std::max(groups, layer.partition->groupCount());
  return static_cast<double>(state_.positions()) / static_cast<double>(groups);
}

bool Grouping::hasAny() const {
  std::vector<Stretch> members;
  for (const Layer& layer : layers_) {
    for (const Partition::Range& range : layer.partition->ranges()) {
      if (range.group != Partition::kNoGroup) appendVisible(layer, range, nullptr, members);
      if (!members.empty()) return true;
    }
  }
  return false;
}

}  // namespace nbnn
