#include "collection/change.h"

#include "collection/build.h"
#include "collection/merge.h"
#include "collection/row_storage.h"

namespace nbnn {
namespace {

// An add of so many resolves built. So does one that doubles the index.
constexpr size_t kLeastBulk = 8192;
// More rows gain nothing from being joined, and might wait for a build.
constexpr size_t kMostJoined = 256;
constexpr double kLargestId = 0x1p53 - 1;

using SlotLists = std::vector<std::vector<uint32_t>>;

size_t removeAll(State& state, const SlotLists& slots) {
  size_t count = 0;
  for (size_t i = 0; i < slots.size(); ++i) count += state.segments[i].remove(slots[i]);
  return count;
}

// each(use) calls use(id) for every id.
template <typename Each>
size_t removeIds(State& state, Each each) {
  SlotLists slots(state.segments.size());
  each([&](const Id& id) {
    if (const std::optional<Place> place = state.find(id))
      slots[place->segment].push_back(place->slot);
  });
  return removeAll(state, slots);
}

size_t removeWhere(State& state, const ValueList& filters) {
  size_t count = 0;
  for (const ByteVector& encoded : filters.pieces()) {
    const Where where(encoded);
    for (Segment& segment : state.segments) count += segment.remove(segment.select(where)->slots());
  }
  return count;
}

void dropIfEmpty(State& state) {
  if (state.size() > 0) return;
  state.segments.clear();
  state.isTailOpen = false;
}

std::string_view documentIn(const Value& value) {
  return value.tag == Tag::kObject ? value.body : kNoDocument;
}

Ids idsOf(State& state, const Change& change) {
  const size_t count = change.rows.count();
  if (change.lists[Change::kIds].empty()) {
    if (state.hasTextIds())
      throw Error("INVALID_ID", "This index has string ids, so add() must be given ids");
    if (static_cast<double>(count - 1) > kLargestId - state.nextId) {
      throw Error("INVALID_ID", "No safe integers are left from " +
                                    std::to_string(std::llround(state.nextId)) + " on: give ids");
    }
    return {std::exchange(state.nextId, state.nextId + static_cast<double>(count)), count};
  }
  Ids::Builder builder;
  change.lists[Change::kIds].forEach([&](const Id& id) {
    builder.add(id);
    if (id.tag == Tag::kNumber) state.nextId = std::max(state.nextId, id.number + 1);
  });
  Ids ids = builder.finish();
  requireIntact(ids.count() == count, "number of ids");
  if (!state.segments.empty() && ids.kind() != state.segments[0].ids->kind()) {
    throw Error("INVALID_ID", std::string("Expected a ") +
                                  (state.hasTextIds() ? "string" : "number") +
                                  ", like the other ids, for row 0 of ids, but got a " +
                                  (state.hasTextIds() ? "number" : "string"));
  }
  return ids;
}

std::shared_ptr<const Documents> documentsOf(const Change& change) {
  Documents::Builder builder;
  if (change.lists[Change::kMetadata].empty()) builder.add(kNoDocument, change.rows.count());
  change.lists[Change::kMetadata].forEachPair([&](const Value& run, const Value& document) {
    builder.add(documentIn(document), static_cast<size_t>(std::clamp(run.number, 0.0, kLargestId)));
  });
  return builder.finish();
}

// The rows whose ids come again in the same write.
Bitmap supersededIn(const Ids& ids) {
  Bitmap superseded;
  for (size_t row = 0; row < ids.count() && !ids.isAscending(); ++row) {
    if (ids.find(ids[row], nullptr) != row) superseded.add(row);
  }
  return superseded;
}

void appendToTail(Segment& tail, const Entries& entries, const Job& job) {
  tail.vectors = std::make_shared<IndexedVectors>(tail.vectors->extended(entries.rows, job));
  tail.ids = std::make_shared<Ids>(tail.ids->followedBy(entries.ids));
  tail.metadata = tail.metadata->followedBy(*entries.documents);
}

void add(State& state, const Change& change, const Offload& offload, const Job& job) {
  const Space space = state.config.space();
  const size_t count = change.rows.count();
  if (state.positions() + count > kMaxSlots) {
    throw Error("LIMIT_EXCEEDED", "An index holds up to " + std::to_string(kMaxSlots) + " vectors");
  }
  Entries entries{{space, change.rows}, idsOf(state, change), documentsOf(change)};
  requireIntact(entries.documents->slotCount() == count, "metadata");
  removeIds(state, [&](auto use) {
    for (size_t row = 0; row < count && !change.lists[Change::kIds].empty(); ++row)
      use(entries.ids[row]);
  });
  dropIfEmpty(state);
  const Bitmap superseded = supersededIn(entries.ids);
  if (superseded.end() > 0) entries = liveEntries(space, {}, &entries, superseded, {}, job);

  const bool hasUncodedRows = updateRowCodec(state, entries.rows, job);
  const size_t added = entries.ids.count(), live = state.size();
  if (hasUncodedRows || added >= live || (added >= kLeastBulk && 4 * added >= live)) {
    if (!hasUncodedRows) entries.rows = inStoredForm(state, entries.rows, job);
    if (live > 0)
      entries =
          liveEntries(space, state.segments, &entries, {}, hasUncodedRows ? nullptr : offload, job);
    if (hasUncodedRows) entries.rows = entries.rows.encoded(state.rowCodec, job);
    state.segments = {buildSegment(state, std::move(entries), job)};
    state.isTailOpen = false;
    return;
  }
  entries.rows = inStoredForm(state, entries.rows, job);
  if (state.isTailOpen && state.segments.back().size() + added <= Ids::kMostExtended) {
    return appendToTail(state.segments.back(), entries, job);
  }
  if (offload) entries.rows.expectOffload();
  state.isTailOpen = added < Ids::kMostExtended;
  state.segments.push_back(
      makeSegment(added >= kLeastBulk ? buildInterim(state.config, std::move(entries.rows), job)
                                      : IndexedVectors::flat(std::move(entries.rows), job),
                  std::move(entries.ids), entries.documents, {added}));
}

size_t editMetadata(State& state, const ValueList& edits) {
  size_t count = 0;
  edits.forEachPair([&](const Id& id, const Value& value) {
    const std::optional<Place> place = state.find(id);
    if (!place) return;
    Blobs::Builder document;
    document.add(documentIn(value));
    Segment& segment = state.segments[place->segment];
    segment.metadata = segment.metadata->edited({&place->slot, 1}, document.finish());
    ++count;
  });
  return count;
}

}  // namespace

size_t Change::bytes() const {
  size_t total = rows.region().bytes();
  for (const ValueList& list : lists) {
    for (const ByteVector& piece : list.pieces()) total += piece.size();
  }
  return total;
}

void Change::encode(ByteVector& target) const {
  appendSized(target, rows.region().readAll());
  for (const ValueList& list : lists) {
    appendPlain<uint32_t>(target, list.pieces().size());
    for (const ByteVector& piece : list.pieces()) appendSized(target, piece);
  }
}

Change Change::decode(const Space& space, ByteReader& reader) {
  Change change{{Region(reader.sized()), space.rowBytes()}, {}};
  for (ValueList& list : change.lists) {
    for (auto pieces = reader.plain<uint32_t>(); pieces > 0; --pieces) list.append(reader.sized());
  }
  return change;
}

size_t countUpserts(std::span<const Change> changes) {
  size_t count = 0, rows = 0;
  for (const auto& [added, lists] : changes) {
    const bool onlyAdds = lists[Change::kRemovedIds].empty() &&
                          lists[Change::kRemovedWhere].empty() && lists[Change::kEdits].empty();
    if (!onlyAdds || lists[Change::kIds].empty() || (rows += added.count()) > kMostJoined ||
        lists[Change::kMetadata].empty() != changes[0].lists[Change::kMetadata].empty())
      break;
    ++count;
  }
  return count;
}

Change joinUpserts(std::span<const Change> changes) {
  size_t rows = 0;
  for (const Change& change : changes) rows += change.rows.count();
  Change joined{{rows, changes[0].rows.stride()}, {}};
  uint8_t* next = joined.rows.writable(0);
  for (const Change& change : changes) {
    next = std::ranges::copy(change.rows.region().readAll(), next).out;
    for (const Change::List list : {Change::kIds, Change::kMetadata}) {
      for (const ByteVector& piece : change.lists[list].pieces())
        joined.lists[list].extendLast(piece);
    }
  }
  return joined;
}

bool mayBuild(const State& state, size_t count) {
  constexpr size_t kLeastSlow = 64;
  return count >= kLeastSlow || (count > 0 && isRowCodecDue(state, count));
}

Outcome apply(State& state, const Change& change, const Offload& offload, const Job& job) {
  Outcome outcome{.firstId = state.nextId};
  outcome.removed =
      removeIds(state, [&](auto use) { change.lists[Change::kRemovedIds].forEach(use); });
  outcome.removed += removeWhere(state, change.lists[Change::kRemovedWhere]);
  dropIfEmpty(state);
  if (change.rows.count() > 0) add(state, change, offload, job);
  outcome.edited = editMetadata(state, change.lists[Change::kEdits]);
  return outcome;
}

}  // namespace nbnn
