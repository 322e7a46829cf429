#pragma once

#include <map>

#include "dapl/device/device.hpp"

namespace dapl {

/// The memory behind each rkey of a zone. Any thread, under any lock.
class RkeyTable : NonCopyable {
 public:
  struct Mapping {
    MrAttr mr_attr;
    DAT_LMR_CONTEXT lkey;
    DAT_EP_HANDLE only_for = DAT_HANDLE_NULL;
    bool invalidated = false;
  };
  using Table = std::multimap<DAT_RMR_CONTEXT, Mapping>;

  /// One rkey's place in the table. The entry is made before the rkey is known, since only making it can
  /// fail.
  class Entry : NonCopyable {
   public:
    Entry(RkeyTable& keys, const Mapping& mapping);
    ~Entry();

    void publish(DAT_RMR_CONTEXT key) noexcept;
    /// Only after `publish`.
    [[nodiscard]] bool invalidated() const noexcept;

   private:
    RkeyTable& keys_;
    Table::node_type unpublished_;
    Table::iterator place_;
  };

  /// A peer has invalidated `key`.
  void on_invalidated(DAT_RMR_CONTEXT key) noexcept;

  /// The SGE for memory that `endpoint` is to read into. If a peer could not write there, its lkey is one
  /// that no device takes.
  Sge as_sink(const DAT_RMR_TRIPLET& place, DAT_EP_HANDLE endpoint) noexcept;

 private:
  Lock lock_;
  Table table_;
};

}  // namespace dapl
