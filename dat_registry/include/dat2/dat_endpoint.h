/* Endpoints, shared receive queues, and the transfers posted to them. */
#ifndef DAT2_DAT_ENDPOINT_H
#define DAT2_DAT_ENDPOINT_H

#include <dat2/dat_memory.h>
#include <dat2/dat_types.h>

/* Endpoints. */

typedef enum dat_service_type { DAT_SERVICE_TYPE_RC, DAT_SERVICE_TYPE_EXTENSION_BASE } DAT_SERVICE_TYPE;

typedef struct dat_ep_attr {
  DAT_SERVICE_TYPE service_type;
  DAT_SEG_LENGTH max_message_size;
  DAT_SEG_LENGTH max_rdma_size;
  DAT_QOS qos;
  DAT_COMPLETION_FLAGS recv_completion_flags;
  DAT_COMPLETION_FLAGS request_completion_flags;
  DAT_COUNT max_recv_dtos;
  DAT_COUNT max_request_dtos;
  DAT_COUNT max_recv_iov;
  DAT_COUNT max_request_iov;
  DAT_COUNT max_rdma_read_in;
  DAT_COUNT max_rdma_read_out;
  DAT_COUNT srq_soft_hw;
  DAT_COUNT max_rdma_read_iov;
  DAT_COUNT max_rdma_write_iov;
  DAT_COUNT ep_transport_specific_count;
  DAT_NAMED_ATTR* ep_transport_specific;
  DAT_COUNT ep_provider_specific_count;
  DAT_NAMED_ATTR* ep_provider_specific;
} DAT_EP_ATTR;

typedef enum dat_ep_state {
  DAT_EP_STATE_UNCONNECTED,
  DAT_EP_STATE_UNCONFIGURED_UNCONNECTED,
  DAT_EP_STATE_RESERVED,
  DAT_EP_STATE_UNCONFIGURED_RESERVED,
  DAT_EP_STATE_PASSIVE_CONNECTION_PENDING,
  DAT_EP_STATE_UNCONFIGURED_PASSIVE,
  DAT_EP_STATE_ACTIVE_CONNECTION_PENDING,
  DAT_EP_STATE_TENTATIVE_CONNECTION_PENDING,
  DAT_EP_STATE_UNCONFIGURED_TENTATIVE,
  DAT_EP_STATE_CONNECTED,
  DAT_EP_STATE_DISCONNECT_PENDING,
  DAT_EP_STATE_DISCONNECTED,
  DAT_EP_STATE_COMPLETION_PENDING,
  DAT_EP_STATE_CONNECTED_SINGLE_PATH,
  DAT_EP_STATE_CONNECTED_MULTI_PATH
} DAT_EP_STATE;
#define DAT_EP_STATE_ERROR DAT_EP_STATE_DISCONNECTED

typedef struct dat_ep_param {
  DAT_IA_HANDLE ia_handle;
  DAT_EP_STATE ep_state;
  DAT_COMM comm;
  DAT_IA_ADDRESS_PTR local_ia_address_ptr;
  DAT_PORT_QUAL local_port_qual;
  DAT_IA_ADDRESS_PTR remote_ia_address_ptr;
  DAT_PORT_QUAL remote_port_qual;
  DAT_PZ_HANDLE pz_handle;
  DAT_EVD_HANDLE recv_evd_handle;
  DAT_EVD_HANDLE request_evd_handle;
  DAT_EVD_HANDLE connect_evd_handle;
  DAT_SRQ_HANDLE srq_handle;
  DAT_EP_ATTR ep_attr;
} DAT_EP_PARAM;

typedef DAT_UINT64 DAT_EP_PARAM_MASK;
#define DAT_EP_FIELD_IA_HANDLE UINT64_C(0x00000001)
#define DAT_EP_FIELD_EP_STATE UINT64_C(0x00000002)
#define DAT_EP_FIELD_COMM UINT64_C(0x00000004)
#define DAT_EP_FIELD_LOCAL_IA_ADDRESS_PTR UINT64_C(0x00000008)
#define DAT_EP_FIELD_LOCAL_PORT_QUAL UINT64_C(0x00000010)
#define DAT_EP_FIELD_REMOTE_IA_ADDRESS_PTR UINT64_C(0x00000020)
#define DAT_EP_FIELD_REMOTE_PORT_QUAL UINT64_C(0x00000040)
#define DAT_EP_FIELD_PZ_HANDLE UINT64_C(0x00000080)
#define DAT_EP_FIELD_RECV_EVD_HANDLE UINT64_C(0x00000100)
#define DAT_EP_FIELD_REQUEST_EVD_HANDLE UINT64_C(0x00000200)
#define DAT_EP_FIELD_CONNECT_EVD_HANDLE UINT64_C(0x00000400)
#define DAT_EP_FIELD_SRQ_HANDLE UINT64_C(0x00000800)
#define DAT_EP_FIELD_EP_ATTR_SERVICE_TYPE UINT64_C(0x00001000)
#define DAT_EP_FIELD_EP_ATTR_MAX_MESSAGE_SIZE UINT64_C(0x00002000)
#define DAT_EP_FIELD_EP_ATTR_MAX_RDMA_SIZE UINT64_C(0x00004000)
#define DAT_EP_FIELD_EP_ATTR_QOS UINT64_C(0x00008000)
#define DAT_EP_FIELD_EP_ATTR_RECV_COMPLETION_FLAGS UINT64_C(0x00010000)
#define DAT_EP_FIELD_EP_ATTR_REQUEST_COMPLETION_FLAGS UINT64_C(0x00020000)
#define DAT_EP_FIELD_EP_ATTR_MAX_RECV_DTOS UINT64_C(0x00040000)
#define DAT_EP_FIELD_EP_ATTR_MAX_REQUEST_DTOS UINT64_C(0x00080000)
#define DAT_EP_FIELD_EP_ATTR_MAX_RECV_IOV UINT64_C(0x00100000)
#define DAT_EP_FIELD_EP_ATTR_MAX_REQUEST_IOV UINT64_C(0x00200000)
#define DAT_EP_FIELD_EP_ATTR_MAX_RDMA_READ_IN UINT64_C(0x00400000)
#define DAT_EP_FIELD_EP_ATTR_MAX_RDMA_READ_OUT UINT64_C(0x00800000)
#define DAT_EP_FIELD_EP_ATTR_SRQ_SOFT_HW UINT64_C(0x01000000)
#define DAT_EP_FIELD_EP_ATTR_MAX_RDMA_READ_IOV UINT64_C(0x02000000)
#define DAT_EP_FIELD_EP_ATTR_MAX_RDMA_WRITE_IOV UINT64_C(0x04000000)
#define DAT_EP_FIELD_EP_ATTR_NUM_TRANSPORT_ATTR UINT64_C(0x08000000)
#define DAT_EP_FIELD_EP_ATTR_TRANSPORT_SPECIFIC_ATTR UINT64_C(0x10000000)
#define DAT_EP_FIELD_EP_ATTR_NUM_PROVIDER_ATTR UINT64_C(0x20000000)
#define DAT_EP_FIELD_EP_ATTR_PROVIDER_SPECIFIC_ATTR UINT64_C(0x40000000)
#define DAT_EP_FIELD_EP_ATTR_ALL UINT64_C(0x7FFFF000)
#define DAT_EP_FIELD_ALL UINT64_C(0x7FFFFFFF)

#define DAT_WATERMARK_INFINITE ((DAT_COUNT)~0)
#define DAT_HW_DEFAULT DAT_WATERMARK_INFINITE

/** Make an endpoint.
 *
 * An endpoint is one end of a reliable, ordered connection, with a queue of requests (sends, RDMA and binds)
 * and one of receives. One that is made with an SRQ takes its receives from there, for life. The attributes
 * are these; in parentheses is what a null `attr` gives:
 *
 * - `service_type`: `DAT_SERVICE_TYPE_RC` (the default), or `DAT_IB_SERVICE_TYPE_UD` for datagrams.
 * - `max_recv_dtos`, `max_request_dtos`: The depth of each queue (16).
 * - `max_recv_iov`, `max_request_iov`: Segments in one post (4).
 * - `max_rdma_read_iov`, `max_rdma_write_iov`: Segments in one RDMA (4). They are at least `max_request_iov`,
 *   which also stands for a number above the IA's limit.
 * - `max_rdma_read_in`, `max_rdma_read_out`: Reads and atomics in flight (4); further ones wait.
 * - `recv_completion_flags`, `request_completion_flags`: Which completions wake a waiter
 *   (`DAT_COMPLETION_EVD_THRESHOLD_FLAG`, all of them). See dat(7).
 * - `max_message_size`, `max_rdma_size`, `qos`: Kept, and not enforced (the IA's, and best effort).
 * - `srq_soft_hw`: The soft watermark (`DAT_WATERMARK_INFINITE`). Creation ignores it, and `dat_ep_modify`
 *   sets it.
 *
 * @type DAT_EP_ATTR
 * @param ia,pz The adapter and the zone. Connecting needs a zone.
 * @param recv_evd,request_evd Get the completions of each queue, and need `DAT_EVD_DTO_FLAG`. A null EVD
 *   drops its events, but an endpoint with an SRQ needs a `recv_evd`.
 * @param connect_evd Gets the connection's events, and needs `DAT_EVD_CONNECTION_FLAG`. Connecting needs one.
 *   The three EVDs may be the same.
 * @param attr The attributes, or null.
 * @param ep Gets the handle.
 * @param srq The shared receive queue. It may be in another zone if the provider's
 *   `srq_ep_pz_difference_supported` says so.
 * @retval DAT_MODEL_NOT_SUPPORTED The adapter lacks the service type, or that depth with so many segments.
 * @states The new endpoint is in `DAT_EP_STATE_UNCONNECTED`.
 * @see dat_ep_connect(3), dat_cr_accept(3), dat_ep_modify(3), dat_ep_free(3), dat_srq_create(3),
 *   dat_ib_post_send_ud(3)
 */
DAT_PUBLIC DAT_RETURN dat_ep_create(DAT_IA_HANDLE ia, DAT_PZ_HANDLE pz, DAT_EVD_HANDLE recv_evd,
                                    DAT_EVD_HANDLE request_evd, DAT_EVD_HANDLE connect_evd,
                                    const DAT_EP_ATTR* attr, DAT_EP_HANDLE* ep);
DAT_PUBLIC DAT_RETURN dat_ep_create_with_srq(DAT_IA_HANDLE ia, DAT_PZ_HANDLE pz, DAT_EVD_HANDLE recv_evd,
                                             DAT_EVD_HANDLE request_evd, DAT_EVD_HANDLE connect_evd,
                                             DAT_SRQ_HANDLE srq, const DAT_EP_ATTR* attr, DAT_EP_HANDLE* ep);

/** Look at an endpoint.
 *
 * `dat_ep_query` gives an endpoint's parts, addresses, attributes and state. `dat_ep_get_status` gives the
 * state, and whether work is unfinished. `dat_ep_recv_query` counts the unfinished receives that it holds.
 * With an SRQ that is 0 or 1 on the software device, and `DAT_VALUE_UNKNOWN` on verbs.
 *
 * @type DAT_EP_PARAM
 * @param ep The endpoint.
 * @param mask,param A query fills all of `param`, whatever the mask.
 * @param state Gets the state. May be null.
 * @param recv_idle,request_idle Get whether that queue has no unfinished work; events may still be queued.
 *   May be null.
 * @param allocated,span Both get the number of receives. May be null.
 * @states Any.
 * @see dat_ep_create(3), dat_ep_modify(3)
 */
DAT_PUBLIC DAT_RETURN dat_ep_query(DAT_EP_HANDLE ep, DAT_EP_PARAM_MASK mask, DAT_EP_PARAM* param);
DAT_PUBLIC DAT_RETURN dat_ep_get_status(DAT_EP_HANDLE ep, DAT_EP_STATE* state, DAT_BOOLEAN* recv_idle,
                                        DAT_BOOLEAN* request_idle);
DAT_PUBLIC DAT_RETURN dat_ep_recv_query(DAT_EP_HANDLE ep, DAT_COUNT* allocated, DAT_COUNT* span);

/** Change an endpoint before it connects.
 *
 * Changes the zone, the EVDs, and any attribute but `service_type`. Posted receives stay, and complete on the
 * new EVD.
 *
 * @type DAT_EP_PARAM
 * @param ep The endpoint.
 * @param mask The fields to change: `DAT_EP_FIELD_PZ_HANDLE`, `DAT_EP_FIELD_RECV_EVD_HANDLE`,
 *   `DAT_EP_FIELD_REQUEST_EVD_HANDLE`, `DAT_EP_FIELD_CONNECT_EVD_HANDLE`, and those of
 *   `DAT_EP_FIELD_EP_ATTR_ALL`.
 * @param param Their new values.
 * @retval DAT_INVALID_STATE The posted receives would not fit, or their flags would change.
 * @states `DAT_EP_STATE_UNCONNECTED` allows every change. `DAT_EP_STATE_TENTATIVE_CONNECTION_PENDING` allows
 *   all but the named attributes. `DAT_EP_STATE_RESERVED` and `DAT_EP_STATE_PASSIVE_CONNECTION_PENDING` allow
 *   all but those and the zone. After its first exchange, a datagram endpoint cannot change its zone or
 *   queues.
 * @see dat_ep_create(3), dat_ep_query(3)
 */
DAT_PUBLIC DAT_RETURN dat_ep_modify(DAT_EP_HANDLE ep, DAT_EP_PARAM_MASK mask, const DAT_EP_PARAM* param);

/** Limit the receives that an endpoint holds.
 *
 * An endpoint with an SRQ holds one receive at a time. `DAT_WATERMARK_INFINITE` turns either watermark off.
 *
 * @param ep The endpoint.
 * @param soft Holding more receives gives one `DAT_ASYNC_ERROR_EP_BROKEN` for each call, with the reason
 *   `DAT_SRQ_SOFT_HIGH_WATERMARK_EVENT`. Nothing is broken.
 * @param hard Holding more breaks the connection.
 * @states Any.
 * @see dat_ep_recv_query(3), dat_srq_set_lw(3)
 */
DAT_PUBLIC DAT_RETURN dat_ep_set_watermark(DAT_EP_HANDLE ep, DAT_COUNT soft, DAT_COUNT hard);

/** Free an endpoint, or ready it for another connection.
 *
 * `dat_ep_free` disconnects abruptly first. Its flushes and its connection event stay on the EVDs, with the
 * stale handle. `dat_ep_reset` makes a disconnected endpoint unconnected; its queued events stay too.
 *
 * @param ep The endpoint.
 * @states A reset needs `DAT_EP_STATE_DISCONNECTED`, and does nothing in `DAT_EP_STATE_UNCONNECTED`. A free
 *   is refused while a service point or a request holds the endpoint: in `DAT_EP_STATE_RESERVED`,
 *   `DAT_EP_STATE_PASSIVE_CONNECTION_PENDING` and `DAT_EP_STATE_TENTATIVE_CONNECTION_PENDING`.
 * @see dat_ep_create(3), dat_ep_disconnect(3)
 */
DAT_PUBLIC DAT_RETURN dat_ep_free(DAT_EP_HANDLE ep);
DAT_PUBLIC DAT_RETURN dat_ep_reset(DAT_EP_HANDLE ep);

/* Transfers. The memory belongs to the provider until the completion that carries "cookie". */

/** Offer memory for one message.
 *
 * The peer's sends fill an endpoint's receives in posting order. A receive ends with
 * `DAT_DTO_COMPLETION_EVENT` on the receive EVD, which on success has the message's length. That also says
 * that the peer's earlier writes have landed. A message that is too long fails the receive, and breaks the
 * connection.
 *
 * The memory is the provider's until the completion. The segment list is the program's again on return.
 *
 * @type DAT_LMR_TRIPLET DAT_DTO_COMPLETION_EVENT_DATA
 * @param ep The endpoint.
 * @param count,segments Up to `max_recv_iov` segments with the local write right. They fill in order.
 * @param cookie 64 bits that the completion hands back.
 * @param flags `DAT_COMPLETION_DEFAULT_FLAG`, or `DAT_COMPLETION_UNSIGNALLED_FLAG` if the endpoint's
 *   `recv_completion_flags` has it. Others are ignored.
 * @retval DAT_INSUFFICIENT_RESOURCES The queue holds `max_recv_dtos` receives. A slot is free at the latest
 *   when its event has been taken.
 * @retval DAT_INVALID_STATE The endpoint has an SRQ, or no zone.
 * @states Any, so post before the peer can send. In `DAT_EP_STATE_DISCONNECTED` the receive is flushed at
 *   once.
 * @see dat_ep_post_send(3), dat_srq_post_recv(3), dat_evd_wait(3)
 */
DAT_PUBLIC DAT_RETURN dat_ep_post_recv(DAT_EP_HANDLE ep, DAT_COUNT count, DAT_LMR_TRIPLET* segments,
                                       DAT_DTO_COOKIE cookie, DAT_COMPLETION_FLAGS flags);

/** Send a message.
 *
 * Sends one message, which may be empty, into the peer's oldest receive. If there is none the send waits, and
 * holds up the requests behind it; on iWARP it breaks the connection.
 *
 * The send ends with `DAT_DTO_COMPLETION_EVENT` on the request EVD. That says only that its memory is free;
 * if it is solicited, also that it has arrived. A wrong key, range or right shows in the event's status, and
 * breaks the connection.
 *
 * The segment list is the program's again on return. So is the memory of an unfenced send of up to
 * `DAPL_MAX_INLINE` bytes; any other is the provider's until the completion.
 *
 * @type DAT_LMR_TRIPLET DAT_DTO_COMPLETION_EVENT_DATA
 * @param ep The endpoint.
 * @param count,segments Up to `max_request_iov` segments with the local read right.
 * @param cookie 64 bits that the completion hands back.
 * @param flags `DAT_COMPLETION_DEFAULT_FLAG`, or the completion flags of dat(7).
 * @param invalidate If true, the send is fenced, and also unbinds an RMR of the peer's. The receive then has
 *   the operation `DAT_DTO_RECEIVE_WITH_INVALIDATE`, and the key.
 * @param rmr_context That RMR's key. One that cannot be unbound breaks the connection. On verbs the RMR must
 *   be of scope EP.
 * @retval DAT_INSUFFICIENT_RESOURCES The queue holds `max_request_dtos` requests. A slot is free at the
 *   latest when its event has been taken.
 * @retval DAT_LENGTH_ERROR The transfer is longer than the IA's `max_message_size`.
 * @retval DAT_MODEL_NOT_SUPPORTED `invalidate` is true, and the adapter has no RMRs of scope EP.
 * @states `DAT_EP_STATE_CONNECTED`. In `DAT_EP_STATE_DISCONNECTED` the request is flushed at once. Any other
 *   gives `DAT_INVALID_STATE`.
 * @see dat_ep_post_recv(3), dat_ep_post_rdma_write(3), dat_lmr_create(3), dat_evd_wait(3)
 */
DAT_PUBLIC DAT_RETURN dat_ep_post_send(DAT_EP_HANDLE ep, DAT_COUNT count, DAT_LMR_TRIPLET* segments,
                                       DAT_DTO_COOKIE cookie, DAT_COMPLETION_FLAGS flags);
DAT_PUBLIC DAT_RETURN dat_ep_post_send_with_invalidate(DAT_EP_HANDLE ep, DAT_COUNT count,
                                                       DAT_LMR_TRIPLET* segments, DAT_DTO_COOKIE cookie,
                                                       DAT_COMPLETION_FLAGS flags, DAT_BOOLEAN invalidate,
                                                       DAT_RMR_CONTEXT rmr_context);

/** Write or read a peer's memory.
 *
 * A write copies the local segments to the peer's memory, and a read the other way. The peer need make no
 * call, and gets no event. The transfer ends with `DAT_DTO_COMPLETION_EVENT` on the request EVD. A wrong key,
 * range or right shows in the event's status, and breaks the connection.
 *
 * A later write, send or atomic may start before a read has fetched its data, unless it has
 * `DAT_COMPLETION_BARRIER_FENCE_FLAG`. So the read may see its result.
 *
 * The segment list is the program's again on return. So is the memory of an unfenced write of up to
 * `DAPL_MAX_INLINE` bytes; any other is the provider's until the completion.
 *
 * @type DAT_LMR_TRIPLET DAT_RMR_TRIPLET
 * @param ep The endpoint.
 * @param count,segments Up to `max_rdma_write_iov` segments with the local read right, or `max_rdma_read_iov`
 *   with the local write right. On iWARP a read's need the remote write right too.
 * @param cookie 64 bits that the completion hands back.
 * @param remote The peer's address and key. Its length is ignored: the transfer has that of the local memory.
 * @param flags `DAT_COMPLETION_DEFAULT_FLAG`, or the completion flags of dat(7).
 * @param local Memory of ours to read into, named by a remote key with the right to write.
 * @retval DAT_INSUFFICIENT_RESOURCES The queue holds `max_request_dtos` requests. A slot is free at the
 *   latest when its event has been taken.
 * @retval DAT_LENGTH_ERROR The transfer is longer than the IA's `max_message_size`.
 * @states `DAT_EP_STATE_CONNECTED`. In `DAT_EP_STATE_DISCONNECTED` the request is flushed at once. Any other
 *   gives `DAT_INVALID_STATE`.
 * @see dat_ep_post_send(3), dat_lmr_create(3), dat_rmr_bind(3), dat_ib_post_rdma_write_immed(3),
 *   dat_ib_post_fetch_and_add(3)
 */
DAT_PUBLIC DAT_RETURN dat_ep_post_rdma_write(DAT_EP_HANDLE ep, DAT_COUNT count, DAT_LMR_TRIPLET* segments,
                                             DAT_DTO_COOKIE cookie, const DAT_RMR_TRIPLET* remote,
                                             DAT_COMPLETION_FLAGS flags);
DAT_PUBLIC DAT_RETURN dat_ep_post_rdma_read(DAT_EP_HANDLE ep, DAT_COUNT count, DAT_LMR_TRIPLET* segments,
                                            DAT_DTO_COOKIE cookie, const DAT_RMR_TRIPLET* remote,
                                            DAT_COMPLETION_FLAGS flags);
DAT_PUBLIC DAT_RETURN dat_ep_post_rdma_read_to_rmr(DAT_EP_HANDLE ep, const DAT_RMR_TRIPLET* local,
                                                   DAT_DTO_COOKIE cookie, const DAT_RMR_TRIPLET* remote,
                                                   DAT_COMPLETION_FLAGS flags);

/* Shared receive queues. */

#define DAT_SRQ_LW_DEFAULT 0 /* No low watermark. */

typedef struct dat_srq_attr {
  DAT_COUNT max_recv_dtos;
  DAT_COUNT max_recv_iov;
  DAT_COUNT low_watermark;
} DAT_SRQ_ATTR;

typedef enum dat_srq_state {
  DAT_SRQ_STATE_ERROR,
  DAT_SRQ_STATE_OPERATIONAL,
  DAT_SRQ_STATE_SHUTDOWN
} DAT_SRQ_STATE;

typedef struct dat_srq_param {
  DAT_IA_HANDLE ia_handle;
  DAT_SRQ_STATE srq_state;
  DAT_PZ_HANDLE pz_handle;
  DAT_COUNT max_recv_dtos;
  DAT_COUNT max_recv_iov;
  DAT_COUNT low_watermark;
  DAT_COUNT available_dto_count;
  DAT_COUNT outstanding_dto_count;
} DAT_SRQ_PARAM;

typedef enum dat_srq_param_mask {
  DAT_SRQ_FIELD_IA_HANDLE = 0x001,
  DAT_SRQ_FIELD_SRQ_STATE = 0x002,
  DAT_SRQ_FIELD_PZ_HANDLE = 0x004,
  DAT_SRQ_FIELD_MAX_RECV_DTO = 0x008,
  DAT_SRQ_FIELD_MAX_RECV_IOV = 0x010,
  DAT_SRQ_FIELD_LOW_WATERMARK = 0x020,
  DAT_SRQ_FIELD_AVAILABLE_DTO_COUNT = 0x040,
  DAT_SRQ_FIELD_OUTSTANDING_DTO_COUNT = 0x080,
  DAT_SRQ_FIELD_ALL = 0x0FF
} DAT_SRQ_PARAM_MASK;

/** Make, query or free a shared receive queue.
 *
 * An SRQ holds receives that several endpoints draw on. The end of a connection leaves its other receives
 * where they are. Those that are left when it is freed give no event.
 *
 * A query counts the receives that no endpoint has taken in `available_dto_count`, and those that have not
 * been dequeued in `outstanding_dto_count`.
 *
 * @type DAT_SRQ_ATTR DAT_SRQ_PARAM
 * @param ia,pz The adapter, and the zone of the receives' memory.
 * @param attr The depth, from 1 to the IA's `max_recv_per_srq`; the segments of one receive; and a low
 *   watermark, or 0.
 * @param srq The queue, or the place that gets a new one.
 * @param mask,param A query fills all of `param`, whatever the mask.
 * @retval DAT_MODEL_NOT_SUPPORTED The adapter has no SRQs.
 * @retval DAT_INVALID_STATE The queue that is to be freed has endpoints.
 * @see dat_ep_create_with_srq(3), dat_srq_post_recv(3), dat_srq_resize(3)
 */
DAT_PUBLIC DAT_RETURN dat_srq_create(DAT_IA_HANDLE ia, DAT_PZ_HANDLE pz, DAT_SRQ_ATTR* attr,
                                     DAT_SRQ_HANDLE* srq);
DAT_PUBLIC DAT_RETURN dat_srq_query(DAT_SRQ_HANDLE srq, DAT_SRQ_PARAM_MASK mask, DAT_SRQ_PARAM* param);
DAT_PUBLIC DAT_RETURN dat_srq_free(DAT_SRQ_HANDLE srq);

/** Change the depth or the low watermark of a shared receive queue.
 *
 * A resize loses no receive. `dat_srq_set_lw` asks for one `DAT_ASYNC_ERROR_EP_BROKEN` with the reason
 * `DAT_SRQ_LOW_WATERMARK_EVENT` when fewer receives than the watermark are available; at once if that is so.
 * Nothing is broken.
 *
 * @param srq The queue.
 * @param max_recv_dtos The new depth, from 1 to the IA's `max_recv_per_srq`.
 * @param low_watermark The watermark, or 0 for none.
 * @retval DAT_INVALID_STATE The depth is below the outstanding count or the watermark.
 * @retval DAT_MODEL_NOT_SUPPORTED The adapter cannot grow an SRQ, as mlx5 cannot.
 * @see dat_srq_create(3)
 */
DAT_PUBLIC DAT_RETURN dat_srq_resize(DAT_SRQ_HANDLE srq, DAT_COUNT max_recv_dtos);
DAT_PUBLIC DAT_RETURN dat_srq_set_lw(DAT_SRQ_HANDLE srq, DAT_COUNT low_watermark);

/** Offer memory for one message to any endpoint of a shared receive queue.
 *
 * The receive completes on the receive EVD of the endpoint that takes it, and its event names that one. The
 * memory is the provider's until then.
 *
 * @type DAT_LMR_TRIPLET
 * @param srq The queue.
 * @param count,segments Up to the queue's `max_recv_iov` segments with the local write right. They fill in
 *   order.
 * @param cookie 64 bits that the completion hands back.
 * @retval DAT_INSUFFICIENT_RESOURCES The queue is full.
 * @retval DAT_INVALID_STATE The adapter has reported that the queue failed.
 * @see dat_srq_create(3), dat_ep_post_recv(3)
 */
DAT_PUBLIC DAT_RETURN dat_srq_post_recv(DAT_SRQ_HANDLE srq, DAT_COUNT count, DAT_LMR_TRIPLET* segments,
                                        DAT_DTO_COOKIE cookie);

#endif
