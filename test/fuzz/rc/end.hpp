#pragma once

#include <deque>

#include "dapl/soft/protocol/rc_protocol.hpp"
#include "test/fuzz/input.hpp"
#include "test/fuzz/rc/area.hpp"

namespace dapl::fuzz {

/// One end of a connection on the software device, with no thread of its own, so that a run can be repeated.
/// Each CQE is checked against what was posted.
class End : NonCopyable, QueuePair::Observer, CompletionQueue::Observer, SharedReceiveQueue::Observer {
 public:
  /// The two ends of a connection have different `number`s. `input` chooses the rest.
  End(std::uint8_t number, Input& input);
  virtual ~End();

  void connect(const End& peer, soft::Transport& transport);

  void post_any_request(Input& input);
  void post_any_receive(Input& input);
  /// Writes a forged frame into the transport, bypassing the protocol.
  void forge_frame(Input& input);
  void deregister_any(Input& input);
  /// Lets another connection take all the SRQ's receives, so that the peer's credit is not covered.
  void lose_shared_receives();
  /// Returns whether there was something to do.
  bool progress(soft::RcProtocol::RecvLimit limit);

  // To bring a run to its end:

  /// When this request has completed, so has each earlier one, signalled or not.
  void post_marker();
  void post_roomy_receives();
  /// Requires that every request has completed then.
  void stop();

  [[nodiscard]] bool running() const { return protocol_.running(); }
  [[nodiscard]] bool has_requests() const { return !requests_.empty(); }
  /// Empty unless the connection has broken.
  [[nodiscard]] std::string_view cause() const { return cause_; }
  /// The lengths of the posted requests that take a receive, and those that its successful receives reported.
  [[nodiscard]] const std::vector<std::uint32_t>& sent() const { return sent_; }
  [[nodiscard]] const std::vector<std::uint32_t>& received() const { return received_; }

 private:
  struct SharedQueue final : soft::SoftSrq {
    using SoftSrq::SoftSrq;
    void request_expiry() noexcept override {}
  };

  struct Posted {
    std::uint64_t id;
    std::uint32_t length;
    bool signalled;
  };

  void on_peer_closed() noexcept override { on_broken(""); }
  void on_broken(const char* cause) noexcept override;
  void on_completion() noexcept override {}
  void on_overflow() noexcept override { expect(false, "there are no more completions than posts"); }
  void on_poll_needed() noexcept override {}
  void on_limit_reached() noexcept override {}
  void on_failure() noexcept override {}

  void make_areas(std::uint8_t number, Input& input);
  std::vector<Sge> any_segments(Input& input) const;
  void aim(Wqe& wqe, Input& input) const;
  /// The WQE to post next, with no flags.
  Wqe& fill(Opcode opcode, std::span<const Sge> segments);
  void post(Wqe& wqe);
  void collect();
  void check_request(const Wqe& wqe);
  void check_receive(Wqe& wqe);

  BiasedLock lock_;
  BiasedLock queue_lock_;
  BiasedLock srq_lock_;
  WorkQueue send_queue_;
  WorkQueue recv_queue_;
  WqeSlabs srq_slabs_;
  Wqe* free_srq_wqes_ = nullptr;
  soft::RegionTable regions_;
  soft::SoftCompletionQueue completions_;
  std::optional<SharedQueue> srq_;
  QueuePairSpec spec_;
  soft::KeyCache keys_;
  soft::SoftRecvQueue device_receives_;
  soft::RcProtocol protocol_;
  std::deque<Area> areas_;

  const End* peer_ = nullptr;
  soft::Transport* transport_ = nullptr;
  std::uint64_t posts_ = 0;
  std::deque<Posted> requests_;
  std::deque<Posted> receives_;
  std::vector<std::uint32_t> sent_;
  std::vector<std::uint32_t> received_;
  bool request_has_failed_ = false;
  const char* cause_ = "";
  bool has_ended_ = false;
};

}  // namespace dapl::fuzz
