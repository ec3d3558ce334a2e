// The files of an opened folder: a manifest that holds a state, the large arrays that it names, and
// the log of the writes since. See docs/file-format.md.
#pragma once

#include <set>

#include "collection/change.h"
#include "collection/log.h"

namespace nbnn {

enum class Checkpoint : uint8_t {
  kRoutine,          // spares the files that a merge under way has written
  kPurging,          // leaves only the files that it names
  kOfUnloggedWrite,  // as a routine one, but the earlier logs do not lead to its state
};

// One thread at a time may use the log, and one the manifest. Any may use offload and warmed.
class Folder {
 public:
  // A writer takes the lock. `initial` makes an index where there is none.
  Folder(std::string path, bool isReadOnly, const std::optional<Config>& initial);

  bool isReadOnly() const { return !lock_; }

  // Brings `state`, which may be null, up to every finished write.
  State catchUp(const State* state, const Job& job);

  // `changes` is a run of encoded changes.
  void log(ByteSpan changes, size_t count);
  // Whether the manifest alone holds every write.
  bool isLogEmpty() const;
  bool isLogLong() const;

  // Later writes go to a new log, whose number this returns.
  uint64_t startLog();

  // Makes `state`, followed by the logs from `firstLog` on, what the folder holds.
  void checkpoint(const State& state, uint64_t firstLog, Checkpoint kind, const Job& job);

  Region offload(const Sections::Pieces& pieces, const Job& job);

  // A copy in memory, which a checkpoint knows to be on disk already.
  Region warmed(const Region& mapped, const Job& job);

 private:
  struct Stored {
    uint64_t number;
    std::weak_ptr<const void> memory;
    bool wasInManifest;
  };

  std::string pathOf(std::string_view name) const;
  std::string pathOfLog(uint64_t number) const;
  bool hasRecords(uint64_t log) const;
  void create(const Config& config);
  State load(ByteReader manifest);
  void replay(State& state, const Job& job);
  void takeOver();
  void checkSound() const;
  Region map(uint64_t number, size_t bytes) const;
  uint64_t write(const Sections::Pieces& pieces, const Job& job);
  void discard(uint64_t number);
  void remember(const Region& region, uint64_t number, bool isInManifest);
  uint64_t numberOf(const Region& region);
  void removeAllBut(const std::set<uint64_t>& used, bool isMerging);

  std::string path_;
  std::unique_ptr<File> lock_;
  std::unique_ptr<Log> log_;
  std::atomic<uint64_t> firstLog_ = 0;  // that of the manifest
  std::atomic<bool> isInDoubt_ = false;
  size_t loggedChanges_ = 0, loggedBytes_ = 0;

  std::mutex mutex_;
  uint64_t lastNumber_ = 0;
  std::set<uint64_t> beingWritten_;
  std::map<std::pair<const uint8_t*, size_t>, Stored> stored_;
};

}  // namespace nbnn
