#pragma once

#include <atomic>
#include <functional>
#include <optional>

#include "common/sys/event_count.hpp"
#include "common/util/intrusive_list.hpp"
#include "dapl/soft/protocol/payload.hpp"
#include "dapl/soft/protocol/wqe_ring.hpp"

namespace dapl::soft {

struct RecvWqe {
  void* id;
  Payload payload;
};

/// A shared receive queue. A connection whose peer has sends waiting requests credit, and a number of
/// receives are reserved for that connection. Which receives they are is settled as the messages come.
///
/// A stopped peer would keep its reservation for ever; so while others wait, a reservation expires. The
/// credit stays, and a message that then finds the queue empty is refused and sent again, as after an RNR NAK
/// on verbs.
///
/// Any thread, under a queue pair's lock or none.
class SoftSrq : public SharedReceiveQueue {
 public:
  class Client : public ListHook {
   public:
    /// `wake` is called, under the queue's lock, when a reservation ends a wait.
    explicit Client(std::function<void()> wake) : wake_(std::move(wake)) {}
    /// How many receives have ever been reserved for this client.
    [[nodiscard]] std::uint32_t credit() const { return credit_.load(std::memory_order_relaxed); }

   private:
    friend SoftSrq;
    std::function<void()> wake_;
    std::atomic<std::uint32_t> credit_{0};
    std::uint32_t wanted_ = 0;
    std::uint32_t reserved_ = 0;
    std::chrono::milliseconds lease_{20};
    std::optional<Clock::time_point> expiry_;  // Set when `expire` first finds the reservation unused.
  };

  SoftSrq(const ProtectionDomain& domain, std::uint32_t depth, std::uint32_t segments, Observer& observer)
      : domain_(domain),
        segments_(segments),
        observer_(observer),
        depth_(depth),
        receives_(depth, segments) {}

  bool post(const WorkRequest& wr) override;
  void grow(std::uint32_t depth) override;
  void set_limit(std::uint32_t limit) override;

  [[nodiscard]] const ProtectionDomain& domain() const { return domain_; }
  [[nodiscard]] std::uint32_t segments() const { return segments_; }

  /// Reserves up to `count`, now or once earlier clients are served; unless `client` has a reservation, or
  /// waits for one.
  void request_credit(Client& client, std::uint32_t count) noexcept;
  /// Moves the oldest receive to `place`, whichever client it is reserved for. False if there is none.
  bool take(Client& client, const WqeRing<RecvWqe>& place) noexcept;
  /// Ends the client's wait, or its reservation.
  void leave(Client& client) noexcept;
  /// Passes the reservations that have not been used in time on to those who wait.
  void expire(Clock::time_point now) noexcept;

 private:
  /// Has `expire` called within a few milliseconds.
  virtual void request_expiry() noexcept = 0;

  void release(Client& client, std::uint32_t count) noexcept;
  void reserve(Client& client) noexcept;
  void serve_waiting() noexcept;

  const ProtectionDomain& domain_;
  const std::uint32_t segments_;
  Observer& observer_;

  Lock lock_;
  std::uint32_t depth_;
  WqeRing<RecvWqe> receives_;
  std::uint32_t taken_ = 0;
  std::uint32_t posted_ = 0;
  std::uint32_t unreserved_ = 0;
  std::uint32_t limit_ = 0;
  IntrusiveList<Client> waiting_;
  IntrusiveList<Client> holders_;  // Of a reservation, the oldest first.
};

}  // namespace dapl::soft
