#pragma once

#include <string>

#include "dapltest/dat/endpoints.hpp"
#include "dapltest/protocol/messages.hpp"

namespace dapltest {

/// Either end of the connection on which a client orders a test. It stays up while the test runs.
class ControlConnection {
 public:
  /// The client's end.
  ControlConnection(const Adapter& adapter, const Destination& server, const WaitOptions& wait);
  /// The server's end.
  ControlConnection(const Adapter& adapter, ConnectionRequest request, const WaitOptions& wait);

  /// Client: sends both messages and returns the answer. Throws if that is a refusal.
  ServerInfo request_test(const ClientInfo& info, const Plan& plan, const ClientSettings& settings);

  /// Server: these three, in this order.
  ClientInfo receive_info();
  Plan receive_command(TestType test);
  void reply(const ServerInfo& info);

  /// Safe on any thread.
  [[nodiscard]] bool is_up() const { return endpoint_.is_connected(0); }
  /// Server: lets the client hang up first, so that the answer is sure to have arrived.
  void await_disconnect() noexcept;

 private:
  ControlConnection(const Adapter& adapter, const WaitOptions& wait);

  ProtectionZone zone_;
  Buffer client_info_;
  Buffer command_;
  Buffer server_info_;
  Endpoints endpoint_;
};

}  // namespace dapltest
