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

uint64_t firstLogIn(const ContainerReader& manifest) {
  return ByteReader(bytesOf(manifest.header())).plain<uint64_t>();
}

}  // namespace

Folder::Folder(std::string path, bool isReadOnly, const std::optional<Config>& initial)
    : path_(std::move(path)) {
  const bool mayCreate = !isReadOnly && initial;
  if (mayCreate) makeFolder(path_);
  // Only a creation that was cut short leaves files of ours and no manifest.
  if (!fileExists(pathOf(kManifest))) {
    for (const std::string& name : listFolder(path_)) {
      const bool holdsData =
          numberIn(name, kData) > 0 ||
          (numberIn(name, kLog) > 0 && File(pathOf(name), File::Mode::kRead).size() > 0);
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

void Folder::create(const Config& config) {
  Log(pathOf(nameOf(1, kLog)), 1, File::Mode::kUpdate).cutRest();
  State state;
  state.config = config;
  checkpoint(state, 1, {});
}

State Folder::catchUp(const State* state, const Job& job) {
  // The writer may replace the manifest, and remove what it named, while a reader is at work.
  for (;; state = nullptr) {
    const ContainerReader manifest(pathOf(kManifest), false);
    const auto isCurrent = [&] {
      return !isReadOnly() || firstLogIn({pathOf(kManifest), false}) == firstLogIn(manifest);
    };
    try {
      const bool isKnown = state != nullptr && std::exchange(firstLog_, 0) == firstLogIn(manifest);
      State next = isKnown ? *state : load(ByteReader(bytesOf(manifest.header())));
      replay(next, job);
      if (!isCurrent()) continue;
      firstLog_ = firstLogIn(manifest);
      return next;
    } catch (const Error& error) {
      const std::string_view code = error.code();
      if (code != "FILE_NOT_FOUND" && code != "DAMAGED_FILE" && code != "WRONG_FORMAT" &&
          !code.starts_with("INVALID"))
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
  log_ = std::make_unique<Log>(pathOf(nameOf(firstLog, kLog)), firstLog, File::Mode::kRead);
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
    if (record->empty())
      log_ = std::make_unique<Log>(pathOf(nameOf(next, kLog)), next, File::Mode::kRead);
  }
  if (isReadOnly()) return;
  const std::string following = pathOf(nameOf(log_->number() + 1, kLog));
  if (fileExists(following) && File(following, File::Mode::kRead).size() > 0) {
    throw damaged(pathOf(nameOf(log_->number(), kLog)), "it ends too soon");
  }
  log_ = std::make_unique<Log>(pathOf(nameOf(log_->number(), kLog)), log_->number(),
                               File::Mode::kUpdate);
  while (log_->next()) {
  }
  log_->cutRest();
}

void Folder::log(ByteSpan changes, size_t count) {
  log_->append(changes);
  loggedChanges_ += count;
  loggedBytes_ += changes.size();
}

bool Folder::isLogLong() const {
  return loggedBytes_ > kMostLoggedBytes || loggedChanges_ > kMostLoggedChanges;
}

uint64_t Folder::startLog() {
  const uint64_t number = log_->number() + 1;
  auto next = std::make_unique<Log>(pathOf(nameOf(number, kLog)), number, File::Mode::kUpdate);
  next->cutRest();
  syncFolder(path_);
  log_->append({});
  log_ = std::move(next);
  loggedChanges_ = loggedBytes_ = 0;
  return number;
}

void Folder::checkpoint(const State& state, uint64_t firstLog, const Job& job) {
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
  saveContainer(pathOf(kManifest), {kFormatVersion, std::string(textOf(manifest)), {}}, job);
  try {
    removeAllBut(used, firstLog);
  } catch (const std::exception&) {
    // The checkpoint stands, and the next one removes these too.
  }
}

// Rows that a merge under way has offloaded stay, although no manifest names them yet.
void Folder::removeAllBut(const std::set<uint64_t>& used, uint64_t firstLog) {
  std::set<uint64_t> kept = used;
  uint64_t last = 0;
  {
    const std::lock_guard lock(mutex_);
    std::erase_if(stored_, [&](auto& entry) {
      const Stored& stored = entry.second;
      return stored.memory.expired() || (stored.wasInManifest && !used.contains(stored.number));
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
    if ((data > 0 && data <= last && !kept.contains(data)) || (log > 0 && log < firstLog))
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
  const std::string path = pathOf(nameOf(number, kData));
  try {
    File file(path, File::Mode::kCreate);
    encodeContainer({kFormatVersion, headerOf(number), {pieces}}, job,
                    [&](size_t offset, ByteSpan bytes) { file.write(offset, bytes); });
    file.sync();
  } catch (...) {
    tryRemoveFile(path);
    throw;
  }
  return number;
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
  Region mapped = map(number, bytes);
  remember(mapped, number, false);
  return mapped;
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
