/* What a provider library and the registry ask of each other. */
#ifndef _DAT_REGISTRY_H_
#define _DAT_REGISTRY_H_

#include <dat2/udat.h>
#include <dat2/udat_redirection.h>

/* A provider library exports these two. */
#define DAT_PROVIDER_INIT_FUNC_NAME dat_provider_init
#define DAT_PROVIDER_FINI_FUNC_NAME dat_provider_fini
#define DAT_PROVIDER_INIT_FUNC_STR "dat_provider_init"
#define DAT_PROVIDER_FINI_FUNC_STR "dat_provider_fini"
typedef void (*DAT_PROVIDER_INIT_FUNC)(const DAT_PROVIDER_INFO* info, const char* device_string);
typedef void (*DAT_PROVIDER_FINI_FUNC)(const DAT_PROVIDER_INFO* info);

/** Enter or leave the registry, as a provider.
 *
 * A provider library exports `dat_provider_init` and `dat_provider_fini`. The registry calls the first before
 * an entry's first open, with its device string, and the second after its last close. They call these two; an
 * init reports failure by not registering. A program may also register a provider itself, which then needs no
 * entry in `dat.conf`.
 *
 * @type DAT_PROVIDER_INFO
 * @param table The provider's functions, with at least open and close. It must stay valid until it is
 *   removed.
 * @param info The name, version and thread safety that it serves.
 * @return `DAT_SUCCESS`, or `DAT_INVALID_PARAMETER` for a null argument or function. The codes below record
 *   no cause, so that a fini does not hide why an open failed.
 * @retval DAT_PROVIDER_ALREADY_REGISTERED A provider serves `info` already.
 * @retval DAT_PROVIDER_NOT_FOUND None serves `info`, so none can be removed.
 * @retval DAT_PROVIDER_IN_USE An IA is open on the provider that is to be removed.
 * @see dat_ia_open(3), dats_get_ia_handle(3), dat.conf(5)
 */
DAT_PUBLIC DAT_RETURN dat_registry_add_provider(const DAT_PROVIDER* table, const DAT_PROVIDER_INFO* info);
DAT_PUBLIC DAT_RETURN dat_registry_remove_provider(const DAT_PROVIDER* table, const DAT_PROVIDER_INFO* info);

typedef enum dat_ha_relationship {
  DAT_HA_FALSE,
  DAT_HA_TRUE,
  DAT_HA_UNKNOWN,
  DAT_HA_CONFLICTING,
  DAT_HA_EXTENSION_BASE
} DAT_HA_RELATIONSHIP;

/** Ask whether two entries are redundant paths of each other.
 *
 * Opens each entry in turn, asks its provider about the other, and closes it. It fails as `dat_ia_open` does
 * if either does not open.
 *
 * @param first,second The entries' names.
 * @param answer Gets `DAT_HA_TRUE` or `DAT_HA_FALSE`; `DAT_HA_CONFLICTING` if the providers disagree, and
 *   `DAT_HA_UNKNOWN` if neither tells. dapl's providers always say `DAT_HA_FALSE`.
 * @see dat_ia_open(3)
 */
DAT_PUBLIC DAT_RETURN dat_registry_providers_related(DAT_NAME_PTR first, DAT_NAME_PTR second,
                                                     DAT_HA_RELATIONSHIP* answer);

#endif
