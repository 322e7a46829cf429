#include "dapl/core/memory/rmr.hpp"

#include "common/util/error.hpp"

namespace dapl {

Rmr::Rmr(IaContext& ia, Pz& zone, DAT_RMR_SCOPE scope)
    : Object(handle_type, ia), zone_(&zone), scope_(scope), window_(zone.domain().create_window(scope)) {}

Rmr::~Rmr() {
  const std::lock_guard guard(zone_->mw_bindings().mutex());
  release();
}

DAT_RMR_CONTEXT Rmr::bind(const Lmr* lmr, const MrAttr& mr_attr, BindQueue& queue, DAT_RMR_COOKIE cookie,
                          DAT_COMPLETION_FLAGS flags) {
  require(lmr == nullptr || &lmr->zone() == &*zone_, failure(DAT_PROTECTION_VIOLATION),
          "the RMR and the LMR are in different protection zones");
  const std::lock_guard guard(zone_->mw_bindings().mutex());
  const bool has_completed = catch_up();
  require(has_completed || &last_bind_->queue == &queue, failure(DAT_INVALID_STATE),
          "the RMR's last bind, on another endpoint, has not completed");

  // All that can fail comes first. The peer may have invalidated a confined window unnoticed, and then
  // adapters refuse the unbind; so the window is replaced, unless its own bind is still under way.
  const bool confined = scope_ == DAT_RMR_SCOPE_EP;
  std::unique_ptr<MemoryWindow> new_window;
  if (!window_ || (confined && has_completed && current() != nullptr))
    new_window = zone_->domain().create_window(scope_);
  std::list<Binding> added;
  if (lmr != nullptr) {
    added.emplace_back(*this, *lmr,
                       RkeyTable::Mapping{mr_attr, lmr->region().lkey(),
                                          confined ? queue.endpoint_handle() : DAT_HANDLE_NULL});
  }
  auto this_bind = std::make_unique<LastBind>(*this, queue);
  const auto posted =
      queue.post_bind({.rmr = handle(),
                       .zone = *zone_,
                       .window = new_window ? *new_window : *window_,
                       .region = lmr != nullptr ? &lmr->region() : nullptr,
                       .mr_attr = mr_attr,
                       .unbind_first = confined && !new_window && lmr != nullptr && current() != nullptr,
                       .cookie = cookie,
                       .flags = flags});
  if (!posted) return 0;

  if (new_window) window_ = std::move(new_window);
  window_->await_invalidations();
  this_bind->serial = posted->serial;
  last_bind_ = std::move(this_bind);
  if (!bindings_.empty()) bindings_.back().rkey_entry.reset();
  if (added.empty()) return 0;
  added.back().key = posted->key;
  added.back().rkey_entry->publish(posted->key);
  bindings_.splice(bindings_.end(), added);
  return posted->key;
}

DAT_RMR_PARAM Rmr::query() {
  DAT_RMR_PARAM parameters{};
  parameters.ia_handle = ia().consumer_handle();
  parameters.pz_handle = handle_of(zone_);
  parameters.rmr_scope = scope_;

  const std::lock_guard guard(zone_->mw_bindings().mutex());
  catch_up();
  if (const Binding* binding = current()) {
    const MrAttr& mr_attr = binding->mapping.mr_attr;
    parameters.lmr_triplet = {.virtual_address = mr_attr.address(),
                              .segment_length = static_cast<DAT_SEG_LENGTH>(mr_attr.memory.size()),
                              .lmr_context = binding->mapping.lkey};
    parameters.mem_priv = mr_attr.rights;
    parameters.rmr_context = binding->key;
    parameters.va_type = mr_attr.zero_based ? DAT_VA_TYPE_ZB : DAT_VA_TYPE_VA;
  }
  return parameters;
}

bool Rmr::any_holds(const Lmr& lmr) {
  MwBindings& bindings = lmr.zone().mw_bindings();
  const std::lock_guard guard(bindings.mutex());
  for (Rmr* rmr = bindings.next(&lmr); rmr != nullptr; rmr = bindings.next(&lmr, rmr)) rmr->catch_up();
  return bindings.next(&lmr) != nullptr;
}

void Rmr::on_connection_ended(Pz& zone, const BindQueue& queue) noexcept {
  MwBindings& bindings = zone.mw_bindings();
  const std::lock_guard guard(bindings.mutex());
  while (Rmr* rmr = bindings.next(&queue)) {
    if (!rmr->catch_up() || rmr->scope_ == DAT_RMR_SCOPE_EP) rmr->release();
  }
}

const Rmr::Binding* Rmr::current() const {
  return !bindings_.empty() && bindings_.back().rkey_entry ? &bindings_.back() : nullptr;
}

bool Rmr::catch_up() noexcept {
  if (current() != nullptr && current()->rkey_entry->invalidated()) release();
  if (!last_bind_) return true;
  if (!last_bind_->queue.bind_has_succeeded(last_bind_->serial)) return false;
  bindings_.remove_if([](const Binding& binding) { return !binding.rkey_entry; });
  if (scope_ != DAT_RMR_SCOPE_EP || bindings_.empty()) last_bind_.reset();
  return true;
}

void Rmr::release() noexcept {
  window_.reset();
  last_bind_.reset();
  bindings_.clear();
}

}  // namespace dapl
