#include "collection/collection.h"

namespace nbnn {
namespace {

// A larger change goes straight into the files of a checkpoint, and is not written twice.
constexpr size_t kMostLoggedBytes = 16 << 20;
constexpr size_t kMostQuickBytes = 128 << 10;
// About what the log adds to a change.
constexpr size_t kFramingBytes = 64;

// Each checkpoint adds a file of rows, and opening maps them one by one. Waiting for several small
// ones means that a row is written only a few more times.
RowStore withSmallFilesJoined(const RowStore& rows, const Offload& offload) {
  constexpr size_t kSmallBytes = 8 << 20;
  constexpr ptrdiff_t kJoinedTogether = 8;
  const Sections sections;
  rows.save(sections);
  bool hasJoined = false;
  for (auto& [name, pieces] : sections.all()) {
    Sections::Pieces small;
    for (const Region& piece : std::exchange(pieces, {})) {
      pieces.push_back(piece);
      piece.size() < kSmallBytes ? small.push_back(piece) : small.clear();
      if (std::ranges::count_if(small, &Region::isMapped) < kJoinedTogether) continue;
      pieces.resize(pieces.size() - small.size());
      pieces.push_back(offload(std::exchange(small, {})));
      hasJoined = true;
    }
  }
  return hasJoined ? RowStore(rows.space(), sections) : rows;
}

State withRowsOffloaded(State state, const Offload& offload) {
  for (Segment& segment : state.segments) {
    IndexedVectors vectors = *segment.vectors;
    vectors.rows = withSmallFilesJoined(vectors.rows.offloaded(offload), offload);
    segment.vectors = std::make_shared<IndexedVectors>(std::move(vectors));
  }
  return state;
}

bool hasNewStructure(const State& after, const State& before) {
  return std::ranges::any_of(after.segments, [&](const Segment& segment) {
    return !segment.isFlat() &&
           std::ranges::count(before.segments, segment.serial, &Segment::serial) == 0;
  });
}

}  // namespace

Collection::Collection(State state, size_t threads, std::unique_ptr<Folder> folder)
    : threads_(threads),
      hasFolder_(folder != nullptr),
      folder_(std::move(folder)),
      state_(std::make_shared<State>(std::move(state))) {
  // A file that was merely loaded stays as it is until it is written to.
  if (!folder_) return;
  const Lock lock(writing_);
  isCold_ = isDurable();
  schedule();
}

Collection::~Collection() { stopBackground(); }

void Collection::stopBackground() {
  {
    const Lock lock(writing_);
    isStopped_ = true;
    for (Lane* lane : {&major_, &minor_, &upkeep_}) lane->cancelled = true;
  }
  changed_.notify_all();
  workers_.finish();
  upkeepWorker_.finish();
}

StatePtr Collection::state() const {
  const std::lock_guard lock(publishing_);
  return state_;
}

void Collection::publish(State next) {
  StatePtr published = std::make_shared<State>(std::move(next));
  const std::lock_guard lock(publishing_);
  state_.swap(published);
}

void Collection::checkWritable() const {
  if (hasFolder_ && !folder_) throw Error("DISPOSED", "This index has been closed");
  if (folder_ && folder_->isReadOnly())
    throw Error("UNSUPPORTED", "This index was opened with readOnly");
}

Offload Collection::offloader(const Job& job) const {
  if (!isDurable()) return {};
  return [this, job](const Sections::Pieces& pieces) { return folder_->offload(pieces, job); };
}

bool Collection::isQuick(const Change& change) const {
  return !hasFolder_ && change.bytes() <= kMostQuickBytes &&
         change.lists[Change::kRemovedWhere].empty() && !mayBuild(*state(), change.rows.count());
}

std::vector<Collection::Result> Collection::write(std::span<const Change> changes, const Job& job) {
  size_t bytes = 0;
  for (const Change& change : changes) bytes += change.bytes();
  const bool isLogged = bytes <= kMostLoggedBytes;
  const Lock noCheckpoint = isLogged ? Lock() : Lock(checkpointing_);
  const Lock lock(writing_);
  checkWritable();

  std::vector<Result> results;
  results.reserve(changes.size());
  State next = *state_;
  ByteVector record;
  const auto attempt = [&](const Change& change) -> Result {
    // A large write must not leave its cores to a merge that it may make needless.
    if (change.rows.count() >= std::max<size_t>(next.size() / 4, 8192))
      major_.cancelled = minor_.cancelled = true;
    State changed = next;
    Outcome outcome;
    try {
      outcome = apply(changed, change, offloader(job), job);
    } catch (...) {
      return std::current_exception();
    }
    next = std::move(changed);
    if (folder_ && isLogged) change.encode(record);
    return outcome;
  };
  if (folder_ && isLogged) record.reserve(bytes + kFramingBytes * changes.size());
  while (results.size() < changes.size()) {
    // Most of a small write's cost is the new state, so neighbours share one unless any is bad.
    std::span<const Change> run = changes.subspan(results.size());
    run = run.first(std::max<size_t>(1, countUpserts(run)));
    if (run.size() > 1 && std::holds_alternative<Outcome>(attempt(joinUpserts(run)))) {
      results.resize(results.size() + run.size(), Outcome{});
    } else {
      for (const Change& change : run) results.push_back(attempt(change));
    }
  }
  const size_t applied = std::ranges::count_if(
      results, [](const Result& result) { return std::holds_alternative<Outcome>(result); });
  if (applied == 0) return results;
  job.throwIfCancelled();
  if (folder_ && isLogged) folder_->log(record, applied);
  // Whoever opens the folder after a crash would otherwise have to build again.
  if (isDurable() && isLogged && hasNewStructure(next, *state_)) wantsCheckpoint_ = true;
  isLogged ? publish(std::move(next)) : commit(std::move(next), job);
  lastWrite_ = Clock::now();
  schedule();
  return results;
}

// Publishes a state that no log leads to. Both locks are held.
void Collection::commit(State next, const Job& job) {
  if (folder_) {
    next = withRowsOffloaded(std::move(next), offloader(job));
    next.isTailOpen = false;
    folder_->checkpoint(next, folder_->startLog(), Checkpoint::kOfUnloggedWrite, job);
    wantsCheckpoint_ = hasMerged_ = false;
  }
  publish(std::move(next));
}

// Writes go on meanwhile, into a new log.
void Collection::checkpoint(Checkpoint kind, const Job& job) {
  const Lock oneAtATime(checkpointing_);
  Lock lock(writing_);
  if (!isDurable()) return;
  const uint64_t firstLog = folder_->startLog();
  State sealed = *state_;
  sealed.isTailOpen = false;
  publish(sealed);
  wantsCheckpoint_ = hasMerged_ = false;
  lock.unlock();

  State stored;
  try {
    stored = withRowsOffloaded(sealed, offloader(job));
    folder_->checkpoint(stored, firstLog, kind, job);
  } catch (...) {
    lock.lock();
    wantsCheckpoint_ = true;
    throw;
  }

  lock.lock();
  State next = *state_;
  for (Segment& segment : next.segments) {
    const auto same = std::ranges::find(stored.segments, segment.serial, &Segment::serial);
    if (same != stored.segments.end()) segment.vectors = same->vectors;
  }
  publish(std::move(next));
  // The rows that were in memory are freed with no lock held.
  lock.unlock();
}

// Called and left with no lock. Returns what took the place of the inputs, if anything did.
std::optional<Segment> Collection::mergeAndPublish(Lock& lock, Lane& lane, State before,
                                                   const MergeOrder& order, const Job& job) {
  const Merged merged =
      merge(before, std::span(before.segments).subspan(order.first, order.end - order.first),
            order.kind, offloader(job), job);
  lock.lock();
  job.throwIfCancelled();
  State next = *state_;
  const bool isPlaced = merged.replaceInputs(next);
  if (isPlaced) publish(std::move(next));
  hasMerged_ = true;
  if (order.kind == MergeKind::kDraft) {
    lane.claimed = 1;
  } else if (isDurable() && order.first == 0 && order.kind != MergeKind::kFold) {
    // A build is worth keeping. A fold can be done again from the log.
    wantsCheckpoint_ = true;
  }
  lock.unlock();
  // Freeing the inputs takes long, and must not fall to a search that still holds them.
  if (before.bytes() > (size_t{32} << 20))
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  return isPlaced ? merged.segment : std::nullopt;
}

// Writes go on meanwhile, and those to the inputs are carried over.
void Collection::runMerge(Lock& lock, Lane& lane, const MergeOrder& order, const Job& job) {
  State before = *state_;
  before.isTailOpen = before.isTailOpen && order.end < before.segments.size();
  publish(before);
  lane.claimed = order.end - order.first;
  lock.unlock();
  try {
    if (startsWithDraft(before, order)) {
      State drafted = before;
      drafted.segments.clear();
      const std::optional<Segment> draft =
          mergeAndPublish(lock, lane, std::move(before), {0, order.end, MergeKind::kDraft}, job);
      if (draft) {
        drafted.segments = {*draft};
        mergeAndPublish(lock, lane, std::move(drafted), {0, 1, MergeKind::kFinish}, job);
      }
    } else {
      mergeAndPublish(lock, lane, std::move(before), order, job);
    }
  } catch (...) {
    if (!lock) lock.lock();
    lane.claimed = 0;
    changed_.notify_all();
    throw;
  }
  lock.lock();
  lane.claimed = 0;
  changed_.notify_all();
}

// Stops the merges in the background, and keeps them off until `work` is done.
void Collection::inForeground(const std::function<void(Lock&)>& work, const Job& job) {
  Lock lock(writing_);
  checkWritable();
  ++foreground_;
  std::exception_ptr failure;
  try {
    while (major_.claimed + minor_.claimed > 0) {
      // Again and again, since a minor merge may start anew while the major one winds down.
      major_.cancelled = minor_.cancelled = true;
      job.throwIfCancelled();
      changed_.wait_for(lock, std::chrono::milliseconds(10));
    }
    work(lock);
  } catch (...) {
    failure = std::current_exception();
  }
  if (!lock) lock.lock();
  --foreground_;
  schedule();
  if (failure) std::rethrow_exception(failure);
}

void Collection::compact(const Job& job) {
  inForeground(
      [&](Lock& lock) {
        const std::vector<Segment>& segments = state_->segments;
        const bool isBuilt = segments.size() == 1 && segments[0].history.isCanonical != 0 &&
                             segments[0].removedCount == 0;
        if (!segments.empty() && !(isBuilt && segments[0].isClean())) {
          runMerge(lock, major_,
                   {0, segments.size(), isBuilt ? MergeKind::kFold : MergeKind::kRebuild}, job);
        }
        lock.unlock();
        checkpoint(Checkpoint::kPurging, job);
      },
      job);
}

void Collection::replace(const std::function<State(const State&)>& change, const Job& job) {
  const Lock noCheckpoint(checkpointing_);
  inForeground(
      [&](Lock& /*lock*/) {
        State next = change(*state_);
        job.throwIfCancelled();
        commit(std::move(next), job);
      },
      job);
}

void Collection::refresh(const Job& job) {
  const Lock lock(writing_);
  if (!folder_ || !folder_->isReadOnly()) return;
  publish(folder_->catchUp(state_.get(), job));
  schedule();
}

void Collection::close(const Job& job) {
  std::exception_ptr failure;
  try {
    Lock lock(writing_);
    // The merges that are due would otherwise be left to whoever opens it next.
    lastWrite_ = lastSearch_ = Clock::time_point::max();
    while (isDurable() && (dueMajorMerge(false) || major_.claimed + minor_.claimed > 0) &&
           major_.isRunning) {
      job.throwIfCancelled();
      changed_.wait_for(lock, std::chrono::milliseconds(10));
    }
    lock.unlock();
    stopBackground();
    lock.lock();
    for (size_t i = state_->segments.size(); isDurable() && i-- > 0;) {
      if (!state_->segments[i].isClean())
        runMerge(lock, major_, {i, i + 1, MergeKind::kPurge}, job);
    }
    if (const auto order = isDurable() ? nextMinorMerge(*state_, 1) : std::nullopt)
      runMerge(lock, minor_, *order, job);
    const bool isChanged =
        isDurable() && (hasMerged_ || wantsCheckpoint_ || !folder_->isLogEmpty());
    lock.unlock();
    if (isChanged) checkpoint(Checkpoint::kPurging, job);
  } catch (...) {
    failure = std::current_exception();
  }
  stopBackground();
  const std::scoped_lock lock(checkpointing_, writing_);
  folder_.reset();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace nbnn
