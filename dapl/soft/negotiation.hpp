#pragma once

#include <optional>

#include "dapl/device/device.hpp"
#include "dapl/soft/shm/segment_table.hpp"

namespace dapl::soft {

/// The most that DAPL_SOFT_LINK allows, or that two ends have agreed on; in rising order.
enum class LinkKind : std::uint8_t { tcp = 1, ring = 2, direct = 3 };

/// One end's part in choosing a connection's transport. The steps are those of QueuePair's handshake, and
/// fill in only what is the software device's own.
class Negotiation {
 public:
  struct Terms {
    LinkKind allowed;
    bool has_srq;
    std::uint32_t ready_id;
    std::uint32_t pid_namespace;  // 0 if it is unknown.
  };

  Negotiation(SegmentTable& segments, Terms terms)
      : segments_(segments), terms_(terms), kind_(terms.allowed) {}

  QueuePairAddress offer();
  QueuePairAddress answer(const QueuePairAddress& offer);
  void confirm(const QueuePairAddress& answer);

  [[nodiscard]] LinkKind kind() const { return kind_; }
  [[nodiscard]] bool peer_has_srq() const { return peer_has_srq_; }
  /// After the RTU. Null if the kind is tcp.
  std::unique_ptr<ShmChannel> take_channel();

 private:
  SegmentTable& segments_;
  Terms terms_;
  LinkKind kind_;
  bool peer_has_srq_ = false;
  std::optional<SegmentTable::Offer> offer_;
  std::unique_ptr<ShmChannel> channel_;
};

}  // namespace dapl::soft
