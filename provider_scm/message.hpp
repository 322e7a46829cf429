#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "dapl/cm/connection_manager.hpp"

/// The messages of the handshake, as the reference has them. docs/architecture.md has the layout.
namespace dapl::scm {

constexpr std::size_t header_size = 148;
constexpr std::size_t max_private_data = 68;
constexpr std::uint16_t protocol_version = 9;

/// An RTU (ready to use), which ends the handshake, or a DREQ (disconnect request).
using ShortMessage = std::array<std::uint8_t, 4>;
constexpr ShortMessage rtu_message{0, protocol_version, 0, 5};
constexpr ShortMessage dreq_message{0, 0, 0xde, 0xad};

/// The TCP port for a qualifier. 0 if the qualifier has no usable port.
constexpr std::uint16_t port_of(DAT_CONN_QUAL qualifier) {
  return static_cast<std::uint16_t>(qualifier + 1000);
}

enum class Operation : std::uint16_t { request = 1, reply = 2, consumer_reject = 3, provider_reject = 4 };

/// Why the provider rejects.
enum class RejectReason : std::uint8_t {
  unspecified,
  other_device,
  other_qualifier,
  cannot_connect,
  no_path,
  no_sa,
  no_mad_device
};

/// What our own ends add, in bytes that the reference ignores. The reference echoes them in a reject, so only
/// a request or a reply with them shows that the peer is one of ours.
struct Extension {
  DeviceKind device;
  DAT_CONN_QUAL qualifier;
  RejectReason reject_reason = RejectReason::unspecified;
};

struct Message {
  Operation operation;
  /// Has `details` if and only if there is an extension.
  QueuePairAddress queue_pair{};
  /// The sender's end of the connection. It counts only over a Unix socket, which has no such address.
  SocketAddress sender{};
  std::optional<Extension> extension{};
  std::vector<std::byte> private_data{};

  [[nodiscard]] DeviceKind device() const { return extension ? extension->device : DeviceKind::verbs; }
};

using Header = std::span<const std::byte, header_size>;

std::vector<std::byte> encode(const Message& message);

/// The size of the private data that follows `header`. Throws Error if the header is invalid or too old.
std::size_t private_data_size(Header header);
/// `header` has passed private_data_size.
Message decode(Header header, PrivateData private_data);

}  // namespace dapl::scm
