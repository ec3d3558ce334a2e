#include "core/memory.h"

#include <cstring>
#include <new>
#include <system_error>

#include "core/arithmetic.h"
#include "core/error.h"

#ifdef _WIN32
#include <windows.h>
#include <filesystem>
#else
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <cerrno>
#endif

namespace nbnn {
namespace {

constexpr size_t kLargeBlock = size_t{256} << 10;

Error mappingFailed(const std::string& path, int cause) {
  return {"IO_ERROR", "Cannot map " + path + ": " + std::system_category().message(cause)};
}

}  // namespace

#ifdef _WIN32

static std::shared_ptr<uint8_t> allocatePages(size_t bytes) {
  void* start = VirtualAlloc(nullptr, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
  if (start == nullptr) throw std::bad_alloc();
  return {static_cast<uint8_t*>(start), [](uint8_t* pages) { VirtualFree(pages, 0, MEM_RELEASE); }};
}

MappedFile mapFile(const std::string& path) {
  const std::filesystem::path name(std::u8string(path.begin(), path.end()));
  HANDLE file = CreateFileW(name.c_str(), GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_DELETE,
                            nullptr, OPEN_EXISTING, FILE_ATTRIBUTE_NORMAL, nullptr);
  if (file == INVALID_HANDLE_VALUE) throw mappingFailed(path, GetLastError());
  const std::shared_ptr<void> closesFile(file, CloseHandle);
  LARGE_INTEGER size;
  if (!GetFileSizeEx(file, &size)) throw mappingFailed(path, GetLastError());
  if (size.QuadPart == 0) return {};
  HANDLE mapping = CreateFileMappingW(file, nullptr, PAGE_READONLY, 0, 0, nullptr);
  if (mapping == nullptr) throw mappingFailed(path, GetLastError());
  const std::shared_ptr<void> closesMapping(mapping, CloseHandle);
  void* start = MapViewOfFile(mapping, FILE_MAP_READ, 0, 0, 0);
  if (start == nullptr) throw mappingFailed(path, GetLastError());
  return {{static_cast<uint8_t*>(start), UnmapViewOfFile}, static_cast<size_t>(size.QuadPart)};
}

void advise(const void* /*start*/, size_t /*bytes*/, Access /*access*/) {}

#else

static std::shared_ptr<uint8_t> allocatePages(size_t bytes) {
  constexpr size_t kHugePage = size_t{2} << 20;
  const size_t reserved = bytes + kHugePage;
  void* start = mmap(nullptr, reserved, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  const auto address = reinterpret_cast<uintptr_t>(start);
  uint8_t* aligned = static_cast<uint8_t*>(start) + (roundUp(address, kHugePage) - address);
#ifdef MADV_HUGEPAGE
  if (bytes >= kHugePage) madvise(aligned, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
#endif
  return {aligned, [start, reserved](uint8_t*) { munmap(start, reserved); }};
}

MappedFile mapFile(const std::string& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) throw mappingFailed(path, errno);
  const std::shared_ptr<void> closesFile(nullptr, [file](void*) { close(file); });
  struct stat status {};
  if (fstat(file, &status) != 0) throw mappingFailed(path, errno);
  const auto size = static_cast<size_t>(status.st_size);
  if (size == 0) return {};
  void* start = mmap(nullptr, size, PROT_READ, MAP_SHARED, file, 0);
  if (start == MAP_FAILED) throw mappingFailed(path, errno);
  return {{static_cast<uint8_t*>(start), [size](uint8_t* pages) { munmap(pages, size); }}, size};
}

void advise(const void* start, size_t bytes, Access access) {
  const size_t intoPage = reinterpret_cast<uintptr_t>(start) % sysconf(_SC_PAGESIZE);
  madvise(const_cast<uint8_t*>(static_cast<const uint8_t*>(start)) - intoPage, bytes + intoPage,
          access == Access::kScattered ? MADV_RANDOM : MADV_WILLNEED);
}

#endif

std::shared_ptr<uint8_t> allocate(size_t bytes) {
  if (bytes >= kLargeBlock) return allocatePages(bytes);
  void* start = ::operator new (bytes, std::align_val_t{kCacheLine});
  std::memset(start, 0, bytes);
  return {static_cast<uint8_t*>(start),
          [](uint8_t* block) { ::operator delete (block, std::align_val_t{kCacheLine}); }};
}

}  // namespace nbnn
