#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>

#include "common/sys/event_count.hpp"
#include "common/sys/reactor.hpp"

namespace dapl::soft {

/// Keeps TCP sockets open until the sends that have completed on them have reached the peer's host: after
/// their connection's end, and during exit(). On a closed socket, whatever the peer sends next makes the
/// kernel reset the connection, and drop what it has not yet delivered.
///
/// The wait ends for a peer that acknowledges nothing more for the silence time-out.
class Linger final : Reactor::Handler, public ListHook, NonCopyable {
 public:
  /// The transport updates the byte counts, under the queue pair's lock.
  class Socket : public ListHook, NonCopyable {
   public:
    explicit Socket(Descriptor descriptor) : descriptor_(std::move(descriptor)) {}

    [[nodiscard]] int get() const { return descriptor_.get(); }
    /// The kernel has taken `count` more bytes.
    void on_sent(std::size_t count) noexcept { sent_.store(sent() + count, std::memory_order_release); }
    /// A send that completes without an ACK ends `unsent` bytes after those that the kernel has.
    void must_deliver(std::size_t unsent) noexcept {
      owed_.store(sent() + unsent, std::memory_order_relaxed);
    }

   private:
    friend Linger;

    [[nodiscard]] std::uint64_t sent() const { return sent_.load(std::memory_order_acquire); }
    void await_owed() noexcept;
    /// How many of the awaited bytes the peer's host may yet acknowledge.
    [[nodiscard]] std::uint64_t unacknowledged() const noexcept;
    bool is_awaited(std::chrono::seconds limit) noexcept;

    Descriptor descriptor_;
    // Positions in the stream.
    std::atomic<std::uint64_t> sent_{0};
    std::atomic<std::uint64_t> owed_{0};

    // Under the Linger's mutex.
    std::optional<std::uint64_t> awaited_;
    std::uint64_t last_unacknowledged_ = 0;
    Clock::time_point last_progress_;
    std::uint64_t serial_ = 0;  // The order in which sockets began to close.
  };

  struct Close {
    void operator()(Socket* socket) const noexcept { linger->close(*socket); }
    Linger* linger;
  };
  using OwnedSocket = std::unique_ptr<Socket, Close>;

  explicit Linger(Reactor& reactor);
  ~Linger();

  OwnedSocket adopt(Descriptor socket);
  /// For a socket whose peer has been given up already.
  void abandon(OwnedSocket socket) noexcept;

  /// Returns when the sockets that have been let go by now are closed.
  void await_closed() noexcept;
  /// Returns when all that has completed in this process by now has been delivered.
  static void await_all() noexcept;

 private:
  void close(Socket& socket) noexcept;
  void sweep() noexcept;
  void on_tick() noexcept override;

  const std::chrono::seconds limit_;  // 0 is endless.
  std::mutex mutex_;
  IntrusiveList<Socket> open_;
  IntrusiveList<Socket> closing_;  // Owned.
  std::uint64_t last_serial_ = 0;
  Reactor::Watch watch_;
};

}  // namespace dapl::soft
