#pragma once

#include <mutex>

#include "common/sys/biased_lock.hpp"
#include "mpi_bridge/provider/dispatcher.hpp"
#include "mpi_bridge/provider/rdm/receive_ring.hpp"

namespace dapl::bridge::rdm {

/// What the connections of a domain share: one EVD for all their completions, the buffers, and the lock that
/// guards every connectionless object of the domain. Only lock() may be called without it.
class Engine : NonCopyable {
 public:
  /// The target of a work request's cookie.
  class Client {
   public:
    [[nodiscard]] DAT_DTO_COOKIE request_cookie() { return {.as_64 = address_of(this)}; }
    [[nodiscard]] DAT_DTO_COOKIE receive_cookie() { return {.as_64 = address_of(this) | 1U}; }

    virtual void on_request_completion(DAT_DTO_COMPLETION_STATUS status) noexcept = 0;
    virtual void on_receive_completion(DAT_DTO_COMPLETION_STATUS status, std::size_t length) noexcept = 0;
    /// Follows each receive completion, before the engine's next poll. The program has had its message by
    /// then.
    virtual void after_receive() noexcept = 0;

   protected:
    ~Client() = default;
  };

  /// Room in the EVD, so that it never overflows.
  class Reservation : NonCopyable {
   public:
    Reservation(Engine& engine, std::size_t cqes);
    ~Reservation() { engine_.reserved_ -= cqes_; }

   private:
    Engine& engine_;
    std::size_t cqes_;
  };

  explicit Engine(const bridge::Domain& domain);

  BiasedLock& lock() { return lock_; }
  [[nodiscard]] const bridge::Domain& domain() const { return domain_; }
  [[nodiscard]] const Dispatcher& completions() const { return completions_; }
  BufferPool& buffers() { return buffers_; }
  LargeSlabs& large_slabs() { return large_slabs_; }

  /// Calls the `after_receive` that is due, if any.
  void finish_receive() noexcept {
    if (Client* client = std::exchange(last_receiver_, nullptr)) client->after_receive();
  }
  /// Handles one completion. False if there is none.
  bool poll_one() noexcept;
  /// Whether the last progress took one message after a pause, and so a second is unlikely to be there.
  [[nodiscard]] bool took_a_lone_message() const { return batch_ == 2; }
  /// Handles a bounded number of completions.
  void progress() noexcept;
  /// Handles the completions that have come. False if there are more. Either way the dispatcher's descriptor
  /// is readable when there is a next one.
  bool arm();

 private:
  enum class Taken { nothing, request, receive };
  Taken take() noexcept;

  BiasedLock lock_;
  const bridge::Domain& domain_;
  std::size_t reserved_ = 0;
  Dispatcher completions_;
  unsigned batch_ = 1;
  Client* last_receiver_ = nullptr;
  BufferPool buffers_;
  LargeSlabs large_slabs_;
};

}  // namespace dapl::bridge::rdm
