#pragma once

#include <boost/circular_buffer.hpp>

#include "common/util/wait_reason.hpp"
#include "mpi_bridge/provider/rdm/engine.hpp"
#include "mpi_bridge/provider/rdm/work_request.hpp"

namespace dapl::bridge::rdm {

struct Peer;

/// A DAT endpoint that carries packets and RDMA to one peer, in order. It sends only into receives that the
/// peer has announced, splits a packet over as many as it takes, and joins the peer's. Under the engine's
/// lock.
class Connection final : Engine::Client, ReceiveRing::Owner, NonCopyable {
 public:
  class Observer {
   public:
    /// If this throws, the connection breaks.
    virtual void on_packet(Connection& connection, const Header& header, Payload payload) = 0;

   protected:
    ~Observer() = default;
  };

  enum class Role { active, passive };

  /// Posts the receives. `events` gets the connection events.
  Connection(Engine& engine, Observer& observer, Peer& peer, Role role, DAT_EVD_HANDLE events);
  /// Takes the completions that are left.
  ~Connection();

  [[nodiscard]] DAT_EP_HANDLE handle() const { return endpoint_.get(); }
  [[nodiscard]] Peer& peer() const { return peer_; }
  [[nodiscard]] bool was_established() const { return was_established_; }
  /// Why this end has broken the connection, if it has.
  [[nodiscard]] const std::string& failure() const { return failure_; }

  /// Whether a message may have been cut short or dropped, in either direction. Valid after `flush`.
  [[nodiscard]] bool has_lost_message() const { return has_lost_message_ || !partial_.empty(); }

  void on_established() noexcept;
  /// After the connection's last event: ends all work with `error`. Returns whether the program hears of
  /// that.
  bool flush(int error) noexcept;

  /// Whether the peer has yet to hear from this connection, or the reverse.
  [[nodiscard]] bool is_connecting() const { return state_ == State::connecting || !was_established_; }
  /// Whether the program should wait before it queues more.
  [[nodiscard]] bool is_congested() const { return requests_.size() >= max_backlog; }
  /// Sends the packet at once, if nothing is ahead of it and there is credit for all of it.
  /// `fence` is at most that of reads.
  bool try_send(const Header& header, std::span<const iovec> parts, WorkRequest::Fence fence = {}) noexcept;
  /// For the program's own transfers. They wait while the connection is being made.
  void submit(Chain&& chain) noexcept;
  /// From a connection that was never up.
  void take_backlog_of(Connection& other) noexcept { submit(std::move(other.requests_)); }
  /// For what the peer's transfers need. It overtakes the program's, which may be fenced.
  void respond(Chain&& chain) noexcept;
  void reply(std::uint32_t request, int error, Payload fetched = {}) noexcept;

  /// Sends what the peer waits for, and the program's backlog up to its last inject, and then disconnects
  /// gracefully.
  void close() noexcept;
  void abort(const char* cause) noexcept;

 private:
  static constexpr std::size_t send_depth = 64;
  /// Large, since Open MPI's btl/ofi leaks with each send that it is told to try again.
  static constexpr std::size_t max_backlog = std::size_t{1} << 16;

  enum class State : std::uint8_t { connecting, open, closing, ended };

  struct Posted {
    Buffer buffer;
    Operation::Ref operation;
    bool is_message = false;
  };
  struct Awaited {
    Operation::Ref operation;
    Header::Kind kind{};
  };

  void on_request_completion(DAT_DTO_COMPLETION_STATUS status) noexcept override;
  void on_receive_completion(DAT_DTO_COMPLETION_STATUS status, std::size_t length) noexcept override;
  void after_receive() noexcept override;
  void on_recall() noexcept override { pump(); }

  static bool answer_wait_query(void* connection, std::uint32_t receives, Clock::time_point deadline,
                                WaitReason& reason) noexcept;
  [[nodiscard]] WaitReason wait_reason(std::uint32_t receives) const;

  void post_receive();
  void take_credits(const Header& header);
  void take_fragment(const Header& header, Payload bytes);
  void take_packet(const Header& header, Payload payload);
  void take_reply(const Header& header, Payload fetched);

  [[nodiscard]] bool can_post() const { return state_ == State::open || state_ == State::closing; }
  [[nodiscard]] std::size_t room_in(unsigned credit) const;
  [[nodiscard]] bool owes_credits() const;
  [[nodiscard]] bool is_fenced_off(const WorkRequest& request) const;
  void pump_if_needed() noexcept;
  void pump() noexcept;
  bool post_next(Chain& lane);
  std::uint32_t await_reply(const WorkRequest& request);
  void post_fragment(Header header, std::span<const iovec> parts, std::size_t offset, std::size_t size,
                     unsigned flags = 0, const Operation::Ref& operation = {});

  Engine& engine_;
  Observer& observer_;
  Peer& peer_;
  State state_ = State::connecting;
  bool was_established_ = false;
  bool is_recalled_ = false;
  bool has_failed_work_ = false;
  bool has_lost_message_ = false;
  std::string failure_;

  unsigned credits_;
  std::uint64_t large_credits_ = 0;  // A bit for each credit, the next one's lowest.
  Chain requests_;
  Chain responses_;
  boost::circular_buffer<Posted> posted_{send_depth};
  std::vector<Awaited> awaited_;  // By request number, less 1.
  std::vector<std::uint32_t> spare_numbers_;
  std::size_t awaited_atomics_ = 0;

  ReceiveRing ring_;
  unsigned posted_receives_ = 0;
  Header partial_header_{};  // Of the packet whose fragments are being joined in `partial_`.
  Bytes partial_;

  const WaitQuery wait_query_{answer_wait_query, this};
  Engine::Reservation cqes_;
  Owned<dat_ep_free> endpoint_;
};

}  // namespace dapl::bridge::rdm
