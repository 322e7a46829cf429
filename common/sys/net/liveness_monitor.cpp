#include "common/sys/net/liveness_monitor.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include "common/sys/net/keep_alive.hpp"
#include "common/sys/net/socket_io.hpp"
#include "common/util/settings.hpp"

namespace dapl {
namespace {

/// The times in `info` are ages.
bool awaits_answer(const tcp_info& info) {
  // A full window is probed as seldom as every two minutes, so one lost probe must not count.
  constexpr unsigned probes_that_may_be_lost = 1;
  return info.tcpi_probes > probes_that_may_be_lost ||
         (info.tcpi_unacked > 0 && info.tcpi_last_data_sent <= info.tcpi_last_ack_recv);
}

}  // namespace

LivenessMonitor::Entry::Entry(LivenessMonitor& monitor, int socket) : monitor_(monitor), socket_(socket) {
  limit_retransmission(socket_, std::chrono::seconds(0));
  on_sent();  // The RTU may be unacknowledged.
}

LivenessMonitor::Entry::~Entry() {
  const std::lock_guard guard(monitor_.mutex_);
  unlink();
}

bool LivenessMonitor::Entry::check(std::chrono::seconds limit) noexcept {
  const bool was_unanswered = std::exchange(unanswered_, false);
  listed_ = false;  // First, so that a send that the kernel's answer misses lists it again.
  tcp_info info{};
  socklen_t size = sizeof info;
  if (socket_io::queued_bytes(socket_) == 0 || getsockopt(socket_, IPPROTO_TCP, TCP_INFO, &info, &size) != 0)
    return false;
  listed_ = true;

  // Two checks in a row, since at any one the answer may be just on its way.
  unanswered_ = awaits_answer(info);
  if (!unanswered_ || !was_unanswered || std::chrono::milliseconds(info.tcpi_last_ack_recv) < limit)
    return true;
  gave_up_ = true;
  shutdown(socket_, SHUT_RDWR);
  return false;
}

LivenessMonitor::LivenessMonitor(Reactor& reactor)
    : limit_(setting::silence_timeout.get()), timer_(reactor, *this) {}

void LivenessMonitor::enlist(Entry& entry) noexcept {
  const std::lock_guard guard(mutex_);
  entry.listed_ = true;
  if (limit_.count() == 0 || entry.is_linked()) return;
  if (entries_.empty()) set_timer();
  entries_.push_back(entry);
}

void LivenessMonitor::set_timer() noexcept {
  timer_.expire_at(std::chrono::steady_clock::now() + std::chrono::seconds(1));
}

void LivenessMonitor::on_ready() noexcept {
  const std::lock_guard guard(mutex_);
  for (auto entry = entries_.begin(); entry != entries_.end();) {
    entry = entry->check(limit_) ? std::next(entry) : entries_.erase(entry);
  }
  if (!entries_.empty()) set_timer();
}

}  // namespace dapl
