#include "dapl/soft/tcp/linger.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>

#include "common/sys/backoff.hpp"
#include "common/sys/net/socket_io.hpp"
#include "common/sys/per_process.hpp"
#include "common/util/error.hpp"
#include "common/util/settings.hpp"

namespace dapl::soft {
namespace {

/// A forked child starts with none, and so waits for nothing of its parent's.
struct Lingers {
  std::mutex mutex;
  IntrusiveList<Linger> all;
};

[[gnu::destructor]] void deliver_at_exit() { Linger::await_all(); }

}  // namespace

void Linger::Socket::await_owed() noexcept {
  awaited_ = std::min(owed_.load(std::memory_order_relaxed), sent());
  last_unacknowledged_ = UINT64_MAX;
}

std::uint64_t Linger::Socket::unacknowledged() const noexcept {
  // Counted before the kernel is asked, so that another thread's send cannot make it too low.
  const std::uint64_t sent_since = sent() - *awaited_;
  tcp_info info{};
  socklen_t size = sizeof info;
  if (getsockopt(get(), IPPROTO_TCP, TCP_INFO, &info, &size) != 0 || info.tcpi_state == TCP_CLOSE) return 0;
  const std::uint64_t queued = socket_io::queued_bytes(get());
  return queued - std::min(queued, sent_since);
}

bool Linger::Socket::is_awaited(std::chrono::seconds limit) noexcept {
  if (!awaited_) return false;
  const std::uint64_t left = unacknowledged();
  const auto now = Clock::now();
  if (left < std::exchange(last_unacknowledged_, left)) last_progress_ = now;
  if (left > 0 && (limit.count() == 0 || now - last_progress_ < limit)) return true;
  if (left > 0) {
    log(Log::errors, "up to {} bytes of completed sends may be lost: the peer has taken none for {} s ({})",
        left, limit.count(), setting::silence_timeout.name());
  }
  awaited_.reset();
  return false;
}

Linger::Linger(Reactor& reactor) : limit_(setting::silence_timeout.get()), watch_(reactor, *this) {
  Lingers& lingers = PerProcess<Lingers>::get();
  const std::lock_guard guard(lingers.mutex);
  lingers.all.push_back(*this);
}

Linger::~Linger() {
  await_closed();
  const std::lock_guard guard(PerProcess<Lingers>::get().mutex);
  unlink();
}

Linger::OwnedSocket Linger::adopt(Descriptor socket) {
  OwnedSocket adopted(new Socket(std::move(socket)), Close{this});
  const std::lock_guard guard(mutex_);
  open_.push_back(*adopted);
  return adopted;
}

void Linger::abandon(OwnedSocket socket) noexcept {
  const std::lock_guard guard(mutex_);
  delete socket.release();
}

void Linger::close(Socket& socket) noexcept {
  if (shutdown(socket.get(), SHUT_WR) == 0) socket.on_sent(1);  // The end of the stream counts as a byte.
  const std::lock_guard guard(mutex_);
  socket.unlink();
  socket.await_owed();
  if (!socket.is_awaited(limit_)) {
    delete &socket;
    return;
  }
  socket.serial_ = ++last_serial_;
  closing_.push_back(socket);
  watch_.request_tick();
}

void Linger::sweep() noexcept {
  for (auto socket = closing_.begin(); socket != closing_.end();) {
    socket = socket->is_awaited(limit_) ? std::next(socket)
                                        : closing_.erase_and_dispose(socket, std::default_delete<Socket>());
  }
}

void Linger::on_tick() noexcept {
  const std::lock_guard guard(mutex_);
  sweep();
  if (!closing_.empty()) watch_.request_tick();
}

void Linger::await_closed() noexcept {
  std::unique_lock guard(mutex_);
  const std::uint64_t serial = last_serial_;
  for (Backoff backoff;; guard.lock()) {
    sweep();
    if (closing_.empty() || closing_.front().serial_ > serial) return;
    guard.unlock();
    backoff.pause();
  }
}

// Depends on no other thread, since the exiting thread may hold a lock that the others wait for.
void Linger::await_all() noexcept {
  const NoCancellation no_cancellation;
  Lingers& lingers = PerProcess<Lingers>::get();
  const std::lock_guard guard_list(lingers.mutex);
  for (Linger& linger : lingers.all) {
    const std::lock_guard guard(linger.mutex_);
    for (Socket& socket : linger.open_) socket.await_owed();
  }
  for (Backoff backoff;; backoff.pause()) {
    bool awaited = false;
    for (Linger& linger : lingers.all) {
      const std::lock_guard guard(linger.mutex_);
      for (auto* sockets : {&linger.open_, &linger.closing_}) {
        for (Socket& socket : *sockets) awaited = socket.is_awaited(linger.limit_) || awaited;
      }
    }
    if (!awaited) return;
  }
}

}  // namespace dapl::soft
