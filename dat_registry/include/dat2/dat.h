/* The DAT 2.0 API, by topic. Programs include udat.h.
 *
 * A comment that opens with two stars is also the manual page of the calls below it. */
#ifndef _DAT_H_
#define _DAT_H_

#include <dat2/dat_adapter.h>
#include <dat2/dat_connection.h>
#include <dat2/dat_dispatcher.h>
#include <dat2/dat_endpoint.h>
#include <dat2/dat_error.h>
#include <dat2/dat_event.h>
#include <dat2/dat_memory.h>
#include <dat2/dat_types.h>

#endif
