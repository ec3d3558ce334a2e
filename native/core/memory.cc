#include "core/memory.h"

#include <new>

#include "core/arithmetic.h"

#ifdef _WIN32
#include <windows.h>
#else
#include <sys/mman.h>
#include <unistd.h>
#endif

namespace nbnn {
namespace {

constexpr size_t kLargeBlock = size_t{256} << 10;

}  // namespace

#ifdef _WIN32

static std::shared_ptr<uint8_t> allocatePages(size_t bytes) {
  void* start = VirtualAlloc(nullptr, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
  if (start == nullptr) throw std::bad_alloc();
  return {static_cast<uint8_t*>(start), [](uint8_t* pages) { VirtualFree(pages, 0, MEM_RELEASE); }};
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

void advise(const void* start, size_t bytes, Access access) {
  const size_t intoPage = reinterpret_cast<uintptr_t>(start) % sysconf(_SC_PAGESIZE);
  madvise(const_cast<uint8_t*>(static_cast<const uint8_t*>(start)) - intoPage, bytes + intoPage,
          access == Access::kScattered ? MADV_RANDOM : MADV_WILLNEED);
}

#endif

std::shared_ptr<uint8_t> allocate(size_t bytes) {
  if (bytes >= kLargeBlock) return allocatePages(bytes);
  // The aligned allocator of glibc asks for more than it keeps, and so cannot reuse what it freed.
  const std::shared_ptr<uint8_t> block(new uint8_t[bytes + kCacheLine](),
                                       std::default_delete<uint8_t[]>());
  const auto address = reinterpret_cast<uintptr_t>(block.get());
  return {block, block.get() + (roundUp(address, kCacheLine) - address)};
}

}  // namespace nbnn
