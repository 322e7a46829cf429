#pragma once

#include <boost/container/static_vector.hpp>
#include <variant>

#include "common/util/ucm_address.hpp"
#include "dapl/cm/cm_header.hpp"

/// ucm's datagrams, as the reference has them. docs/architecture.md has the layout.
namespace dapl::ucm {

using cm_header::Extension;
using cm_header::max_private_data;
using cm_header::Operation;
using cm_header::RejectReason;

constexpr std::size_t max_message_size = cm_header::size + max_private_data;
using Datagram = boost::container::static_vector<std::byte, max_message_size>;

constexpr std::uint16_t port_of(DAT_CONN_QUAL qualifier) { return static_cast<std::uint16_t>(qualifier); }

/// QPNs 0 and 1 are the subnet's management queue pairs, and the last is for multicast.
constexpr bool is_ordinary_qpn(std::uint32_t qpn) { return qpn > 1 && qpn < last_qpn; }

/// Takes no memory, so that a request can be refused when there is none.
struct Message {
  struct End {
    std::uint16_t port = 0;
    std::uint32_t cm_qpn = 0;
    std::uint32_t id = 0;  ///< Of the connection, at that end. 0 if there is none, or it is not known yet.
    QueuePairAddress queue_pair{};  ///< The endpoint's.
  };

  Operation operation;
  End sender{};
  End receiver{};
  std::uint8_t resends = 0;
  std::optional<Extension> extension{};
  boost::container::static_vector<std::byte, max_private_data> private_data{};

  [[nodiscard]] bool is_reject() const {
    return operation == Operation::consumer_reject || operation == Operation::provider_reject;
  }
  [[nodiscard]] std::span<const std::byte> data() const { return {private_data.data(), private_data.size()}; }
  /// The sender's CM queue pair.
  [[nodiscard]] QueuePairAddress reply_address() const;
};

Datagram encode(const Message& message);

/// The message, or a literal that says what is wrong with it.
std::variant<Message, const char*> decode(std::span<const std::byte> datagram);

}  // namespace dapl::ucm
