// Seeded schedules of lost, repeated, late and reordered datagrams: each event comes exactly once.

#include <iostream>
#include <random>

#include "common/util/text.hpp"
#include "test/support/catch.hpp"
#include "test/support/with_setting.hpp"
#include "test/ucm/consumer.hpp"

namespace dapl::test::simulation {
namespace {

using namespace std::chrono_literals;

/// What becomes of a request.
enum class Answer { accept, reject, drop, no_listener, passive_fails, active_fails, count };

/// One connect, and what its two programs do.
struct Dial {
  Dial(Node& from, Node& to, bool datagram)
      : active(from, datagram), passive(to, datagram), is_datagram(datagram) {}

  End active;
  End passive;
  bool is_datagram;
  Answer answer{};
  Server::Request request;
  std::size_t requests = 0;
  bool was_accepted = false;
  /// The program let go before the last event, so it gets only the first few.
  bool active_left = false;
  bool passive_left = false;
};

class Schedule {
 public:
  explicit Schedule(unsigned long seed) : random_(seed) {
    const bool is_roce = chance(50);
    for (std::uint16_t number = 1; number <= 3; ++number) {
      // With the same ids and ports on all, so that a message that goes astray finds a connection.
      Node& node = nodes_.emplace_back(
          network_, Node::Setup{.number = number, .is_roce = is_roce, .clock_offset = any_time()});
      servers_.emplace_back(node).action = [this](Server::Request request) {
        on_request(std::move(request));
      };
    }
    network_.fate = [this](const Message& message) { return fate_of(message); };
    for (int i = 0; i < 12; ++i) plan_dial();
  }

  void run_and_check(std::map<std::string, std::size_t>& outcomes) {
    network_.run();
    for (const Dial& dial : dials_) {
      const std::string outcome = text("{} {}; {} {}", dial.is_datagram, names_of(dial.active.events),
                                       dial.was_accepted, names_of(dial.passive.events));
      ++outcomes[outcome];
      if (const char* fault = fault_in(dial))
        FAIL(fault << ", with answer " << static_cast<int>(dial.answer) << ": " << outcome);
    }
    for (Node& node : nodes_) REQUIRE(node.protocol().connection_count() == 0);
  }

 private:
  bool chance(unsigned percent) { return random_() % 100 < percent; }
  /// From microseconds to seconds, so that steps race at every scale.
  Time any_time() { return std::chrono::microseconds(random_() % (std::uint64_t{4} << (random_() % 21))); }

  static std::string names_of(const Events& events) {
    std::string names;
    for (const DAT_EVENT_NUMBER event : events) names += text("{:#x} ", static_cast<unsigned>(event));
    return names;
  }

  // No message is lost so often that its sender gives up, since then the outcome would be open.
  std::vector<Time> fate_of(const Message& message) {
    const auto kind = std::tuple(message.operation, message.sender.queue_pair.gid, message.sender.port,
                                 message.receiver.queue_pair.gid, message.receiver.port);
    if (chance(loss_) && ++losses_[kind] <= 3) return {};
    std::vector<Time> delays{any_time()};
    while (delays.size() < 3 && chance(repeats_)) delays.push_back(any_time());
    return delays;
  }

  void plan_dial() {
    Node& to = nodes_[random_() % nodes_.size()];
    const std::size_t index = dials_.size();
    Dial& dial = dials_.emplace_back(nodes_[random_() % nodes_.size()], to, chance(25));
    dial.answer =
        chance(50) ? Answer::accept : static_cast<Answer>(random_() % static_cast<unsigned>(Answer::count));
    dial.active.fails_to_connect = dial.answer == Answer::active_fails;
    dial.passive.fails_to_connect = dial.answer == Answer::passive_fails;
    network_.after(any_time(), [this, &dial, &to, index] {
      dial.active.connect(to.ia_address(), text("{}", index),
                          dial.answer == Answer::no_listener ? service + 1 : service);
      plan_to_leave(dial.active, dial.active_left);
    });
  }

  /// At any step; or when all must long be over, but for a connection that is up.
  void plan_to_leave(End& end, bool& has_left) {
    const bool is_early = chance(30);
    network_.after(is_early ? any_time() : 1h + any_time(), [&end, &has_left, is_early] {
      if (!end.holds_connection() || (!is_early && end.events != Events{established})) return;
      has_left = true;
      end.release();
    });
  }

  void on_request(Server::Request request) {
    Dial& dial = dials_.at(std::stoul(text_of(request->private_data())));
    if (++dial.requests > 1) return;
    dial.request = std::move(request);
    network_.after(any_time(), [this, &dial] {
      const Server::Request answered = std::move(dial.request);
      if (dial.answer == Answer::reject) return answered->reject(data_of("no"));
      if (dial.answer == Answer::drop) return;
      dial.was_accepted = true;
      dial.passive.accept(*answered, "yes");
      plan_to_leave(dial.passive, dial.passive_left);
    });
  }

  static bool has(const End& end, bool has_left, const Events& wanted) {
    if (!has_left) return end.events == wanted;
    return end.events.size() <= wanted.size() &&
           std::equal(end.events.begin(), end.events.end(), wanted.begin());
  }

  static const char* fault_in(const Dial& dial) {
    const End& active = dial.active;
    const End& passive = dial.passive;
    const std::size_t requests = dial.answer == Answer::no_listener ? 0 : 1;
    if (dial.requests > requests || (dial.requests < requests && !dial.active_left)) return "not one request";

    const Events success = dial.is_datagram ? Events{established} : Events{established, disconnected};
    const Events wanted =
        dial.answer == Answer::accept ? success : Events{dial.answer == Answer::reject ? rejected : refused};
    const bool is_refused = dial.passive_left && passive.events.empty() && active.events == Events{refused};
    if (!has(active, dial.active_left, wanted) && !is_refused) return "wrong events on the active side";

    const bool is_connected = !active.events.empty() && active.events.front() == established;
    if (dial.was_accepted && !has(passive, dial.passive_left, is_connected ? success : Events{accept_error}))
      return "wrong events on the passive side";
    if (active.data != (is_connected                        ? "yes"
                        : active.events == Events{rejected} ? "no"
                                                            : "") ||
        !passive.data.empty())
      return "wrong private data";
    if (is_connected &&
        (active.peers != std::vector{passive.qpn()} || passive.peers != std::vector{active.qpn()}))
      return "the queue pairs are not connected to each other, once";
    return nullptr;
  }

  std::mt19937_64 random_;
  unsigned loss_ = static_cast<unsigned>(random_() % 50);
  unsigned repeats_ = static_cast<unsigned>(random_() % 50);
  std::map<std::tuple<Operation, UcmAddress::Gid, std::uint16_t, UcmAddress::Gid, std::uint16_t>, int>
      losses_;
  Network network_;
  std::deque<Node> nodes_;
  std::deque<Server> servers_;
  std::deque<Dial> dials_;
};

TEST_CASE("whatever happens to the datagrams, each event comes exactly once", "[schedule]") {
  const WithSetting quiet("DAPL_DBG_TYPE", "0");
  const char* chosen = secure_getenv("DAPL_TEST_SCHEDULES");
  const unsigned long count = chosen != nullptr ? std::stoul(chosen) : 1000;
  std::map<std::string, std::size_t> outcomes;
  for (unsigned long seed = 0; seed < count; ++seed) {
    CAPTURE(seed);
    Schedule(seed).run_and_check(outcomes);
  }
  CHECK(outcomes.size() >= 20);  // The schedules reach the rare orders too.
}

TEST_CASE("10,000 peers dial one rank at once, and disconnect, with 1% of the datagrams lost", "[schedule]") {
  constexpr std::uint16_t count = 10'000;
  const WithSetting processes("DAPL_NETWORK_PROCESS_NUM", GENERATE("", "10001"));
  const WithSetting small_tables("DAPL_UCM_ENTRY_BITS", "0");
  std::mt19937_64 random(1);
  Network network;
  std::size_t datagrams = 0;
  const ucm::Options options = ucm::Options::from_settings();
  std::map<std::uint16_t, unsigned> dreqs_from;
  network.fate = [&](const Message& message) {
    ++datagrams;
    // Each peer closes its HCA right after it disconnects, and so makes only the sends that a close awaits.
    const bool has_closed = message.operation == Operation::dreq &&
                            dreqs_from[message.sender.queue_pair.lid]++ > options.dreq_resends_at_close;
    return has_closed || random() % 100 == 0 ? std::vector<Time>() : std::vector{Network::latency};
  };
  Node rank(network, {.number = count + 1, .service_time = 50us});
  Server server(rank);
  std::deque<End> passive;
  server.action = [&](Server::Request request) { passive.emplace_back(rank).accept(*request); };
  std::deque<Node> peers;
  std::deque<End> active;
  for (std::uint16_t number = 1; number <= count; ++number) {
    const Node::Setup setup{
        .number = number, .options = options, .clock_offset = 1us * (random() % 1'000'000)};
    active.emplace_back(peers.emplace_back(network, setup)).connect(rank.ia_address());
  }
  const auto count_with = [](const std::deque<End>& ends, const Events& events) {
    return std::ranges::count(ends, events, &End::events);
  };

  network.run();
  CHECK(count_with(active, {established}) == count);
  CHECK(count_with(passive, {established}) == count);
  REQUIRE(passive.size() == count);
  const Time last = std::ranges::max_element(passive, {}, &End::last_event_time)->last_event_time;
  std::cout << text(
      "figure: queue depth {}: all established after {} simulated ms, by {} datagrams, of which {} overran\n",
      options.queue_depth, last / 1ms, datagrams, rank.overruns());

  for (End& end : active) end.release();
  network.run();
  CHECK(count_with(passive, {established, disconnected}) == count);
  CHECK(rank.protocol().connection_count() == 0);
}

}  // namespace
}  // namespace dapl::test::simulation
