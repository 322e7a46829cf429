#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "dapl/cm/cm_header.hpp"
#include "dapl/cm/connection_manager.hpp"

/// The messages of the handshake, as the reference has them. docs/architecture.md has the layout.
namespace dapl::scm {

using cm_header::Extension;
using cm_header::max_private_data;
using cm_header::Operation;
using cm_header::RejectReason;

constexpr std::size_t header_size = cm_header::size;

/// An RTU (ready to use), which ends the handshake, or a DREQ (disconnect request).
using ShortMessage = std::array<std::uint8_t, 4>;
constexpr ShortMessage rtu_message{0, cm_header::protocol_version, 0, 5};
constexpr ShortMessage dreq_message{0, 0, 0xde, 0xad};

/// The TCP port for a qualifier. 0 if the qualifier has no usable port.
constexpr std::uint16_t port_of(DAT_CONN_QUAL qualifier) {
  return static_cast<std::uint16_t>(qualifier + 1000);
}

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

using Header = cm_header::Bytes;

std::vector<std::byte> encode(const Message& message);

/// The size of the private data that follows `header`. Throws Error if the header is invalid or too old.
std::size_t private_data_size(Header header);
/// `header` has passed private_data_size.
Message decode(Header header, PrivateData private_data);

}  // namespace dapl::scm
