#pragma once

#include <cstddef>
#include <cstdint>

#include "common/util/prefetch.hpp"

namespace dapl::soft {

constexpr std::uint32_t whole_lines(std::uint32_t size) {
  return (size + std::uint32_t{cache_line - 1}) & ~std::uint32_t{cache_line - 1};
}

constexpr std::uint32_t max_queue_pairs = std::uint32_t{1} << 18;
constexpr std::size_t max_segments = 16;
constexpr std::uint32_t max_reads = 64;
constexpr std::uint32_t max_message_size = std::uint32_t{1} << 31;
constexpr std::uint32_t max_datagram_size = 4096;
constexpr std::uint32_t max_regions = std::uint32_t{1} << 20;

/// How many MRs a connection may cache, and so can have granted to its peer.
constexpr std::size_t key_cache_size = 32;

/// How many SRQ receives may be reserved for one connection at a time.
constexpr std::uint32_t max_reserved_receives = 32;

/// The bytes that one progress call may move, which keeps it fair to other connections and threads.
constexpr std::size_t progress_budget = std::size_t{4} << 20;

}  // namespace dapl::soft
