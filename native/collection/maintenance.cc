// The background work of a Collection. Each function here is called with `writing_` held.
#include "collection/collection.h"
#include "core/priority.h"
#include "index/types.h"

namespace nbnn {
namespace {

constexpr std::chrono::milliseconds kIdleAfter{150}, kPollEvery{30}, kRetryAfter{2000};

}  // namespace

// A core is left to the program.
Job Collection::jobOf(Lane& lane) const {
  lane.cancelled = false;
  return {&lane == &major_ ? std::max<size_t>(1, threads_ - 1) : std::max<size_t>(1, threads_ / 4),
          &lane.cancelled};
}

// Every reader of a folder would otherwise repeat the writer's builds.
std::optional<MergeOrder> Collection::dueMajorMerge(bool isIdle) const {
  if (foreground_ > 0 || (folder_ && folder_->isReadOnly())) return {};
  return nextMajorMerge(*state_, isIdle);
}

std::optional<MergeOrder> Collection::dueMinorMerge() const {
  // A major merge that waits for its inputs comes first.
  if (major_.claimed == 0 && (foreground_ > 0 || (major_.isRunning && dueMajorMerge(false))))
    return {};
  return nextMinorMerge(*state_, std::max<size_t>(1, major_.claimed));
}

// Merges serve searches. While a folder is only being written to, they would slow the writes and
// be outdated by them, so they wait for a pause, a search, or too many segments.
bool Collection::isOnlyWritten() {
  constexpr std::chrono::seconds kSearchesRemembered{5};
  constexpr size_t kMostWaitingSegments = 32;
  const Clock::time_point now = Clock::now();
  if (state_->wasSearched->exchange(false)) lastSearch_ = std::max(lastSearch_, now);
  const auto isEdited = [](const Segment& own) { return own.metadata->edits().count() > 0; };
  return isDurable() && now - kIdleAfter < lastWrite_ && now - kSearchesRemembered > lastSearch_ &&
         state_->segments.size() <= major_.claimed + kMostWaitingSegments &&
         std::ranges::none_of(state_->segments, isEdited);
}

void Collection::schedule() {
  const auto start = [&](Lane& lane, auto isDue) {
    if (isStopped_ || lane.isRunning || !isDue() || Clock::now() < lane.retryAt) return;
    try {
      (&lane == &upkeep_ ? upkeepWorker_ : workers_).run([this, &lane] { serve(lane); });
      lane.isRunning = true;
    } catch (const std::exception&) {
      // There is no thread to be had. The next write tries again.
    }
  };
  start(major_, [&] { return dueMajorMerge(true).has_value(); });
  start(minor_, [&] { return dueMinorMerge().has_value(); });
  start(upkeep_,
        [&] { return isDurable() && (isCold_ || wantsCheckpoint_ || folder_->isLogLong()); });
}

void Collection::serve(Lane& lane) {
  // A durable write wakes two threads, and neither should wait for a merge's turn to end.
  if (hasFolder_ && &lane != &upkeep_) lowerThreadPriority();
  Lock lock(writing_);
  for (bool goesOn = true; goesOn && !isStopped_; schedule()) {
    try {
      goesOn = (this->*lane.step)(lock);
    } catch (...) {
      // Nothing is lost, and searches go on in the segments as they are.
      if (!lock) lock.lock();
      goesOn = lane.cancelled;
      if (!goesOn) lane.retryAt = Clock::now() + kRetryAfter;
    }
  }
  lane.isRunning = false;
  schedule();
}

bool Collection::stepMajor(Lock& lock) {
  if (!dueMajorMerge(true)) return false;
  const std::optional<MergeOrder> order = dueMajorMerge(Clock::now() - kIdleAfter > lastWrite_);
  if (order && minor_.claimed == 0 && !isOnlyWritten()) {
    runMerge(lock, major_, *order, jobOf(major_));
  } else {
    changed_.wait_for(lock, kPollEvery);
  }
  return true;
}

bool Collection::stepMinor(Lock& lock) {
  const std::optional<MergeOrder> order = dueMinorMerge();
  if (!order) return false;
  if (isOnlyWritten()) {
    changed_.wait_for(lock, kPollEvery);
  } else {
    runMerge(lock, minor_, *order, jobOf(minor_));
  }
  return true;
}

bool Collection::stepUpkeep(Lock& lock) {
  if (std::exchange(isCold_, false)) {
    warm(lock);
    return true;
  }
  if (!wantsCheckpoint_ && !folder_->isLogLong()) return false;
  const Job job = jobOf(upkeep_);
  lock.unlock();
  checkpoint(Checkpoint::kRoutine, job);
  lock.lock();
  return true;
}

// Searches jump about in a structure, and that is quicker in large pages than in a mapped file.
void Collection::warm(Lock& lock) {
  const Job job = jobOf(upkeep_);
  for (const Segment& cold : std::vector(state_->segments)) {
    if (cold.isFlat()) continue;
    lock.unlock();
    IndexedVectors vectors = *cold.vectors;
    const Sections sections;
    vectors.structure->save(sections);
    for (auto& [name, pieces] : sections.all()) {
      for (Region& piece : pieces) piece = piece.isMapped() ? folder_->warmed(piece, job) : piece;
    }
    vectors.structure = structureType(vectors.plan.type)
                            .load(vectors.quantizer.codeSpace(), vectors.size(), sections);
    lock.lock();
    State next = *state_;
    const auto same = std::ranges::find(next.segments, cold.vectors, &Segment::vectors);
    if (same == next.segments.end()) continue;
    same->vectors = std::make_shared<IndexedVectors>(std::move(vectors));
    publish(std::move(next));
  }
}

}  // namespace nbnn
