/* Protection zones and registered memory. */
#ifndef DAT2_DAT_MEMORY_H
#define DAT2_DAT_MEMORY_H

#include <dat2/dat_types.h>

/* Protection zones. An endpoint reaches only the memory of its own zone. */

typedef struct dat_pz_param {
  DAT_IA_HANDLE ia_handle;
} DAT_PZ_PARAM;

typedef enum dat_pz_param_mask { DAT_PZ_FIELD_IA_HANDLE = 0x01, DAT_PZ_FIELD_ALL = 0x01 } DAT_PZ_PARAM_MASK;

/** Make, query or free a protection zone.
 *
 * A zone groups endpoints and memory. An endpoint and its peer reach only memory of the endpoint's zone.
 *
 * @type DAT_PZ_PARAM
 * @param ia The adapter.
 * @param pz The zone, or the place that gets a new one.
 * @param mask,param A query fills all of `param`, whatever the mask.
 * @retval DAT_INVALID_STATE An endpoint, LMR, RMR or SRQ is in the zone that is to be freed.
 * @see dat_lmr_create(3), dat_ep_create(3)
 */
DAT_PUBLIC DAT_RETURN dat_pz_create(DAT_IA_HANDLE ia, DAT_PZ_HANDLE* pz);
DAT_PUBLIC DAT_RETURN dat_pz_query(DAT_PZ_HANDLE pz, DAT_PZ_PARAM_MASK mask, DAT_PZ_PARAM* param);
DAT_PUBLIC DAT_RETURN dat_pz_free(DAT_PZ_HANDLE pz);

/* Local memory regions. */

/* One segment of local memory. */
typedef struct dat_lmr_triplet {
  DAT_VADDR virtual_address;
  DAT_SEG_LENGTH segment_length;
  DAT_LMR_CONTEXT lmr_context;
} DAT_LMR_TRIPLET;

typedef enum dat_mem_priv_flags {
  DAT_MEM_PRIV_NONE_FLAG = 0x00,
  DAT_MEM_PRIV_LOCAL_READ_FLAG = 0x01,
  DAT_MEM_PRIV_REMOTE_READ_FLAG = 0x02,
  DAT_MEM_PRIV_LOCAL_WRITE_FLAG = 0x10,
  DAT_MEM_PRIV_REMOTE_WRITE_FLAG = 0x20,
  DAT_MEM_PRIV_ALL_FLAG = 0x33,
  DAT_MEM_PRIV_EXTENSION_BASE = 0x40
} DAT_MEM_PRIV_FLAGS;
#define DAT_MEM_PRIV_READ_FLAG (DAT_MEM_PRIV_LOCAL_READ_FLAG | DAT_MEM_PRIV_REMOTE_READ_FLAG)
#define DAT_MEM_PRIV_WRITE_FLAG (DAT_MEM_PRIV_LOCAL_WRITE_FLAG | DAT_MEM_PRIV_REMOTE_WRITE_FLAG)

/* Whether a region is addressed by virtual address or from zero. */
typedef enum dat_va_type { DAT_VA_TYPE_VA = 0x0, DAT_VA_TYPE_ZB = 0x1 } DAT_VA_TYPE;

/* Selects the member of DAT_REGION_DESCRIPTION. */
typedef enum dat_mem_type {
  DAT_MEM_TYPE_VIRTUAL = 0x00,
  DAT_MEM_TYPE_LMR = 0x01,
  DAT_MEM_TYPE_SHARED_VIRTUAL = 0x02
} DAT_MEM_TYPE;

#define DAT_LMR_COOKIE_SIZE 40
typedef char (*DAT_LMR_COOKIE)[DAT_LMR_COOKIE_SIZE];

typedef struct dat_shared_memory {
  DAT_PVOID virtual_address;
  DAT_LMR_COOKIE shared_memory_id;
} DAT_SHARED_MEMORY;

typedef union dat_region_description {
  DAT_PVOID for_va;
  DAT_LMR_HANDLE for_lmr_handle;
  DAT_SHARED_MEMORY for_shared_memory;
} DAT_REGION_DESCRIPTION;

typedef struct dat_lmr_param {
  DAT_IA_HANDLE ia_handle;
  DAT_MEM_TYPE mem_type;
  DAT_REGION_DESCRIPTION region_desc;
  DAT_VLEN length;
  DAT_PZ_HANDLE pz_handle;
  DAT_MEM_PRIV_FLAGS mem_priv;
  DAT_VA_TYPE va_type;
  DAT_LMR_CONTEXT lmr_context;
  DAT_RMR_CONTEXT rmr_context;
  DAT_VLEN registered_size;
  DAT_VADDR registered_address;
} DAT_LMR_PARAM;

typedef enum dat_lmr_param_mask {
  DAT_LMR_FIELD_IA_HANDLE = 0x001,
  DAT_LMR_FIELD_MEM_TYPE = 0x002,
  DAT_LMR_FIELD_REGION_DESC = 0x004,
  DAT_LMR_FIELD_LENGTH = 0x008,
  DAT_LMR_FIELD_PZ_HANDLE = 0x010,
  DAT_LMR_FIELD_MEM_PRIV = 0x020,
  DAT_LMR_FIELD_VA_TYPE = 0x040,
  DAT_LMR_FIELD_LMR_CONTEXT = 0x080,
  DAT_LMR_FIELD_RMR_CONTEXT = 0x100,
  DAT_LMR_FIELD_REGISTERED_SIZE = 0x200,
  DAT_LMR_FIELD_REGISTERED_ADDRESS = 0x400,
  DAT_LMR_FIELD_ALL = 0x7FF
} DAT_LMR_PARAM_MASK;

/** Register memory, or end its registration.
 *
 * `dat_lmr_create` makes a local memory region. The memory must stay mapped while it is registered, and verbs
 * pins it. `dat_lmr_free` ends all access; posted work that names the region then fails. The rights let the
 * memory be:
 *
 * - `DAT_MEM_PRIV_LOCAL_READ_FLAG`: Sent, or written to a peer.
 * - `DAT_MEM_PRIV_LOCAL_WRITE_FLAG`: Received into, or read into.
 * - `DAT_MEM_PRIV_REMOTE_READ_FLAG`, `DAT_MEM_PRIV_REMOTE_WRITE_FLAG`: Read, or written, by a peer that knows
 *   the remote key. A remote write brings the local one with it.
 * - `DAT_MEM_PRIV_ALL_FLAG`: All four.
 * - `DAT_IB_MEM_PRIV_REMOTE_ATOMIC`: The target of a peer's atomics. `DAT_MEM_PRIV_ALL_FLAG` does not include
 *   it.
 *
 * `type` says which member of `region` holds the memory:
 *
 * - `DAT_MEM_TYPE_VIRTUAL`: `for_va`, the address.
 * - `DAT_MEM_TYPE_LMR`: `for_lmr_handle`. The new region has that LMR's memory, with a zone, rights and life
 *   of its own. `length` is ignored.
 * - `DAT_MEM_TYPE_SHARED_VIRTUAL`: `for_shared_memory`: the address, and 40 bytes that name the memory and
 *   that a query gives back.
 *
 * @type DAT_REGION_DESCRIPTION DAT_LMR_PARAM
 * @param ia,pz The adapter, and the zone that may use the memory.
 * @param type,region,length The memory, and its length in bytes.
 * @param privileges The rights, ORed together.
 * @param va_type With `DAT_VA_TYPE_VA` a peer names the memory by our virtual addresses, and with
 *   `DAT_VA_TYPE_ZB` by offsets from its start, which on verbs must be a page boundary. Local triplets always
 *   hold virtual addresses.
 * @param lmr The region, or the place that gets a new one.
 * @param lmr_context Gets the local key, for a `DAT_LMR_TRIPLET`. May be null.
 * @param rmr_context Gets the remote key, for the peer's `DAT_RMR_TRIPLET`; 0 without a remote right. May be
 *   null.
 * @param registered_size,registered_address Get the range that was registered. May be null.
 * @param mask,param A query fills all of `param`, whatever the mask.
 * @retval DAT_LENGTH_ERROR `length` is 0.
 * @retval DAT_INSUFFICIENT_RESOURCES On verbs, the memory cannot be pinned; see `ulimit -l`.
 * @retval DAT_INVALID_STATE An RMR is bound to the region that is to be freed.
 * @see dat_pz_create(3), dat_rmr_bind(3), dat_ep_post_send(3), dat_ep_post_rdma_write(3)
 */
DAT_PUBLIC DAT_RETURN dat_lmr_create(DAT_IA_HANDLE ia, DAT_MEM_TYPE type, DAT_REGION_DESCRIPTION region,
                                     DAT_VLEN length, DAT_PZ_HANDLE pz, DAT_MEM_PRIV_FLAGS privileges,
                                     DAT_VA_TYPE va_type, DAT_LMR_HANDLE* lmr, DAT_LMR_CONTEXT* lmr_context,
                                     DAT_RMR_CONTEXT* rmr_context, DAT_VLEN* registered_size,
                                     DAT_VADDR* registered_address);
DAT_PUBLIC DAT_RETURN dat_lmr_query(DAT_LMR_HANDLE lmr, DAT_LMR_PARAM_MASK mask, DAT_LMR_PARAM* param);
DAT_PUBLIC DAT_RETURN dat_lmr_free(DAT_LMR_HANDLE lmr);

/** Make memory coherent around a peer's RDMA.
 *
 * Only a provider whose attribute `lmr_sync_req` is true needs these. Every device of dapl is cache-coherent,
 * so here they do nothing.
 *
 * @param ia The adapter.
 * @param segments,count The memory that the peer is to read, or has written.
 * @see dat_lmr_create(3)
 */
DAT_PUBLIC DAT_RETURN dat_lmr_sync_rdma_read(DAT_IA_HANDLE ia, const DAT_LMR_TRIPLET* segments,
                                             DAT_VLEN count);
DAT_PUBLIC DAT_RETURN dat_lmr_sync_rdma_write(DAT_IA_HANDLE ia, const DAT_LMR_TRIPLET* segments,
                                              DAT_VLEN count);

/* Remote memory regions: windows on an LMR, with a key and rights of their own. */

/* One segment of a peer's memory. */
typedef struct dat_rmr_triplet {
  DAT_VADDR virtual_address;
  DAT_SEG_LENGTH segment_length;
  DAT_RMR_CONTEXT rmr_context;
} DAT_RMR_TRIPLET;

typedef enum dat_rmr_scope { DAT_RMR_SCOPE_EP, DAT_RMR_SCOPE_PZ, DAT_RMR_SCOPE_ANY } DAT_RMR_SCOPE;

typedef struct dat_rmr_param {
  DAT_IA_HANDLE ia_handle;
  DAT_PZ_HANDLE pz_handle;
  DAT_LMR_TRIPLET lmr_triplet;
  DAT_MEM_PRIV_FLAGS mem_priv;
  DAT_RMR_CONTEXT rmr_context;
  DAT_RMR_SCOPE rmr_scope;
  DAT_VA_TYPE va_type;
} DAT_RMR_PARAM;

typedef enum dat_rmr_param_mask {
  DAT_RMR_FIELD_IA_HANDLE = 0x01,
  DAT_RMR_FIELD_PZ_HANDLE = 0x02,
  DAT_RMR_FIELD_LMR_TRIPLET = 0x04,
  DAT_RMR_FIELD_MEM_PRIV = 0x08,
  DAT_RMR_FIELD_RMR_CONTEXT = 0x10,
  DAT_RMR_FIELD_RMR_SCOPE = 0x20,
  DAT_RMR_FIELD_VA_TYPE = 0x40,
  DAT_RMR_FIELD_ALL = 0x7F
} DAT_RMR_PARAM_MASK;

/** Make, query or free a memory window.
 *
 * A remote memory region is a window on part of an LMR, with a remote key and rights that can be changed or
 * withdrawn. It is made unbound.
 *
 * `dat_rmr_create` makes one of scope PZ, which serves every endpoint of the zone and outlives connections.
 * `dat_rmr_create_for_ep` makes one of scope EP, which serves only the endpoint that binds it, and is unbound
 * when that connection ends. `dat_rmr_free` ends access through a window, bound or not. On verbs it makes a
 * bind that has not completed fail.
 *
 * @type DAT_RMR_PARAM
 * @param pz The zone.
 * @param rmr The window, or the place that gets a new one.
 * @param mask,param A query fills all of `param`, whatever the mask.
 * @retval DAT_MODEL_NOT_SUPPORTED The adapter has no windows of that scope; see `max_rmrs` and
 *   `rmr_scope_supported`.
 * @see dat_rmr_bind(3), dat_ia_query(3)
 */
DAT_PUBLIC DAT_RETURN dat_rmr_create(DAT_PZ_HANDLE pz, DAT_RMR_HANDLE* rmr);
DAT_PUBLIC DAT_RETURN dat_rmr_create_for_ep(DAT_PZ_HANDLE pz, DAT_RMR_HANDLE* rmr);
DAT_PUBLIC DAT_RETURN dat_rmr_query(DAT_RMR_HANDLE rmr, DAT_RMR_PARAM_MASK mask, DAT_RMR_PARAM* param);
DAT_PUBLIC DAT_RETURN dat_rmr_free(DAT_RMR_HANDLE rmr);

/** Point a memory window at a range, or unbind it.
 *
 * Posts a request, and gives the new key at once. Later requests of the endpoint start after the bind, so the
 * next send may carry the key. The old key is dead once the bind completes, with
 * `DAT_RMR_BIND_COMPLETION_EVENT` on the request EVD. It may end as soon as the bind is posted, ahead of the
 * requests before it.
 *
 * Until a bind has completed, replacing it in scope EP takes two slots of the request queue. Soft-RoCE runs a
 * bind again when it retransmits an earlier request, so there a bind fails or hangs behind a send that waits
 * for a receive.
 *
 * @type DAT_RMR_BIND_COMPLETION_EVENT_DATA
 * @param rmr The window.
 * @param lmr,segment The region, and a range of it with its local key. A length of 0 unbinds.
 * @param privileges The peer's rights. The LMR needs no remote right itself.
 * @param va_type `DAT_VA_TYPE_VA`, or `DAT_VA_TYPE_ZB` if the peer is to use offsets from the start. Verbs
 *   has the second only in scope EP.
 * @param ep The endpoint.
 * @param cookie 64 bits that the completion hands back.
 * @param flags `DAT_COMPLETION_DEFAULT_FLAG`, or the completion flags of dat(7).
 * @param rmr_context Gets the new remote key.
 * @retval DAT_PRIVILEGES_VIOLATION The LMR lacks local read for a window's remote read, or local write for
 *   its remote write or atomics.
 * @retval DAT_PROTECTION_VIOLATION Window, LMR and endpoint are not in one zone.
 * @retval DAT_INVALID_STATE A bind of this window on another endpoint has not completed.
 * @retval DAT_INSUFFICIENT_RESOURCES The request queue is full.
 * @states `DAT_EP_STATE_CONNECTED`. In `DAT_EP_STATE_DISCONNECTED` the request is flushed at once. Any other
 *   gives `DAT_INVALID_STATE`.
 * @see dat_rmr_create(3), dat_lmr_create(3), dat_ep_post_send_with_invalidate(3)
 */
DAT_PUBLIC DAT_RETURN dat_rmr_bind(DAT_RMR_HANDLE rmr, DAT_LMR_HANDLE lmr, const DAT_LMR_TRIPLET* segment,
                                   DAT_MEM_PRIV_FLAGS privileges, DAT_VA_TYPE va_type, DAT_EP_HANDLE ep,
                                   DAT_RMR_COOKIE cookie, DAT_COMPLETION_FLAGS flags,
                                   DAT_RMR_CONTEXT* rmr_context);

#endif
