#pragma once

#include <optional>

#include "common/util/intrusive_list.hpp"
#include "mpi_bridge/provider/rdm/buffers.hpp"

namespace dapl::bridge::rdm {

class LargeSlabs;

/// A connection's posted receives, and the credits for them that its peer has yet to hear of. Receive n has
/// buffer n of the ring's own small slab, or of a large one that it has borrowed.
class ReceiveRing : public ListHook, NonCopyable {
 public:
  class Owner {
   public:
    /// The peer is to be told soon.
    virtual void on_recall() noexcept = 0;

   protected:
    ~Owner() = default;
  };

  ReceiveRing(const bridge::Domain& domain, LargeSlabs& lender, Owner& owner);

  /// The buffer of the oldest receive.
  [[nodiscard]] Buffer front() const { return ((large_mask_ >> next_ & 1U) != 0 ? *large_ : small_)[next_]; }
  /// Returns the buffer to post in place of the oldest, which counts as a credit.
  Buffer replace_front() noexcept;
  /// The peer has sent a packet that does not fit a small buffer.
  void on_large_packet() noexcept;

  [[nodiscard]] unsigned unannounced() const { return unannounced_; }
  [[nodiscard]] bool owes_recall() const { return wanted_ == Wanted::recall; }
  void announce(Header& header) noexcept;

 private:
  friend LargeSlabs;
  enum class Wanted : std::uint8_t { small, large, recall };

  LargeSlabs& lender_;
  Owner& owner_;
  Slab small_;
  std::optional<Slab> large_;  // While there is one, the ring is in the lender's list.
  std::uint64_t large_mask_ = 0;
  unsigned next_ = 0;
  unsigned unannounced_ = 0;
  unsigned large_packets_ = 0;  // Since the ring, or its lender, last looked.
  bool posts_large_ = false;    // It changes only when all credits have been announced.
  Wanted wanted_ = Wanted::small;
};

/// Limits how many of a domain's connections have large receive buffers.
class LargeSlabs : NonCopyable {
 public:
  static constexpr std::size_t most = 16;

  explicit LargeSlabs(const bridge::Domain& domain);

  /// If there is no slab to spare, this recalls an idle one for a later call.
  void lend_to(ReceiveRing& ring) noexcept;

 private:
  const bridge::Domain& domain_;
  IntrusiveList<ReceiveRing> borrowers_;
  std::size_t limit_;
};

}  // namespace dapl::bridge::rdm
