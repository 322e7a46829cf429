// The software device's frames on a stream socket, which a relay cuts into pieces, damages and hangs up on.

#include <sys/socket.h>

#include "common/sys/net/socket_io.hpp"
#include "dapl/soft/tcp/tcp_transport.hpp"
#include "test/fuzz/rc/connection.hpp"
#include "test/fuzz/rc/hca.hpp"

namespace dapl::fuzz {
namespace {

/// A TcpTransport needs these, but they find nothing to do for a Unix socket.
struct TcpServices {
  soft::Linger linger{Hca::instance().reactor};
  LivenessMonitor liveness{Hca::instance().reactor};
};

/// Unix sockets stand in for TCP's: they have the same calls, and do nothing behind our back.
class Relay final : public Medium {
 public:
  explicit Relay(Input& input) {
    static TcpServices services;
    for (Side& side : sides_) {
      auto [near, far] = Descriptor::socket_pair();
      const int room = input.flag() ? 4 << 10 : 64 << 10;
      setsockopt(near.get(), SOL_SOCKET, SO_SNDBUF, &room, sizeof room);
      side.transport.emplace(std::move(near), services.linger, services.liveness);
      side.socket = std::move(far);
    }
  }

  void connect(std::size_t number, End& end, const End& peer) override {
    end.connect(peer, *sides_.at(number).transport);
  }

  void stir(std::size_t number, Input& input) override {
    forward(number, input.flag() ? input.up_to(UINT16_MAX) : input.up_to(63));
  }

  void damage(std::size_t number, Input& input) override {
    Side& side = sides_.at(number);
    if (input.up_to(15) == 15) {
      shutdown(side.socket.get(), static_cast<int>(input.up_to(SHUT_RDWR)));
      return;
    }
    fetch(side, UINT8_MAX);
    if (input.flag()) std::ranges::copy(input.bytes(input.up_to(63)), std::back_inserter(side.held));
    input.damage(side.held);
  }

  bool deliver() override { return forward(0, UINT16_MAX) + forward(1, UINT16_MAX) > 0; }

 private:
  struct Side {
    std::optional<soft::TcpTransport> transport;
    Descriptor socket;
    std::vector<std::byte> held;  // What the end has sent, and its peer has not been given.
  };

  static void fetch(Side& side, std::size_t most) {
    static std::array<std::byte, UINT16_MAX> bytes;
    if (side.held.size() >= most) return;
    const long count = socket_io::receive(side.socket.get(), std::span(bytes).first(most - side.held.size()));
    side.held.insert(side.held.end(), bytes.begin(), bytes.begin() + std::max(count, 0L));
  }

  long forward(std::size_t number, std::size_t most) {
    Side& from = sides_.at(number);
    fetch(from, most);
    if (from.held.empty()) return 0;
    const auto piece = std::span(from.held).first(std::min(most, from.held.size()));
    const long count = std::max(socket_io::send(sides_.at(1 - number).socket.get(), piece), 0L);
    from.held.erase(from.held.begin(), from.held.begin() + count);
    return count;
  }

  std::array<Side, 2> sides_;
};

}  // namespace

void try_input(Input input) {
  Relay relay(input);
  run_connection(relay, input);
}

}  // namespace dapl::fuzz
