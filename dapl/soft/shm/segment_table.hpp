#pragma once

#include <list>
#include <mutex>

#include "dapl/device/queue_pair.hpp"
#include "dapl/soft/shm/channel.hpp"

namespace dapl::soft {

/// An HCA's segments. The passive end of a connection takes a channel in the segment that it has with the
/// active one, or makes a segment. A segment goes with its last connection.
///
/// Not under a queue pair's lock, nor on the progress thread.
class SegmentTable : NonCopyable {
 public:
  /// Keeps the segments while a request is unanswered, since its answer may name any of them.
  class Offer : NonCopyable {
   public:
    explicit Offer(SegmentTable& table);
    ~Offer();

    /// For the peer, with the request.
    [[nodiscard]] std::vector<SharedDescriptor> files() const;

   private:
    SegmentTable& table_;
  };

  struct Opened {
    std::unique_ptr<ShmChannel> channel;
    std::vector<SharedDescriptor> files;  // For the peer, with the reply.
  };

  /// Only if the engine's ready map can be shared are any of the other calls made.
  explicit SegmentTable(Engine& engine) : engine_(engine) {}

  /// For the passive end. `peer` has the offer's files.
  Opened open(const LocalPeer& peer, ShmChannel::ReadyIds ids);
  /// For the active end, during its Offer. `peer` has the reply's files.
  std::unique_ptr<ShmChannel> join(const LocalPeer& peer, ShmChannel::Place place, ShmChannel::ReadyIds ids);
  /// For the passive end, after the RTU.
  void on_joined(const ShmChannel& channel) noexcept;

 private:
  friend ShmChannel;

  void close(ShmSegment& segment, ShmSegment::User& user, std::uint32_t channel) noexcept;
  void drop_unused() noexcept;

  Engine& engine_;
  std::mutex mutex_;
  std::list<ShmSegment> segments_;
  std::size_t offers_ = 0;
};

}  // namespace dapl::soft
