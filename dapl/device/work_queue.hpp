#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "common/util/arithmetic.hpp"
#include "common/util/non_copyable.hpp"
#include "dapl/device/wqe.hpp"

namespace dapl {

/// The memory of one queue's WQEs, which is taken a slab at a time. A WQE never moves.
class WqeSlabs : NonCopyable {
 public:
  /// Each WQE gets `context`, and room for that many SGEs.
  WqeSlabs(void* context, std::uint32_t segments)
      : context_(context), wqe_size_(sizeof(Wqe) + segments * sizeof(Sge)) {}

  [[nodiscard]] std::uint32_t wqe_count() const { return wqe_count_; }
  /// Links up to `most` new WQEs in at `link`, which about doubles their number. False without memory.
  [[nodiscard]] bool grow(std::uint32_t most, Wqe*& link) noexcept;

 private:
  void* context_;
  std::size_t wqe_size_;
  std::uint32_t wqe_count_ = 0;
  std::vector<std::unique_ptr<std::byte[]>> slabs_;
};

/// A send or receive queue, which core and device share: a ring of WQEs that grows when it is fuller than
/// ever before. In posting order, the core posts a WQE, the device finishes it, and the core retires it.
///
/// Under the queue pair's lock, but for retiring, which is under the CQ's.
class WorkQueue : NonCopyable {
 public:
  struct Size {
    std::uint32_t depth;
    std::uint32_t segments;
    std::uint32_t reserve = 0;  // How many WQEs may be posted without room.
  };

  WorkQueue(void* context, Size size);

  [[nodiscard]] const Size& size() const { return size_; }

  // Posting:

  /// How many WQEs may be outstanding before the ring has to grow.
  [[nodiscard]] std::uint32_t capacity() const { return slabs_.wqe_count() - size_.reserve - 1; }
  /// False if the queue is full, or has no memory to grow.
  [[nodiscard]] bool make_room() noexcept;
  /// The next WQE to post, which is free even in a full queue.
  [[nodiscard]] Wqe& tail() const { return *tail_; }
  void post(Wqe& tail) noexcept {
    tail.number = ++posted_;
    tail_ = tail.next;
  }
  /// Keeps the last post, which has come out of the reserve, from counting against the depth.
  void exempt_last() noexcept { exempt_ = posted_; }
  /// Takes the last post back.
  void retract(Wqe& last) noexcept {
    --posted_;
    tail_ = &last;
  }
  [[nodiscard]] std::uint32_t posted() const { return posted_; }

  // For a device that works on the WQEs itself:

  [[nodiscard]] bool has_unfinished() const { return unfinished_ != tail_; }
  [[nodiscard]] Wqe& first_unfinished() const { return *unfinished_; }
  Wqe& finish_first() noexcept {
    Wqe& first = *unfinished_;
    unfinished_ = first.next;
    return first;
  }

  // Retiring:

  /// Frees `wqe`, and the unsignalled ones before it.
  void retire(const Wqe& wqe) noexcept { retired_.store(wqe.number, std::memory_order_release); }
  /// Whether the first `count` that were ever posted have retired.
  [[nodiscard]] bool has_retired(std::uint32_t count) const {
    return reached(retired_.load(std::memory_order_acquire), count);
  }
  [[nodiscard]] std::uint32_t outstanding() const {
    return posted_ - retired_.load(std::memory_order_acquire);
  }
  [[nodiscard]] bool idle() const { return outstanding() == 0; }

  /// From the oldest on. Takes a whole turn of the ring.
  void for_each_outstanding(const auto& visit) const {
    Wqe* wqe = tail_;
    for (std::uint32_t free = slabs_.wqe_count() - outstanding(); free > 0; --free) wqe = wqe->next;
    for (; wqe != tail_; wqe = wqe->next) visit(*wqe);
  }
  /// Takes the unfinished WQEs away from a device that is done with the queue.
  void finish_all() noexcept { unfinished_ = tail_; }

 private:
  std::uint32_t count_against_depth() noexcept;

  Wqe* tail_ = nullptr;
  Wqe* unfinished_ = nullptr;
  std::uint32_t posted_ = 0;
  std::atomic<std::uint32_t> retired_{0};
  Size size_;
  WqeSlabs slabs_;
  std::optional<std::uint32_t> exempt_;  // A WQE's number.
};

}  // namespace dapl
