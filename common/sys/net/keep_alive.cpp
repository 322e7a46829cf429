#include "common/sys/net/keep_alive.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>

namespace dapl {
namespace {

void set_option(int socket, int level, int option, int value) {
  setsockopt(socket, level, option, &value, sizeof value);
}

}  // namespace

void keep_alive(int socket, std::chrono::seconds limit) noexcept {
  const auto seconds = static_cast<int>(limit.count());
  if (seconds == 0) return;
  // The probes take the second half of the time.
  constexpr int most_probes = 6;
  const int probes = std::clamp(seconds / 2, 1, most_probes);
  const int interval = std::max(seconds / 2 / probes, 1);
  set_option(socket, IPPROTO_TCP, TCP_KEEPCNT, probes);
  set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, interval);
  set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, std::max(seconds - probes * interval, 1));
  set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
}

void limit_retransmission(int socket, std::chrono::seconds limit) noexcept {
  set_option(socket, IPPROTO_TCP, TCP_USER_TIMEOUT,
             static_cast<int>(std::chrono::milliseconds(limit).count()));
}

}  // namespace dapl
