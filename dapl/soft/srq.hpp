#pragma once

#include <atomic>
#include <functional>
#include <optional>

#include "common/sys/event_count.hpp"
#include "common/util/intrusive_list.hpp"
#include "dapl/device/memory.hpp"
#include "dapl/soft/limits.hpp"

namespace dapl::soft {

/// A shared receive queue. A connection whose peer has sends waiting requests credit, and a number of
/// receives are reserved for that connection. Which receives they are is settled as the messages come.
///
/// A stopped peer would keep its reservation for ever; so while others wait, a reservation expires. The
/// credit stays, and a message that then finds the queue empty is refused and sent again, as after an RNR NAK
/// on verbs.
///
/// The calls that are not SharedReceiveQueue's take its lock themselves, under a queue pair's lock or none.
class SoftSrq : public SharedReceiveQueue {
 public:
  class Client : public ListHook {
   public:
    /// `credit` counts the receives that have ever been reserved for this client. `wake` is called, under the
    /// queue's lock, when a reservation ends a wait.
    Client(std::atomic<std::uint32_t>& credit, std::function<void()> wake)
        : wake_(std::move(wake)), credit_(credit) {}

   private:
    friend SoftSrq;
    std::function<void()> wake_;
    std::atomic<std::uint32_t>& credit_;
    std::uint32_t wanted_ = 0;
    std::uint32_t reserved_ = 0;
    std::chrono::milliseconds lease_{20};
    std::optional<Clock::time_point> expiry_;  // Set when `expire` first finds the reservation unused.
  };

  SoftSrq(const ProtectionDomain& domain, BiasedLock& lock, Observer& observer)
      : domain_(domain), observer_(observer), lock_(lock) {}

  bool post(Wqe& wqe) noexcept final;
  void grow(std::uint32_t /*depth*/) override {}
  void set_limit(std::uint32_t limit) override { limit_ = limit; }

  [[nodiscard]] const ProtectionDomain& domain() const { return domain_; }

  /// Reserves up to `count`, now or once earlier clients are served; unless `client` has a reservation, or
  /// waits for one.
  void request_credit(Client& client, std::uint32_t count) noexcept;
  /// Gives a queue pair the oldest receive, whichever client it is reserved for. Null if there is none.
  Wqe* take(Client& client, std::uint32_t qpn) noexcept;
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
  Observer& observer_;

  BiasedLock& lock_;
  Wqe* first_ = nullptr;
  Wqe** last_link_ = &first_;
  std::uint32_t count_ = 0;
  std::uint32_t unreserved_ = 0;
  std::uint32_t limit_ = 0;
  IntrusiveList<Client> waiting_;
  IntrusiveList<Client> holders_;  // Of a reservation, the oldest first.
};

}  // namespace dapl::soft
