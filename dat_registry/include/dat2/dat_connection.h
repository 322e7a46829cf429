/* Connecting, listening and accepting. */
#ifndef DAT2_DAT_CONNECTION_H
#define DAT2_DAT_CONNECTION_H

#include <dat2/dat_types.h>

/* The active side. The outcome of each call arrives on the endpoint's connect EVD. */

typedef enum dat_connect_flags {
  DAT_CONNECT_DEFAULT_FLAG = 0x00,
  DAT_CONNECT_MULTIPATH_FLAG = 0x01,
  DAT_CONNECT_MULTIPATH_REQUIRED_FLAG = 0x02
} DAT_CONNECT_FLAGS;
#define DAT_CONNECT_MULTIPATH_REQUESTED_FLAG DAT_CONNECT_MULTIPATH_FLAG

/** Start to connect an endpoint.
 *
 * `dat_ep_connect` connects to a qualifier at an address, and `dat_ep_common_connect` to the port in the
 * address. Port p is the listener of qualifier p - 1000 on scm and of p on cma, so either reaches any kind of
 * service point. `dat_ep_dup_connect` connects to where another endpoint did.
 *
 * The outcome is one event on the endpoint's `connect_evd`: `DAT_CONNECTION_EVENT_ESTABLISHED` with the
 * accept's private data, `DAT_CONNECTION_EVENT_PEER_REJECTED` with the reject's, or another of those in
 * dat(7). That data lasts until the endpoint is reset or freed.
 *
 * @type DAT_CONNECTION_EVENT_DATA
 * @param ep The endpoint. It needs a zone and a `connect_evd`.
 * @param address The peer IA's `ia_address_ptr`.
 * @param qualifier That of the peer's service point.
 * @param timeout Microseconds, more than 0, or `DAT_TIMEOUT_INFINITE`.
 * @param private_data_size,private_data Bytes for the peer's `dat_cr_query`: at most 68, or 56 on cma.
 * @param qos `DAT_QOS_BEST_EFFORT`.
 * @param flags `DAT_CONNECT_DEFAULT_FLAG`.
 * @param connected An endpoint that is connected, and that did not accept its connection.
 * @retval DAT_INVALID_ADDRESS The address is of another family than the IA's, or lacks the port that is
 *   needed.
 * @retval DAT_MODEL_NOT_SUPPORTED `qos` or `flags` is another.
 * @states From `DAT_EP_STATE_UNCONNECTED` to `DAT_EP_STATE_ACTIVE_CONNECTION_PENDING`, and with the event to
 *   `DAT_EP_STATE_CONNECTED` or `DAT_EP_STATE_DISCONNECTED`. A datagram endpoint stays unconnected.
 * @see dat_psp_create(3), dat_cr_accept(3), dat_ep_disconnect(3), dat_ib_post_send_ud(3)
 */
DAT_PUBLIC DAT_RETURN dat_ep_connect(DAT_EP_HANDLE ep, DAT_IA_ADDRESS_PTR address, DAT_CONN_QUAL qualifier,
                                     DAT_TIMEOUT timeout, DAT_COUNT private_data_size, DAT_PVOID private_data,
                                     DAT_QOS qos, DAT_CONNECT_FLAGS flags);
DAT_PUBLIC DAT_RETURN dat_ep_dup_connect(DAT_EP_HANDLE ep, DAT_EP_HANDLE connected, DAT_TIMEOUT timeout,
                                         DAT_COUNT private_data_size, DAT_PVOID private_data, DAT_QOS qos);
DAT_PUBLIC DAT_RETURN dat_ep_common_connect(DAT_EP_HANDLE ep, DAT_IA_ADDRESS_PTR address, DAT_TIMEOUT timeout,
                                            DAT_COUNT private_data_size, DAT_PVOID private_data);

/** End a connection, or abort a connect or an accept.
 *
 * All posted work is flushed, and then the endpoint's `connect_evd` gets exactly one event.
 *
 * @param ep The endpoint.
 * @param flags `DAT_CLOSE_ABRUPT_FLAG` flushes now. `DAT_CLOSE_GRACEFUL_FLAG` first finishes the requests,
 *   without a time limit; an abrupt call cuts that short.
 * @states From `DAT_EP_STATE_CONNECTED`, `DAT_EP_STATE_ACTIVE_CONNECTION_PENDING`,
 *   `DAT_EP_STATE_COMPLETION_PENDING` or `DAT_EP_STATE_DISCONNECT_PENDING` to `DAT_EP_STATE_DISCONNECTED`. A
 *   graceful one is in `DAT_EP_STATE_DISCONNECT_PENDING` while requests are unfinished. The call does nothing
 *   to a disconnected endpoint or a datagram endpoint.
 * @see dat_ep_connect(3), dat_ep_reset(3)
 */
DAT_PUBLIC DAT_RETURN dat_ep_disconnect(DAT_EP_HANDLE ep, DAT_CLOSE_FLAGS flags);

/* Public service points take any number of requests for a qualifier. */

/* Who makes the endpoint for each request. */
typedef enum dat_psp_flags { DAT_PSP_CONSUMER_FLAG = 0x00, DAT_PSP_PROVIDER_FLAG = 0x01 } DAT_PSP_FLAGS;

typedef struct dat_psp_param {
  DAT_IA_HANDLE ia_handle;
  DAT_CONN_QUAL conn_qual;
  DAT_EVD_HANDLE evd_handle;
  DAT_PSP_FLAGS psp_flags;
} DAT_PSP_PARAM;

typedef enum dat_psp_param_mask {
  DAT_PSP_FIELD_IA_HANDLE = 0x01,
  DAT_PSP_FIELD_CONN_QUAL = 0x02,
  DAT_PSP_FIELD_EVD_HANDLE = 0x04,
  DAT_PSP_FIELD_PSP_FLAGS = 0x08,
  DAT_PSP_FIELD_ALL = 0x0F
} DAT_PSP_PARAM_MASK;

/** Listen for connections on a qualifier.
 *
 * A public service point queues a `DAT_CONNECTION_REQUEST_EVENT` for each peer that connects. Freeing it
 * spares its requests and connections.
 *
 * `dat_psp_create_any` picks a free qualifier below 65536, whose port is in `DAPL_PORT_RANGE` or else in
 * `ip_local_port_range`.
 *
 * @type DAT_PSP_PARAM DAT_CR_ARRIVAL_EVENT_DATA
 * @param ia The adapter.
 * @param qualifier The number that peers connect to, or the place that gets it.
 * @param evd Gets the requests, and needs `DAT_EVD_CR_FLAG`. Its length is the backlog.
 * @param flags With `DAT_PSP_CONSUMER_FLAG` the program brings the endpoint. With `DAT_PSP_PROVIDER_FLAG`
 *   each request comes with a new one, which needs a zone and EVDs from `dat_ep_modify` before the accept,
 *   and goes with a reject or hand-off.
 * @param psp The service point, or the place that gets a new one.
 * @param mask,param A query fills all of `param`, whatever the mask.
 * @retval DAT_CONN_QUAL_IN_USE The qualifier or its port is taken.
 * @retval DAT_CONN_QUAL_UNAVAILABLE No qualifier is free to be picked.
 * @see dat_cr_accept(3), dat_ep_connect(3), dat_rsp_create(3), dat_csp_create(3)
 */
DAT_PUBLIC DAT_RETURN dat_psp_create(DAT_IA_HANDLE ia, DAT_CONN_QUAL qualifier, DAT_EVD_HANDLE evd,
                                     DAT_PSP_FLAGS flags, DAT_PSP_HANDLE* psp);
DAT_PUBLIC DAT_RETURN dat_psp_create_any(DAT_IA_HANDLE ia, DAT_CONN_QUAL* qualifier, DAT_EVD_HANDLE evd,
                                         DAT_PSP_FLAGS flags, DAT_PSP_HANDLE* psp);
DAT_PUBLIC DAT_RETURN dat_psp_query(DAT_PSP_HANDLE psp, DAT_PSP_PARAM_MASK mask, DAT_PSP_PARAM* param);
DAT_PUBLIC DAT_RETURN dat_psp_free(DAT_PSP_HANDLE psp);

/* Reserved service points take one request, for one endpoint. */

typedef struct dat_rsp_param {
  DAT_IA_HANDLE ia_handle;
  DAT_CONN_QUAL conn_qual;
  DAT_EVD_HANDLE evd_handle;
  DAT_EP_HANDLE ep_handle;
} DAT_RSP_PARAM;

typedef enum dat_rsp_param_mask {
  DAT_RSP_FIELD_IA_HANDLE = 0x01,
  DAT_RSP_FIELD_CONN_QUAL = 0x02,
  DAT_RSP_FIELD_EVD_HANDLE = 0x04,
  DAT_RSP_FIELD_EP_HANDLE = 0x08,
  DAT_RSP_FIELD_ALL = 0x0F
} DAT_RSP_PARAM_MASK;

/** Listen for one connection, for one endpoint.
 *
 * A reserved service point queues one `DAT_CONNECTION_REQUEST_EVENT`. It must still be freed afterwards,
 * which spares the request and the connection.
 *
 * @type DAT_RSP_PARAM
 * @param ia The adapter.
 * @param qualifier The number that the peer connects to.
 * @param ep The endpoint that will accept.
 * @param evd Gets the requests, and needs `DAT_EVD_CR_FLAG`. Its length is the backlog.
 * @param rsp The service point, or the place that gets a new one.
 * @param mask,param A query fills all of `param`, whatever the mask.
 * @retval DAT_CONN_QUAL_IN_USE The qualifier or its port is taken.
 * @states The endpoint goes from `DAT_EP_STATE_UNCONNECTED` to `DAT_EP_STATE_RESERVED`, and with the request
 *   to `DAT_EP_STATE_PASSIVE_CONNECTION_PENDING`. Freeing the service point before that, or rejecting or
 *   handing off the request, makes it unconnected again.
 * @see dat_cr_accept(3), dat_psp_create(3)
 */
DAT_PUBLIC DAT_RETURN dat_rsp_create(DAT_IA_HANDLE ia, DAT_CONN_QUAL qualifier, DAT_EP_HANDLE ep,
                                     DAT_EVD_HANDLE evd, DAT_RSP_HANDLE* rsp);
DAT_PUBLIC DAT_RETURN dat_rsp_query(DAT_RSP_HANDLE rsp, DAT_RSP_PARAM_MASK mask, DAT_RSP_PARAM* param);
DAT_PUBLIC DAT_RETURN dat_rsp_free(DAT_RSP_HANDLE rsp);

/* Common service points listen on a socket address. */

typedef struct dat_csp_param {
  DAT_IA_HANDLE ia_handle;
  DAT_COMM* comm;
  DAT_IA_ADDRESS_PTR address_ptr;
  DAT_EVD_HANDLE evd_handle;
} DAT_CSP_PARAM;

typedef enum dat_csp_param_mask {
  DAT_CSP_FIELD_IA_HANDLE = 0x01,
  DAT_CSP_FIELD_COMM = 0x02,
  DAT_CSP_FIELD_IA_ADDRESS = 0x04,
  DAT_CSP_FIELD_EVD_HANDLE = 0x08,
  DAT_CSP_FIELD_ALL = 0x0F
} DAT_CSP_PARAM_MASK;

/** Listen for connections on a port.
 *
 * A common service point queues a `DAT_CONNECTION_REQUEST_EVENT` for each peer that connects. Freeing it
 * spares its requests and connections.
 *
 * @type DAT_COMM DAT_CSP_PARAM
 * @param ia The adapter.
 * @param comm The IA's address family, `SOCK_STREAM`, and 0 or `IPPROTO_TCP`.
 * @param address The IA's address or the wildcard, and the port. With port 0 one is picked, which a query
 *   tells.
 * @param evd Gets the requests, and needs `DAT_EVD_CR_FLAG`. Its length is the backlog.
 * @param csp The service point, or the place that gets a new one.
 * @param mask,param A query fills all of `param`, whatever the mask.
 * @retval DAT_PORT_IN_USE The port is taken.
 * @retval DAT_INVALID_ADDRESS The address is another.
 * @retval DAT_COMM_NOT_SUPPORTED `comm` is another, or the entry is ucm's.
 * @see dat_ep_common_connect(3), dat_cr_accept(3), dat_psp_create(3)
 */
DAT_PUBLIC DAT_RETURN dat_csp_create(DAT_IA_HANDLE ia, DAT_COMM* comm, DAT_IA_ADDRESS_PTR address,
                                     DAT_EVD_HANDLE evd, DAT_CSP_HANDLE* csp);
DAT_PUBLIC DAT_RETURN dat_csp_query(DAT_CSP_HANDLE csp, DAT_CSP_PARAM_MASK mask, DAT_CSP_PARAM* param);
DAT_PUBLIC DAT_RETURN dat_csp_free(DAT_CSP_HANDLE csp);

/* Connection requests. A successful accept, reject or hand-off frees the request. */

typedef struct dat_cr_param {
  DAT_IA_ADDRESS_PTR remote_ia_address_ptr;
  DAT_PORT_QUAL remote_port_qual;
  DAT_COUNT private_data_size;
  DAT_PVOID private_data;
  DAT_EP_HANDLE local_ep_handle;
} DAT_CR_PARAM;

typedef enum dat_cr_param_mask {
  DAT_CR_FIELD_REMOTE_IA_ADDRESS_PTR = 0x01,
  DAT_CR_FIELD_REMOTE_PORT_QUAL = 0x02,
  DAT_CR_FIELD_PRIVATE_DATA_SIZE = 0x04,
  DAT_CR_FIELD_PRIVATE_DATA = 0x08,
  DAT_CR_FIELD_LOCAL_EP_HANDLE = 0x10,
  DAT_CR_FIELD_ALL = 0x1F
} DAT_CR_PARAM_MASK;

/** Look at a connection request, and answer it.
 *
 * A query gives the peer's address, port and private data, and the request's own endpoint if it has one. They
 * last until the request is answered. A successful accept, reject or hand-off frees the request.
 *
 * An accept ends with `DAT_CONNECTION_EVENT_ESTABLISHED` on the endpoint's `connect_evd`, or with
 * `DAT_CONNECTION_EVENT_ACCEPT_COMPLETION_ERROR` if the peer gave up. A reject gives the peer
 * `DAT_CONNECTION_EVENT_PEER_REJECTED`. A hand-off makes the request arrive anew at another service point of
 * the same IA.
 *
 * @type DAT_CR_PARAM
 * @param cr The `cr_handle` of a `DAT_CONNECTION_REQUEST_EVENT`.
 * @param ep An unconnected endpoint, or null if the request has its own.
 * @param private_data_size,private_data Bytes for the peer's event: at most 68. On cma an accept takes
 *   160 and a reject 144, and they arrive padded.
 * @param mask,param A query fills all of `param`, whatever the mask.
 * @param qualifier That of the service point to hand off to.
 * @retval DAT_INVALID_PARAMETER No service point of that qualifier can take the request.
 * @retval DAT_INSUFFICIENT_RESOURCES That one's backlog is full.
 * @states An accept takes the endpoint from `DAT_EP_STATE_UNCONNECTED`, or the request's own from
 *   `DAT_EP_STATE_PASSIVE_CONNECTION_PENDING` or `DAT_EP_STATE_TENTATIVE_CONNECTION_PENDING`, to
 *   `DAT_EP_STATE_COMPLETION_PENDING`. The event takes it to `DAT_EP_STATE_CONNECTED` or
 *   `DAT_EP_STATE_DISCONNECTED`. A datagram endpoint stays unconnected.
 * @see dat_psp_create(3), dat_ep_connect(3), dat_ep_post_recv(3)
 */
DAT_PUBLIC DAT_RETURN dat_cr_accept(DAT_CR_HANDLE cr, DAT_EP_HANDLE ep, DAT_COUNT private_data_size,
                                    DAT_PVOID private_data);
DAT_PUBLIC DAT_RETURN dat_cr_query(DAT_CR_HANDLE cr, DAT_CR_PARAM_MASK mask, DAT_CR_PARAM* param);
DAT_PUBLIC DAT_RETURN dat_cr_reject(DAT_CR_HANDLE cr, DAT_COUNT private_data_size, DAT_PVOID private_data);
DAT_PUBLIC DAT_RETURN dat_cr_handoff(DAT_CR_HANDLE cr, DAT_CONN_QUAL qualifier);

#endif
