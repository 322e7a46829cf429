// ucm's parser and state machine: two nodes connect, and a third party adds damaged copies of what they send.

#include <cstdlib>

#include "test/fuzz/input.hpp"
#include "test/ucm/consumer.hpp"

namespace dapl::fuzz {
namespace {

using namespace test::simulation;

class UcmRun {
 public:
  explicit UcmRun(Input& input) : input_(input) {
    network_.fate = [this](const Message& message) {
      sent_.push_back(ucm::encode(message));
      return input_.up_to(7) == 7 ? std::vector<Time>() : std::vector{Network::latency};
    };
  }

  void step() {
    const std::size_t side = input_.up_to(1);
    switch (input_.up_to(5)) {
      case 0:
        return ends_.emplace_back(nodes_.at(side), input_.flag()).connect(nodes_.at(1 - side).ia_address());
      case 1:
        return answer_request(side);
      case 2:
        if (!ends_.empty()) any_of(ends_).release();
        return;
      case 3:
        return network_.run_for(Network::latency * (std::int64_t{1} << input_.up_to(26)));
      default:
        return inject(nodes_.at(side));
    }
  }

  void finish() {
    for (End& end : ends_) end.release();
    for (Server& server : servers_) {
      server.action = [](Server::Request /*refused*/) {};
      server.requests.clear();
    }
    network_.run();
    for (Node& node : nodes_) expect(node.protocol().connection_count() == 0, "all is forgotten in the end");
    for (const End& end : ends_) {
      const std::size_t ups = !end.events.empty() && end.events.front() == established ? 1 : 0;
      expect(end.events.size() <= ups + 1 && std::cmp_equal(std::ranges::count(end.events, established), ups),
             "a connection is established at most once, and then ends at most once");
      expect(end.peers.size() <= 1, "a queue pair is connected at most once");
    }
  }

 private:
  template <typename Items>
  typename Items::reference any_of(Items& items) {
    return items[input_.up_to(static_cast<std::uint32_t>(items.size() - 1))];
  }

  void answer_request(std::size_t side) {
    std::deque<Server::Request>& requests = servers_.at(side).requests;
    if (requests.empty()) return;
    const Server::Request request = std::move(requests.front());
    requests.pop_front();
    const std::uint32_t choice = input_.up_to(2);
    if (choice == 0) ends_.emplace_back(nodes_.at(side), request->is_datagram()).accept(*request, "yes");
    if (choice == 1) request->reject(data_of("no"));
  }

  void inject(Node& node) {
    std::vector<std::byte> datagram;
    if (!sent_.empty()) {
      const ucm::Datagram& model = any_of(sent_);
      datagram.assign(model.begin(), model.end());
    }
    if (input_.flag()) datagram.resize(input_.up_to(ucm::max_message_size + 1));
    input_.damage(datagram);

    const std::size_t dropped = node.counter(DCNT_IA_CM_ERR_UNEXPECTED);
    const std::size_t sent = sent_.size();
    node.protocol().on_datagram(datagram);
    const auto decoded = ucm::decode(datagram);
    if (const auto* message = std::get_if<Message>(&decoded)) {
      const ucm::Datagram again = ucm::encode(*message);
      expect(ucm::encode(std::get<Message>(ucm::decode({again.data(), again.size()}))) == again,
             "what was accepted survives being sent on");
    } else {
      expect(node.counter(DCNT_IA_CM_ERR_UNEXPECTED) == dropped + 1 && sent_.size() == sent,
             "a malformed datagram is counted, and not answered");
    }
  }

  static ucm::Options small_options() {
    setenv("DAPL_DBG_TYPE", "0", 1);
    ucm::Options options = ucm::Options::from_settings();
    options.initial_connections = 1;
    options.tries = 3;
    return options;
  }

  static inline const ucm::Options options_ = small_options();

  Input& input_;
  bool is_roce_ = input_.flag();
  std::vector<ucm::Datagram> sent_;
  Network network_;
  std::array<Node, 2> nodes_{Node(network_, {.number = 1, .is_roce = is_roce_, .options = options_}),
                             Node(network_, {.number = 2, .is_roce = is_roce_, .options = options_})};
  std::array<Server, 2> servers_{Server(nodes_[0]), Server(nodes_[1])};
  std::deque<End> ends_;
};

}  // namespace

void try_input(Input input) {
  UcmRun run(input);
  while (!input.empty()) run.step();
  run.finish();
}

}  // namespace dapl::fuzz
