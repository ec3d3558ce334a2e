// Linked into the macOS addons that Zig builds, with hidden visibility. The operators of Zig's
// libc++ are weak exports, for which the loader would substitute those of the system's C++ library,
// and the addon cannot catch that library's std::bad_alloc. Every form that the addon uses must be
// here: one that is missing brings all of libc++'s back, which check-macos.ts notices.
#include <algorithm>
#include <cstdlib>
#include <new>

using std::align_val_t;
using std::nothrow_t;

static void* orThrow(void* block) { return block != nullptr ? block : throw std::bad_alloc(); }

void* operator new(size_t bytes, const nothrow_t&) noexcept {
  return std::malloc(std::max<size_t>(bytes, 1));
}

void* operator new(size_t bytes, align_val_t alignment, const nothrow_t&) noexcept {
  void* block = nullptr;
  const size_t boundary = std::max(static_cast<size_t>(alignment), sizeof block);
  return posix_memalign(&block, boundary, std::max<size_t>(bytes, 1)) == 0 ? block : nullptr;
}

void* operator new(size_t bytes) { return orThrow(operator new(bytes, std::nothrow)); }
void* operator new(size_t bytes, align_val_t alignment) {
  return orThrow(operator new(bytes, alignment, std::nothrow));
}
void* operator new[](size_t bytes) { return operator new(bytes); }
void* operator new[](size_t bytes, align_val_t alignment) { return operator new(bytes, alignment); }

void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, size_t) noexcept { std::free(block); }
void operator delete(void* block, align_val_t) noexcept { std::free(block); }
void operator delete(void* block, size_t, align_val_t) noexcept { std::free(block); }
void operator delete[](void* block) noexcept { std::free(block); }
void operator delete[](void* block, size_t) noexcept { std::free(block); }
void operator delete[](void* block, align_val_t) noexcept { std::free(block); }
void operator delete[](void* block, size_t, align_val_t) noexcept { std::free(block); }
