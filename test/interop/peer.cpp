// One end of a fixed exchange, for running on our libraries or the reference's.
//
//   interop_peer listen ENTRY QUALIFIER
//   interop_peer connect ENTRY QUALIFIER [UCM_ADDRESS]
//
// Both ends are on one adapter. Each checks all that it receives, and exits with 0 only if all was right.

#include <link.h>

#include <cstring>
#include <iostream>

#include "test/conformance/fixture/connection.hpp"

namespace dapl::test {
namespace {

constexpr std::size_t piece = 20'001;
constexpr std::size_t pieces = 8;

enum class Role { listener, connector };

/// Fills the private data that the provider allows. The reference pads what it delivers.
std::string private_data(const Side& side, std::uint64_t seed) {
  const auto size = static_cast<std::size_t>(side.ia.provider_attributes().max_private_data_size);
  const Bytes bytes = pattern(size, seed);
  return {bytes.values.begin(), bytes.values.end()};
}

enum Seed : std::uint64_t { request_seed = 10, accept_seed, reject_seed };

/// The ends differ in read depth, which the handshake must settle.
Ep new_endpoint(const Side& side, Role role) {
  auto attributes = ep_attributes();
  if (role == Role::listener) attributes.max_rdma_read_in = attributes.max_rdma_read_out = 2;
  return side.new_ep(attributes);
}

DAT_RMR_TRIPLET exchange_keys(Side& side, Ep& ep, DAT_RMR_TRIPLET key) {
  const Region out(side, sizeof key);
  const Region in(side, sizeof key);
  std::memcpy(out.memory().data(), &key, sizeof key);
  ep.receive({in.local()});
  ep.send({out.local()});
  side.sends.await_successes();
  side.receives.await_successes();
  std::memcpy(&key, in.memory().data(), sizeof key);
  return key;
}

/// Each end writes to the other, reads that back in pieces, and sends it. Then `disconnector` disconnects.
void transfer_and_disconnect(Side& side, Ep& ep, Role role, Role disconnector) {
  const auto data_of = [](bool listener) { return pattern(pieces * piece, listener ? 1 : 2); };
  const Region source(side, data_of(role == Role::listener));
  const Region written(side, pieces * piece);
  const Region fetched(side, pieces * piece);
  const Region received(side, pieces * piece);
  const DAT_RMR_TRIPLET theirs = exchange_keys(side, ep, written.remote());

  ep.receive({received.local()});
  ep.receive({});
  ep.write({source.local()}, theirs);
  for (std::size_t at = 0; at < pieces * piece; at += piece) {
    ep.read({fetched.local(at, piece)}, {theirs.virtual_address + at, piece, theirs.rmr_context});
  }
  ep.send({source.local()});
  side.sends.await_successes(pieces + 2);
  expect(side.receives.completion() == done(0, pieces * piece), "the peer's message");
  expect(fetched.contents() == source.contents(), "to read back what was written");
  expect(written.contents() == data_of(role != Role::listener), "the peer's write to be intact");
  expect(received.contents() == written.contents(), "the peer's message to be intact");

  if (role == disconnector) {
    side.receives.await_successes();  // The peer has finished too.
    ep.disconnect(DAT_CLOSE_GRACEFUL_FLAG);
  } else {
    ep.send({});
    side.sends.wait();  // The disconnect may overtake its acknowledgement.
    side.receives.wait();
  }
  side.connections.wait_for(DAT_CONNECTION_EVENT_DISCONNECTED);
}

void run_server(Side& side, DAT_CONN_QUAL qualifier) {
  const Psp psp(side.ia, side.requests, qualifier);
  const auto ucm = side.ia.address().ucm();
  std::cout << "listening " << (ucm ? ucm->to_string() : "") << std::endl;
  const auto next_request = [&] {
    const Request request = side.requests.request();
    expect(request.arrival.conn_qual == qualifier, "the qualifier that was listened on");
    expect(request.private_data() == private_data(side, request_seed), "the request's private data");
    // The reference's ucm gives no address that could be used.
    expect(ucm || Address(request.query().remote_ia_address_ptr).numeric() == side.ia.address().numeric(),
           "the requester's address");
    return request;
  };

  next_request().reject(private_data(side, reject_seed));
  for (const Role disconnector : {Role::connector, Role::listener}) {
    Ep ep = new_endpoint(side, Role::listener);
    next_request().accept(ep, private_data(side, accept_seed));
    side.await_established();
    transfer_and_disconnect(side, ep, Role::listener, disconnector);
  }
}

void run_client(Side& side, const Destination& server) {
  const auto connect_expecting = [&](Ep& ep, DAT_EVENT_NUMBER outcome, Seed answer) {
    ep.connect(server, private_data(side, request_seed));
    expect(private_data_of(side.connections.wait_for(outcome)).starts_with(private_data(side, answer)),
           "the answer's private data");
  };

  if (server.address.ucm()) {  // The peer's provider refuses, where otherwise its kernel does.
    Ep ep = side.new_ep();
    ep.connect({server.address, server.qualifier + 1});
    side.connections.wait_for(DAT_CONNECTION_EVENT_NON_PEER_REJECTED);
  }
  connect_expecting(side.ep, DAT_CONNECTION_EVENT_PEER_REJECTED, reject_seed);
  for (const Role disconnector : {Role::connector, Role::listener}) {
    Ep ep = new_endpoint(side, Role::connector);
    connect_expecting(ep, DAT_CONNECTION_EVENT_ESTABLISHED, accept_seed);
    transfer_and_disconnect(side, ep, Role::connector, disconnector);
  }
}

void print_dat_libraries() {
  const auto print = [](dl_phdr_info* library, std::size_t, void*) {
    const std::string_view path = library->dlpi_name;
    const std::string_view name = path.substr(path.rfind('/') + 1);
    if (name.starts_with("libdat") || name.starts_with("libdapl")) std::cout << "library " << path << '\n';
    return 0;
  };
  dl_iterate_phdr(print, nullptr);
}

void run(const std::vector<std::string>& arguments) {
  expect(arguments.size() >= 3, "the arguments listen|connect ENTRY QUALIFIER [UCM_ADDRESS]");
  Side side(arguments[1]);
  print_dat_libraries();
  Destination server{side.ia.address(), std::stoull(arguments[2])};
  if (arguments.size() > 3) server.address = Address(UcmAddress::parse(arguments[3]).value());
  arguments[0] == "listen" ? run_server(side, server.qualifier) : run_client(side, server);
  expect(side.connections.stays_empty() && !side.requests.dequeue(), "each event only once");
}

}  // namespace
}  // namespace dapl::test

int main(int argc, char** argv) {
  try {
    dapl::test::run({argv + 1, argv + argc});
    return 0;
  } catch (const std::exception& failure) {
    std::cerr << "interop_peer: " << failure.what() << '\n';
    return 1;
  }
}
