#pragma once

#include <sys/types.h>

#include <array>
#include <cstdint>
#include <memory>
#include <optional>

#include "dapl/soft/shm/shared_memory.hpp"

/// How the two ends of a connection find out that they share a host and a user, and then share memory.
///
/// The active end listens on an abstract Unix socket, and sends a token for it in the REQ. The passive
/// end tries to connect there before it replies; so when the reply comes, all is ready, and neither end ever
/// waits.
namespace dapl::soft {

struct BootstrapToken {
  std::array<std::uint8_t, 12> name;    // Of the socket, which anyone can see.
  std::array<std::uint8_t, 12> secret;  // Proves that the connecting process has seen the REQ.
};

struct LocalChannel {
  Descriptor socket;
  std::unique_ptr<SharedMemory> memory;
  pid_t peer;
};

class ShmBootstrap {
 public:
  ShmBootstrap();

  [[nodiscard]] const BootstrapToken& token() const { return token_; }
  /// For the active end, once the REP has chosen shared memory. Throws if the passive end has not connected.
  [[nodiscard]] LocalChannel accept() const;

  /// For the passive end. Empty if the active end is on another host, or belongs to another user.
  static std::optional<LocalChannel> connect(const BootstrapToken& token);

 private:
  BootstrapToken token_{};
  Descriptor listener_;
};

}  // namespace dapl::soft
