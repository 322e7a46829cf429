// The socket that `datinfo --pid` asks, under askers that are not datinfo.

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <csignal>
#include <deque>
#include <future>
#include <map>

#include "dapl/status/wire.hpp"
#include "test/faults/harness.hpp"
#include "test/support/catch.hpp"
#include "test/support/users.hpp"

namespace dapl::test {
namespace {

struct StatusAddress {
  /// Of the one HCA that this process has open.
  static StatusAddress own() {
    for (const int fd : open_descriptors()) {
      StatusAddress found{fd};
      if (getsockname(fd, reinterpret_cast<sockaddr*>(&found.address), &found.size) == 0 &&
          std::string_view(&found.address.sun_path[1]).starts_with(status::socket_prefix(getpid()))) {
        return found;
      }
    }
    throw std::runtime_error("this process has no status socket");
  }

  int fd;
  sockaddr_un address{};
  socklen_t size = sizeof address;
};

class Asker {
 public:
  explicit Asker(const StatusAddress& asked) : asked_(asked) {
    const sockaddr_un any_name{.sun_family = AF_UNIX, .sun_path = {}};
    checked(bind(socket_.get(), reinterpret_cast<const sockaddr*>(&any_name), sizeof any_name.sun_family),
            "bind");
  }

  void send(std::string_view request = "after\n") const {
    checked(sendto(socket_.get(), request.data(), request.size(), 0,
                   reinterpret_cast<const sockaddr*>(&asked_.address), asked_.size),
            "sendto");
  }
  [[nodiscard]] bool has_answer() const { return socket_.becomes_readable(Duration(0)); }
  /// Requests are served in order, so all earlier ones have been by the time that this returns.
  std::vector<status::Record> ask() {
    send();
    expect(socket_.becomes_readable(), "an answer");
    const long size = checked(recv(socket_.get(), buffer_.data(), buffer_.size(), 0), "recv");
    return status::decode({buffer_.data(), static_cast<std::size_t>(size)}).value();
  }
  status::Connection first_connection() {
    for (const status::Record& record : ask()) {
      if (const auto* connection = std::get_if<status::Connection>(&record)) return *connection;
    }
    throw std::runtime_error("the answer has no connection");
  }

 private:
  StatusAddress asked_;
  Descriptor socket_{checked(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0), "socket")};
  std::vector<char> buffer_ = std::vector<char>(status::max_answer_size);
};

TEST_CASE("a malformed request for the status gets no answer, and leaves nothing behind",
          "[status][tcp][soft]") {
  Pair pair;
  Asker good(StatusAddress::own());
  const Asker bad(StatusAddress::own());
  const std::size_t descriptors = open_descriptors().size();
  for (const char* request : {"", "\n", "GET / HTTP/1.0\r\n", "ia\tid=1\n", "after\tia=-1\n", "after\tia=\n",
                              "after\tobject=99999999999999999999\n", "\xff\t=\t"})
    bad.send(request);
  bad.send(std::string(100 * kib, 'a'));
  CHECK(good.first_connection().state == "connected");
  CHECK_FALSE(bad.has_answer());
  CHECK(eventually([&] { return open_descriptors().size() <= descriptors; }));
  exchange_messages(pair.client, pair.server);
}

TEST_CASE("askers that read no answer hold up neither a connection nor another asker",
          "[status][tcp][soft]") {
  Side many;
  std::deque<Ep> endpoints;
  while (endpoints.size() < status::records_per_answer)
    endpoints.emplace_back(many.ia, many.pz, many.dispatchers());
  std::deque<Asker> slow;
  for (int count = 0; count < 100; ++count) {
    if (count % 10 == 0) slow.emplace_back(StatusAddress::own());
    slow.back().send();
  }
  Pair pair;
  exchange_messages(pair.client, pair.server);
  CHECK(std::holds_alternative<status::Cursor>(Asker(StatusAddress::own()).ask().back()));
}

TEST_CASE("a process at its descriptor limit gives its status", "[status][tcp][soft]") {
  const Pair pair;
  Asker asker(StatusAddress::own());
  asker.ask();  // UBSan needs descriptors for its first look at each type.
  const WithLimit none_left(RLIMIT_NOFILE, 3);
  CHECK(asker.first_connection().state == "connected");
}

TEST_CASE("the status can be asked for while threads move data and objects come and go", "[status][soft]") {
  Pair pair;
  const std::size_t exchanges = iterations({.slow = 300, .soft = 3000, .soak = 100'000});
  std::future<void> traffic = std::async(std::launch::async, [&] {
    for (std::size_t count = 0; count < exchanges; ++count) {
      exchange_messages(pair.client, pair.server);
      if (count % 16 == 0) static_cast<void>(pair.client.new_ep());
    }
  });
  Asker asker(StatusAddress::own());
  for (std::uint64_t sends = 0;
       traffic.wait_for(std::chrono::microseconds(200)) != std::future_status::ready;) {
    const std::uint64_t earlier = std::exchange(sends, asker.first_connection().sends);
    if (sends < earlier) FAIL("the count of sends has fallen");
  }
  traffic.get();
  const status::Connection last = asker.first_connection();
  CHECK(last.sends == exchanges);
  CHECK(last.receives == exchanges);
}

TEST_CASE("a thread that is stuck in a post shows in the status, and holds up no answer", "[status][soft]") {
  const Child stuck([](const Channel& parent) {
    static const Channel* const to_parent = &parent;
    Pair pair;
    const Region sink(pair.server, 4 * kib);
    const std::span page(
        static_cast<std::uint8_t*>(mmap(nullptr, 4 * kib, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)),
        4 * kib);
    const Lmr source(pair.client.ia, pair.client.pz, page);
    parent.send(StatusAddress::own());
    // As a page that a file server does not deliver.
    static_cast<void>(std::signal(SIGSEGV, [](int) {
      to_parent->notify();
      pause();
    }));
    pair.client.ep.write({source.local(0, 8)}, sink.remote(0, 8));
  });
  Asker asker(stuck.channel().receive<StatusAddress>());
  stuck.channel().await();
  const status::Connection connection = asker.first_connection();
  CHECK(connection.waits_for == "call");
  CHECK(connection.state == "connected");
  CHECK_FALSE(connection.requests_outstanding);
}

TEST_CASE("only the same user and root get the status", "[status][users][soft]") {
  if (!can_change_user()) skip_program("only root can act as another user");
  constexpr uid_t owner = 1234;
  constexpr uid_t overflow = 65534;
  enum Identity { plain, borrowed, unmapped };
  const Identity identity = GENERATE(plain, borrowed, unmapped);
  CAPTURE(identity);
  must(try_open("dapl-local"));  // Loads the libraries, which the other user may not be able to read.
  const Child asked([&](const Channel& parent) {
    checked(identity == borrowed ? seteuid(owner) : setuid(owner), "setuid");
    // Here it takes itself and everyone else for the overflow user.
    if (identity == unmapped) checked(unshare(CLONE_NEWUSER), "unshare");
    checked(prctl(PR_SET_DUMPABLE, 1), "prctl");  // So that it may look at itself in /proc.
    const Side side("dapl-local");
    parent.send(StatusAddress::own());
    parent.await();
    expect(eventually([] { return !becomes_readable(StatusAddress::own().fd, Duration(0)); }),
           "no more requests");
    static_cast<void>(side.new_ep());  // The CM thread frees it, after the last request.
    parent.notify();
    parent.await();
  });
  const auto address = asked.channel().receive<StatusAddress>();
  std::map<uid_t, Asker> askers;
  for (const uid_t user : {owner + 1, overflow, owner, uid_t{0}}) {
    const Asker& asker = askers.emplace(user, address).first->second;
    checked(setreuid(user, 0), "setreuid");
    asker.send();
    checked(setreuid(0, 0), "setreuid");
  }
  asked.channel().notify();
  asked.channel().await();
  CHECK(askers.at(0).has_answer() == (identity != unmapped));
  CHECK(askers.at(owner).has_answer() == (identity == plain));
  CHECK_FALSE(askers.at(owner + 1).has_answer());
  CHECK_FALSE(askers.at(overflow).has_answer());
}

}  // namespace
}  // namespace dapl::test
