/* What dat_ia_open asks of a dat.conf entry. */
#ifndef _UDAT_CONFIG_H_
#define _UDAT_CONFIG_H_

#define DAT_VERSION_MAJOR 2
#define DAT_VERSION_MINOR 0

/* Selects the "nonthreadsafe" entries, which is how every stock entry is marked. Those of dapl's providers
 * also open with DAT_TRUE. */
#ifndef DAT_THREADSAFE
#define DAT_THREADSAFE DAT_FALSE
#endif

#ifndef DAT_EXTENSIONS
#define DAT_EXTENSIONS 1
#endif

#endif
