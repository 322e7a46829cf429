#pragma once

#include <list>
#include <memory>
#include <optional>

#include "dapl/core/memory/lmr.hpp"
#include "dapl/core/memory/mw_bindings.hpp"

namespace dapl {

class Endpoint;

/// A memory window. Any thread may call it, holding no lock.
///
/// A bind ends, and a peer invalidates, where no window may be destroyed: under an EVD's lock. So the RMR
/// catches up with both whenever it is called, or an LMR or an endpoint that it is tied to asks.
class Rmr final : public Object {
 public:
  static constexpr DAT_HANDLE_TYPE handle_type = DAT_HANDLE_TYPE_RMR;

  Rmr(Ia& ia, Pz& zone, DAT_RMR_SCOPE scope);
  ~Rmr() override;

  /// Without an `lmr`, it unbinds. Returns the new key, or 0 if there is none.
  DAT_RMR_CONTEXT bind(const Lmr* lmr, const MrAttr& mr_attr, Endpoint& endpoint, DAT_RMR_COOKIE cookie,
                       DAT_COMPLETION_FLAGS flags);
  DAT_RMR_PARAM query();

  /// Whether an RMR is bound to `lmr`, or may still be.
  static bool any_holds(const Lmr& lmr);
  /// Its requests have ended, and its queue pair is about to be destroyed.
  static void on_connection_ended(const Endpoint& endpoint) noexcept;

 private:
  struct Binding {
    Binding(Rmr& rmr, const Lmr& lmr, const RkeyTable::Mapping& mapping)
        : tie(rmr.ia().mw_bindings(), lmr, rmr),
          mapping(mapping),
          rkey_entry(std::in_place, rmr.ia().rkeys(), mapping) {}

    MwBindings::Entry tie;
    RkeyTable::Mapping mapping;
    DAT_RMR_CONTEXT key = 0;
    std::optional<RkeyTable::Entry> rkey_entry;  // Empty once a later bind has been posted.
  };

  struct LastBind {
    LastBind(Rmr& rmr, Endpoint& endpoint);

    MwBindings::Entry tie;
    Endpoint& endpoint;
    std::uint32_t serial = 0;
  };

  // Under the mutex of the IA's ties:
  [[nodiscard]] const Binding* current() const;
  /// False while the last bind has not succeeded.
  bool catch_up() noexcept;
  void release() noexcept;

  UseRef<Pz> zone_;
  DAT_RMR_SCOPE scope_;
  std::list<Binding>
      bindings_;  // The latest last. Those before it hold their LMRs until it has taken effect.
  std::unique_ptr<LastBind> last_bind_;   // While it is under way, or confines the window to its endpoint.
  std::unique_ptr<MemoryWindow> window_;  // Null from a release until the next bind.
};

}  // namespace dapl
