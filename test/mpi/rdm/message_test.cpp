#include <cstring>

#include "test/mpi/rdm/node.hpp"

namespace dapl::test {
namespace {

/// Around each limit: of an inject, of one and two small and large buffers, and of a message that does not
/// wait.
constexpr auto boundary_sizes = std::to_array<std::size_t>(
    {0, 1, 8, 16, 17, 256, 257, 488, 489, 976, 977, 8232, 8233, 16383, 16384, 16385, 300'001});
constexpr auto size_of_each_protocol = std::to_array<std::size_t>({100, 10'000, 100'000});

std::array<iovec, 3> in_three_parts(std::string& bytes, std::size_t first) {
  return {{{bytes.data(), first}, {nullptr, 0}, {bytes.data() + first, bytes.size() - first}}};
}

ssize_t receive_with(const Node& node, std::uint64_t flags, fi_context& context, std::uint64_t tag,
                     std::string* buffer = nullptr) {
  iovec part{buffer != nullptr ? buffer->data() : nullptr, buffer != nullptr ? buffer->size() : 0};
  const fi_msg_tagged message{&part, nullptr, 1, FI_ADDR_UNSPEC, tag, 0, &context, 0};
  return fi_trecvmsg(node.ep(), &message, flags);
}

}  // namespace

TEST_CASE("a message of each size arrives whole, before or after its receive", "[rdm]") {
  Node sender;
  Node receiver;
  const fi_addr_t peer = sender.address_of(receiver);
  // The first round finds small receive buffers, and the last large ones.
  for (std::size_t round = 0; round < 4; ++round) {
    for (const std::size_t size : boundary_sizes) {
      CAPTURE(round, size);
      std::string sent = pattern_of(size, round);
      std::string taken(size + 1, '\0');
      const auto sources = in_three_parts(sent, size / 3);
      const auto targets = in_three_parts(taken, size / 2);
      const auto post_receive = [&] {
        REQUIRE(fi_trecvv(receiver.ep(), targets.data(), nullptr, 3, FI_ADDR_UNSPEC, size, 0, &taken) == 0);
      };
      if (round % 2 == 0) post_receive();
      const fi_msg_tagged message{sources.data(), nullptr, 3, peer, size, 0, &sent, ~size};
      REQUIRE(posted([&] { return fi_tsendmsg(sender.ep(), &message, FI_REMOTE_CQ_DATA); }) == 0);
      if (round % 2 == 1) {
        sender.synchronise_with(receiver);
        post_receive();
      }
      const fi_cq_err_entry arrival = receiver.next_success();
      CHECK(arrival.flags == (FI_TAGGED | FI_RECV | FI_REMOTE_CQ_DATA));
      CHECK((arrival.op_context == &taken && arrival.len == size && arrival.tag == size &&
             arrival.data == ~size));
      CHECK((taken == sent + '\0'));
      CHECK(sender.next_success().op_context == &sent);
    }
  }
}

TEST_CASE("a message that is too long fills its receive, and the connection goes on", "[rdm]") {
  Node sender;
  Node receiver;
  for (const std::size_t size : size_of_each_protocol) {
    for (const std::size_t room : {std::size_t{0}, size - 1}) {
      const std::string sent = pattern_of(size);
      std::string taken(size, '\0');
      REQUIRE(fi_trecv(receiver.ep(), taken.data(), room, nullptr, FI_ADDR_UNSPEC, 0, 0, &taken) == 0);
      sender.send(receiver, sent);
      const fi_cq_err_entry failure = receiver.next();
      CHECK((failure.err == FI_ETRUNC && failure.len == room && failure.olen == size - room));
      CHECK((taken == sent.substr(0, room) + std::string(size - room, '\0')));
      sender.next_success();
    }
  }
}

TEST_CASE("posts beyond the limits are refused", "[rdm]") {
  const Node node;
  const fi_addr_t self = node.address_of(node);
  const std::string bytes(node.info->tx_attr->inject_size + 1, 'x');
  const std::array<iovec, 5> parts{};
  CHECK(fi_inject(node.ep(), bytes.data(), bytes.size(), self) == -FI_EMSGSIZE);
  CHECK(fi_send(node.ep(), bytes.data(), node.info->ep_attr->max_msg_size + 1, nullptr, self, nullptr) ==
        -FI_EMSGSIZE);
  CHECK(fi_sendv(node.ep(), parts.data(), nullptr, parts.size(), self, nullptr) == -FI_EINVAL);
  CHECK(fi_recvv(node.ep(), parts.data(), nullptr, parts.size(), self, nullptr) == -FI_EINVAL);
  CHECK(fi_send(node.ep(), nullptr, 0, nullptr, self + 1, nullptr) == -FI_EINVAL);
  CHECK(node.has_no_entry());
}

TEST_CASE("a message takes the oldest receive whose kind, source and tag fit", "[rdm]") {
  Node receiver;
  Node sender;
  const Node other;
  const fi_addr_t right = receiver.address_of(sender);
  std::array<std::string, 6> buffers;
  REQUIRE(fi_recv(receiver.ep(), nullptr, 0, nullptr, FI_ADDR_UNSPEC, buffers.data()) == 0);
  receiver.receive(buffers[1], 0x15, receiver.address_of(other));
  receiver.receive(buffers[2], 0x25, FI_ADDR_UNSPEC, 0x0f);
  receiver.receive(buffers[3], 0x10, FI_ADDR_UNSPEC, 0x0f);
  receiver.receive(buffers[4], 0x15, right);
  receiver.receive(buffers[5], 0x15);
  const std::string empty;
  for (const std::string* expected : {&buffers[3], &buffers[4], &buffers[5]}) {
    sender.send(receiver, empty, 0x15);
    const fi_cq_err_entry arrival = receiver.next_success();
    CHECK((arrival.op_context == expected && arrival.tag == 0x15 && receiver.source == right));
  }
  sender.send(receiver, empty, 0x15);
  sender.synchronise_with(receiver);
  CHECK(receiver.has_no_entry());
}

TEST_CASE("two nodes that flood each other before they receive keep every message in order", "[rdm]") {
  constexpr std::size_t messages = 600;
  std::array<Node, 2> nodes;
  std::vector<std::string> sent;
  for (std::size_t number = 0; number < messages; ++number)
    sent.push_back(pattern_of(boundary_sizes[number % (boundary_sizes.size() - 1)], number));
  for (const std::string& bytes : sent) {
    nodes[0].send(nodes[1], bytes);
    nodes[1].send(nodes[0], bytes);
  }
  for (Node& node : nodes) {
    for (const std::string& bytes : sent) {
      std::string taken(bytes.size(), '\0');
      node.receive(taken);
      while (node.next_success().op_context != &taken) {
      }
      REQUIRE((taken == bytes));
    }
  }
}

TEST_CASE("a peek finds a message, and a claim keeps it from other receives", "[rdm]") {
  Node sender;
  Node receiver;
  fi_context context{};
  for (const std::size_t size : size_of_each_protocol) {
    REQUIRE(receive_with(receiver, FI_PEEK, context, 7) == 0);
    CHECK(receiver.next().err == FI_ENOMSG);

    const std::string first = pattern_of(size, 1);
    const std::string second = pattern_of(size, 2);
    sender.send(receiver, first, 7);
    sender.send(receiver, second, 7);
    sender.synchronise_with(receiver);
    for (const std::uint64_t flags : {FI_PEEK, FI_PEEK | FI_CLAIM}) {
      REQUIRE(receive_with(receiver, flags, context, 7) == 0);
      const fi_cq_err_entry found = receiver.next_success();
      CHECK((found.op_context == &context && found.len == size && found.tag == 7));
    }
    std::string taken(size, '\0');
    receiver.receive(taken, 7);
    receiver.next_success();
    CHECK((taken == second));
    REQUIRE(receive_with(receiver, FI_CLAIM, context, 7, &taken) == 0);
    CHECK(receiver.next_success().len == size);
    CHECK((taken == first));
    CHECK(receive_with(receiver, FI_CLAIM, context, 7, &taken) == -FI_EINVAL);
    sender.next_success();
    sender.next_success();
  }
}

TEST_CASE("a discarded message is gone, and its send completes", "[rdm]") {
  Node sender;
  Node receiver;
  fi_context context{};
  for (const std::size_t size : size_of_each_protocol) {
    const std::string sent(size, 'x');
    sender.send(receiver, sent);
    sender.send(receiver, sent);
    sender.synchronise_with(receiver);
    for (const std::uint64_t flags : {FI_PEEK | FI_DISCARD, FI_PEEK | FI_CLAIM, FI_CLAIM | FI_DISCARD}) {
      REQUIRE(receive_with(receiver, flags, context, 0) == 0);
      receiver.next_success();
    }
    REQUIRE(receive_with(receiver, FI_PEEK, context, 0) == 0);
    CHECK(receiver.next().err == FI_ENOMSG);
    sender.next_success();
    sender.next_success();
  }
}

TEST_CASE("a cancelled receive fails once, and leaves its message to the next", "[rdm]") {
  Node node;
  std::array<std::string, 3> buffers;
  node.receive(buffers[0], 0, node.address_of(node));
  node.receive(buffers[1]);
  node.receive(buffers[2]);
  for (std::string* cancelled : {&buffers[1], buffers.data()}) {
    REQUIRE(fi_cancel(&node.endpoint->fid, cancelled) == 0);
    const fi_cq_err_entry failure = node.next();
    CHECK((failure.err == FI_ECANCELED && failure.op_context == cancelled));
    REQUIRE(fi_cancel(&node.endpoint->fid, cancelled) == 0);
    CHECK(node.has_no_entry());
  }
  const fi_addr_t self = node.address_of(node);
  REQUIRE(posted([&] { return fi_tinject(node.ep(), nullptr, 0, self, 0); }) == 0);
  CHECK(node.next_success().op_context == &buffers[2]);
}

TEST_CASE("a multi-receive buffer takes messages until too little is left, and comes back with the last",
          "[rdm]") {
  Node sender;
  Node receiver;
  const std::size_t least = 1000;
  REQUIRE(fi_setopt(&receiver.endpoint->fid, FI_OPT_ENDPOINT, FI_OPT_MIN_MULTI_RECV, &least, sizeof least) ==
          0);
  // The long one is placed by a read, and so completes after the short one behind it.
  const std::array sent{pattern_of(10, 1), pattern_of(50'000, 2), pattern_of(20, 3), pattern_of(5, 4)};
  const fi_addr_t peer = sender.address_of(receiver);
  for (const std::string& bytes : sent)
    REQUIRE(fi_send(sender.ep(), bytes.data(), bytes.size(), nullptr, peer, nullptr) == 0);
  sender.synchronise_with(receiver);

  std::string buffer(50'030 + least - 1, '\0');
  const iovec whole{buffer.data(), buffer.size()};
  const fi_msg message{&whole, nullptr, 1, FI_ADDR_UNSPEC, &buffer, 0};
  REQUIRE(fi_recvmsg(receiver.ep(), &message, FI_MULTI_RECV) == 0);
  for (const std::size_t offset : {0UL, 50'010UL, 10UL}) {
    const fi_cq_err_entry arrival = receiver.next_success();
    CHECK(arrival.buf == &buffer[offset]);
    CHECK(((arrival.flags & FI_MULTI_RECV) != 0) == (offset == 10));
  }
  CHECK((buffer == sent[0] + sent[1] + sent[2] + std::string(least - 1, '\0')));
  CHECK(receiver.has_no_entry());
}

TEST_CASE("a counter counts every transfer, and a selective queue shows those that ask or fail", "[rdm]") {
  Node sender({.cq_flags = FI_SELECTIVE_COMPLETION, .counted = FI_SEND});
  Node receiver({.cq_flags = FI_SELECTIVE_COMPLETION, .counted = FI_RECV});
  const fi_addr_t peer = sender.address_of(receiver);
  std::string sent = pattern_of(20'000);
  std::string taken(sent.size(), '\0');
  for (int count = 0; count < 2; ++count) receiver.receive(taken);
  REQUIRE(fi_trecv(receiver.ep(), taken.data(), 1, nullptr, FI_ADDR_UNSPEC, 0, 0, context(3)) == 0);
  REQUIRE(posted([&] { return fi_tinject(sender.ep(), "a", 1, peer, 0); }) == 0);
  sender.send(receiver, sent);
  const iovec part{sent.data(), 2};
  const fi_msg_tagged message{&part, nullptr, 1, peer, 0, 0, context(1), 0};
  REQUIRE(fi_tsendmsg(sender.ep(), &message, FI_COMPLETION | FI_DELIVERY_COMPLETE) == 0);

  CHECK(sender.next_success().op_context == context(1));
  CHECK(receiver.next().op_context == context(3));
  progress_until([&] { return fi_cntr_read(sender.counter.get()) == 3; });
  CHECK(fi_cntr_wait(sender.counter.get(), 3, 0) == 0);
  CHECK(fi_cntr_wait(sender.counter.get(), 4, 1) == -FI_ETIMEDOUT);
  CHECK(fi_cntr_wait(receiver.counter.get(), 3, wait_limit_ms) == -FI_EAVAIL);
  CHECK((fi_cntr_read(receiver.counter.get()) == 2 && fi_cntr_readerr(receiver.counter.get()) == 1));
  CHECK((sender.has_no_entry() && receiver.has_no_entry()));
}

TEST_CASE("a send with FI_INJECT frees its buffer at once, though it waits for its connection", "[rdm]") {
  Node sender;
  Node receiver;
  std::string sent = "before";
  std::string taken(sent.size(), '\0');
  const iovec part{sent.data(), sent.size()};
  const fi_msg message{&part, nullptr, 1, sender.address_of(receiver), nullptr, 0};
  REQUIRE(fi_sendmsg(sender.ep(), &message, FI_INJECT) == 0);
  sent.replace(0, 5, "after");
  REQUIRE(fi_recv(receiver.ep(), taken.data(), taken.size(), nullptr, FI_ADDR_UNSPEC, nullptr) == 0);
  receiver.next_success();
  CHECK(taken == "before");
}

}  // namespace dapl::test
