#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <span>

#include "dapl/soft/shm/channel.hpp"

/// Copies that the initiator makes by itself, straight into or out of the target's process.
///
/// The target checks a key once and puts the region into the connection's grant table; the initiator then
/// only checks bounds and rights. The copier marks the grant in use and then checks its key; the owner clears
/// the key and then checks the mark. So either the copy does not start, or the owner knows of it.
namespace dapl::soft {

/// Beside DAT's rights. Every registered region has it in its own domain, as on verbs.
constexpr unsigned local_read_right = 0x100;

/// Registered memory, as a key gives it.
struct Extent {
  std::uint64_t begin = 0;
  std::uint64_t length = 0;
  std::uint64_t origin = 0;  // What to add to an address that the peer names.
  unsigned rights = 0;
};

/// The target's side.
class Grantor {
 public:
  /// The kernel must let us observe the peer.
  explicit Grantor(const ShmChannel& channel)
      : segment_(channel.segment()), grants_(channel.incoming().grants) {}

  void grant(std::size_t index, std::uint32_t key, const Extent& extent) noexcept;
  /// False, and nothing changes, if a copy is using the grant.
  bool try_revoke(std::size_t index) noexcept;
  /// No copy begins with the grant any more. False while a copy may still be inside the kernel, which a
  /// stopped or dead peer's is not; the caller retries.
  [[nodiscard]] bool revoke(std::size_t index) noexcept;

 private:
  [[nodiscard]] bool in_use(std::size_t index) const noexcept {
    return grants_.use().in_use.load() == index + 1;
  }

  const ShmSegment& segment_;
  GrantTable grants_;
};

/// The initiator's side.
class DirectCopier {
 public:
  /// A rendezvous pulls from the source of the peer's frame, and pushes to the destination of ours. Those
  /// need no remote right, and have no offsets.
  enum class Direction { write, read, pull, push };
  enum class Outcome { copied, not_granted, fault };

  explicit DirectCopier(const ShmChannel& channel)
      : segment_(channel.segment()), grants_(channel.outgoing().grants) {}

  /// False once the kernel has refused a copy, as Yama and most containers do.
  [[nodiscard]] bool usable() const { return usable_; }
  [[nodiscard]] bool target_polls() const { return segment_.peer_polls(); }

  struct Local {
    std::span<const iovec> parts;
    std::size_t size;
  };
  struct Target {
    std::uint32_t key;
    std::uint64_t address;
    std::uint64_t length;  // Of all that is left of the request, of which `local` may be only the start.
  };
  /// The last `tail` bytes are stored after the others.
  Outcome copy(Direction direction, Local local, const Target& target, std::size_t tail) noexcept;

 private:
  [[nodiscard]] std::optional<std::uint32_t> index_of(std::uint32_t key) const noexcept;
  bool peer_is_alive() noexcept;

  const ShmSegment& segment_;
  GrantTable grants_;
  bool usable_ = true;
  timespec last_seen_{};
};

}  // namespace dapl::soft
