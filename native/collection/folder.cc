#include "collection/folder.h"

#include <charconv>

#include "core/container.h"

namespace nbnn {
namespace {

constexpr std::string_view kManifest = "nbnn.manifest", kLock = "nbnn.lock";
constexpr std::string_view kPrefix = "nbnn-", kLog = ".log", kData = ".data";
// A smaller array stands in the manifest itself.
constexpr size_t kLeastInOwnFile = 256 << 10;
// These bound the time that opening takes.
constexpr size_t kMostLoggedBytes = 32 << 20, kMostLoggedChanges = 16384;

std::string nameOf(uint64_t number, std::string_view ending) {
  return std::string(kPrefix) + std::to_string(number) + std::string(ending);
}

// 0 for any other name.
uint64_t numberIn(const std::string& name, std::string_view ending) {
  uint64_t number = 0;
  if (name.starts_with(kPrefix))
    std::from_chars(name.data() + kPrefix.size(), name.data() + name.size(), number);
  return name == nameOf(number, ending) ? number : 0;
}

std::string headerOf(uint64_t number) {
  return R"({"kind":"data","number":)" + std::to_string(number) + "}";
}

// The file is closed at once, since Windows may refuse to replace one that is open.
std::string readManifest(const std::string& path) { return ContainerReader(path, false).header(); }

uint64_t firstLogIn(const std::string& manifest) {
  return ByteReader(bytesOf(manifest)).plain<uint64_t>();
}

// Whether the files are to blame, and not the system or the caller.
bool isDamage(const Error& error) {
  const std::string_view code = error.code();
  return code == "FILE_NOT_FOUND" || code == "DAMAGED_FILE" || code == "WRONG_FORMAT" ||
         code == "LIMIT_EXCEEDED" || code.starts_with("INVALID");
}

}  // namespace

Folder::Folder(std::string path, bool isReadOnly, const std::optional<Config>& initial)
    : path_(std::move(path)) {
  const bool mayCreate = !isReadOnly && initial;
  if (isRegularFile(path_)) {
    throw Error(
        "WRONG_FORMAT",
        path_ + " is a file, and not the folder of an index. To open a saved index, use load");
  }
  if (mayCreate) makeFolder(path_);
  if (!fileExists(pathOf(kManifest))) {
    // A creation that was cut short leaves no more than an empty first log.
    for (const std::string& name : listFolder(path_)) {
      const uint64_t log = numberIn(name, kLog);
      const bool holdsData = numberIn(name, kData) > 0 || log > 1 || (log == 1 && hasRecords(1));
      if (holdsData && !fileExists(pathOf(kManifest)))
        throw damaged(path_, "its manifest is missing");
    }
    if (!mayCreate) {
      throw Error("FILE_NOT_FOUND", "Cannot open " + path_ + ": it holds no index" +
                                        (isReadOnly ? "" : ". To make one, give dimensions"));
    }
  }
  if (isReadOnly) return;

  lock_ = std::make_unique<File>(pathOf(kLock), File::Mode::kUpdate);
  if (!lock_->tryLock()) {
    throw Error("LOCKED",
                path_ + " is open for writing elsewhere. Close it there, or open it with readOnly");
  }
  for (const std::string& name : listFolder(path_)) {
    lastNumber_ = std::max(lastNumber_, numberIn(name, kData));
    if (isTemporaryName(name)) tryRemoveFile(pathOf(name));
  }
  if (initial && !fileExists(pathOf(kManifest))) create(*initial);
}

std::string Folder::pathOf(std::string_view name) const { return path_ + "/" + std::string(name); }

std::string Folder::pathOfLog(uint64_t number) const { return pathOf(nameOf(number, kLog)); }

bool Folder::hasRecords(uint64_t log) const {
  return fileExists(pathOfLog(log)) &&
         File(pathOfLog(log), File::Mode::kRead).size() > Log::kEmptyBytes;
}

void Folder::create(const Config& config) {
  // The folder may be as new as the index, whoever made it.
  syncFolder(pathOf(".."));
  Log::create(pathOfLog(1), 1);
  State state;
  state.config = config;
  checkpoint(state, 1, Checkpoint::kRoutine, {});
}

State Folder::catchUp(const State* state, const Job& job) {
  // The writer may replace the manifest, and remove what it named, while a reader is at work.
  for (;; state = nullptr) {
    job.throwIfCancelled();
    uint64_t firstLog = 0;
    const auto isCurrent = [&] {
      return !isReadOnly() || firstLog == 0 ||
             firstLogIn(readManifest(pathOf(kManifest))) == firstLog;
    };
    try {
      const std::string manifest = readManifest(pathOf(kManifest));
      firstLog = firstLogIn(manifest);
      const bool isKnown =
          firstLog_.exchange(0) == firstLog && state != nullptr && log_->hasLastRecord();
      State next = isKnown ? *state : load(ByteReader(bytesOf(manifest)));
      replay(next, job);
      if (!isCurrent()) continue;
      firstLog_ = firstLog;
      if (!isReadOnly()) takeOver();
      return next;
    } catch (const Error& error) {
      // Windows denies access to a file that is removed but still open elsewhere.
      if (std::string_view(error.code()) == "IO_ERROR" && !isCurrent()) continue;
      // Only the manifest can be newer than this release.
      if (!isDamage(error) && (firstLog == 0 || std::string_view(error.code()) != "NEWER_FORMAT"))
        throw;
      if (isCurrent()) throw damaged(path_, error.what());
    }
  }
}

State Folder::load(ByteReader manifest) {
  const auto firstLog = manifest.plain<uint64_t>();
  const Sections sections;
  while (!manifest.atEnd()) {
    Sections::Pieces& pieces = sections.all()[std::string(textOf(manifest.sized()))];
    for (auto count = manifest.plain<uint64_t>(); count > 0; --count) {
      const auto number = manifest.plain<uint64_t>();
      pieces.push_back(number == 0 ? Region(manifest.sized())
                                   : map(number, manifest.plain<uint64_t>()));
      if (number != 0 && !isReadOnly()) remember(pieces.back(), number, true);
    }
  }
  log_ = std::make_unique<Log>(pathOfLog(firstLog), firstLog);
  return State::load(sections);
}

void Folder::replay(State& state, const Job& job) {
  while (const std::optional<ByteVector> record = log_->next()) {
    job.throwIfCancelled();
    loggedBytes_ += record->size();
    for (ByteReader changes(*record); !changes.atEnd(); ++loggedChanges_) {
      apply(state, Change::decode(state.config.space(), changes), {}, job);
    }
    // An empty record says that the next log goes on.
    const uint64_t next = log_->number() + 1;
    if (record->empty()) log_ = std::make_unique<Log>(pathOfLog(next), next);
  }
}

// Finishes what a writer that died left undone.
void Folder::takeOver() {
  if (hasRecords(log_->number() + 1)) throw damaged(pathOfLog(log_->number()), "it ends too soon");
  syncFolder(path_);
  // What was just read must not be lost from under the writes that follow it.
  for (uint64_t number = firstLog_; number < log_->number(); ++number)
    File(pathOfLog(number), File::Mode::kUpdate).sync();
  log_->startAppending();
  std::set<uint64_t> used;
  for (const auto& [place, stored] : stored_) used.insert(stored.number);
  removeAllBut(used, false);
}

void Folder::checkSound() const {
  if (!isInDoubt_) return;
  throw Error("IO_ERROR", "Cannot write to " + path_ +
                              ": the disk failed during a checkpoint. Open the folder again");
}

void Folder::log(ByteSpan changes, size_t count) {
  checkSound();
  log_->append(changes);
  loggedChanges_ += count;
  loggedBytes_ += changes.size();
}

bool Folder::isLogLong() const {
  return loggedBytes_ > kMostLoggedBytes || loggedChanges_ > kMostLoggedChanges;
}

bool Folder::isLogEmpty() const { return log_->number() == firstLog_ && log_->isEmpty(); }

uint64_t Folder::startLog() {
  checkSound();
  // Checkpoints that fail must not leave a log each.
  if (log_->isEmpty() && log_->number() != firstLog_) return log_->number();
  const uint64_t number = log_->number() + 1;
  std::unique_ptr<Log> next = Log::create(pathOfLog(number), number);
  syncFolder(path_);
  log_->append({});
  log_ = std::move(next);
  loggedChanges_ = loggedBytes_ = 0;
  return number;
}

void Folder::checkpoint(const State& state, uint64_t firstLog, Checkpoint kind, const Job& job) {
  const Sections sections;
  state.save(sections);
  ByteVector manifest;
  std::set<uint64_t> used;
  appendPlain(manifest, firstLog);
  for (const auto& [name, pieces] : sections.all()) {
    appendSized(manifest, bytesOf(name));
    appendPlain<uint64_t>(manifest, pieces.size());
    for (const Region& piece : pieces) {
      uint64_t number = numberOf(piece);
      if (number == 0 && piece.size() >= kLeastInOwnFile)
        remember(piece, number = write({piece}, job), false);
      used.insert(number);
      appendPlain(manifest, number);
      number == 0 ? appendSized(manifest, piece.readAll())
                  : appendPlain<uint64_t>(manifest, piece.size());
    }
  }
  // The files that it names must be there after a power cut.
  syncFolder(path_);
  const Container container{kFormatVersion, std::string(textOf(manifest)), {}};
  try {
    replaceFile(
        pathOf(kManifest), [&](File& file) { writeContainer(file, container, job); },
        [&] { firstLog_ = firstLog; });
  } catch (...) {
    // Nobody knows which manifest a power cut would leave, and later records fit only one.
    if (kind == Checkpoint::kOfUnloggedWrite && firstLog_ == firstLog) isInDoubt_ = true;
    throw;
  }
  try {
    removeAllBut(used, kind != Checkpoint::kPurging);
  } catch (const std::exception&) {
    // The checkpoint stands, and the next one removes these too.
  }
}

// A file that is removed while it is mapped costs only a second write, by the next checkpoint.
void Folder::removeAllBut(const std::set<uint64_t>& used, bool isMerging) {
  std::set<uint64_t> kept = used;
  uint64_t last = 0;
  {
    const std::lock_guard lock(mutex_);
    std::erase_if(stored_, [&](auto& entry) {
      const Stored& stored = entry.second;
      const bool isOfMerge = isMerging && !stored.wasInManifest;
      return stored.memory.expired() || !(used.contains(stored.number) || isOfMerge);
    });
    for (auto& [place, stored] : stored_) {
      stored.wasInManifest = used.contains(stored.number);
      kept.insert(stored.number);
    }
    kept.insert(beingWritten_.begin(), beingWritten_.end());
    last = lastNumber_;
  }
  for (const std::string& name : listFolder(path_)) {
    const uint64_t data = numberIn(name, kData), log = numberIn(name, kLog);
    if ((data > 0 && data <= last && !kept.contains(data)) || (log > 0 && log < firstLog_))
      tryRemoveFile(pathOf(name));
  }
}

Region Folder::map(uint64_t number, size_t bytes) const {
  const std::string path = pathOf(nameOf(number, kData));
  const ContainerReader reader(path, true);
  if (reader.header() != headerOf(number))
    throw damaged(path, "it is not the file that the manifest names");
  return reader.sections({&bytes, 1}, {})[0];
}

// The number stays in beingWritten_ until it is remembered.
uint64_t Folder::write(const Sections::Pieces& pieces, const Job& job) {
  std::unique_lock lock(mutex_);
  const uint64_t number = *beingWritten_.insert(++lastNumber_).first;
  lock.unlock();
  try {
    File file(pathOf(nameOf(number, kData)), File::Mode::kCreate);
    writeContainer(file, {kFormatVersion, headerOf(number), {pieces}}, job);
    file.sync();
  } catch (...) {
    discard(number);
    throw;
  }
  return number;
}

void Folder::discard(uint64_t number) {
  tryRemoveFile(pathOf(nameOf(number, kData)));
  const std::lock_guard lock(mutex_);
  beingWritten_.erase(number);
}

void Folder::remember(const Region& region, uint64_t number, bool isInManifest) {
  const std::lock_guard lock(mutex_);
  stored_.insert_or_assign({region.address(0), region.size()},
                           Stored{number, region.watch(), isInManifest});
  beingWritten_.erase(number);
}

uint64_t Folder::numberOf(const Region& region) {
  const std::lock_guard lock(mutex_);
  const auto known = stored_.find({region.address(0), region.size()});
  return known == stored_.end() || known->second.memory.expired() ? 0 : known->second.number;
}

Region Folder::offload(const Sections::Pieces& pieces, const Job& job) {
  size_t bytes = 0;
  for (const Region& piece : pieces) bytes += piece.size();
  const uint64_t number = write(pieces, job);
  try {
    Region mapped = map(number, bytes);
    remember(mapped, number, false);
    return mapped;
  } catch (...) {
    discard(number);
    throw;
  }
}

Region Folder::warmed(const Region& mapped, const Job& job) {
  Region copy(mapped.size());
  parallelRanges(job, copy.size(), 1 << 20, [&](size_t first, size_t end) {
    std::copy_n(mapped.read(first, end - first), end - first, copy.data() + first);
  });
  const std::lock_guard lock(mutex_);
  const auto known = stored_.find({mapped.address(0), mapped.size()});
  if (known != stored_.end()) {
    stored_.insert_or_assign({copy.address(0), copy.size()},
                             Stored{known->second.number, copy.watch(), true});
  }
  return copy;
}

}  // namespace nbnn
