// An index between two writes. A write makes a new state that shares memory with the old one, so
// searches need no lock and a failed write leaves no trace.
#pragma once

#include <optional>

#include "collection/config.h"
#include "collection/ids.h"
#include "collection/metadata.h"
#include "core/memo.h"
#include "query/search_plan.h"

namespace nbnn {

// How far a structure has moved from its build. The counts are of vectors.
struct History {
  uint64_t built = 0;
  uint64_t changed = 0;       // added or taken out since
  uint64_t calibratedAt = 0;  // the count of changes at the time
  uint64_t isCanonical = 0;   // it is what compaction would build
};

// Vectors that were added one after another.
struct Segment {
  // It stays the same while the slots keep their meaning.
  uint64_t serial = 0;
  std::shared_ptr<const IndexedVectors> vectors;
  std::shared_ptr<const Ids> ids;
  std::shared_ptr<const Metadata> metadata;
  // Removed and replaced vectors stay until a merge. None is a null pointer.
  std::shared_ptr<const Bitmap> removed;
  size_t removedCount = 0;
  History history;
  // What searches for groups have worked out.
  std::shared_ptr<Memo> memo = std::make_shared<Memo>();

  size_t size() const { return ids->count(); }
  size_t live() const { return size() - removedCount; }
  bool isFlat() const { return vectors->plan.type == 0; }
  bool isRemoved(size_t slot) const { return removed && removed->has(slot); }
  // Nothing in it has been removed or replaced.
  bool isClean() const { return removedCount == 0 && metadata->edits().count() == 0; }
  Bitmap liveSlots() const { return removed ? removed->complement(size()) : Bitmap::full(size()); }

  SelectionPtr select(const Where& where) const;

  // `slots` may repeat, or be removed already. Returns how many were not.
  size_t remove(std::span<const uint32_t> slots);
};

Segment makeSegment(IndexedVectors vectors, Ids ids, std::shared_ptr<const Documents> documents,
                    const History& history = {});

struct Place {
  size_t segment;
  uint32_t slot;
};

struct State {
  Config config;
  Tuning tuning;
  double nextId = 0;
  // In the order of insertion. The first is the main one, which merges keep the largest.
  std::vector<Segment> segments;
  // Small writes are appended to the last segment, until a merge or a checkpoint takes it.
  bool isTailOpen = false;
  // Under `compact` storage: the form of new rows and, from when it was chosen, the size of the
  // index and the median squared distance of its rows from the codec's centre.
  RowStore::Codec rowCodec;
  uint64_t rowCodecChosenAt = 0;
  double rowCodecOffset = 0;
  // Shared by the states of one index, whose merges it hastens.
  std::shared_ptr<std::atomic<bool>> wasSearched = std::make_shared<std::atomic<bool>>();

  size_t size() const;
  // A position counts slots through all the segments, removed ones too.
  size_t positions() const;
  size_t removedCount() const { return positions() - size(); }
  size_t bytes() const;
  bool hasTextIds() const { return !segments.empty() && segments[0].ids->kind() == Tag::kString; }

  std::optional<Place> find(const Id& id) const;
  Place placeOf(size_t position) const;

  static State load(const Sections& sections);
  void save(const Sections& sections) const;
};

using StatePtr = std::shared_ptr<const State>;

}  // namespace nbnn
