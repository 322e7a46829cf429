#pragma once

#include <dat2/dat_registry.h>

#include <cstdint>

#include "dat_registry/slot_table.hpp"

/// Validates handles without a lock. An IA handle is a small number. Any other handle points at a provider's
/// object, whose first word is the address of that provider's function table.
namespace dapl::registry {

/// Linux maps nothing below this, so a smaller handle is a number and is never dereferenced.
constexpr std::uintptr_t lowest_address = 0x10000;

inline constinit SlotTable<const DAT_PROVIDER*, 1024> registered_tables;
/// The providers' own handles of the open IAs.
inline constinit SlotTable<DAT_IA_HANDLE, 16384> open_adapters;
static_assert(decltype(open_adapters)::capacity < lowest_address);

inline bool is_number(DAT_HANDLE handle) { return reinterpret_cast<std::uintptr_t>(handle) < lowest_address; }

/// Numbers start at 1. The null handle maps to a slot that does not exist.
inline std::size_t slot_of(DAT_IA_HANDLE number) { return reinterpret_cast<std::uintptr_t>(number) - 1; }
inline DAT_IA_HANDLE number_of(std::size_t slot) { return reinterpret_cast<DAT_IA_HANDLE>(slot + 1); }

/// The provider's handle for the consumer's; null if no such IA is open.
inline DAT_IA_HANDLE adapter_of(DAT_IA_HANDLE number) { return open_adapters.at(slot_of(number)); }

/// The first word of `object`, not yet known to be a registered table; null if `object` is no valid pointer.
[[gnu::always_inline]] inline const DAT_PROVIDER* unchecked_table_of(DAT_HANDLE object) {
  if (is_number(object) || reinterpret_cast<std::uintptr_t>(object) % alignof(void*) != 0) [[unlikely]]
    return nullptr;
  return DAT_HANDLE_TO_PROVIDER(object);
}

/// Null unless `object` belongs to a registered provider.
inline const DAT_PROVIDER* table_of(DAT_HANDLE object) {
  const DAT_PROVIDER* table = unchecked_table_of(object);
  return table != nullptr && registered_tables.find(table) ? table : nullptr;
}

}  // namespace dapl::registry
