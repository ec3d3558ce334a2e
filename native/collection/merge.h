// Makes one segment out of several, or out of one that has removals.
#pragma once

#include "collection/state.h"

namespace nbnn {

enum class MergeKind : uint8_t {
  kRebuild,  // a new build, which depends only on the live vectors
  kFold,     // the structure of the first segment takes in the others, if it can
  kPurge,    // the same, and nothing removed is left
  kSave,     // a purge whose result is only written out, and so need not copy rows
  kInterim,
  kDraft,   // the first part of a rebuild: see hasDraft()
  kFinish,  // the rest, of just that draft
};

// The vectors of a segment or of a write, with what belongs to them.
struct Entries {
  RowStore rows;
  Ids ids;
  std::shared_ptr<const Documents> documents;
};

struct Merged {
  std::optional<Segment> segment;  // none if no vector is left
  std::vector<Segment> inputs;
  // For each input, the new number of each slot, or kNoSlot.
  std::vector<std::vector<uint32_t>> newSlots;

  // Takes the place of its inputs, with what was written to them meanwhile. False if they are gone.
  bool replaceInputs(State& state) const;
};

Merged merge(const State& state, std::span<const Segment> inputs, MergeKind kind,
             const Offload& offload, const Job& job);

// The live entries of `segments`, and then those of `more` that are not `superseded`.
Entries liveEntries(const Space& space, std::span<const Segment> segments, const Entries* more,
                    const Bitmap& superseded, const Offload& offload, const Job& job);

Segment buildSegment(const State& state, Entries entries, const Job& job);

// The state with nothing of what was removed or replaced, for a file.
State cleaned(const State& state, const Job& job);

}  // namespace nbnn
