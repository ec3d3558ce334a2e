// An index: its present state, the writes that replace it, and the work in the background.
#pragma once

#include <chrono>
#include <variant>

#include "collection/folder.h"
#include "collection/policy.h"
#include "core/workers.h"

namespace nbnn {

class Collection {
 public:
  using Result = std::variant<Outcome, std::exception_ptr>;

  Collection(State state, size_t threads, std::unique_ptr<Folder> folder = nullptr);
  // Cancels the background work, and waits for it.
  ~Collection();

  // Never waits for a write.
  StatePtr state() const;
  size_t threads() const { return threads_; }
  bool hasFolder() const { return hasFolder_; }

  // Whether write() would take mere microseconds.
  bool isQuick(const Change& change) const;

  // Each change succeeds or fails by itself. In a folder they share one sync.
  std::vector<Result> write(std::span<const Change> changes, const Job& job);

  // Leaves one segment, as a first add of the live vectors would build it.
  void compact(const Job& job);

  // Replaces the state with what `change` makes of it. Writes wait meanwhile.
  void replace(const std::function<State(const State&)>& change, const Job& job);

  void refresh(const Job& job);

  // Takes what was removed out of the folder. Whether that succeeds or not, it lets go of it.
  void close(const Job& job);

 private:
  using Clock = std::chrono::steady_clock;
  using Lock = std::unique_lock<std::mutex>;

  // One kind of background work, which takes a thread while it has any to do.
  struct Lane {
    // Returns false if nothing was left to do.
    bool (Collection::*step)(Lock&);
    bool isRunning = false;
    std::atomic<bool> cancelled = false;
    size_t claimed = 0;  // how many segments it is merging
    Clock::time_point retryAt{};
  };

  bool isDurable() const { return folder_ && !folder_->isReadOnly(); }
  void checkWritable() const;
  Offload offloader(const Job& job) const;
  Job jobOf(Lane& lane) const;
  void publish(State next);
  void commit(State next, const Job& job);
  void checkpoint(Checkpoint kind, const Job& job);
  void runMerge(Lock& lock, Lane& lane, const MergeOrder& order, const Job& job);
  std::optional<Segment> mergeAndPublish(Lock& lock, Lane& lane, State before,
                                         const MergeOrder& order, const Job& job);
  void inForeground(const std::function<void(Lock&)>& work, const Job& job);
  void stopBackground();

  // In maintenance.cc.
  std::optional<MergeOrder> dueMajorMerge(bool isIdle) const;
  std::optional<MergeOrder> dueMinorMerge() const;
  bool isOnlyWritten();
  void schedule();
  void serve(Lane& lane);
  bool stepMajor(Lock& lock);
  bool stepMinor(Lock& lock);
  bool stepUpkeep(Lock& lock);
  void warm(Lock& lock);

  size_t threads_;
  bool hasFolder_;
  std::unique_ptr<Folder> folder_;

  // They are taken in this order.
  std::mutex checkpointing_;
  std::mutex writing_;  // guards all below, and the folder's log
  mutable std::mutex publishing_;

  StatePtr state_;
  std::condition_variable changed_;
  Clock::time_point lastWrite_, lastSearch_;
  Lane major_{&Collection::stepMajor}, minor_{&Collection::stepMinor},
      upkeep_{&Collection::stepUpkeep};
  size_t foreground_ = 0;  // calls that want the segments to themselves
  bool isStopped_ = false, isCold_ = false, wantsCheckpoint_ = false;
  bool hasMerged_ = false;  // since the last checkpoint, which may thus hold what was removed
  // Merges may lower the priority of their threads, and a checkpoint must keep up with the writes.
  Workers workers_{2}, upkeepWorker_{1};
};

}  // namespace nbnn
