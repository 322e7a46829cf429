// Messages, RMA, completion data and waiting, on the bridge's connected endpoints.

#include <poll.h>

#include <cstring>
#include <future>
#include <numeric>
#include <set>

#include "test/mpi/harness.hpp"

namespace dapl::test {
namespace {

ssize_t send_message(Side& side, std::size_t size, std::uint64_t flags, std::uintptr_t number,
                     std::uint64_t data = 0) {
  const iovec part{side.at(0), size};
  void* descriptor = side.descriptor();
  const fi_msg message{&part, &descriptor, 1, 0, context(number), data};
  return fi_sendmsg(side.endpoint.get(), &message, flags);
}

}  // namespace

TEST_CASE("a message is gathered and scattered, and completes with its context on both ends") {
  auto [client, server] = Pair();
  std::memcpy(client.at(0), "abcdefgh", 8);
  const std::array<iovec, 3> from{{{client.at(4), 4}, {nullptr, 0}, {client.at(0), 3}}};
  const std::array<iovec, 2> into{{{server.at(10), 2}, {server.at(20), 50}}};
  std::array<void*, 3> ours{client.descriptor(), nullptr, client.descriptor()};
  std::array<void*, 2> theirs{server.descriptor(), server.descriptor()};
  REQUIRE(fi_recvv(server.endpoint.get(), into.data(), theirs.data(), 2, 0, context(1)) == 0);
  REQUIRE(fi_sendv(client.endpoint.get(), from.data(), ours.data(), 3, 0, context(2)) == 0);

  const fi_cq_data_entry received = server.next_completion();
  CHECK((received.op_context == context(1) && received.flags == (FI_MSG | FI_RECV) && received.len == 7));
  CHECK(server.text_at(10, 2) + server.text_at(20, 5) == "efghabc");
  const fi_cq_data_entry sent = client.next_completion();
  CHECK((sent.op_context == context(2) && sent.flags == (FI_MSG | FI_SEND)));
}

TEST_CASE("transfers beyond the limits are refused") {
  auto [client, server] = Pair();
  fid_ep* endpoint = client.endpoint.get();
  const std::array<iovec, 5> parts{};
  CHECK(fi_inject(endpoint, client.at(0), client.info->tx_attr->inject_size + 1, 0) == -FI_EMSGSIZE);
  CHECK(send_message(client, client.info->ep_attr->max_msg_size + 1, 0, 1) == -FI_EMSGSIZE);
  CHECK(send_message(client, (std::size_t{1} << 32) + 8, 0, 1) == -FI_EMSGSIZE);
  CHECK(fi_sendv(endpoint, parts.data(), nullptr, parts.size(), 0, nullptr) == -FI_EINVAL);
  CHECK(fi_inject_write(endpoint, "x", 1, 0, server.address(0), server.key() | 1ULL << 32) == -FI_EINVAL);
  for (std::size_t offset = 0; offset < client.info->rx_attr->size; ++offset) client.post_receive(offset, 1);
  CHECK(fi_recv(endpoint, client.at(0), 1, client.descriptor(), 0, nullptr) == -FI_EAGAIN);
}

TEST_CASE("injects wait for receives in copies of their own, and need no read of the queue") {
  Side client;
  Side server;
  connect(client, server);
  std::vector<std::uint32_t> words(client.info->tx_attr->inject_size / 4);
  const std::size_t size = 4 * words.size();
  const auto inject = [&](std::uint32_t number) {
    std::iota(words.begin(), words.end(), number << 8);
    return fi_inject(client.endpoint.get(), words.data(), size, 0);
  };
  std::uint32_t sent = 0;
  while (sent < 1000 && inject(sent) == 0) ++sent;
  CHECK(sent == client.info->tx_attr->size);

  const std::size_t depth = server.info->rx_attr->size;
  for (std::size_t slot = 0; slot < depth; ++slot) server.post_receive(slot * size, size);
  for (std::uint32_t number = 0; number < 2 * depth; ++number) {
    if (number == sent) {
      REQUIRE(eventually([&] { return inject(sent) == 0; }));
      ++sent;
    }
    const std::size_t offset = number % depth * size;
    REQUIRE(server.next_completion().len == size);
    std::iota(words.begin(), words.end(), number << 8);
    REQUIRE(std::memcmp(server.at(offset), words.data(), size) == 0);
    server.post_receive(offset, size);
  }
  CHECK(client.has_no_completion());
}

TEST_CASE("writes and reads reach a peer that makes no call") {
  auto [client, server] = Pair();
  const std::size_t size = GENERATE(0U, 5U, 300'000U);
  constexpr std::size_t back = Side::memory_size / 2;
  std::iota(client.at(0), client.at(size), '\1');
  fid_ep* endpoint = client.endpoint.get();
  REQUIRE(fi_write(endpoint, client.at(0), size, client.descriptor(), 0, server.address(7), server.key(),
                   context(1)) == 0);
  REQUIRE(fi_read(endpoint, client.at(back), size, client.descriptor(), 0, server.address(7), server.key(),
                  context(2)) == 0);
  CHECK(client.next_completion().flags == (FI_RMA | FI_WRITE));
  const fi_cq_data_entry read = client.next_completion();
  CHECK((read.op_context == context(2) && read.flags == (FI_RMA | FI_READ)));
  CHECK((client.text_at(back, size) == client.text_at(0, size)));
  CHECK(server.has_no_completion());
}

// Soft-RoCE's limit is 8 MiB; the software device's is too large to try.
TEST_CASE("an RMA that is longer than the adapter's transfers goes in pieces, and completes once",
          "[verbs]") {
  auto [client, server] = Pair();
  const std::size_t size = client.info->ep_attr->max_msg_size + 5000;
  REQUIRE(size < 32 << 20);
  std::vector<char> source(size);
  std::vector<char> target(size);
  std::iota(source.begin(), source.end(), '\1');
  source.back() = '!';
  const Open<fid_mr> ours = client.register_memory(source, FI_WRITE);
  const Open<fid_mr> theirs = server.register_memory(target, FI_REMOTE_WRITE);
  const std::array<iovec, 2> parts{{{source.data() + 77, size - 77}, {source.data(), 77}}};
  std::array<void*, 2> descriptors{fi_mr_desc(ours.get()), fi_mr_desc(ours.get())};
  REQUIRE(fi_writev(client.endpoint.get(), parts.data(), descriptors.data(), 2, 0,
                    reinterpret_cast<std::uintptr_t>(target.data()), fi_mr_key(theirs.get()),
                    context(1)) == 0);
  CHECK(client.next_completion().op_context == context(1));
  CHECK(std::memcmp(target.data(), source.data() + 77, size - 77) == 0);
  CHECK(std::memcmp(target.data() + size - 77, source.data(), 77) == 0);
  CHECK(client.has_no_completion());
}

TEST_CASE("a write does not overtake a read if that order was asked for") {
  const Info hints = good_hints();
  hints->tx_attr->msg_order = FI_ORDER_WAR;
  auto [client, server] = Pair(*hints);
  constexpr std::size_t last = Side::memory_size - 1;
  fid_ep* endpoint = client.endpoint.get();
  REQUIRE(fi_read(endpoint, client.at(0), last + 1, client.descriptor(), 0, server.address(0), server.key(),
                  nullptr) == 0);
  REQUIRE(fi_inject_write(endpoint, "!", 1, 0, server.address(last), server.key()) == 0);
  CHECK(client.next_completion().flags == (FI_RMA | FI_READ));
  CHECK(*client.at(last) == 0);
}

TEST_CASE("completion data comes with its own send or write, and with no other") {
  const Info hints = good_hints();
  constexpr std::size_t depth = 4;
  hints->rx_attr->size = depth;
  Pair pair(*hints);
  const bool reversed = GENERATE(false, true);
  Side& sender = reversed ? pair.server : pair.client;
  Side& receiver = reversed ? pair.client : pair.server;
  CHECK(sender.info->domain_attr->cq_data_size == 8);

  // Far ahead of the receiver, and several times around its CQ data ring.
  constexpr std::uint64_t messages = 40;
  constexpr std::uint64_t high = 0xfedc'ba98ULL << 32;
  fid_ep* endpoint = sender.endpoint.get();
  for (std::size_t offset = 0; offset < depth; ++offset) receiver.post_receive(offset * 8, 8);
  for (std::uint64_t number = 0; number < messages; ++number) {
    const std::uint64_t place = receiver.address(100 + 8 * number);
    if (number % 3 == 0) REQUIRE(fi_inject(endpoint, "plain", 5, 0) == 0);
    if (number % 3 == 1) REQUIRE(fi_injectdata(endpoint, "data", 4, high + number, 0) == 0);
    if (number % 3 == 2)
      REQUIRE(fi_inject_writedata(endpoint, "written", 7, high + number, 0, place, receiver.key()) == 0);
  }
  for (std::uint64_t number = 0; number < messages; ++number) {
    constexpr std::array<std::uint64_t, 3> flags{FI_MSG | FI_RECV, FI_MSG | FI_RECV | FI_REMOTE_CQ_DATA,
                                                 FI_RMA | FI_REMOTE_WRITE | FI_REMOTE_CQ_DATA};
    constexpr std::array<std::string_view, 3> texts{"plain", "data", "written"};
    const std::size_t offset = number % depth * 8;
    const fi_cq_data_entry entry = receiver.next_completion();
    REQUIRE(entry.op_context == context(offset + 1));
    REQUIRE(entry.flags == flags[number % 3]);
    REQUIRE(entry.data == (number % 3 == 0 ? 0 : high + number));
    REQUIRE(receiver.text_at(number % 3 == 2 ? 100 + 8 * number : offset, entry.len) == texts[number % 3]);
    receiver.post_receive(offset, 8);
  }
}

TEST_CASE("endpoints draw on shared receives, and each keeps its own completion data") {
  const Info hints = good_hints();
  hints->ep_attr->rx_ctx_cnt = FI_SHARED_CONTEXT;
  hints->rx_attr->size = 2;
  Side server(*hints);
  std::array<Side, 2> clients;
  connect(clients[0], server);
  const Open<fid_ep> first = std::move(server.endpoint);
  connect(clients[1], server);
  const auto post = [&] {
    return fi_recv(server.shared_receives.get(), server.at(0), 8, server.descriptor(), 0, context(7));
  };
  REQUIRE(post() == 0);
  for (std::uint64_t data = 0; data < 10; ++data) {
    REQUIRE(post() == 0);
    CHECK(post() == -FI_EAGAIN);
    REQUIRE(fi_injectdata(clients[data % 3 % 2].endpoint.get(), &data, sizeof data, data + 100, 0) == 0);
    const fi_cq_data_entry arrival = server.next_completion();
    CHECK((arrival.op_context == context(7) && arrival.len == sizeof data && arrival.data == data + 100));
    CHECK(server.text_at(0, sizeof data) == std::string(reinterpret_cast<const char*>(&data), sizeof data));
  }
  CHECK(fi_close(&server.shared_receives->fid) == -FI_EBUSY);
}

TEST_CASE("a send that asks for delivery completes once, when its data is in place") {
  auto [client, server] = Pair();
  std::memcpy(client.at(0), "there", 5);
  server.post_receive(0, 8);
  REQUIRE(send_message(client, 5, FI_DELIVERY_COMPLETE | FI_REMOTE_CQ_DATA, 9, 77) == 0);
  const fi_cq_data_entry sent = client.next_completion();
  CHECK((sent.op_context == context(9) && sent.flags == (FI_MSG | FI_SEND)));
  CHECK(server.text_at(0, 5) == "there");
  CHECK(server.next_completion().data == 77);
  CHECK(client.has_no_completion());
}

// fi_pingpong ends this way, on both sides. Soft-RoCE may show a message a moment before it acknowledges it.
TEST_CASE("a send that asks for delivery succeeds, though its receiver closes as soon as it has it",
          "[soft]") {
  const std::uint64_t flags = FI_TRANSMIT_COMPLETE | GENERATE(as<std::uint64_t>(), 0, FI_REMOTE_CQ_DATA);
  Side client;
  Side server;
  for (int round = 0; round < 10; ++round) {
    connect(client, server);
    server.post_receive(0, 8);
    auto sent = std::async(std::launch::async, [&] { return send_message(client, 3, flags, 9); });
    CHECK(server.next_completion().len == 3);
    server.endpoint.reset();
    REQUIRE(sent.get() == 0);
    CHECK(client.next_completion().op_context == context(9));
    CHECK(client.next_event(FI_SHUTDOWN).subject == &client.endpoint->fid);
  }
}

TEST_CASE("selective completion reports what asks for it, and every failure") {
  auto [client, server] = Pair(*good_hints(), FI_SELECTIVE_COMPLETION);
  server.post_receive(0, 8);
  server.post_receive(8, 8);
  REQUIRE(send_message(client, 8, 0, 1) == 0);
  REQUIRE(send_message(client, 8, FI_COMPLETION, 2) == 0);
  CHECK(client.next_completion().op_context == context(2));

  // The write fails, and not the send behind it that would have reported it. The inject is flushed.
  const std::uint64_t outside = server.address(Side::memory_size);
  REQUIRE(fi_writedata(client.endpoint.get(), client.at(0), 8, client.descriptor(), 5, 0, outside,
                       server.key(), context(3)) == 0);
  REQUIRE(fi_inject(client.endpoint.get(), "x", 1, 0) == 0);
  const fi_cq_err_entry failure = client.next_failure();
  CHECK(
      (failure.op_context == context(3) && failure.err == FI_EACCES && failure.flags == (FI_RMA | FI_WRITE)));
  CHECK_THAT(fi_cq_strerror(client.completions.get(), failure.prov_errno, nullptr, nullptr, 0),
             contains("RDMA key"));
  CHECK(client.next_failure().err == FI_ECANCELED);
  CHECK(client.next_event(FI_SHUTDOWN).subject == &client.endpoint->fid);
  CHECK(client.has_no_completion());
}

TEST_CASE("an inject that fails gives one error entry, with no context") {
  const bool with_data = GENERATE(false, true);
  auto [client, server] = Pair();
  fid_ep* endpoint = client.endpoint.get();
  server.post_receive(0, 8);
  const std::uint64_t outside = server.address(Side::memory_size);
  REQUIRE((with_data ? fi_inject_writedata(endpoint, "x", 1, 5, 0, outside, server.key())
                     : fi_inject_write(endpoint, "x", 1, 0, outside, server.key())) == 0);
  const fi_cq_err_entry failure = client.next_failure();
  CHECK((failure.op_context == nullptr && failure.err == FI_EACCES && failure.flags == (FI_RMA | FI_WRITE)));
  CHECK(client.next_event(FI_SHUTDOWN).subject == &endpoint->fid);
  CHECK(client.has_no_completion());
}

TEST_CASE("when the peer closes, the injects that it has not taken fail, and no others") {
  auto [client, server] = Pair();
  server.post_receive(0, 8);
  server.post_receive(8, 8);
  REQUIRE(fi_inject(client.endpoint.get(), "taken", 5, 0) == 0);
  REQUIRE(send_message(client, 8, FI_DELIVERY_COMPLETE, 1) == 0);
  CHECK(client.next_completion().op_context == context(1));
  REQUIRE(fi_inject(client.endpoint.get(), "lost", 4, 0) == 0);
  server.endpoint.reset();
  const fi_cq_err_entry failure = client.next_failure();
  CHECK(
      (failure.op_context == nullptr && failure.err == FI_ECANCELED && failure.flags == (FI_MSG | FI_SEND)));
  CHECK(client.next_event(FI_SHUTDOWN).subject == &client.endpoint->fid);
  CHECK(client.has_no_completion());
}

TEST_CASE("an inject that has arrived gives no error entry when the connection ends") {
  auto [client, server] = Pair();
  server.post_receive(0, 8);
  client.post_receive(0, 8);
  REQUIRE(fi_inject(client.endpoint.get(), "ping", 4, 0) == 0);
  CHECK(server.next_completion().len == 4);
  REQUIRE(fi_inject(server.endpoint.get(), "pong", 4, 0) == 0);
  CHECK(client.next_completion().len == 4);
  server.endpoint.reset();
  CHECK(client.next_event(FI_SHUTDOWN).subject == &client.endpoint->fid);
  CHECK(client.has_no_completion());
  CHECK(server.has_no_completion());
}

TEST_CASE("memory has only the rights that it was registered with") {
  auto [client, server] = Pair();
  static constexpr std::array<char, 8> constant{"fixed"};
  const Open<fid_mr> region = server.register_memory(constant, FI_REMOTE_READ);
  const auto place = reinterpret_cast<std::uintptr_t>(constant.data());
  fid_ep* endpoint = client.endpoint.get();
  REQUIRE(fi_read(endpoint, client.at(0), 5, client.descriptor(), 0, place, fi_mr_key(region.get()),
                  context(1)) == 0);
  CHECK(client.next_completion().op_context == context(1));
  CHECK(client.text_at(0, 5) == "fixed");
  REQUIRE(fi_write(endpoint, client.at(0), 5, client.descriptor(), 0, place, fi_mr_key(region.get()),
                   context(2)) == 0);
  CHECK(client.next_failure().err == FI_EACCES);
}

TEST_CASE("the descriptor is quiet after fi_trywait, and readable for the next completion") {
  Side client;
  Side server;
  connect(client, server);
  fid_t queue = &server.completions->fid;
  pollfd watched{.fd = -1, .events = POLLIN, .revents = 0};
  REQUIRE(fi_control(queue, FI_GETWAIT, &watched.fd) == 0);
  for (int round = 0; round < 50; ++round) {
    server.post_receive(0, 8);
    REQUIRE(eventually([&] { return fi_trywait(server.fabric.get(), &queue, 1) == 0; }));
    REQUIRE(fi_inject(client.endpoint.get(), "x", 1, 0) == 0);
    REQUIRE(poll(&watched, 1, wait_limit_ms) == 1);
    REQUIRE(fi_trywait(server.fabric.get(), &queue, 1) == -FI_EAGAIN);
    REQUIRE(!server.has_no_completion());
  }
  CHECK(eventually(
      [&] { return fi_trywait(server.fabric.get(), &queue, 1) == 0 && poll(&watched, 1, 0) == 0; }));
}

TEST_CASE("a signal ends a wait that has no time limit") {
  const Side side;
  for (int round = 0; round < 100; ++round) {
    fi_cq_data_entry entry{};
    auto wait = std::async(std::launch::async,
                           [&] { return fi_cq_sread(side.completions.get(), &entry, 1, nullptr, -1); });
    if (round < 5) REQUIRE(wait.wait_for(std::chrono::milliseconds(20)) == std::future_status::timeout);
    REQUIRE(fi_cq_signal(side.completions.get()) == 0);
    REQUIRE(wait.get() == -FI_EAGAIN);
  }
}

TEST_CASE("several threads wait on one queue, and each gets a completion") {
  Pair pair;
  constexpr std::size_t threads = 3;
  const auto wait = [&] {
    fi_cq_data_entry entry{};
    fi_cq_sread(pair.server.completions.get(), &entry, 1, nullptr, -1);
    return entry.op_context;
  };
  for (int round = 0; round < 20; ++round) {
    std::vector<std::future<void*>> waits;
    while (waits.size() < threads) waits.push_back(std::async(std::launch::async, wait));
    if (round < 3) CHECK(waits.back().wait_for(Duration(20)) == std::future_status::timeout);
    for (std::size_t offset = 0; offset < threads; ++offset) {
      pair.server.post_receive(offset, 1);
      REQUIRE(fi_inject(pair.client.endpoint.get(), "x", 1, 0) == 0);
    }
    std::set<void*> contexts;
    for (auto& one : waits) contexts.insert(one.get());
    REQUIRE(contexts == std::set{context(1), context(2), context(3)});
  }
}

TEST_CASE("several threads post on one endpoint while another reads its queue") {
  Pair pair;
  constexpr std::size_t threads = 3;
  constexpr std::size_t each = 100;
  const auto write_all = [&](std::size_t first) {
    for (std::size_t number = first; number < first + each; ++number) {
      const iovec part{&number, sizeof number};
      const fi_rma_iov target{pair.server.address(8 * number), sizeof number, pair.server.key()};
      const fi_msg_rma message{&part, nullptr, 1, 0, &target, 1, context(number), 0};
      if (!eventually([&] { return fi_writemsg(pair.client.endpoint.get(), &message, FI_INJECT) == 0; }))
        return;
    }
  };
  std::vector<std::jthread> writers;
  while (writers.size() < threads) writers.emplace_back(write_all, writers.size() * each);

  std::array<std::size_t, threads> done{};
  for (std::size_t left = threads * each; left > 0; --left) {
    const auto number = reinterpret_cast<std::uintptr_t>(pair.client.next_completion().op_context);
    REQUIRE(number % each == done.at(number / each)++);
    REQUIRE(std::memcmp(pair.server.at(8 * number), &number, sizeof number) == 0);
  }
}

}  // namespace dapl::test
