#pragma once

#include <cstddef>
#include <span>

#ifdef DAPL_WITH_TSAN
#include <sanitizer/tsan_interface.h>

#include <array>
#include <atomic>
#include <cstdio>

#include "common/sys/net/socket_address.hpp"
#endif

/// Tells ThreadSanitizer of the order that passes where it cannot look: through memory that is mapped twice,
/// raw system calls, and other processes. In any other build, all this is empty.
namespace dapl::ordering {

#ifdef DAPL_WITH_TSAN

/// The medium between two ends. What one does before it sends comes before what the other does after it
/// receives.
class Medium {
 public:
  /// Of all datagrams.
  Medium() = default;

  static Medium of_shared_memory(std::size_t name) { return Medium(name); }
  static Medium of_socket(int socket) {
    return Medium(std::size_t{SocketAddress::of_socket(socket).port()} +
                  SocketAddress::of_peer(socket).port());
  }

  // The ordering may also pass through another process, to the program or from it. Only the addresses of
  // stdin and stdout are used: the program and the libraries all know them.
  void before_sending() const {
    __tsan_release(token_);
    __tsan_release(stdout);
  }
  void after_receiving() const {
    __tsan_acquire(token_);
    __tsan_acquire(stdin);
  }

 private:
  explicit Medium(std::size_t name) : token_(&tokens[name % tokens.size()]) {}

  static inline std::array<long, 4096> tokens;
  long* token_ = tokens.data();
};

/// Stores bytes that a program may poll, and returns true; or leaves that to the caller. The sanitizer knows
/// no fences, and pairs a store with a load only at the very same address.
inline bool store_polled(std::byte* place, std::span<const std::byte> bytes) {
  for (const std::byte byte : bytes) std::atomic_ref(*place++).store(byte, std::memory_order_release);
  return true;
}

#else

struct Medium {
  static Medium of_shared_memory(std::size_t) { return {}; }
  static Medium of_socket(int) { return {}; }
  void before_sending() const {}
  void after_receiving() const {}
};

inline bool store_polled(std::byte*, std::span<const std::byte>) { return false; }

#endif

}  // namespace dapl::ordering
