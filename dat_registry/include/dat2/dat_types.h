/* Handles, and the types that several kinds of object share. */
#ifndef DAT2_DAT_TYPES_H
#define DAT2_DAT_TYPES_H

#include <dat2/dat_error.h>
#include <dat2/udat_config.h>

typedef enum dat_boolean { DAT_FALSE = 0, DAT_TRUE = 1 } DAT_BOOLEAN;

#define DAT_NAME_MAX_LENGTH 256 /* With the terminating zero. */
typedef char* DAT_NAME_PTR;

typedef struct dat_named_attr {
  const char* name;
  const char* value;
} DAT_NAMED_ATTR;

typedef DAT_UINT32 DAT_TIMEOUT; /* Microseconds. */
#define DAT_TIMEOUT_INFINITE ((DAT_TIMEOUT)~0)

/* A count that the provider cannot tell. */
#define DAT_VALUE_UNKNOWN (((DAT_COUNT)~0) - 1)

typedef DAT_SOCK_ADDR* DAT_IA_ADDRESS_PTR;
typedef DAT_UINT64 DAT_CONN_QUAL; /* Tells the service points of one address apart. */
typedef DAT_UINT64 DAT_PORT_QUAL;

typedef DAT_UINT64 DAT_VADDR;
typedef DAT_UINT64 DAT_VLEN;
typedef DAT_UINT32 DAT_SEG_LENGTH;
typedef DAT_UINT32 DAT_LMR_CONTEXT; /* The key for local access to registered memory. */
typedef DAT_UINT32 DAT_RMR_CONTEXT; /* The key for remote access. */

/* A value of the consumer's, handed back unchanged. */
typedef union dat_context {
  DAT_PVOID as_ptr;
  DAT_UINT64 as_64;
  DAT_UVERYLONG as_index;
} DAT_CONTEXT;
typedef DAT_CONTEXT DAT_DTO_COOKIE;
typedef DAT_CONTEXT DAT_RMR_COOKIE;

typedef enum dat_completion_flags {
  DAT_COMPLETION_DEFAULT_FLAG = 0x00,
  DAT_COMPLETION_SUPPRESS_FLAG = 0x01,
  DAT_COMPLETION_SOLICITED_WAIT_FLAG = 0x02,
  DAT_COMPLETION_UNSIGNALLED_FLAG = 0x04,
  DAT_COMPLETION_BARRIER_FENCE_FLAG = 0x08,
  DAT_COMPLETION_EVD_THRESHOLD_FLAG = 0x10,
  DAT_COMPLETION_LMR_INVALIDATE_FENCE_FLAG = 0x20
} DAT_COMPLETION_FLAGS;

typedef enum dat_qos {
  DAT_QOS_BEST_EFFORT = 0x00,
  DAT_QOS_HIGH_THROUGHPUT = 0x01,
  DAT_QOS_LOW_LATENCY = 0x02,
  DAT_QOS_ECONOMY = 0x04,
  DAT_QOS_PREMIUM = 0x08
} DAT_QOS;

typedef enum dat_close_flags { DAT_CLOSE_ABRUPT_FLAG = 0x00, DAT_CLOSE_GRACEFUL_FLAG = 0x01 } DAT_CLOSE_FLAGS;
#define DAT_CLOSE_DEFAULT DAT_CLOSE_ABRUPT_FLAG

typedef DAT_PVOID DAT_HANDLE;
typedef DAT_HANDLE DAT_IA_HANDLE;  /* Interface adapter. */
typedef DAT_HANDLE DAT_PZ_HANDLE;  /* Protection zone. */
typedef DAT_HANDLE DAT_LMR_HANDLE; /* Local memory region. */
typedef DAT_HANDLE DAT_RMR_HANDLE; /* Remote memory region. */
typedef DAT_HANDLE DAT_EVD_HANDLE; /* Event dispatcher. */
typedef DAT_HANDLE DAT_CNO_HANDLE; /* Consumer notification object. */
typedef DAT_HANDLE DAT_EP_HANDLE;  /* Endpoint. */
typedef DAT_HANDLE DAT_SRQ_HANDLE; /* Shared receive queue. */
typedef DAT_HANDLE DAT_PSP_HANDLE; /* Public service point. */
typedef DAT_HANDLE DAT_RSP_HANDLE; /* Reserved service point. */
typedef DAT_HANDLE DAT_CSP_HANDLE; /* Common service point. */
typedef DAT_HANDLE DAT_CR_HANDLE;  /* Connection request. */
#define DAT_HANDLE_NULL ((DAT_HANDLE)NULL)

typedef enum dat_handle_type {
  DAT_HANDLE_TYPE_CR,
  DAT_HANDLE_TYPE_EP,
  DAT_HANDLE_TYPE_EVD,
  DAT_HANDLE_TYPE_IA,
  DAT_HANDLE_TYPE_LMR,
  DAT_HANDLE_TYPE_PSP,
  DAT_HANDLE_TYPE_PZ,
  DAT_HANDLE_TYPE_RMR,
  DAT_HANDLE_TYPE_RSP,
  DAT_HANDLE_TYPE_CNO,
  DAT_HANDLE_TYPE_SRQ,
  DAT_HANDLE_TYPE_CSP,
  DAT_HANDLE_TYPE_EXTENSION_BASE
} DAT_HANDLE_TYPE;

/** Get the kind of a handle, or keep a value with it.
 *
 * Every object keeps 64 bits for the program, which are 0 at first.
 *
 * @type DAT_HANDLE_TYPE DAT_CONTEXT
 * @param handle An object of any kind.
 * @param type Gets its kind.
 * @param context The value to keep, or the place that gets it.
 */
DAT_PUBLIC DAT_RETURN dat_get_handle_type(DAT_HANDLE handle, DAT_HANDLE_TYPE* type);
DAT_PUBLIC DAT_RETURN dat_set_consumer_context(DAT_HANDLE handle, DAT_CONTEXT context);
DAT_PUBLIC DAT_RETURN dat_get_consumer_context(DAT_HANDLE handle, DAT_CONTEXT* context);

/* An operation with one of these bits opens or closes an adapter without making an IA. */
#define DAT_OPEN_EXTENSION_BASE 0x1000
#define DAT_CLOSE_EXTENSION_BASE 0x2000
typedef int DAT_EXTENDED_OP;

/** Call an extension of the provider.
 *
 * The function is variadic, so each argument must have its exact type. Use the macros of
 * `<dat2/dat_ib_extensions.h>`, which see to that. In their errors, `DAT_INVALID_ARG1` and so on count the
 * macro's arguments.
 *
 * @param handle The object to act on.
 * @param operation A `DAT_IB_OP`. The operation's own arguments follow it.
 * @retval DAT_NOT_IMPLEMENTED The operation is unknown, or is one of the collectives, `dat_ib_collective_*`.
 *   This code lacks the error class.
 * @see dat_ib_post_fetch_and_add(3), dat_ib_post_rdma_write_immed(3), dat_ib_post_send_ud(3),
 *   dat_ib_query_counters(3), dat_ib_open_query(3)
 */
DAT_PUBLIC DAT_RETURN dat_extension_op(DAT_HANDLE handle, DAT_EXTENDED_OP operation, ...);

#endif
