#pragma once

#include <string>

#include "dapltest/dat/endpoints.hpp"
#include "dapltest/protocol/messages.hpp"

namespace dapltest {

/// Either end of the connection on which a client requests a test. The connection stays up during the test.
class ControlConnection {
 public:
  /// The client's end.
  ControlConnection(const Adapter& adapter, const Destination& server, const WaitOptions& wait);
  /// The server's end.
  ControlConnection(const Adapter& adapter, ConnectionRequest request, const WaitOptions& wait);

  /// Client: sends both control messages and returns the server's reply. Throws if the server refuses
  /// a test that it understands.
  ServerInfo request_test(const ClientInfo& info, const Plan& plan, const ClientSettings& settings);

  /// Server: call receive_info, receive_command and reply, in this order.
  ClientInfo receive_info();
  Plan receive_command(TestType test);
  void reply(const ServerInfo& info);

  /// Thread-safe.
  [[nodiscard]] bool is_up() const { return endpoint_.is_connected(0); }
  /// Server: waits for the client to disconnect, which proves that the reply has arrived.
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
