#pragma once

#include <dat2/dat_registry.h>

/** Convert between the two handles of an IA, as a provider.
 *
 * A program holds a small number for an IA, and the provider a pointer. Given either, this finds the other,
 * without a lock. Providers use it to fill the `ia_handle` of a query.
 *
 * The function is part of the library's ABI, but no installed header declares it: copy the prototype.
 *
 * @header dat2/dat_registry.h
 * @param known The number or the pointer.
 * @param other Gets the pointer or the number.
 * @see dat_registry_add_provider(3)
 */
DAT_PUBLIC DAT_RETURN dats_get_ia_handle(DAT_IA_HANDLE known, DAT_IA_HANDLE* other);
