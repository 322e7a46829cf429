#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

/// What the messages carry. Checking every byte of each would measure the check, so a message has
/// its number stamped on both ends, and only the last of a run is compared in full.
namespace dapl::bench {

using Bytes = std::span<std::byte>;

/// Fills a message with bytes that depend on their place and on `seed`.
void fill(Bytes message, std::uint64_t seed);

/// Throws unless the message is what fill() and then stamp() make.
void verify(Bytes message, std::uint64_t seed, std::uint64_t number);

[[noreturn]] void wrong_stamp(std::uint64_t number);

/// The last 8 bytes always hold the whole number, if there are that many.
inline void stamp(Bytes message, std::uint64_t number) {
  if (message.size() >= 2 * sizeof number) std::memcpy(message.data(), &number, sizeof number);
  if (message.size() >= sizeof number) {
    std::memcpy(message.last(sizeof number).data(), &number, sizeof number);
  } else {
    std::memcpy(message.data(), &number, message.size());
  }
}

inline void check_stamp(Bytes message, std::uint64_t number) {
  const auto differs = [&](Bytes part) { return std::memcmp(part.data(), &number, part.size()) != 0; };
  if (message.size() >= 2 * sizeof number && differs(message.first(sizeof number))) wrong_stamp(number);
  if (message.size() >= sizeof number ? differs(message.last(sizeof number)) : differs(message))
    wrong_stamp(number);
}

/// Makes no DAT call, as an MPI that polls the end of its buffer.
inline void await_tail(Bytes message, std::uint64_t number) {
  const std::atomic_ref tail(*reinterpret_cast<std::uint64_t*>(message.last(sizeof number).data()));
  while (tail.load(std::memory_order_acquire) != number) {
  }
  check_stamp(message, number);
}

}  // namespace dapl::bench
