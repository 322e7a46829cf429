#pragma once

#include <sys/types.h>

#include <vector>

#include "dapl/soft/progress/engine.hpp"
#include "dapl/soft/shm/layout.hpp"

namespace dapl::soft {

/// One side's hold on what two HCAs on one host share for all their connections: the memory, each other's
/// ready maps, and a Unix socket, which is the doorbell and reports the peer's death.
///
/// Under the SegmentTable's mutex, unless a call says otherwise.
class ShmSegment final : Reactor::Handler, NonCopyable {
 public:
  struct Peer {
    pid_t process;
    SharedFile ready_map;
  };
  /// A connection that is to be visited if the peer goes.
  struct User : ListHook {
    std::uint32_t ready_id;
  };

  /// Makes a segment, as side 0.
  ShmSegment(Engine& engine, const Peer& peer);
  /// Joins the peer's, as side 1.
  ShmSegment(Engine& engine, const Peer& peer, SharedDescriptor memory, SharedDescriptor doorbell);
  ~ShmSegment();

  /// The memory and the peer's end of the doorbell, until the peer is known to have joined; then nothing.
  [[nodiscard]] std::vector<SharedDescriptor> files_to_join() const;
  void on_peer_joined() noexcept { peers_doorbell_.reset(); }
  [[nodiscard]] bool leads_to(const Peer& peer) const;

  static std::uint32_t owner_of(std::uint32_t channel) { return channel / ChannelGroup::size % 2; }
  /// One of this side's channels, as if new. Empty if the segment is full.
  std::optional<std::uint32_t> allocate();
  /// It is given out again once both sides have closed it.
  void release(std::uint32_t channel) noexcept { released_.push_back(channel); }
  /// Maps it if need be. Throws if the segment has no such channel.
  ChannelGroup& group_of(std::uint32_t channel);

  void add(User& user) noexcept;
  void remove(User& user) noexcept;
  [[nodiscard]] bool is_unused() const { return users_.empty(); }

  // Any thread:

  [[nodiscard]] const SharedFile& file() const { return file_; }
  [[nodiscard]] std::uint32_t side() const { return side_; }
  [[nodiscard]] pid_t peer_process() const { return peer_process_; }
  /// Whether this side can tell when a direct copy of the peer's has ended.
  [[nodiscard]] bool can_observe_peer() const { return can_observe_peer_; }
  [[nodiscard]] int doorbell() const { return doorbell_->get(); }
  [[nodiscard]] bool peer_is_gone() const { return peer_is_gone_.load(std::memory_order_acquire); }
  [[nodiscard]] bool peer_polls() const { return peers_ready_map_->is_polled(); }
  /// Has the peer visit that queue pair of its own. A full barrier.
  void notify_peer(std::uint32_t ready_id) noexcept;

 private:
  ShmSegment(Engine& engine, const Peer& peer, std::pair<Descriptor, Descriptor> doorbells);
  ShmSegment(Engine& engine, const Peer& peer, SharedFile file, SharedDescriptor doorbell,
             std::uint32_t side);

  [[nodiscard]] bool has(std::uint32_t channel) const;
  std::optional<std::uint32_t> take_released();
  void on_ready() noexcept override;

  Engine& engine_;
  SharedFile file_;
  std::uint32_t side_;
  SharedDescriptor doorbell_;
  SharedDescriptor peers_doorbell_;
  pid_t peer_process_;
  bool can_observe_peer_;
  std::uint64_t peers_ready_inode_;
  Mapping<ReadyMap> peers_ready_map_;
  std::atomic<bool> peer_is_gone_{false};

  std::vector<std::unique_ptr<Mapping<ChannelGroup>>> groups_;
  std::array<std::atomic<std::uint32_t>, 2>& doorbell_rung_;
  std::uint32_t ever_allocated_ = 0;
  std::vector<std::uint32_t> released_;
  std::size_t next_released_ = 0;

  Lock users_lock_;  // For the progress thread to read the list.
  IntrusiveList<User> users_;
  Reactor::Watch watch_;  // Last, so that the progress thread is detached first.
};

}  // namespace dapl::soft
