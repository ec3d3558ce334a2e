#include "core/file.h"

#include <filesystem>
#include <random>
#include <system_error>

#ifdef _WIN32
#include <windows.h>

#include <cstring>
#else
#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <cerrno>
#endif

namespace nbnn {
namespace {

namespace fs = std::filesystem;

constexpr size_t kLongestTransfer = size_t{1} << 30;
constexpr std::string_view kTemporaryStart = ".nbnn-", kTemporaryEnd = ".tmp";

fs::path toPath(const std::string& text) {
  fs::path path = std::u8string(text.begin(), text.end());
#ifdef _WIN32
  // Past 260 characters, Windows takes only whole, normalized paths with a prefix. The margin is
  // for the names that are added to a path.
  constexpr size_t kLongestPlainPath = 200;
  std::wstring whole(GetFullPathNameW(path.c_str(), 0, nullptr, nullptr), L'\0');
  whole.resize(GetFullPathNameW(path.c_str(), whole.size(), whole.data(), nullptr));
  // The parent of a folder at the top, which would stand for the device.
  if (whole.ends_with(L':')) return whole + L'\\';
  if (whole.size() > kLongestPlainPath && !whole.starts_with(LR"(\\?\)"))
    return whole.starts_with(LR"(\\)") ? LR"(\\?\UNC)" + whole.substr(1) : LR"(\\?\)" + whole;
#endif
  return path;
}

std::string toText(const fs::path& path) {
  const std::u8string text = path.u8string();
  return {text.begin(), text.end()};
}

Error fileError(const char* action, const std::string& path, std::error_code cause) {
  const bool isMissing = cause == std::errc::no_such_file_or_directory;
  return {isMissing ? "FILE_NOT_FOUND" : "IO_ERROR",
          "Cannot " + std::string(action) + " " + path + ": " +
              (isMissing ? "no such file or folder" : cause.message()),
          cause.default_error_condition().value()};
}

}  // namespace

#ifdef _WIN32

constexpr DWORD kShareAll = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;

static HANDLE toHandle(intptr_t handle) { return reinterpret_cast<HANDLE>(handle); }

static OVERLAPPED at(uint64_t offset) {
  OVERLAPPED place{};
  place.Offset = static_cast<DWORD>(offset);
  place.OffsetHigh = static_cast<DWORD>(offset >> 32);
  return place;
}

static std::error_code lastError() {
  // MinGW's library takes the system's codes for errno values, so the ones that matter are named.
  switch (const DWORD code = GetLastError()) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
      return std::make_error_code(std::errc::no_such_file_or_directory);
    case ERROR_DISK_FULL:
    case ERROR_HANDLE_DISK_FULL:
      return std::make_error_code(std::errc::no_space_on_device);
    case ERROR_ACCESS_DENIED:
      return std::make_error_code(std::errc::permission_denied);
    default:
      return {static_cast<int>(code), std::system_category()};
  }
}

File::File(const std::string& path, Mode mode, const std::string& shownAs)
    : name_(shownAs.empty() ? path : shownAs) {
  const DWORD creation = mode == Mode::kRead     ? OPEN_EXISTING
                         : mode == Mode::kCreate ? CREATE_NEW
                                                 : OPEN_ALWAYS;
  handle_ = reinterpret_cast<intptr_t>(
      CreateFileW(toPath(path).c_str(), GENERIC_READ | (mode == Mode::kRead ? 0 : GENERIC_WRITE),
                  kShareAll, nullptr, creation, FILE_ATTRIBUTE_NORMAL, nullptr));
  check(toHandle(handle_) != INVALID_HANDLE_VALUE, mode == Mode::kRead ? "read" : "save");
}

File::~File() { CloseHandle(toHandle(handle_)); }

size_t File::size() const {
  LARGE_INTEGER size;
  check(GetFileSizeEx(toHandle(handle_), &size), "read");
  return size.QuadPart;
}

static int64_t readSome(intptr_t file, size_t offset, std::span<uint8_t> target) {
  OVERLAPPED place = at(offset);
  DWORD count = 0;
  const bool read = ReadFile(toHandle(file), target.data(), target.size(), &count, &place);
  return read || GetLastError() == ERROR_HANDLE_EOF ? int64_t{count} : -1;
}

static int64_t writeSome(intptr_t file, size_t offset, ByteSpan bytes) {
  OVERLAPPED place = at(offset);
  DWORD count = 0;
  return WriteFile(toHandle(file), bytes.data(), bytes.size(), &count, &place) ? int64_t{count}
                                                                               : -1;
}

void File::resize(size_t bytes) {
  FILE_END_OF_FILE_INFO end{};
  end.EndOfFile.QuadPart = static_cast<LONGLONG>(bytes);
  check(SetFileInformationByHandle(toHandle(handle_), FileEndOfFileInfo, &end, sizeof end), "save");
}

void File::sync() { check(FlushFileBuffers(toHandle(handle_)), "save"); }

bool File::tryLock() {
  // A locked byte cannot be read, so it lies where a program that copies the folder never looks.
  OVERLAPPED place = at(uint64_t{1} << 40);
  const bool locked = LockFileEx(
      toHandle(handle_), LOCKFILE_EXCLUSIVE_LOCK | LOCKFILE_FAIL_IMMEDIATELY, 0, 1, 0, &place);
  check(locked || GetLastError() == ERROR_LOCK_VIOLATION, "lock");
  return locked;
}

std::shared_ptr<uint8_t> File::map(size_t /*bytes*/) const {
  // A mapping alone does not keep the content of a file that is removed. An open handle does.
  HANDLE process = GetCurrentProcess(), copy = nullptr;
  check(
      DuplicateHandle(process, toHandle(handle_), process, &copy, 0, FALSE, DUPLICATE_SAME_ACCESS),
      "map");
  const std::shared_ptr<void> file(copy, CloseHandle);
  HANDLE mapping = CreateFileMappingW(copy, nullptr, PAGE_READONLY, 0, 0, nullptr);
  check(mapping != nullptr, "map");
  const std::shared_ptr<void> closesMapping(mapping, CloseHandle);
  void* start = MapViewOfFile(mapping, FILE_MAP_READ, 0, 0, 0);
  check(start != nullptr, "map");
  return {static_cast<uint8_t*>(start), [file](uint8_t* pages) { UnmapViewOfFile(pages); }};
}

// Replaces even a file that is open. NTFS can, but FAT and most network drives cannot.
static bool renameAsPosix(const fs::path& from, const fs::path& to) {
  constexpr auto kRenameInfoEx = static_cast<FILE_INFO_BY_HANDLE_CLASS>(22);
  constexpr DWORD kReplaceIfExists = 1, kPosixSemantics = 2;
  std::error_code error;
  const std::wstring name = fs::absolute(to, error).native();
  if (error) return false;
  std::vector<FILE_RENAME_INFO> info(2 + name.size() * sizeof(wchar_t) / sizeof(FILE_RENAME_INFO));
  info[0].Flags = kReplaceIfExists | kPosixSemantics;
  info[0].FileNameLength = name.size() * sizeof(wchar_t);
  std::memcpy(reinterpret_cast<char*>(info.data()) + offsetof(FILE_RENAME_INFO, FileName),
              name.data(), info[0].FileNameLength);
  HANDLE file = CreateFileW(from.c_str(), GENERIC_WRITE | DELETE, kShareAll, nullptr, OPEN_EXISTING,
                            FILE_FLAG_WRITE_THROUGH, nullptr);
  if (file == INVALID_HANDLE_VALUE) return false;
  const bool renamed =
      SetFileInformationByHandle(file, kRenameInfoEx, info.data(), info.size() * sizeof info[0]);
  if (renamed) FlushFileBuffers(file);
  CloseHandle(file);
  return renamed;
}

static bool renameFile(const fs::path& from, const fs::path& to) {
  // Virus scanners hold a file for a moment, and readers that poll leave only short gaps.
  constexpr ULONGLONG kPatienceMs = 3000;
  for (const ULONGLONG start = GetTickCount64();; Sleep(1)) {
    if (renameAsPosix(from, to) ||
        MoveFileExW(from.c_str(), to.c_str(), MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH))
      return true;
    const DWORD code = GetLastError();
    const bool isHeld = code == ERROR_ACCESS_DENIED || code == ERROR_SHARING_VIOLATION;
    if (!isHeld || GetTickCount64() - start > kPatienceMs) return false;
  }
}

// Unlike DeleteFile, this takes a file that is mapped. It goes when its last handle is closed.
bool tryRemoveFile(const std::string& path) {
  HANDLE file = CreateFileW(toPath(path).c_str(), DELETE, kShareAll, nullptr, OPEN_EXISTING,
                            FILE_FLAG_DELETE_ON_CLOSE | FILE_FLAG_OPEN_REPARSE_POINT, nullptr);
  return file != INVALID_HANDLE_VALUE && CloseHandle(file);
}

void syncFolder(const std::string& /*path*/) {}

#else

static std::error_code lastError() { return {errno, std::generic_category()}; }

template <typename Call>
static auto uninterrupted(Call call) {
  auto result = call();
  while (result < 0 && errno == EINTR) result = call();
  return result;
}

File::File(const std::string& path, Mode mode, const std::string& shownAs)
    : name_(shownAs.empty() ? path : shownAs) {
  const int flags =
      mode == Mode::kRead ? O_RDONLY : O_RDWR | O_CREAT | (mode == Mode::kCreate ? O_EXCL : 0);
  handle_ = uninterrupted([&] { return open(path.c_str(), flags | O_CLOEXEC, 0666); });
  check(handle_ >= 0, mode == Mode::kRead ? "read" : "save");
}

File::~File() { close(handle_); }

size_t File::size() const {
  struct stat status {};
  check(fstat(handle_, &status) == 0, "read");
  return status.st_size;
}

static int64_t readSome(intptr_t file, size_t offset, std::span<uint8_t> target) {
  return uninterrupted([&] { return pread(file, target.data(), target.size(), offset); });
}

static int64_t writeSome(intptr_t file, size_t offset, ByteSpan bytes) {
  return uninterrupted([&] { return pwrite(file, bytes.data(), bytes.size(), offset); });
}

void File::resize(size_t bytes) {
  check(uninterrupted([&] { return ftruncate(handle_, bytes); }) == 0, "save");
}

static bool syncToDisk(int file) {
#ifdef __APPLE__
  // There, fsync leaves the data in the drive's cache. File systems that lack the full form say so
  // with various codes. But a failure of the disk stands, since a second sync could report success.
  if (uninterrupted([&] { return fcntl(file, F_FULLFSYNC); }) == 0) return true;
  if (errno == EIO || errno == ENOSPC || errno == EDQUOT) return false;
#endif
  return uninterrupted([&] { return fsync(file); }) == 0;
}

void File::sync() {
#ifdef __APPLE__
  check(syncToDisk(handle_), "save");
#else
  check(uninterrupted([&] { return fdatasync(handle_); }) == 0, "save");
#endif
}

bool File::tryLock() {
  // Unlike those of fcntl, this lock also keeps out other threads of the process.
  const bool locked = uninterrupted([&] { return flock(handle_, LOCK_EX | LOCK_NB); }) == 0;
  check(locked || errno == EWOULDBLOCK, "lock");
  return locked;
}

std::shared_ptr<uint8_t> File::map(size_t bytes) const {
  void* start = mmap(nullptr, bytes, PROT_READ, MAP_SHARED, handle_, 0);
  check(start != MAP_FAILED, "map");
  return {static_cast<uint8_t*>(start), [bytes](uint8_t* pages) { munmap(pages, bytes); }};
}

bool tryRemoveFile(const std::string& path) { return unlink(path.c_str()) == 0; }

static bool renameFile(const fs::path& from, const fs::path& to) {
  return ::rename(from.c_str(), to.c_str()) == 0;
}

void syncFolder(const std::string& path) {
  const int folder = open(path.empty() ? "." : path.c_str(), O_RDONLY | O_CLOEXEC);
  const bool isSynced = folder >= 0 && syncToDisk(folder);
  const std::error_code cause = lastError();
  if (folder >= 0) close(folder);
  // One may write to a folder that one may not read, and not every file system syncs folders.
  constexpr int kHarmless[] = {EACCES, EPERM, EINVAL, ENOTSUP, EBADF, EROFS};
  if (!isSynced && std::ranges::count(kHarmless, cause.value()) == 0)
    throw fileError("sync the folder", path, cause);
}

#endif

void File::check(bool succeeded, const char* action) const {
  if (!succeeded) throw fileError(action, name_, lastError());
}

size_t File::read(size_t offset, std::span<uint8_t> target) const {
  size_t done = 0;
  while (done < target.size()) {
    const int64_t count =
        readSome(handle_, offset + done,
                 target.subspan(done, std::min(kLongestTransfer, target.size() - done)));
    check(count >= 0, "read");
    if (count == 0) break;
    done += count;
  }
  return done;
}

void File::write(size_t offset, ByteSpan bytes) {
  while (!bytes.empty()) {
    const int64_t count =
        writeSome(handle_, offset, bytes.first(std::min(kLongestTransfer, bytes.size())));
    check(count > 0, "save");
    offset += count;
    bytes = bytes.subspan(count);
  }
}

void replaceFile(const std::string& path, const std::function<void(File&)>& write,
                 const std::function<void()>& onReplaced) {
  // A link stays a link: it is the file behind it that is replaced.
  std::error_code ignored;
  const fs::path target = fs::is_symlink(toPath(path), ignored) && fs::exists(toPath(path), ignored)
                              ? fs::canonical(toPath(path), ignored)
                              : toPath(path);
  const fs::file_status existing = fs::status(target, ignored);
  if (fs::exists(existing) && !fs::is_regular_file(existing)) {
    throw Error("IO_ERROR", "Cannot save " + path + ": it exists and is not a regular file");
  }
  std::random_device random;
  const fs::path temporary =
      target.parent_path() / (std::string(kTemporaryStart) + std::to_string(random()) +
                              std::to_string(random()) + std::string(kTemporaryEnd));
  try {
    {
      File file(toText(temporary), File::Mode::kCreate, path);
      if (fs::exists(existing)) fs::permissions(temporary, existing.permissions(), ignored);
      write(file);
      file.sync();
    }
    if (!renameFile(temporary, target)) throw fileError("save", path, lastError());
  } catch (...) {
    fs::remove(temporary, ignored);
    throw;
  }
  if (onReplaced) onReplaced();
  syncFolder(toText(target.parent_path()));
}

bool isTemporaryName(const std::string& name) {
  return name.starts_with(kTemporaryStart) && name.ends_with(kTemporaryEnd);
}

void makeFolder(const std::string& path) {
  std::error_code error;
  if (fs::is_directory(toPath(path), error)) return;
  const fs::path parent = toPath(path).parent_path();
  if (!parent.empty() && parent != toPath(path)) makeFolder(toText(parent));
  fs::create_directory(toPath(path), error);
  if (error) throw fileError("make the folder", path, error);
  syncFolder(toText(parent));
}

std::vector<std::string> listFolder(const std::string& path) {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator entry(toPath(path), error);
       !error && entry != fs::directory_iterator(); entry.increment(error)) {
    names.push_back(toText(entry->path().filename()));
  }
  if (error) throw fileError("read", path, error);
  return names;
}

bool fileExists(const std::string& path) {
  std::error_code ignored;
  return fs::exists(toPath(path), ignored);
}

bool isRegularFile(const std::string& path) {
  std::error_code ignored;
  return fs::is_regular_file(toPath(path), ignored);
}

}  // namespace nbnn
