#include "dapltest/exchange/control.hpp"

#include <utility>

namespace dapltest {

ControlConnection::ControlConnection(const Adapter& adapter, const WaitOptions& wait)
    : zone_(adapter),
      client_info_(zone_, control_message_size),
      command_(zone_, control_message_size),
      server_info_(zone_, control_message_size),
      endpoint_(zone_, {.receives = 2, .requests = 2}, wait) {}

ControlConnection::ControlConnection(const Adapter& adapter, const Destination& server,
                                     const WaitOptions& wait)
    : ControlConnection(adapter, wait) {
  endpoint_.post_receive(0, server_info_);
  endpoint_.connect(0, server);
}

ControlConnection::ControlConnection(const Adapter& adapter, ConnectionRequest request,
                                     const WaitOptions& wait)
    : ControlConnection(adapter, wait) {
  endpoint_.post_receive(0, client_info_);
  endpoint_.post_receive(0, command_);
  endpoint_.accept(0, std::move(request));
}

ServerInfo ControlConnection::request_test(const ClientInfo& info, const Plan& plan,
                                           const ClientSettings& settings) {
  encode(info, client_info_.bytes());
  encode_command(plan, settings, command_.bytes());
  endpoint_.post_send(0, client_info_);
  endpoint_.post_send(0, command_);
  endpoint_.await_receive(0);
  ServerInfo reply = decode_server_info(server_info_.bytes());
  if (!reply.refusal.empty() && reply.understands(plan)) {
    throw Failure(name_of(DAT_CONNECTION_EVENT_PEER_REJECTED),
                  text("the server refuses the test: {}", reply.refusal));
  }
  return reply;
}

ClientInfo ControlConnection::receive_info() {
  endpoint_.await_receive(0);
  return decode_client_info(client_info_.bytes());
}

Plan ControlConnection::receive_command(TestType test) {
  endpoint_.await_receive(0);
  return decode_command(test, command_.bytes());
}

void ControlConnection::reply(const ServerInfo& info) {
  encode(info, server_info_.bytes());
  endpoint_.post_send(0, server_info_);
  endpoint_.await_requests_or_disconnect(0);
}

void ControlConnection::await_disconnect() noexcept {
  try {
    endpoint_.await_disconnects();
  } catch (const std::exception&) {  // The outcome of the test is settled, however the client leaves.
  }
}

}  // namespace dapltest
