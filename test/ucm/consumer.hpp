#pragma once

#include <deque>

#include "test/ucm/network.hpp"

/// What stands in for the core above a simulated node.
namespace dapl::test::simulation {

using Events = std::vector<DAT_EVENT_NUMBER>;

constexpr DAT_EVENT_NUMBER established = DAT_CONNECTION_EVENT_ESTABLISHED;
constexpr DAT_EVENT_NUMBER disconnected = DAT_CONNECTION_EVENT_DISCONNECTED;
constexpr DAT_EVENT_NUMBER rejected = DAT_CONNECTION_EVENT_PEER_REJECTED;
constexpr DAT_EVENT_NUMBER refused = DAT_CONNECTION_EVENT_NON_PEER_REJECTED;
constexpr DAT_EVENT_NUMBER unreachable = DAT_CONNECTION_EVENT_UNREACHABLE;
constexpr DAT_EVENT_NUMBER accept_error = DAT_CONNECTION_EVENT_ACCEPT_COMPLETION_ERROR;

constexpr DAT_CONN_QUAL service = 62000;

inline PrivateData data_of(std::string_view text) { return std::as_bytes(std::span(text)); }
inline std::string text_of(PrivateData data) {
  return {reinterpret_cast<const char*>(data.data()), data.size()};
}

/// An endpoint that records each call. As the core does, it lets go of its connection soon after the last
/// event. It outlives what the network has yet to do.
class End final : Connectable, Connection::Observer {
 public:
  explicit End(Node& node, bool is_datagram = false);

  void connect(const UcmAddress& peer, std::string_view private_data = {}, DAT_CONN_QUAL qualifier = service);
  void accept(IncomingRequest& request, std::string_view private_data = {});
  /// A disconnect, a time-out or a free.
  void release() { connection_.reset(); }
  [[nodiscard]] bool holds_connection() const { return connection_ != nullptr; }
  [[nodiscard]] std::uint32_t qpn() const { return address_.number; }

  bool fails_to_connect = false;  ///< The queue pair's transition throws.
  Events events;
  Time last_event_time{};
  std::string data;                  ///< Of all events.
  std::string cause;                 ///< Likewise.
  std::vector<std::uint32_t> peers;  ///< The QPNs that it has been connected to.

 private:
  QueuePairAddress offer() override { return address_; }
  QueuePairAddress answer(const QueuePairAddress& offer) override;
  void confirm(const QueuePairAddress& answer) override;
  void start(dapl::Descriptor& /*stream*/) override {}
  void on_established(PrivateData private_data) noexcept override;
  void on_ended(DAT_EVENT_NUMBER event, std::string_view why, PrivateData private_data) noexcept override;
  void record(DAT_EVENT_NUMBER event, PrivateData private_data, bool is_last);

  Node& node_;
  QueuePairAddress address_;
  std::unique_ptr<Connection> connection_;
};

/// A service point, which keeps its requests unless it is given an action.
class Server final : Listener::Observer, NonCopyable {
 public:
  using Request = std::unique_ptr<IncomingRequest>;

  explicit Server(Node& node, DAT_CONN_QUAL qualifier = service)
      : listener_(node.protocol().listen(qualifier, *this)) {}

  std::function<void(Request)> action;
  std::deque<Request> requests;

 private:
  void on_request(Request request) override {
    action ? action(std::move(request)) : requests.push_back(std::move(request));
  }
  [[nodiscard]] const char* entry_name() const noexcept override { return "simulation"; }

  std::unique_ptr<Listener> listener_;
};

}  // namespace dapl::test::simulation
