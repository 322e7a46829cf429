// Addresses, and the connections behind them.

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <deque>

#include "test/mpi/rdm/node.hpp"

namespace dapl::test {

TEST_CASE("an address vector gives the lowest free index, and refuses what is no name", "[rdm]") {
  Node node;
  const Node first;
  Node second;
  fi_addr_t address = node.address_of(first);
  CHECK(address == 0);
  sockaddr_storage found{};
  std::size_t size = sizeof found;
  REQUIRE(fi_av_lookup(node.addresses.get(), address, &found, &size) == 0);
  CHECK(std::memcmp(&found, &first.name, size) == 0);
  REQUIRE(fi_send(node.ep(), nullptr, 0, nullptr, address, nullptr) == 0);
  node.next_success();

  REQUIRE(fi_av_remove(node.addresses.get(), &address, 1, 0) == 0);
  CHECK(fi_send(node.ep(), nullptr, 0, nullptr, address, nullptr) == -FI_EINVAL);
  CHECK(node.address_of(second) == address);
  node.synchronise_with(second);

  const sockaddr_storage rubbish{};
  CHECK(fi_av_insert(node.addresses.get(), &rubbish, 1, &address, 0, nullptr) == 0);
  CHECK(address == FI_ADDR_NOTAVAIL);
}

TEST_CASE("two nodes that dial each other at once lose and reorder nothing", "[rdm]") {
  const std::array sent{pattern_of(10, 1), pattern_of(10, 2)};
  for (int round = 0; round < 8; ++round) {
    std::array<Node, 2> nodes;
    for (const std::string& bytes : sent) {
      for (const std::size_t from : {0UL, 1UL})
        REQUIRE(fi_send(nodes[from].ep(), bytes.data(), bytes.size(), nullptr,
                        nodes[from].address_of(nodes[1 - from]), nullptr) == 0);
    }
    for (Node& node : nodes) {
      for (std::size_t count = 0; count < sent.size(); ++count) node.next_success();
      for (const std::string& bytes : sent) {
        std::string taken(bytes.size(), '\0');
        REQUIRE(fi_recv(node.ep(), taken.data(), taken.size(), nullptr, FI_ADDR_UNSPEC, nullptr) == 0);
        node.next_success();
        CHECK(taken == bytes);
      }
    }
  }
}

TEST_CASE("each transfer to a peer that is not there fails", "[rdm]") {
  Node node;
  Node gone;
  gone.endpoint.reset();
  const fi_addr_t peer = node.address_of(gone);
  const std::array sent{pattern_of(10), pattern_of(100'000)};
  for (const std::string& bytes : sent) {
    REQUIRE(fi_send(node.ep(), bytes.data(), bytes.size(), nullptr, peer, context(1)) == 0);
    const fi_cq_err_entry failure = node.next();
    CHECK((failure.err == FI_ECONNREFUSED && failure.op_context == context(1)));
    CHECK(posted([&] {
            return fi_tsend(node.ep(), bytes.data(), bytes.size(), nullptr, peer, 0, nullptr);
          }) == -FI_ECONNREFUSED);
  }
  CHECK(posted([&] { return fi_inject(node.ep(), "x", 1, peer); }) == -FI_ECONNREFUSED);
}

TEST_CASE("a connected endpoint cannot connect to a connectionless one", "[rdm]") {
  const Node node;
  Side client;
  client.endpoint = client.new_endpoint();
  REQUIRE(fi_connect(client.endpoint.get(), &node.name, nullptr, 0) == 0);
  CHECK(client.next_failed_event().err == FI_ECONNREFUSED);
}

TEST_CASE("a long message fails if either end closes before it is read", "[rdm]") {
  Node sender;
  Node receiver;
  const std::string sent = pattern_of(100'000);
  sender.send(receiver, sent);
  sender.synchronise_with(receiver);
  if (GENERATE(true, false)) {
    receiver.endpoint.reset();
    CHECK(sender.next().err == FI_ECONNRESET);
  } else {
    sender.endpoint.reset();
    std::string taken(sent.size(), '\0');
    receiver.receive(taken);
    CHECK(receiver.next().err == FI_ECONNRESET);
  }
}

TEST_CASE("injected messages outlive their sender, though their receiver has made no call", "[rdm]") {
  constexpr std::uint64_t messages = 40;
  Node sender;
  Node receiver;
  sender.synchronise_with(receiver);
  const fi_addr_t peer = sender.address_of(receiver);
  for (std::uint64_t tag = 0; tag < messages; ++tag) REQUIRE(fi_tinject(sender.ep(), "x", 1, peer, tag) == 0);
  sender.endpoint.reset();
  for (std::uint64_t tag = 0; tag < messages; ++tag) {
    std::string taken(1, '\0');
    receiver.receive(taken, 0, FI_ADDR_UNSPEC, ~0UL);
    CHECK((receiver.next_success().tag == tag && taken == "x"));
  }
}

TEST_CASE("a close finishes the injected writes that wait for their turn", "[rdm]") {
  const std::size_t writes = GENERATE(64U, 500U);  // A full send queue, and a backlog.
  Node origin;
  Node owner;
  std::string memory(writes, '\0');
  const auto region = owner.expose(memory);
  origin.synchronise_with(owner);
  const fi_addr_t peer = origin.address_of(owner);
  for (const char& byte : memory)
    REQUIRE(fi_inject_write(origin.ep(), "x", 1, peer, address_of(&byte), fi_mr_key(region.get())) == 0);
  origin.endpoint.reset();
  CHECK(memory == std::string(writes, 'x'));
}

TEST_CASE("a dial that cannot even begin fails its send by an entry", "[rdm][soft]") {
  Node node;
  const Node other;
  const fi_addr_t peer = node.address_of(other);
  rlimit usual{};
  REQUIRE(getrlimit(RLIMIT_NOFILE, &usual) == 0);
  const rlimit none{0, usual.rlim_max};
  REQUIRE(setrlimit(RLIMIT_NOFILE, &none) == 0);
  const ssize_t result = fi_send(node.ep(), "x", 1, nullptr, peer, context(1));
  const fi_cq_err_entry failure = result == 0 ? node.next() : fi_cq_err_entry{};
  REQUIRE(setrlimit(RLIMIT_NOFILE, &usual) == 0);
  CHECK((failure.err != 0 && failure.op_context == context(1)));
}

TEST_CASE("more busy peers than there are large buffers take turns with them", "[rdm]") {
  Node receiver;
  std::deque<Node> senders(20);
  std::string taken(8000, '\0');
  for (std::size_t round = 0; round < 3 * senders.size(); ++round) {
    Node& sender = senders[round % senders.size()];
    const std::string sent = pattern_of(taken.size(), round);
    for (int message = 0; message < 80; ++message) {
      receiver.receive(taken);
      sender.send(receiver, sent);
      receiver.next_success();
      sender.next_success();
      REQUIRE((std::exchange(taken, std::string(taken.size(), '\0')) == sent));
    }
  }
}

TEST_CASE("a forked child that closes an endpoint leaves its parent's connections alone", "[rdm][soft]") {
  Node sender;
  Node receiver;
  sender.synchronise_with(receiver);
  const pid_t child = fork();
  if (child == 0)
    _exit(fi_close(&sender.endpoint->fid) == 0 && fi_close(&receiver.endpoint->fid) == 0 ? 0 : 1);
  int status = -1;
  REQUIRE(waitpid(child, &status, 0) == child);
  CHECK(status == 0);
  sender.synchronise_with(receiver);
  Node late;
  late.synchronise_with(sender);
}

}  // namespace dapl::test
