// The calls that open and close adapters, and so start and stop providers.

#include <algorithm>
#include <cstdarg>
#include <cstring>
#include <list>

#include "common/util/provider_interface.hpp"
#include "dat_registry/api/forward.hpp"
#include "dat_registry/process_state.hpp"
#include "dat_registry/providers.hpp"

namespace dapl::registry {
namespace {

/// A provider's handle, and the reference that keeps the provider loaded until the handle is closed.
struct OpenHandle {
  ProviderRef reference;
  DAT_HANDLE handle;
};
/// A list, so that a node can be allocated before the provider's open, and spliced in afterwards without
/// failing.
using OpenHandles = std::list<OpenHandle>;
NoDestructor<OpenHandles> open_handles;

OpenHandles prepare_open_handle(const conf::Key& key) {
  OpenHandles one;
  one.push_back({acquire_provider(key), DAT_HANDLE_NULL});
  return one;
}

/// The caller holds the state lock. The result must outlive the lock, since its destructor may stop the
/// provider.
OpenHandles take_open_handle(DAT_HANDLE handle) {
  OpenHandles one;
  const auto found = std::ranges::find(open_handles.value, handle, &OpenHandle::handle);
  if (found != open_handles.value.end()) one.splice(one.end(), open_handles.value, found);
  return one;
}

bool is_name(const char* name) {
  return name != nullptr && strnlen(name, DAT_NAME_MAX_LENGTH) < DAT_NAME_MAX_LENGTH;
}

DAT_RETURN bad_name(DAT_RETURN_SUBTYPE argument) {
  record_cause("the entry's name is null or longer than 255 bytes", FailureCause::no_entry);
  return error(DAT_INVALID_PARAMETER, argument);
}

DAT_RETURN open_adapter(conf::Key key, DAT_COUNT async_evd_length, DAT_EVD_HANDLE* async_evd,
                        DAT_IA_HANDLE& number) {
  OpenHandles pending = prepare_open_handle(key);
  auto& [reference, adapter] = pending.front();
  const DAT_PROVIDER& table = table_of(reference);
  const DAT_RETURN status = table.ia_open_func(key.name.data(), async_evd_length, async_evd, &adapter);
  if (status != DAT_SUCCESS) return status;

  auto lock = lock_state();
  if (const auto slot = open_adapters.add(adapter)) {
    open_handles.value.splice(open_handles.value.end(), pending);
    number = number_of(*slot);
    return DAT_SUCCESS;
  }
  lock.unlock();
  table.ia_close_func(adapter, DAT_CLOSE_ABRUPT_FLAG);
  throw Failure(error(DAT_INSUFFICIENT_RESOURCES, DAT_RESOURCE_DEVICE), Failure::notable,
                FailureCause::shortage,
                text("cannot open \"{}\": a process can have at most {} adapters open", key.name,
                     decltype(open_adapters)::capacity));
}

DAT_RETURN close_adapter(DAT_IA_HANDLE number, DAT_CLOSE_FLAGS flags) {
  DAT_IA_HANDLE adapter = adapter_of(number);
  const DAT_RETURN status = forward<&DAT_PROVIDER::ia_close_func>(DAT_INVALID_HANDLE_IA, adapter, flags);
  if (status != DAT_SUCCESS) return status;

  OpenHandles closed;
  const auto lock = lock_state();
  open_adapters.remove(slot_of(number));
  closed = take_open_handle(adapter);
  return DAT_SUCCESS;
}

/// The arguments begin with an entry's name, which the provider gets in place of a handle, and a pointer for
/// the new handle. The consumer gets the provider's own handle, not an IA number.
DAT_RETURN open_by_extension(DAT_EXTENDED_OP operation, va_list arguments) {
  char* name = va_arg(arguments, char*);
  if (!is_name(name)) return bad_name(DAT_INVALID_ARG1);
  va_list ahead;
  va_copy(ahead, arguments);
  const DAT_HANDLE* made = va_arg(ahead, DAT_HANDLE*);
  va_end(ahead);
  if (made == nullptr)
    return refuse(error(DAT_INVALID_PARAMETER, DAT_INVALID_ARG2), "there is nowhere to put the handle");

  OpenHandles pending = prepare_open_handle({name, DAT_VERSION_MAJOR, DAT_VERSION_MINOR, false});
  const DAT_HANDLE_EXTENDEDOP_FUNC extension = table_of(pending.front().reference).handle_extendedop_func;
  if (extension == nullptr) return missing_function();
  const DAT_RETURN status = extension(name, operation, arguments);
  if (status != DAT_SUCCESS) return status;

  pending.front().handle = *made;
  const auto lock = lock_state();
  open_handles.value.splice(open_handles.value.end(), pending);
  return DAT_SUCCESS;
}

DAT_RETURN close_by_extension(DAT_HANDLE handle, DAT_EXTENDED_OP operation, va_list arguments) {
  const DAT_RETURN status =
      forward<&DAT_PROVIDER::handle_extendedop_func>(DAT_INVALID_HANDLE1, handle, operation, arguments);
  if (status != DAT_SUCCESS) return status;

  OpenHandles closed;
  const auto lock = lock_state();
  closed = take_open_handle(handle);
  return DAT_SUCCESS;
}

DAT_RETURN extension(DAT_HANDLE handle, DAT_EXTENDED_OP operation, va_list arguments) {
  if ((operation & DAT_OPEN_EXTENSION_BASE) != 0) [[unlikely]] {
    return at_boundary([&] { return open_by_extension(operation, arguments); });
  }
  if ((operation & DAT_CLOSE_EXTENSION_BASE) != 0) [[unlikely]] {
    return at_boundary([&] { return close_by_extension(handle, operation, arguments); });
  }
  return forward<&DAT_PROVIDER::handle_extendedop_func>(DAT_INVALID_HANDLE1, object_of(handle), operation,
                                                        arguments);
}

/// Opens the entry `asked`, queries its HA relationship to `other`, and closes it.
DAT_RETURN query_related(const char* asked, DAT_NAME_PTR other, DAT_HA_RELATIONSHIP& relationship) {
  DAT_EVD_HANDLE async_evd = DAT_HANDLE_NULL;
  DAT_IA_HANDLE ia = DAT_HANDLE_NULL;
  const DAT_RETURN status =
      open_adapter({asked, DAT_VERSION_MAJOR, DAT_VERSION_MINOR, false}, 1, &async_evd, ia);
  if (status != DAT_SUCCESS) return status;
  DAT_BOOLEAN related = DAT_FALSE;
  relationship = DAT_HA_UNKNOWN;
  if (forward<&DAT_PROVIDER::ia_ha_related_func>(DAT_INVALID_HANDLE_IA, adapter_of(ia), other, &related) ==
      DAT_SUCCESS) {
    relationship = related != DAT_FALSE ? DAT_HA_TRUE : DAT_HA_FALSE;
  }
  return close_adapter(ia, DAT_CLOSE_ABRUPT_FLAG);
}

DAT_HA_RELATIONSHIP combined(DAT_HA_RELATIONSHIP one, DAT_HA_RELATIONSHIP other) {
  if (one == DAT_HA_UNKNOWN) return other;
  return other == DAT_HA_UNKNOWN || other == one ? one : DAT_HA_CONFLICTING;
}

}  // namespace
}  // namespace dapl::registry

using namespace dapl::registry;

DAT_RETURN dat_ia_openv(DAT_NAME_PTR name, DAT_COUNT async_evd_length, DAT_EVD_HANDLE* async_evd,
                        DAT_IA_HANDLE* ia, DAT_UINT32 major, DAT_UINT32 minor, DAT_BOOLEAN thread_safe) {
  if (!is_name(name)) return bad_name(DAT_INVALID_ARG1);
  if (ia == nullptr)
    return refuse(error(DAT_INVALID_HANDLE, DAT_INVALID_HANDLE_IA), "there is nowhere to put the handle");
  return at_boundary([&] {
    return open_adapter({name, major, minor, thread_safe != DAT_FALSE}, async_evd_length, async_evd, *ia);
  });
}

DAT_RETURN dat_ia_close(DAT_IA_HANDLE ia, DAT_CLOSE_FLAGS flags) {
  return at_boundary([&] { return close_adapter(ia, flags); });
}

DAT_RETURN dat_extension_op(DAT_HANDLE handle, DAT_EXTENDED_OP operation, ...) {
  va_list arguments;
  va_start(arguments, operation);
  const DAT_RETURN status = extension(handle, operation, arguments);
  va_end(arguments);
  return status;
}

DAT_RETURN dat_registry_providers_related(DAT_NAME_PTR first, DAT_NAME_PTR second,
                                          DAT_HA_RELATIONSHIP* answer) {
  if (!is_name(first)) return bad_name(DAT_INVALID_ARG1);
  if (!is_name(second)) return bad_name(DAT_INVALID_ARG2);
  if (answer == nullptr)
    return refuse(error(DAT_INVALID_PARAMETER, DAT_INVALID_ARG3), "there is nowhere to put the answer");
  return at_boundary([&] {
    DAT_HA_RELATIONSHIP of_first = DAT_HA_UNKNOWN;
    DAT_HA_RELATIONSHIP of_second = DAT_HA_UNKNOWN;
    DAT_RETURN status = query_related(first, second, of_first);
    if (status == DAT_SUCCESS) status = query_related(second, first, of_second);
    if (status == DAT_SUCCESS) *answer = combined(of_first, of_second);
    return status;
  });
}

DAT_RETURN dats_get_ia_handle(DAT_IA_HANDLE known, DAT_IA_HANDLE* other) {
  const auto unknown = [] {
    return refuse(error(DAT_INVALID_HANDLE, DAT_INVALID_HANDLE_IA), "no open IA has that handle");
  };
  if (other == nullptr)
    return refuse(error(DAT_INVALID_PARAMETER, DAT_INVALID_ARG2), "there is nowhere to put the handle");
  if (is_number(known)) {
    *other = adapter_of(known);
    return *other != nullptr ? DAT_RETURN{DAT_SUCCESS} : unknown();
  }
  const auto slot = open_adapters.find(known);
  if (!slot) return unknown();
  *other = number_of(*slot);
  return DAT_SUCCESS;
}
