/* The InfiniBand extensions: atomics, immediate data, unreliable datagrams (UD), counters and queries. */
#ifndef _DAT_IB_EXTENSIONS_H_
#define _DAT_IB_EXTENSIONS_H_

#include <dat2/dat_ib_collectives.h>
#include <dat2/dat_ib_counters.h>
#include <dat2/udat.h>
#include <netinet/in.h>

#define DAT_IB_EXTENSION_VERSION 209

/* Provider-specific attributes that announce each extension. */
#define DAT_IB_ATTR_FETCH_AND_ADD "DAT_IB_FETCH_AND_ADD"
#define DAT_IB_ATTR_CMP_AND_SWAP "DAT_IB_CMP_AND_SWAP"
#define DAT_IB_ATTR_IMMED_DATA "DAT_IB_IMMED_DATA"
#define DAT_IB_ATTR_UD "DAT_IB_UD"
#define DAT_IB_ATTR_COUNTERS "DAT_COUNTERS"

/* Continuations of the core API's lists. */

typedef enum dat_ib_return { DAT_IB_ERR = DAT_EXTENSION_BASE, DAT_IB_COLLECTIVE_ERR } DAT_IB_RETURN;

typedef enum dat_ib_handle_type {
  DAT_IB_HANDLE_TYPE_EXT = DAT_HANDLE_TYPE_EXTENSION_BASE,
  DAT_IB_HANDLE_TYPE_COLLECTIVE
} DAT_IB_HANDLE_TYPE;

typedef enum dat_ib_service_type {
  DAT_IB_SERVICE_TYPE_UD = DAT_SERVICE_TYPE_EXTENSION_BASE
} DAT_IB_SERVICE_TYPE;

typedef enum dat_ib_mem_priv_flags {
  DAT_IB_MEM_PRIV_REMOTE_ATOMIC = DAT_MEM_PRIV_EXTENSION_BASE
} DAT_IB_MEM_PRIV_FLAGS;

typedef enum dat_ib_evd_extension_flags {
  DAT_IB_EVD_EXTENSION_FLAG = DAT_EVD_EXTENSION_BASE
} DAT_IB_EVD_EXTENSION_FLAGS;

typedef enum dat_ib_event_number {
  DAT_IB_DTO_EVENT = DAT_IB_EXTENSION_RANGE_BASE,
  DAT_IB_UD_CONNECTION_REQUEST_EVENT,
  DAT_IB_UD_CONNECTION_EVENT_ESTABLISHED,
  DAT_IB_UD_CONNECTION_REJECT_EVENT,
  DAT_IB_UD_CONNECTION_ERROR_EVENT,
  DAT_IB_COLLECTIVE_EVENT
} DAT_IB_EVENT_NUMBER;

typedef enum dat_ib_dtos {
  DAT_IB_DTO_RDMA_WRITE_IMMED = DAT_DTO_EXTENSION_BASE,
  DAT_IB_DTO_RECV_IMMED,
  DAT_IB_DTO_FETCH_ADD,
  DAT_IB_DTO_CMP_SWAP,
  DAT_IB_DTO_RECV_MSG_IMMED,
  DAT_IB_DTO_SEND_UD,
  DAT_IB_DTO_RECV_UD,
  DAT_IB_DTO_RECV_UD_IMMED,
  DAT_IB_DTO_COLLECTIVES
} DAT_IB_DTOS;

/* Events. */

typedef enum dat_ib_ext_type {
  DAT_IB_FETCH_AND_ADD,
  DAT_IB_CMP_AND_SWAP,
  DAT_IB_RDMA_WRITE_IMMED,
  DAT_IB_RDMA_WRITE_IMMED_DATA,
  DAT_IB_RECV_IMMED_DATA,
  DAT_IB_UD_CONNECT_REQUEST,
  DAT_IB_UD_REMOTE_AH,
  DAT_IB_UD_PASSIVE_REMOTE_AH,
  DAT_IB_UD_SEND,
  DAT_IB_UD_RECV,
  DAT_IB_UD_CONNECT_REJECT,
  DAT_IB_UD_CONNECT_ERROR,
  DAT_IB_COLLECTIVE_CREATE_STATUS,
  DAT_IB_COLLECTIVE_CREATE_DATA,
  DAT_IB_COLLECTIVE_CLOCK_SET_STATUS,
  DAT_IB_COLLECTIVE_SCATTER_STATUS,
  DAT_IB_COLLECTIVE_SCATTERV_STATUS,
  DAT_IB_COLLECTIVE_GATHER_STATUS,
  DAT_IB_COLLECTIVE_GATHERV_STATUS,
  DAT_IB_COLLECTIVE_ALLGATHER_STATUS,
  DAT_IB_COLLECTIVE_ALLGATHERV_STATUS,
  DAT_IB_COLLECTIVE_ALLTOALL_STATUS,
  DAT_IB_COLLECTIVE_ALLTOALLV_STATUS,
  DAT_IB_COLLECTIVE_REDUCE_STATUS,
  DAT_IB_COLLECTIVE_ALLREDUCE_STATUS,
  DAT_IB_COLLECTIVE_REDUCE_SCATTER_STATUS,
  DAT_IB_COLLECTIVE_SCAN_STATUS,
  DAT_IB_COLLECTIVE_BROADCAST_STATUS,
  DAT_IB_COLLECTIVE_BARRIER_STATUS,
} DAT_IB_EXT_TYPE;

typedef enum dat_ib_status {
  DAT_OP_SUCCESS = DAT_SUCCESS,
  DAT_IB_OP_ERR,
  DAT_IB_COLL_COMP_ERR
} DAT_IB_STATUS;

/* Where a datagram goes. */
typedef struct dat_ib_addr_handle {
  struct ibv_ah* ah;
  DAT_UINT32 qpn;
  DAT_SOCK_ADDR6 ia_addr;
} DAT_IB_ADDR_HANDLE;

typedef struct dat_ib_immed_data {
  DAT_UINT32 data;
} DAT_IB_IMMED_DATA;

/* The contents of an event's event_extension_data. */
typedef struct dat_ib_extension_event_data {
  DAT_IB_EXT_TYPE type;
  DAT_IB_STATUS status;
  union {
    DAT_IB_IMMED_DATA immed;
  } val;
  __extension__ union {
    DAT_IB_ADDR_HANDLE remote_ah;
    DAT_IB_COLLECTIVE_EVENT_DATA coll;
  };
  DAT_CONTEXT context;
} DAT_IB_EXTENSION_EVENT_DATA;

/** Name an extension's return code or status.
 *
 * Both are inline. The first is as `dat_strerror` for the type alone, and also knows `DAT_IB_ERR`. The second
 * names the `status` of a `DAT_IB_EXTENSION_EVENT_DATA`: "DAT_IB_OP_ERR", or one blank for a success.
 *
 * @param status The code or the status.
 * @param type,name Get a static string.
 * @return `DAT_SUCCESS`, or `DAT_INVALID_PARAMETER` for an unknown value.
 * @threads Any thread may call them at any time.
 * @see dat_strerror(3), dapl_describe_dto_status(3)
 */
static __inline__ DAT_RETURN dat_strerror_extension(DAT_IB_RETURN status, const char** type) {
  if (DAT_GET_TYPE(status) != DAT_IB_ERR) return dat_strerror((DAT_RETURN)status, type, NULL);
  *type = "DAT_IB_ERR";
  return DAT_SUCCESS;
}
static __inline__ DAT_RETURN dat_strerror_ext_status(DAT_IB_STATUS status, const char** name) {
  if (status != DAT_OP_SUCCESS && status != DAT_IB_OP_ERR) {
    *name = "unknown extension status";
    return DAT_INVALID_PARAMETER;
  }
  *name = status == DAT_IB_OP_ERR ? "DAT_IB_OP_ERR" : " ";
  return DAT_SUCCESS;
}

/* Operations. dat_extension_op is variadic, so the macros give each argument its exact type. */

typedef enum dat_ib_op {
  DAT_IB_FETCH_AND_ADD_OP,
  DAT_IB_CMP_AND_SWAP_OP,
  DAT_IB_RDMA_WRITE_IMMED_OP,
  DAT_IB_UD_SEND_OP,
  DAT_IB_QUERY_COUNTERS_OP,
  DAT_IB_PRINT_COUNTERS_OP,
  DAT_IB_COLLECTIVE_CREATE_MEMBER_OP,
  DAT_IB_COLLECTIVE_FREE_MEMBER_OP,
  DAT_IB_COLLECTIVE_CREATE_GROUP_OP,
  DAT_IB_COLLECTIVE_FREE_GROUP_OP,
  DAT_IB_COLLECTIVE_SET_CLOCK_OP,
  DAT_IB_COLLECTIVE_READ_CLOCK_OP,
  DAT_IB_COLLECTIVE_SCATTER_OP,
  DAT_IB_COLLECTIVE_SCATTERV_OP,
  DAT_IB_COLLECTIVE_GATHER_OP,
  DAT_IB_COLLECTIVE_GATHERV_OP,
  DAT_IB_COLLECTIVE_ALLGATHER_OP,
  DAT_IB_COLLECTIVE_ALLGATHERV_OP,
  DAT_IB_COLLECTIVE_ALLTOALL_OP,
  DAT_IB_COLLECTIVE_ALLTOALLV_OP,
  DAT_IB_COLLECTIVE_REDUCE_OP,
  DAT_IB_COLLECTIVE_ALLREDUCE_OP,
  DAT_IB_COLLECTIVE_REDUCE_SCATTER_OP,
  DAT_IB_COLLECTIVE_SCAN_OP,
  DAT_IB_COLLECTIVE_BROADCAST_OP,
  DAT_IB_COLLECTIVE_BARRIER_OP,
  DAT_IB_START_COUNTERS_OP,
  DAT_IB_STOP_COUNTERS_OP,
  DAT_IB_UD_CM_FREE_OP,
  DAT_IB_UD_AH_FREE_OP,
  DAT_IB_OPEN_QUERY_OP = DAT_OPEN_EXTENSION_BASE,
  DAT_IB_CLOSE_QUERY_OP = DAT_CLOSE_EXTENSION_BASE
} DAT_IB_OP;

/** Change a peer's 64-bit word atomically.
 *
 * The first macro adds to the word, and the second stores `desired` there if the word equals `expected`. Both
 * are requests, and leave the old value in `local`.
 *
 * They end with `DAT_IB_DTO_EVENT` on the request EVD, with a length of 8. The operation is
 * `DAT_IB_DTO_FETCH_ADD` or `DAT_IB_DTO_CMP_SWAP`, and the extension data's type `DAT_IB_FETCH_AND_ADD` or
 * `DAT_IB_CMP_AND_SWAP`.
 *
 * @macro DAT_RETURN dat_ib_post_fetch_and_add(DAT_EP_HANDLE ep, DAT_UINT64 addend, DAT_LMR_TRIPLET* local,
 *   DAT_DTO_COOKIE cookie, DAT_RMR_TRIPLET* remote, DAT_COMPLETION_FLAGS flags);
 * @macro DAT_RETURN dat_ib_post_cmp_and_swap(DAT_EP_HANDLE ep, DAT_UINT64 expected, DAT_UINT64 desired,
 *   DAT_LMR_TRIPLET* local, DAT_DTO_COOKIE cookie, DAT_RMR_TRIPLET* remote, DAT_COMPLETION_FLAGS flags);
 * @param ep The endpoint.
 * @param addend,expected,desired The operands.
 * @param local 8 bytes with the local write right.
 * @param cookie 64 bits that the completion hands back.
 * @param remote The word. Its address is a multiple of 8, and its memory has the right
 *   `DAT_IB_MEM_PRIV_REMOTE_ATOMIC`, which `DAT_MEM_PRIV_ALL_FLAG` does not include.
 * @param flags `DAT_COMPLETION_DEFAULT_FLAG`, or the completion flags of dat(7).
 * @retval DAT_LENGTH_ERROR `local` is shorter.
 * @retval DAT_INSUFFICIENT_RESOURCES The request queue is full.
 * @retval DAT_MODEL_NOT_SUPPORTED The adapter has no atomics.
 * @states `DAT_EP_STATE_CONNECTED`. In `DAT_EP_STATE_DISCONNECTED` the request is flushed at once. Any other
 *   gives `DAT_INVALID_STATE`.
 * @see dat_ep_post_rdma_read(3), dat_lmr_create(3), dat_extension_op(3)
 */
#define dat_ib_post_fetch_and_add(ep, addend, local, cookie, remote, flags)            \
  dat_extension_op((DAT_EP_HANDLE)(ep), DAT_IB_FETCH_AND_ADD_OP, (DAT_UINT64)(addend), \
                   (DAT_LMR_TRIPLET*)(local), (cookie), (DAT_RMR_TRIPLET*)(remote),    \
                   (DAT_COMPLETION_FLAGS)(flags))
#define dat_ib_post_cmp_and_swap(ep, expected, desired, local, cookie, remote, flags)                      \
  dat_extension_op((DAT_EP_HANDLE)(ep), DAT_IB_CMP_AND_SWAP_OP, (DAT_UINT64)(expected),                    \
                   (DAT_UINT64)(desired), (DAT_LMR_TRIPLET*)(local), (cookie), (DAT_RMR_TRIPLET*)(remote), \
                   (DAT_COMPLETION_FLAGS)(flags))

/** Write a peer's memory, and tell it so.
 *
 * This macro is an RDMA write that then completes the peer's oldest receive, from an SRQ too, and like a send
 * waits for one. The receive's memory is not touched.
 *
 * Both ends get `DAT_IB_DTO_EVENT`, with the length that was written. The write has the operation
 * `DAT_IB_DTO_RDMA_WRITE_IMMED` and the type `DAT_IB_RDMA_WRITE_IMMED`. The receive has
 * `DAT_IB_DTO_RECV_IMMED` and `DAT_IB_RDMA_WRITE_IMMED_DATA`.
 *
 * @macro DAT_RETURN dat_ib_post_rdma_write_immed(DAT_EP_HANDLE ep, DAT_COUNT count, DAT_LMR_TRIPLET*
 *   segments, DAT_DTO_COOKIE cookie, DAT_RMR_TRIPLET* remote, DAT_UINT32 immediate, DAT_COMPLETION_FLAGS
 *   flags);
 * @type DAT_IB_EXTENSION_EVENT_DATA
 * @param ep The endpoint.
 * @param count,segments Up to `max_rdma_write_iov` segments with the local read right.
 * @param cookie 64 bits that the completion hands back.
 * @param remote The peer's address and key. May be null if `count` is 0.
 * @param immediate Arrives in the extension data's `val.immed.data`, in the sender's byte order.
 * @param flags `DAT_COMPLETION_DEFAULT_FLAG`, or the completion flags of dat(7).
 * @retval DAT_INSUFFICIENT_RESOURCES The queue holds `max_request_dtos` requests. A slot is free at the
 *   latest when its event has been taken.
 * @retval DAT_LENGTH_ERROR The transfer is longer than the IA's `max_message_size`.
 * @retval DAT_MODEL_NOT_SUPPORTED The adapter has no immediate data, as on iWARP.
 * @states `DAT_EP_STATE_CONNECTED`. In `DAT_EP_STATE_DISCONNECTED` the request is flushed at once. Any other
 *   gives `DAT_INVALID_STATE`.
 * @see dat_ep_post_rdma_write(3), dat_ep_post_recv(3), dat_extension_op(3)
 */
#define dat_ib_post_rdma_write_immed(ep, count, segments, cookie, remote, immediate, flags) \
  dat_extension_op((DAT_EP_HANDLE)(ep), DAT_IB_RDMA_WRITE_IMMED_OP, (DAT_COUNT)(count),     \
                   (DAT_LMR_TRIPLET*)(segments), (cookie), (DAT_RMR_TRIPLET*)(remote),      \
                   (DAT_UINT32)(immediate), (DAT_COMPLETION_FLAGS)(flags))

/** Send or receive a datagram.
 *
 * An endpoint whose `service_type` is `DAT_IB_SERVICE_TYPE_UD` exchanges single, unreliable messages with any
 * number of peers. cma lacks them; the software device sends them by UDP. A message and the endpoint's
 * `max_message_size` are at most the attribute `DAT_IB_TRANSPORT_MTU`.
 *
 * A send ends with `DAT_IB_DTO_EVENT`, the operation `DAT_IB_DTO_SEND_UD` and the type `DAT_IB_UD_SEND`. A
 * receive has `DAT_IB_DTO_RECV_UD` and `DAT_IB_UD_RECV`. **The message lands 40 bytes into the receive**,
 * after bytes of no meaning, and the event's length counts those. A datagram that finds no receive is
 * dropped, and one that is too long fails its receive. Both calls are macros; the second is
 * `dat_ep_post_recv`, and an SRQ works too.
 *
 * Between two datagram endpoints, `dat_ep_connect` and `dat_cr_accept` only exchange addresses, and may be
 * repeated. They give these events, whose extension data has the named type:
 *
 * - `DAT_IB_UD_CONNECTION_REQUEST_EVENT`: To the service point, as `DAT_IB_UD_CONNECT_REQUEST`, with
 *   `cr_arrival_event_data`.
 * - `DAT_IB_UD_CONNECTION_EVENT_ESTABLISHED`: To the requester as `DAT_IB_UD_REMOTE_AH`, and to the acceptor
 *   as `DAT_IB_UD_PASSIVE_REMOTE_AH`. Each has `remote_ah`, `context`, and the other's private data.
 * - `DAT_IB_UD_CONNECTION_REJECT_EVENT`: To the requester, as `DAT_IB_UD_CONNECT_REJECT`, with `context` and
 *   the reject's private data.
 * - `DAT_IB_UD_CONNECTION_ERROR_EVENT`: To either, as `DAT_IB_UD_CONNECT_ERROR`: there was no listener, a
 *   time-out, or a failed send.
 *
 * @macro DAT_RETURN dat_ib_post_send_ud(DAT_EP_HANDLE ep, DAT_COUNT count, DAT_LMR_TRIPLET* segments,
 *   DAT_IB_ADDR_HANDLE* address, DAT_DTO_COOKIE cookie, DAT_COMPLETION_FLAGS flags);
 * @macro DAT_RETURN dat_ib_post_recv_ud(DAT_EP_HANDLE ep, DAT_COUNT count, DAT_LMR_TRIPLET* segments,
 *   DAT_DTO_COOKIE cookie, DAT_COMPLETION_FLAGS flags);
 * @type DAT_IB_EXTENSION_EVENT_DATA
 * @param ep The endpoint.
 * @param count,segments The message, or the memory for one.
 * @param address The `remote_ah` of an event. It serves any datagram endpoint of the zone that has had an
 *   exchange of its own.
 * @param cookie 64 bits that the completion hands back.
 * @param flags `DAT_COMPLETION_DEFAULT_FLAG`, or the completion flags of dat(7).
 * @retval DAT_LENGTH_ERROR The message is longer than the MTU.
 * @retval DAT_INSUFFICIENT_RESOURCES The queue is full.
 * @retval DAT_INVALID_STATE The sender has had no exchange.
 * @retval DAT_INVALID_HANDLE The sender is no datagram endpoint. Other requests on one that is give this too.
 * @states The endpoint stays in `DAT_EP_STATE_UNCONNECTED`, and `dat_ep_disconnect` does nothing. A failed
 *   send leaves it flushed and in `DAT_EP_STATE_DISCONNECTED` until `dat_ep_reset`.
 * @see dat_ib_ud_ah_free(3), dat_ep_create(3), dat_ep_connect(3), dat_ep_post_recv(3)
 */
#define dat_ib_post_send_ud(ep, count, segments, address, cookie, flags)                                     \
  dat_extension_op((DAT_EP_HANDLE)(ep), DAT_IB_UD_SEND_OP, (DAT_COUNT)(count), (DAT_LMR_TRIPLET*)(segments), \
                   (DAT_IB_ADDR_HANDLE*)(address), (cookie), (DAT_COMPLETION_FLAGS)(flags))
#define dat_ib_post_recv_ud dat_ep_post_recv

/** Free what an exchange of datagram addresses brought.
 *
 * Each event of an exchange has its own address. The first macro frees that, and the second the rest of what
 * the event brought. Its private data lasts until both are freed. Freeing the endpoint frees them all.
 *
 * @macro DAT_RETURN dat_ib_ud_ah_free(DAT_EP_HANDLE ep, DAT_IB_ADDR_HANDLE* address);
 * @macro DAT_RETURN dat_ib_ud_cm_free(DAT_EP_HANDLE ep, DAT_CONTEXT context);
 * @param ep The datagram endpoint that got the event. One of another service type gives `DAT_INVALID_HANDLE`.
 * @param address,context The `remote_ah` and the `context` of the event's extension data.
 * @see dat_ib_post_send_ud(3)
 */
#define dat_ib_ud_ah_free(ep, address) \
  dat_extension_op((DAT_EP_HANDLE)(ep), DAT_IB_UD_AH_FREE_OP, (DAT_IB_ADDR_HANDLE*)(address))
#define dat_ib_ud_cm_free(ep, context) \
  dat_extension_op((DAT_EP_HANDLE)(ep), DAT_IB_UD_CM_FREE_OP, __extension__(DAT_CONTEXT)(context))

/** Read what an adapter, an endpoint or an event dispatcher has counted.
 *
 * All four are macros. `dat_ib_print_counters` writes "NAME = VALUE" lines to standard error; of all
 * counters, only those that are not 0. `<dat2/dat_ib_counters.h>` numbers the counters. These count, and the
 * others stay 0:
 *
 * - `DCNT_EP_CONNECT`, `DCNT_EP_DISCONNECT`, `DCNT_EP_POST_*`: Successful calls. A name that ends with
 *   `_DATA` is their bytes.
 * - `DCNT_EP_RECV*`: Successful receives, once taken from the device.
 * - `DCNT_EVD_WAIT`, `DCNT_EVD_WAIT_BLOCKED`, `DCNT_EVD_WAIT_NOTIFY`: Waits; those that could not return at
 *   once; those that slept.
 * - `DCNT_EVD_DEQUEUE`, `DCNT_EVD_DEQUEUE_FOUND`, `DCNT_EVD_DEQUEUE_NOT_FOUND`: Dequeues; those with an
 *   event, and without.
 * - `DCNT_EVD_DEQUEUE_POLL`, `DCNT_EVD_DEQUEUE_POLL_FOUND`: Dequeues that polled the device; those that found
 *   an event there.
 * - `DCNT_EVD_CONN_CALLBACK`, `DCNT_EVD_DTO_CALLBACK`: Connection events; notifications by the device.
 * - `DCNT_IA_*_CREATE`, `DCNT_IA_*_FREE`, `DCNT_IA_SP_CR*`, `DCNT_IA_ASYNC_*`: Objects, requests and their
 *   answers, and asynchronous events.
 * - `DCNT_IA_CM_LISTEN`, `DCNT_IA_CM_*_EST`, `DCNT_IA_CM_AH_*`: Listeners, connections, and datagram
 *   exchanges.
 * - `DCNT_IA_CM_*_TX`, `DCNT_IA_CM_*_RX`: Requests, replies, confirmations, rejects and disconnects.
 * - `DCNT_IA_CM_ERR`, `DCNT_IA_CM_ERR_REFUSED`, `DCNT_IA_CM_ERR_TIMEOUT`: Failed connects.
 * - `DCNT_IA_CM_ERR_REQ_FULLQ`, `DCNT_IA_CM_ERR_REJ_TX`: Requests that were turned away.
 * - `DCNT_IA_CM_ERR_*_RETRY`, `DCNT_IA_CM_ERR_*_DUP`, `DCNT_IA_CM_ERR_UNEXPECTED`: On ucm, the datagrams
 *   that all IAs of the port have resent, got again, and dropped as malformed.
 *
 * With the bit 0x1000 in `DAPL_DBG_TYPE`, an endpoint logs its counters when it is freed, and an IA when it
 * is closed. Both also do when a graceful close is refused, since some programs exit without freeing them.
 *
 * @macro DAT_RETURN dat_ib_query_counters(DAT_HANDLE handle, int counter, DAT_UINT64* values, int reset);
 * @macro DAT_RETURN dat_ib_print_counters(DAT_HANDLE handle, int counter, int reset);
 * @macro DAT_RETURN dat_ib_start_counter(DAT_IA_HANDLE ia, DAT_IA_COUNTER_TYPE type);
 * @macro DAT_RETURN dat_ib_stop_counter(DAT_IA_HANDLE ia, DAT_IA_COUNTER_TYPE type);
 * @param handle An IA, an endpoint or an EVD.
 * @param counter One counter. `DCNT_IA_ALL_COUNTERS`, `DCNT_EP_ALL_COUNTERS` and `DCNT_EVD_ALL_COUNTERS`
 *   select all, and are the lengths of their lists.
 * @param values Gets each selected counter **at its own index**.
 * @param reset If not 0, what was read is cleared.
 * @param ia,type For `DCNT_IA_LNK` or `DCNT_IA_DIAG`, the IA adds what the kernel counted on its port between
 *   the start and the stop. The software device has none of those. `DCNT_IA_CM` always runs.
 * @see dapl-settings(7), dat_extension_op(3)
 */
#define dat_ib_query_counters(handle, counter, values, reset)                                             \
  dat_extension_op((DAT_HANDLE)(handle), DAT_IB_QUERY_COUNTERS_OP, (int)(counter), (DAT_UINT64*)(values), \
                   (int)(reset))
#define dat_ib_print_counters(handle, counter, reset) \
  dat_extension_op((DAT_HANDLE)(handle), DAT_IB_PRINT_COUNTERS_OP, (int)(counter), (int)(reset))
#define dat_ib_start_counter(ia, type) \
  dat_extension_op((DAT_HANDLE)(ia), DAT_IB_START_COUNTERS_OP, (DAT_IA_COUNTER_TYPE)(type))
#define dat_ib_stop_counter(ia, type) \
  dat_extension_op((DAT_HANDLE)(ia), DAT_IB_STOP_COUNTERS_OP, (DAT_IA_COUNTER_TYPE)(type))

/** Get an entry's attributes without keeping it open.
 *
 * The first macro reads the attributes as `dat_ia_query` does, and leaves no thread or descriptor behind. The
 * pointers in them last until the second, which is all that the handle is good for. An entry that does not
 * open fails as in `dat_ia_open`.
 *
 * @macro DAT_RETURN dat_ib_open_query(DAT_NAME_PTR name, DAT_HANDLE* handle, DAT_IA_ATTR_MASK ia_mask,
 *   DAT_IA_ATTR* ia_attr, DAT_PROVIDER_ATTR_MASK provider_mask, DAT_PROVIDER_ATTR* provider_attr);
 * @macro DAT_RETURN dat_ib_close_query(DAT_HANDLE handle);
 * @param name The entry.
 * @param handle The query, or the place that gets a new one.
 * @param ia_mask,provider_mask `DAT_IA_FIELD_ALL` and `DAT_PROVIDER_FIELD_ALL`, or 0 to do without that
 *   structure.
 * @param ia_attr,provider_attr Get the attributes. One of them may be null.
 * @see dat_ia_query(3), dat_ia_open(3)
 */
#define dat_ib_open_query(name, handle, ia_mask, ia_attr, provider_mask, provider_attr)                \
  dat_extension_op(DAT_HANDLE_NULL, DAT_IB_OPEN_QUERY_OP, (DAT_NAME_PTR)(name), (DAT_HANDLE*)(handle), \
                   (DAT_IA_ATTR_MASK)(ia_mask), (DAT_IA_ATTR*)(ia_attr),                               \
                   (DAT_PROVIDER_ATTR_MASK)(provider_mask), (DAT_PROVIDER_ATTR*)(provider_attr))
#define dat_ib_close_query(handle) dat_extension_op((DAT_HANDLE)(handle), DAT_IB_CLOSE_QUERY_OP)

/* Earlier spellings. */
#define DAT_ATTR_COUNTERS DAT_IB_ATTR_COUNTERS
#define DAT_QUERY_COUNTERS_OP DAT_IB_QUERY_COUNTERS_OP
#define DAT_PRINT_COUNTERS_OP DAT_IB_PRINT_COUNTERS_OP
#define dat_query_counters dat_ib_query_counters
#define dat_print_counters dat_ib_print_counters

#endif
