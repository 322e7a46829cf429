#include "test/faults/heap.hpp"

#include <link.h>
#include <malloc.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace dapl::test::heap {
namespace {

std::atomic<std::ptrdiff_t> in_use{0};
std::atomic<std::ptrdiff_t> successes_left{0};
std::atomic<std::ptrdiff_t> failures_left{0};
std::atomic<bool> any_failed{false};

}  // namespace

std::ptrdiff_t blocks_in_use() { return in_use; }

Shortage::Shortage(std::ptrdiff_t successes, std::ptrdiff_t failures) {
  any_failed = false;
  successes_left = successes;
  failures_left = failures;
}

Shortage::~Shortage() { failures_left = 0; }

bool has_failed() { return any_failed; }

}  // namespace dapl::test::heap

#if !defined(DAPL_WITH_ASAN) && !defined(DAPL_WITH_TSAN)

// NOLINTBEGIN(bugprone-reserved-identifier): these are glibc's names.
extern "C" void* __libc_malloc(std::size_t size);
extern "C" void __libc_free(void* block);
// NOLINTEND(bugprone-reserved-identifier)

namespace dapl::test::heap {
namespace {

constexpr auto relaxed = std::memory_order_relaxed;

/// Walks the loader's link map, which only grows in this program. dladdr takes a lock, and
/// _dl_find_object needs glibc 2.35. An object's code lies between its base and its dynamic section.
bool is_under_test(void* code) noexcept {
  const auto address = reinterpret_cast<std::uintptr_t>(code);
  for (const link_map* object = _r_debug.r_map; object != nullptr; object = object->l_next) {
    if (address < object->l_addr || address >= reinterpret_cast<std::uintptr_t>(object->l_ld)) continue;
    const std::string_view name = basename(object->l_name);
    return name.starts_with("libdat2.") || name.starts_with("libdapl");
  }
  return false;
}

/// A counted block ends in a marker word. free() cannot use its return address, since operator delete
/// tail-calls it.
std::uintptr_t& last_word_of(void* block) noexcept {
  return static_cast<std::uintptr_t*>(block)[malloc_usable_size(block) / sizeof(std::uintptr_t) - 1];
}
std::uintptr_t mark_for(void* block) noexcept {
  return reinterpret_cast<std::uintptr_t>(block) ^ 0x9e3779b97f4a7c15;
}

void* allocate(std::size_t size) noexcept {
  if (failures_left.load(relaxed) > 0 && successes_left.fetch_sub(1, relaxed) <= 0 &&
      failures_left.fetch_sub(1, relaxed) > 0) {
    any_failed.store(true, relaxed);
    errno = ENOMEM;
    return nullptr;
  }
  void* block = __libc_malloc(std::max(size, size + sizeof(std::uintptr_t)));
  if (block == nullptr) return nullptr;
  last_word_of(block) = mark_for(block);
  in_use.fetch_add(1, relaxed);
  return block;
}

void release(void* block) noexcept {
  if (block != nullptr && last_word_of(block) == mark_for(block)) {
    last_word_of(block) = 0;
    in_use.fetch_sub(1, relaxed);
  }
  __libc_free(block);
}

}  // namespace
}  // namespace dapl::test::heap

namespace heap = dapl::test::heap;

extern "C" [[gnu::visibility("default"), gnu::noinline]] void* malloc(std::size_t size) noexcept {
  return heap::is_under_test(__builtin_return_address(0)) ? heap::allocate(size) : __libc_malloc(size);
}
extern "C" [[gnu::visibility("default")]] void free(void* ptr) noexcept { heap::release(ptr); }

#endif
