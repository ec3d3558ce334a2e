#include "collection/merge.h"

#include "collection/build.h"

namespace nbnn {
namespace {

// Beyond these shares of a structure, a new build is better or no dearer.
constexpr double kMostChangedAtOnce = 0.3, kMostChangedInAll = 0.75;
constexpr double kChangeBetweenCalibrations = 0.05;

const Bitmap& removedIn(const Segment& segment) {
  thread_local const Bitmap none;
  return segment.removed ? *segment.removed : none;
}

// Gathers ids and metadata, and rows if they are wanted.
class Gatherer {
 public:
  Gatherer(const Space& space, bool sharesRows, const Offload& offload, const Job& job)
      : rows_(space), sharesRows_(sharesRows), offload_(offload), job_(job) {}

  void addLabels(const Ids& ids, const Metadata& metadata, const Bitmap& dropped) {
    for (size_t slot = 0; slot < ids.count(); ++slot) {
      if (slot % 65536 == 0) job_.throwIfCancelled();
      if (!dropped.has(slot)) ids_.add(ids[slot]);
    }
    metadata.copyTo(documents_, dropped);
    for (std::string& key : metadata.documents().columnKeys()) keys_.push_back(std::move(key));
  }

  RowStore without(const RowStore& rows, const Bitmap& dropped) const {
    if (dropped.end() == 0) return rows;
    return sharesRows_ ? rows.viewWithout(dropped) : rows.without(dropped, offload_, job_);
  }

  void addRows(RowStore rows) {
    if (rows_.count() == 0) {
      rows_ = std::move(rows);
    } else {
      rows_.append(rows);
    }
  }

  void add(const Segment& segment) {
    const IndexedVectors& vectors = *segment.vectors;
    addLabels(*segment.ids, *segment.metadata, removedIn(segment));
    addRows(vectors.space().lossless()
                ? RowStore(vectors.space(), vectors.read(segment.liveSlots().members(), job_))
                : without(vectors.rows, removedIn(segment)));
  }

  Entries finish() {
    Entries entries{std::exchange(rows_, RowStore(rows_.space())), ids_.finish(),
                    documents_.finish()};
    ids_ = {};
    documents_ = {};
    // The keys that filters have used will be used again, and no search should wait for them.
    for (const std::string& key : keys_) {
      job_.throwIfCancelled();
      if (!sharesRows_) entries.documents->column(key);
    }
    return entries;
  }

  const RowStore& rows() const { return rows_; }

 private:
  RowStore rows_;
  Ids::Builder ids_;
  Documents::Builder documents_;
  std::vector<std::string> keys_;
  bool sharesRows_;
  const Offload& offload_;
  const Job& job_;
};

bool canKeepStructure(const Segment& main, size_t added, size_t dropped) {
  const auto change = static_cast<double>(added + dropped),
             built = static_cast<double>(main.history.built);
  return change == 0 ||
         (!main.isFlat() && main.history.built >= kLeastCalibrated &&
          change <= kMostChangedAtOnce * built &&
          change + static_cast<double>(main.history.changed) <= kMostChangedInAll * built);
}

// The first input keeps its structure, less the `dropped` slots.
std::optional<Segment> folded(const State& state, std::span<const Segment> inputs,
                              const Bitmap& dropped, Gatherer gatherer, const Job& job) {
  const Segment& main = inputs[0];
  size_t added = 0;
  for (const Segment& input : inputs.subspan(1)) added += input.live();
  if (!canKeepStructure(main, added, dropped.count())) return {};

  std::optional<IndexedVectors> kept = main.vectors->without(dropped, job);
  if (!kept) return {};
  IndexedVectors vectors = std::move(*kept);
  gatherer.addLabels(*main.ids, *main.metadata, dropped);
  for (const Segment& input : inputs.subspan(1)) gatherer.add(input);
  if (!vectors.quantizer.suits(gatherer.rows())) return {};
  vectors.rows = gatherer.without(vectors.rows, dropped);
  Entries entries = gatherer.finish();
  vectors = vectors.extended(entries.rows, job);

  History history = main.history;
  history.changed += added + dropped.count();
  history.isCanonical = history.isCanonical != 0 && history.changed == 0;
  const size_t uncalibrated = history.changed - history.calibratedAt;
  if (static_cast<double>(uncalibrated) >
      kChangeBetweenCalibrations * static_cast<double>(vectors.size())) {
    vectors.calibrations =
        calibrationsOf(state.config, state.tuning, vectors,
                       vectors.size() - std::min(uncalibrated, vectors.size()), job);
    history.calibratedAt = history.changed;
  }
  return makeSegment(std::move(vectors), std::move(entries.ids), entries.documents, history);
}

Segment finished(const State& state, const Segment& draft, const Job& job) {
  Segment segment = makeSegment(finishDraft(state.config, state.tuning, *draft.vectors, job),
                                *draft.ids, nullptr, {draft.size(), 0, 0, 1});
  segment.metadata = draft.metadata;
  return segment;
}

}  // namespace

Entries liveEntries(const Space& space, std::span<const Segment> segments, const Entries* more,
                    const Bitmap& superseded, const Offload& offload, const Job& job) {
  Gatherer gatherer(space, false, offload, job);
  for (const Segment& segment : segments) gatherer.add(segment);
  if (more != nullptr) {
    gatherer.addLabels(more->ids, Metadata(more->documents), superseded);
    gatherer.addRows(gatherer.without(more->rows, superseded));
  }
  return gatherer.finish();
}

Segment buildSegment(const State& state, Entries entries, const Job& job) {
  const size_t size = entries.ids.count();
  return makeSegment(buildChosen(state.config, state.tuning, std::move(entries.rows), job),
                     std::move(entries.ids), entries.documents, {size, 0, 0, 1});
}

Merged merge(const State& state, std::span<const Segment> inputs, MergeKind kind,
             const Offload& offload, const Job& job) {
  Merged merged{{}, {inputs.begin(), inputs.end()}, {}};
  Gatherer gatherer(state.config.space(), kind == MergeKind::kSave, offload, job);
  const Bitmap none;
  const bool mayFold =
      kind == MergeKind::kFold || kind == MergeKind::kPurge || kind == MergeKind::kSave;
  if (kind == MergeKind::kFinish) merged.segment = finished(state, inputs[0], job);
  if (mayFold && inputs[0].live() > 0) {
    merged.segment = folded(state, inputs, kind == MergeKind::kFold ? none : removedIn(inputs[0]),
                            gatherer, job);
  }
  const bool keepsRemoved = merged.segment && kind == MergeKind::kFold;
  if (!merged.segment) {
    for (const Segment& input : inputs) gatherer.add(input);
    Entries entries = gatherer.finish();
    const size_t size = entries.ids.count();
    const bool isMain = inputs[0].serial == state.segments[0].serial;
    if (kind == MergeKind::kDraft) {
      // It counts as never built, so a rebuild is due if the rest is cancelled.
      merged.segment =
          makeSegment(buildDraft(state.config, state.tuning, std::move(entries.rows), job),
                      std::move(entries.ids), entries.documents);
    } else if (size > 0 && kind != MergeKind::kInterim && isMain) {
      merged.segment = buildSegment(state, std::move(entries), job);
    } else if (size > 0) {
      merged.segment = makeSegment(buildInterim(state.config, std::move(entries.rows), job),
                                   std::move(entries.ids), entries.documents, {size});
    }
  }
  uint32_t next = 0;
  for (const Segment& input : inputs) {
    const bool isWhole = keepsRemoved && merged.newSlots.empty();
    for (uint32_t slot = 0; uint32_t & newSlot : merged.newSlots.emplace_back(input.size())) {
      newSlot = input.isRemoved(slot++) && !isWhole ? kNoSlot : next++;
    }
  }
  return merged;
}

bool Merged::replaceInputs(State& state) const {
  const auto first = std::ranges::find(state.segments, inputs[0].serial, &Segment::serial);
  if (static_cast<size_t>(state.segments.end() - first) < inputs.size()) return false;
  std::vector<uint32_t> removed, edited;
  Blobs::Builder edits;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Segment& now = first[i];
    if (now.serial != inputs[i].serial || now.size() != inputs[i].size()) return false;
    removedIn(now).forEach([&](uint32_t slot) {
      if (newSlots[i][slot] != kNoSlot) removed.push_back(newSlots[i][slot]);
    });
    const std::span<const uint32_t> slots = now.metadata->editedSlots();
    for (size_t edit = inputs[i].metadata->edits().count(); edit < slots.size(); ++edit) {
      edited.push_back(newSlots[i][slots[edit]]);
      edits.add(now.metadata->edits()[edit]);
    }
  }
  const auto place = state.segments.erase(first, first + inputs.size());
  if (!segment) return true;
  Segment& joined = *state.segments.insert(place, *segment);
  joined.remove(removed);
  if (!edited.empty()) joined.metadata = joined.metadata->edited(edited, edits.finish());
  return true;
}

State cleaned(const State& state, const Job& job) {
  State clean = state;
  for (const Segment& segment : state.segments) {
    if (!segment.isClean())
      merge(state, {&segment, 1}, MergeKind::kSave, {}, job).replaceInputs(clean);
  }
  return clean;
}

}  // namespace nbnn
