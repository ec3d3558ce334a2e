#include "collection/policy.h"

#include "collection/build.h"

namespace nbnn {
namespace {

constexpr size_t kLeastRebuilt = 64, kLeastFolded = 256, kLeastPurged = 16;
// Shares of the main segment, as one in so many.
constexpr size_t kBusyFold = 8, kIdleFold = 200, kBusyPurge = 4, kIdlePurge = 10, kEditsFold = 64,
                 kIdleRebuild = 4;
constexpr size_t kMostSmallSegments = 3;

}  // namespace

std::optional<MergeOrder> nextMajorMerge(const State& state, bool isIdle) {
  if (state.segments.empty()) return {};
  const Segment& main = state.segments[0];
  const size_t count = state.segments.size(), live = state.size(), built = main.history.built;
  const bool outgrewScan = built <= exactLimit(state.config) && live > exactLimit(state.config) &&
                           main.isFlat() && choosePlan(state.config, state.tuning, live).type != 0;
  // Folding leaves a structure a little slower than a new one.
  const size_t changed = main.history.changed + main.removedCount + state.positions() - main.size();
  const bool isWorn =
      isIdle && !main.isFlat() && changed > std::max(kLeastFolded, built / kIdleRebuild);
  if (live >= std::max(kLeastRebuilt, 2 * built) || outgrewScan || isWorn)
    return MergeOrder{0, count, MergeKind::kRebuild};

  if (main.removedCount >
      std::max(kLeastPurged, main.size() / (isIdle ? kIdlePurge : kBusyPurge))) {
    return MergeOrder{0, count, MergeKind::kPurge};
  }
  size_t edits = 0;
  for (const Segment& segment : state.segments) edits += segment.metadata->edits().count();
  // A scan of several segments costs no more than that of one.
  const size_t share = isIdle && !main.isFlat() ? kIdleFold : kBusyFold;
  if (state.positions() - main.size() > std::max(kLeastFolded, main.size() / share) ||
      edits > std::max(kLeastFolded, main.size() / kEditsFold)) {
    return MergeOrder{0, count, MergeKind::kFold};
  }
  return {};
}

bool startsWithDraft(const State& state, const MergeOrder& order) {
  size_t live = 0, scanned = 0;
  for (const Segment& segment : std::span(state.segments).first(order.end)) {
    live += segment.live();
    scanned += segment.isFlat() || segment.history.built == 0 ? segment.live() : 0;
  }
  return order.kind == MergeKind::kRebuild && 3 * scanned > live &&
         hasDraft(state.config, state.tuning, live);
}

std::optional<MergeOrder> nextMinorMerge(const State& state, size_t first) {
  const std::vector<Segment>& segments = state.segments;
  const size_t end = segments.size();
  if (first >= end) return {};
  size_t start = end, scanned = 0;
  while (start > first && segments[start - 1].isFlat()) scanned += segments[--start].live();
  const bool deservesStructure = scanned >= mostScanned(state.config) && state.config.recall < 1 &&
                                 choosePlan(state.config, state.tuning, state.size()).type != 0;
  if (!deservesStructure) {
    if (end - start <= kMostSmallSegments) return {};
    start = end - 2;
  }
  // As in a binary counter, so that each vector is merged only a few times.
  size_t size = 0;
  for (size_t i = start; i < end; ++i) size += segments[i].size();
  while (start > first && (segments[start - 1].size() <= 2 * size ||
                           (deservesStructure && segments[start - 1].isFlat()))) {
    size += segments[--start].size();
  }
  return MergeOrder{start, end, MergeKind::kInterim};
}

}  // namespace nbnn
