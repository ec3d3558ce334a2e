#include "collection/state.h"

namespace nbnn {
namespace {

std::atomic<uint64_t> lastSerial = 0;

struct StoredState {
  Config config;
  Tuning tuning;
  double nextId;
  uint64_t segments, rowCodecChosenAt;
  double rowCodecOffset;
};

Segment loadSegment(const Space& space, const Sections& sections) {
  Ids ids(sections.nested("ids"));
  const size_t size = ids.count();
  requireIntact(size > 0, "number of vectors");
  Segment segment = makeSegment(IndexedVectors::load(space, size, sections), std::move(ids),
                                nullptr, sections.getValue<History>("history"));
  checkTuning({segment.vectors->plan});
  segment.metadata = Metadata::load(sections.nested("metadata"), size);
  const Bitmap removed(sections.get<uint64_t>("removed").readAll());
  requireIntact(removed.end() <= size, "removals");
  segment.remove(removed.members());
  return segment;
}

}  // namespace

Segment makeSegment(IndexedVectors vectors, Ids ids, std::shared_ptr<const Documents> documents,
                    const History& history) {
  requireIntact(
      vectors.size() == ids.count() && (!documents || documents->slotCount() == ids.count()),
      "number of vectors");
  return {++lastSerial,
          std::make_shared<IndexedVectors>(std::move(vectors)),
          std::make_shared<Ids>(std::move(ids)),
          std::make_shared<Metadata>(std::move(documents)),
          nullptr,
          0,
          history};
}

SelectionPtr Segment::select(const Where& where) const {
  constexpr size_t kLeastCacheBytes = 4 << 20;
  return metadata->select(where, kLeastCacheBytes + vectors->structure->bytes());
}

size_t Segment::remove(std::span<const uint32_t> slots) {
  if (slots.empty()) return 0;
  const auto more = std::make_shared<Bitmap>(removed ? *removed : Bitmap(size()));
  const size_t before = removedCount;
  for (const uint32_t slot : slots) {
    removedCount += !more->has(slot);
    more->add(slot);
  }
  removed = more;
  return removedCount - before;
}

size_t State::size() const {
  size_t total = 0;
  for (const Segment& segment : segments) total += segment.live();
  return total;
}

size_t State::positions() const {
  size_t total = 0;
  for (const Segment& segment : segments) total += segment.size();
  return total;
}

size_t State::bytes() const {
  size_t total = 0;
  for (const Segment& segment : segments) {
    total += segment.vectors->bytes() + segment.ids->bytes() + segment.metadata->bytes();
  }
  return total;
}

std::optional<Place> State::find(const Id& id) const {
  for (size_t i = 0; i < segments.size(); ++i) {
    const uint32_t slot = segments[i].ids->find(id, segments[i].removed.get());
    if (slot != kNoSlot) return Place{i, slot};
  }
  return std::nullopt;
}

Place State::placeOf(size_t position) const {
  size_t segment = 0;
  for (; segment < segments.size() && position >= segments[segment].size(); ++segment)
    position -= segments[segment].size();
  require(segment < segments.size(), "a position is out of range");
  return {segment, static_cast<uint32_t>(position)};
}

State State::load(const Sections& sections) {
  const auto stored = sections.getValue<StoredState>("state");
  checkConfig(stored.config);
  checkTuning(stored.tuning);
  requireIntact(
      stored.nextId >= 0 && stored.nextId <= 0x1p53 && stored.nextId == std::floor(stored.nextId),
      "next id");
  State state{stored.config, stored.tuning, stored.nextId,           {},
              false,         nullptr,       stored.rowCodecChosenAt, stored.rowCodecOffset};
  if (sections.has("row-codec/bits")) {
    requireIntact(state.config.rowStorage() == Storage::kCompact, "storage");
    state.rowCodec =
        std::make_shared<RowCodec>(state.config.dimensions, sections.nested("row-codec"));
  }
  for (size_t i = 0; i < stored.segments; ++i) {
    state.segments.push_back(
        loadSegment(state.config.space(), sections.nested("segments/" + std::to_string(i))));
    requireIntact(state.segments[i].ids->kind() == state.segments[0].ids->kind(), "ids");
  }
  requireIntact(state.positions() <= kMaxSlots, "number of vectors");
  return state;
}

void State::save(const Sections& sections) const {
  sections.putValue("state", StoredState{config, tuning, nextId, segments.size(), rowCodecChosenAt,
                                         rowCodecOffset});
  if (rowCodec) rowCodec->save(sections.nested("row-codec"));
  for (size_t i = 0; i < segments.size(); ++i) {
    const Segment& segment = segments[i];
    const Sections own = sections.nested("segments/" + std::to_string(i));
    own.putValue("history", segment.history);
    segment.vectors->save(own);
    segment.ids->save(own.nested("ids"));
    segment.metadata->save(own.nested("metadata"));
    if (segment.removed) own.put("removed", Buffer<uint64_t>(segment.removed->words()));
  }
}

}  // namespace nbnn
