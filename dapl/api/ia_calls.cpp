#include "dapl/api/attribute_query.hpp"
#include "dapl/api/boundary.hpp"
#include "dapl/api/entries.hpp"
#include "dapl/core/endpoint/endpoint.hpp"

namespace dapl::api {
namespace {

// NOLINTNEXTLINE(readability-non-const-parameter): the table's signature.
DAT_RETURN ia_open(char* name, DAT_COUNT async_length, DAT_EVD_HANDLE* async_evd, DAT_IA_HANDLE* ia_handle) {
  return shielded(name, [&](bool /*cancellable*/) -> DAT_RETURN {
    const ProviderEntry& entry = registered_entry(name);
    DAT_EVD_HANDLE& evd = output(async_evd, 3);
    DAT_IA_HANDLE& opened = output(ia_handle, 4);

    const std::shared_ptr<Hca> hca = Hca::open(entry.device_string);
    hca->thread().call([&] {
      Ia* ia = new Ia(entry, hca, async_length, evd);
      ia->publish();
      evd = ia->async_evd();
      opened = ia->handle();  // NOLINT(clang-analyzer-cplusplus.NewDeleteLeaks): the handle owns the IA.
    });
    return DAT_SUCCESS;
  });
}

/// For a program that ignores a refused close and exits, as Open MPI does: it never frees its endpoints.
void log_all_counters(Ia& ia) {
  const auto log_one = [&](Object& object) { log_counters(ia.name(), object.type(), object.counters()); };
  ia.objects().for_each<Endpoint>(log_one);
  log_one(ia);
}

void require_closable(Ia& ia, DAT_CLOSE_FLAGS how, std::thread::id caller) {
  constexpr DAT_RETURN in_use = failure(DAT_INVALID_STATE, DAT_INVALID_STATE_IA_IN_USE);
  require(how == DAT_CLOSE_ABRUPT_FLAG || how == DAT_CLOSE_GRACEFUL_FLAG, bad_argument(2),
          "unknown close flags");
  require(caller != std::this_thread::get_id(), in_use, "a CNO's agent cannot close an IA of its own HCA");
  const bool refused = how == DAT_CLOSE_GRACEFUL_FLAG && ia.has_consumer_objects();
  if (refused) log_all_counters(ia);
  require(!refused, in_use, "the IA still has objects");
}

/// With the HCA's last IA, the threads are joined on the way out.
DAT_RETURN ia_close(DAT_IA_HANDLE handle, DAT_CLOSE_FLAGS how) {
  return unless_inherited<Ia>(handle, [&] {
    return shielded(entry_name_of(handle), [&](bool /*cancellable*/) -> DAT_RETURN {
      const std::shared_ptr<Hca> hca = hca_of<Ia>(handle);
      const std::thread::id caller = std::this_thread::get_id();
      Ia* closing = nullptr;
      hca->thread().call_until([&] {
        if (closing == nullptr) {
          closing = &find_again<Ia>(handle, *hca);
          require_closable(*closing, how, caller);
          closing->begin_close();
        }
        if (!closing->shut_down()) return false;
        delete closing;
        return true;
      });
      hca->device().await_delivery();
      return DAT_SUCCESS;
    });
  });
}

DAT_RETURN ia_query(DAT_IA_HANDLE handle, DAT_EVD_HANDLE* async_evd, DAT_IA_ATTR_MASK ia_mask,
                    DAT_IA_ATTR* ia_attributes, DAT_PROVIDER_ATTR_MASK provider_mask,
                    DAT_PROVIDER_ATTR* provider_attributes) {
  return shielded(entry_name_of(handle), [&](bool /*cancellable*/) -> DAT_RETURN {
    Ia* ia = find<Ia>(handle);
    // The reference's registry queries an IA before it closes it, also in a child.
    if (ia == nullptr) ia = static_cast<Ia*>(find_inherited(handle, Ia::handle_type));
    require(ia != nullptr, not_a<Ia>, "the IA is closed");
    const AttributeQuery query(ia_mask, ia_attributes, provider_mask, provider_attributes);
    set_if_wanted(async_evd, ia->async_evd());
    query.answer(ia->attributes());
    return DAT_SUCCESS;
  });
}

/// No adapter stands in for another.
DAT_RETURN ia_ha_related(DAT_IA_HANDLE handle, DAT_NAME_PTR /*other*/, DAT_BOOLEAN* related) {
  return with<Ia>(handle, [&](Ia& /*ia*/) { output(related, 3) = DAT_FALSE; });
}

DAT_RETURN set_consumer_context(DAT_HANDLE handle, DAT_CONTEXT context) {
  Object* object = find_any(handle);
  if (object == nullptr) return bad_handle(DAT_INVALID_HANDLE1);
  object->set_context(context);
  return DAT_SUCCESS;
}

template <typename Value, Value (Object::*property)() const>
DAT_RETURN get(DAT_HANDLE handle, Value* value) {
  const Object* object = find_any(handle);
  if (object == nullptr) return bad_handle(DAT_INVALID_HANDLE1);
  if (value == nullptr) return bad_argument(2);
  *value = (object->*property)();
  return DAT_SUCCESS;
}

}  // namespace

void add_ia_calls(DAT_PROVIDER& table) {
  table.ia_open_func = ia_open;
  table.ia_close_func = ia_close;
  table.ia_query_func = ia_query;
  table.ia_ha_related_func = ia_ha_related;
  table.set_consumer_context_func = recording_cause<set_consumer_context>;
  table.get_consumer_context_func = recording_cause<get<DAT_CONTEXT, &Object::context>>;
  table.get_handle_type_func = recording_cause<get<DAT_HANDLE_TYPE, &Object::type>>;
}

}  // namespace dapl::api
