// When segments are merged in the background.
#pragma once

#include "collection/merge.h"

namespace nbnn {

// The segments from `first` up to `end`.
struct MergeOrder {
  size_t first, end;
  MergeKind kind;
};

// Brings everything into the main segment. While writes keep coming that waits for a large share,
// since it copies the structure. Once they pause, it is done for far fewer.
std::optional<MergeOrder> nextMajorMerge(const State& state, bool isIdle);

// Whether a rebuild should first publish a draft. That saves memory, and costs searches little if
// they scan most of the vectors anyway, as after loading in batches.
bool startsWithDraft(const State& state, const MergeOrder& order);

// Keeps the segments from `first` on few, and quick to search.
std::optional<MergeOrder> nextMinorMerge(const State& state, size_t first);

}  // namespace nbnn
