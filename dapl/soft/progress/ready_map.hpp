#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>

#include "dapl/soft/limits.hpp"

namespace dapl::soft {

/// Which of an HCA's queue pairs need a progress call. Its peers on the host map it too, so that one cache
/// line tells a poller of all their traffic.
///
/// The map only says where to look, so no content can corrupt memory; but a peer that scribbles on it can
/// cost the others a wake-up. A writer that stops or dies half-way cannot, since each sets every level, from
/// the leaf up.
class ReadyMap {
 public:
  /// A full barrier. `id` is taken modulo the capacity.
  void set(std::uint32_t id) noexcept {
    id %= max_queue_pairs;
    std::uint64_t first = 0;
    if (first_.compare_exchange_strong(first, id + 1U) || first == id + 1U) return;
    leaves_[id / width].fetch_or(bit(id));
    branches_[id / width / width].fetch_or(bit(id / width));
    root_.fetch_or(bit(id / width / width));
  }

  [[nodiscard]] bool any(std::memory_order order = std::memory_order_seq_cst) const noexcept {
    return (first_.load(order) | root_.load(order)) != 0;
  }

  /// Clears the ids that are set, and calls `visit` with each.
  void take(const auto& visit) noexcept {
    if (const std::uint64_t first = take_word(first_); first != 0)
      visit(static_cast<std::uint32_t>((first - 1) % max_queue_pairs));
    take_bits(root_, 0, [&](std::uint32_t branch) {
      take_bits(branches_[branch], branch,
                [&](std::uint32_t leaf) { take_bits(leaves_[leaf], leaf, visit); });
    });
  }

  /// Whether a thread of the owner's polls the map. Otherwise its doorbell must ring after `set`.
  [[nodiscard]] bool is_polled() const noexcept { return polled_.load() != 0; }
  void set_polled(bool polled) noexcept { polled_.store(polled ? 1 : 0); }

 private:
  using Word = std::atomic<std::uint64_t>;
  static constexpr std::uint32_t width = 64;
  static_assert(width * width * width == max_queue_pairs && Word::is_always_lock_free);

  static constexpr std::uint64_t bit(std::uint32_t number) { return std::uint64_t{1} << (number % width); }
  static std::uint64_t take_word(Word& word) noexcept { return word.load() != 0 ? word.exchange(0) : 0; }
  static void take_bits(Word& word, std::uint32_t index, const auto& visit) noexcept {
    for (std::uint64_t bits = take_word(word); bits != 0; bits &= bits - 1)
      visit(index * width + static_cast<std::uint32_t>(std::countr_zero(bits)));
  }

  /// One id, plus 1. A lone message thus costs one cache line, where the tree would cost three in a row.
  alignas(cache_line) Word first_;
  Word root_;
  alignas(2 * cache_line) std::atomic<std::uint32_t> polled_;  // Processors fetch lines in pairs.
  alignas(cache_line) std::array<Word, width> branches_;
  std::array<Word, std::size_t{width} * width> leaves_;
};

}  // namespace dapl::soft
