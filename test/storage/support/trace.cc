// Preloaded into a process, this records what it does to the files under $TRACED in $TRACE, for
// power-cut.ts. Syncs are recorded and not carried out. While $FAULT exists, one of a file fails
// if that is empty, and one of a folder if it holds the number of the sync from now on.
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdarg>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#define REAL(name) reinterpret_cast<decltype(&(name))>(dlsym(RTLD_NEXT, #name))

namespace {

enum Kind : uint8_t { kCreate, kWrite, kResize, kSync, kSyncFolder, kRename, kRemove };

pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

// Calls are recorded in the order in which they took effect.
struct Turn {
  Turn() { pthread_mutex_lock(&mutex); }
  ~Turn() { pthread_mutex_unlock(&mutex); }
};

// The name within the traced folder, or null.
const char* nameOf(const char* path) {
  const char* folder = getenv("TRACED");
  if (folder == nullptr) return nullptr;
  const size_t length = strlen(folder);
  return strncmp(path, folder, length) == 0 && path[length] == '/' ? path + length + 1 : nullptr;
}

struct OpenFile {
  explicit OpenFile(int file) {
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    const ssize_t length = readlink(link, path, sizeof path - 2);
    if (length > 0) path[length] = '/';
    fstat(file, &status);
  }

  bool isTraced() const { return nameOf(path) != nullptr; }

  char path[4096] = {};
  struct stat status {};
};

void record(Kind kind, uint64_t inode, uint64_t number, const void* bytes, size_t length) {
  static FILE* trace = fopen(getenv("TRACE"), "ab");
  const uint64_t head[] = {kind, inode, number, length};
  fwrite(head, sizeof head, 1, trace);
  fwrite(bytes, 1, length, trace);
  fflush(trace);
}

bool isFaulty(bool isFolder) {
  static int folderSyncs = 0;
  FILE* fault = fopen(getenv("FAULT"), "r");
  if (fault == nullptr) return false;
  char text[16] = {};
  const bool isForFolder = fgets(text, sizeof text, fault) != nullptr;
  fclose(fault);
  return isFolder == isForFolder && (!isFolder || ++folderSyncs == strtol(text, nullptr, 10));
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

int open(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const int mode = (flags & O_CREAT) != 0 ? va_arg(rest, int) : 0;
  va_end(rest);
  const char* name = nameOf(path);
  if (name == nullptr) return REAL(open)(path, flags, mode);
  const Turn turn;
  const bool isNew = access(path, F_OK) != 0;
  const int file = REAL(open)(path, flags, mode);
  if (file >= 0 && isNew) record(kCreate, OpenFile(file).status.st_ino, 0, name, strlen(name));
  return file;
}

ssize_t pwrite(int file, const void* bytes, size_t length, off_t offset) {
  const Turn turn;
  const OpenFile open(file);
  const ssize_t count = REAL(pwrite)(file, bytes, length, offset);
  if (count > 0 && open.isTraced()) record(kWrite, open.status.st_ino, offset, bytes, count);
  return count;
}

int ftruncate(int file, off_t length) noexcept {
  const Turn turn;
  const OpenFile open(file);
  if (open.isTraced()) record(kResize, open.status.st_ino, length, "", 0);
  return REAL(ftruncate)(file, length);
}

int fsync(int file) {
  const Turn turn;
  const OpenFile open(file);
  // The parent of the folder is not traced.
  if (!open.isTraced()) return 0;
  const bool isFolder = S_ISDIR(open.status.st_mode);
  if (isFaulty(isFolder)) return errno = EIO, -1;
  record(isFolder ? kSyncFolder : kSync, open.status.st_ino, 0, "", 0);
  return 0;
}

int fdatasync(int file) { return fsync(file); }

int rename(const char* from, const char* to) noexcept {
  const Turn turn;
  const int result = REAL(rename)(from, to);
  if (result != 0 || nameOf(from) == nullptr) return result;
  char names[1024];
  record(kRename, 0, 0, names, snprintf(names, sizeof names, "%s/%s", nameOf(from), nameOf(to)));
  return 0;
}

int remove(const char* path) noexcept {
  const Turn turn;
  const char* name = nameOf(path);
  const int result = REAL(remove)(path);
  if (result == 0 && name != nullptr) record(kRemove, 0, 0, name, strlen(name));
  return result;
}

// The addon is built with large files in mind, under which these have other names.
int open64(const char*, int, ...) __attribute__((alias("open")));
ssize_t pwrite64(int, const void*, size_t, off_t) __attribute__((alias("pwrite")));
int ftruncate64(int, off_t) noexcept __attribute__((alias("ftruncate")));

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
