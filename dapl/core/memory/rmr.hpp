#pragma once

#include <list>
#include <memory>
#include <optional>

#include "dapl/core/memory/bind_queue.hpp"
#include "dapl/core/memory/lmr.hpp"

namespace dapl {

/// A memory window. Any thread may call an RMR, holding no lock.
///
/// A bind completes, and a peer invalidates, where no window may be destroyed: under an EVD's lock. So the
/// RMR catches up with both whenever it is called, or when its LMR or endpoint is about to go.
class Rmr final : public Object {
 public:
  static constexpr DAT_HANDLE_TYPE handle_type = DAT_HANDLE_TYPE_RMR;

  Rmr(IaContext& ia, Pz& zone, DAT_RMR_SCOPE scope);
  ~Rmr() override;

  /// Without an `lmr`, unbinds. Returns the new key, or 0 if there is none.
  DAT_RMR_CONTEXT bind(const Lmr* lmr, const MrAttr& mr_attr, BindQueue& queue, DAT_RMR_COOKIE cookie,
                       DAT_COMPLETION_FLAGS flags);
  DAT_RMR_PARAM query();

  /// Whether an RMR is bound to `lmr`, or may still be.
  static bool any_holds(const Lmr& lmr);
  /// The requests of `queue` have ended, and its queue pair is about to be destroyed.
  static void on_connection_ended(Pz& zone, const BindQueue& queue) noexcept;

 private:
  struct Binding {
    Binding(Rmr& rmr, const Lmr& lmr, const RkeyTable::Mapping& mapping)
        : entry(rmr.zone_->mw_bindings(), &lmr, rmr),
          mapping(mapping),
          rkey_entry(std::in_place, rmr.zone_->rkeys(), mapping) {}

    MwBindings::Entry entry;
    RkeyTable::Mapping mapping;
    DAT_RMR_CONTEXT key = 0;
    std::optional<RkeyTable::Entry> rkey_entry;  // Empty once a later bind has been posted.
  };

  struct LastBind {
    LastBind(Rmr& rmr, BindQueue& queue) : entry(rmr.zone_->mw_bindings(), &queue, rmr), queue(queue) {}

    MwBindings::Entry entry;
    BindQueue& queue;
    std::uint32_t serial = 0;
  };

  // Under the mutex of the zone's MwBindings:
  [[nodiscard]] const Binding* current() const;
  /// False while the last bind has not succeeded.
  bool catch_up() noexcept;
  void release() noexcept;

  UseRef<Pz> zone_;
  DAT_RMR_SCOPE scope_;
  // The latest is last. Earlier bindings hold their LMRs until the latest has taken effect.
  std::list<Binding> bindings_;
  std::unique_ptr<LastBind>
      last_bind_;  // While that bind is under way, or confines the window to its endpoint.
  std::unique_ptr<MemoryWindow> window_;  // Null from a release until the next bind.
};

}  // namespace dapl
