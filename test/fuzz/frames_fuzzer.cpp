// The software device's frames on a stream socket, which a relay cuts into pieces, damages and hangs up on.

#include <sys/socket.h>

#include "common/sys/net/socket_io.hpp"
#include "dapl/soft/tcp/tcp_transport.hpp"
#include "test/fuzz/link/conversation.hpp"

namespace dapl::fuzz {
namespace {

/// A pipe needs these, but they find nothing to do for a Unix socket.
struct TcpChores {
  Reactor thread{"chores"};
  soft::Linger linger{thread};
  LivenessMonitor silence{thread};
};

/// Unix sockets stand in for TCP's: they have the same calls, and do nothing behind our back.
class Relay final : public Medium {
 public:
  explicit Relay(Input& input) {
    static TcpChores chores;
    for (Leg& leg : legs_) {
      auto [near, far] = Descriptor::socket_pair();
      const int room = input.flag() ? 4 << 10 : 64 << 10;
      setsockopt(near.get(), SOL_SOCKET, SO_SNDBUF, &room, sizeof room);
      leg.pipe.emplace(std::move(near), chores.linger, chores.silence);
      leg.socket = std::move(far);
    }
  }

  void connect(std::size_t number, End& end, const End& peer) override {
    end.connect(peer, *legs_.at(number).pipe, nullptr, nullptr);
  }

  void stir(std::size_t number, Input& input) override {
    forward(number, input.flag() ? input.up_to(UINT16_MAX) : input.up_to(63));
  }

  void damage(std::size_t number, Input& input) override {
    Leg& leg = legs_.at(number);
    if (input.up_to(15) == 15) {
      shutdown(leg.socket.get(), static_cast<int>(input.up_to(SHUT_RDWR)));
      return;
    }
    fetch(leg, UINT8_MAX);
    if (input.flag()) std::ranges::copy(input.bytes(input.up_to(63)), std::back_inserter(leg.held));
    input.damage(leg.held);
  }

  bool deliver() override { return forward(0, UINT16_MAX) + forward(1, UINT16_MAX) > 0; }

 private:
  struct Leg {
    std::optional<soft::TcpTransport> pipe;
    Descriptor socket;
    std::vector<std::byte> held;  // What the end has sent, and its peer has not been given.
  };

  static void fetch(Leg& leg, std::size_t most) {
    static std::array<std::byte, UINT16_MAX> bytes;
    if (leg.held.size() >= most) return;
    const long count = socket_io::receive(leg.socket.get(), std::span(bytes).first(most - leg.held.size()));
    leg.held.insert(leg.held.end(), bytes.begin(), bytes.begin() + std::max(count, 0L));
  }

  long forward(std::size_t number, std::size_t most) {
    Leg& from = legs_.at(number);
    fetch(from, most);
    if (from.held.empty()) return 0;
    const auto piece = std::span(from.held).first(std::min(most, from.held.size()));
    const long count = std::max(socket_io::send(legs_.at(1 - number).socket.get(), piece), 0L);
    from.held.erase(from.held.begin(), from.held.begin() + count);
    return count;
  }

  std::array<Leg, 2> legs_;
};

}  // namespace

void try_input(Input input) {
  Relay relay(input);
  converse(relay, input);
}

}  // namespace dapl::fuzz
