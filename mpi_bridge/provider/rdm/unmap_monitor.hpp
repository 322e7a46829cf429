#pragma once

#include <array>
#include <memory>
#include <mutex>
#include <optional>

#include "common/sys/reactor.hpp"

namespace dapl::bridge::rdm {

/// Learns from a userfaultfd which pages leave the process, by munmap, mremap, madvise or brk. The kernel
/// holds such a call until the monitor's thread has read of it. That thread therefore never allocates or
/// frees.
class UnmapMonitor final : Reactor::Handler, NonCopyable {
 public:
  struct Range {
    [[nodiscard]] bool overlaps(const Range& other) const { return begin < other.end && other.begin < end; }

    std::uintptr_t begin;
    std::uintptr_t end;
  };

  /// The whole pages that the memory lies in.
  static Range pages_of(const void* memory, std::size_t size);

  /// Throws where the kernel or a sandbox forbids a userfaultfd.
  UnmapMonitor();

  /// False for memory that cannot be watched, such as a file's.
  bool watch(Range pages) noexcept;
  void unwatch(Range pages) noexcept;

  /// Whether all pages that have left can be taken. Otherwise another thread is in such a call, and their
  /// addresses may be in use again.
  [[nodiscard]] bool is_settled() const noexcept;
  /// The next pages that have left. It may be more than those.
  std::optional<Range> take() noexcept;

 private:
  void on_ready() noexcept override;

  struct UnmapPage {
    void operator()(void* page) const noexcept;
  };

  // It is unmapped only after the userfaultfd is closed, when nothing waits for the thread.
  std::unique_ptr<void, UnmapPage> probe_;
  std::mutex mutex_;
  std::array<Range, 256> departed_{};
  std::size_t count_ = 0;
  Reactor thread_{"dapl-fi-unmap"};
  Descriptor userfaultfd_;
  std::optional<Reactor::Watch> watch_;
};

}  // namespace dapl::bridge::rdm
