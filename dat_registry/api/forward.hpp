#pragma once

#include "dat_registry/failure.hpp"
#include "dat_registry/handles.hpp"

/// Passes a call to the provider that owns its handle.
///
/// This is the data path: no lock, and the provider is reached by a jump. Nothing here may be noexcept or
/// have a destructor, because threads are cancelled in dat_evd_wait, even asynchronously.
namespace dapl::registry {

inline DAT_RETURN invalid_handle(DAT_RETURN_SUBTYPE kind) {
  return refuse(error(DAT_INVALID_HANDLE, kind), "the handle is null, freed or of another kind");
}

inline DAT_RETURN missing_function() {
  return refuse(error(DAT_NOT_IMPLEMENTED), "the provider lacks this function");
}

/// `kind` comes last, so that the caller's arguments stay in their registers.
template <auto Slot, typename... Arguments>
[[gnu::noinline]] DAT_RETURN forward_to_any(DAT_HANDLE object, Arguments... arguments,
                                            DAT_RETURN_SUBTYPE kind) {
  const DAT_PROVIDER* table = table_of(object);
  if (table == nullptr) return invalid_handle(kind);
  if (table->*Slot == nullptr) return missing_function();
  return (table->*Slot)(object, arguments...);
}

/// Forwards a call on a provider's own handle. `kind` is the error subtype for an invalid handle.
template <auto Slot, typename... Arguments>
[[gnu::always_inline]] inline DAT_RETURN forward(DAT_RETURN_SUBTYPE kind, DAT_HANDLE object,
                                                 Arguments... arguments) {
  // Most programs have one entry open, which needs no search.
  const DAT_PROVIDER* table = unchecked_table_of(object);
  if (table != nullptr && table == registered_tables.at(0) && table->*Slot != nullptr) [[likely]]
    return (table->*Slot)(object, arguments...);
  return forward_to_any<Slot, Arguments...>(object, arguments..., kind);
}

/// The provider's own handle, for a call that takes a handle of any kind.
inline DAT_HANDLE object_of(DAT_HANDLE handle) { return is_number(handle) ? adapter_of(handle) : handle; }

}  // namespace dapl::registry
