/* Interface adapters: listing, opening, and their attributes. */
#ifndef DAT2_DAT_ADAPTER_H
#define DAT2_DAT_ADAPTER_H

#include <dat2/dat_memory.h>
#include <dat2/dat_types.h>

/* Identifies an entry of dat.conf. */
typedef struct dat_provider_info {
  char ia_name[DAT_NAME_MAX_LENGTH];
  DAT_UINT32 dapl_version_major;
  DAT_UINT32 dapl_version_minor;
  DAT_BOOLEAN is_thread_safe;
} DAT_PROVIDER_INFO;

/** List the entries of dat.conf.
 *
 * Fills the structures that `list` points to with the entries that can be opened, in file order and each
 * once. A list that is too short gets the first entries, and that is no error. No device is opened, so a
 * listed entry may name hardware that this host lacks.
 *
 * `is_thread_safe` is true for an entry that is marked `threadsafe`, and for every entry of this
 * installation's providers. Those are loaded to be asked; no other provider is.
 *
 * @type DAT_PROVIDER_INFO
 * @param capacity The length of `list`.
 * @param count Gets the number of structures that were filled.
 * @param list Pointers to the caller's structures.
 * @retval DAT_INVALID_PARAMETER `capacity` is 0 or less. `count` then gets the number of all entries, so this
 *   is the way to size the list.
 * @see dat_ia_open(3), dat.conf(5), datinfo(1)
 */
DAT_PUBLIC DAT_RETURN dat_registry_list_providers(DAT_COUNT capacity, DAT_COUNT* count,
                                                  DAT_PROVIDER_INFO* list[]);

/* What the device can do. */

typedef enum dat_extension { DAT_EXTENSION_NONE, DAT_EXTENSION_IB, DAT_EXTENSION_IW } DAT_EXTENSION;
#define DAT_IB_EXTENSION 1
#define DAT_IW_EXTENSION 2

typedef struct dat_ia_attr {
  char adapter_name[DAT_NAME_MAX_LENGTH];
  char vendor_name[DAT_NAME_MAX_LENGTH];
  DAT_UINT32 hardware_version_major;
  DAT_UINT32 hardware_version_minor;
  DAT_UINT32 firmware_version_major;
  DAT_UINT32 firmware_version_minor;
  DAT_IA_ADDRESS_PTR ia_address_ptr;
  DAT_COUNT max_eps;
  DAT_COUNT max_dto_per_ep;
  DAT_COUNT max_rdma_read_per_ep_in;
  DAT_COUNT max_rdma_read_per_ep_out;
  DAT_COUNT max_evds;
  DAT_COUNT max_evd_qlen;
  DAT_COUNT max_iov_segments_per_dto;
  DAT_COUNT max_lmrs;
  DAT_SEG_LENGTH max_lmr_block_size;
  DAT_VADDR max_lmr_virtual_address;
  DAT_COUNT max_pzs;
  DAT_SEG_LENGTH max_message_size;
  DAT_SEG_LENGTH max_rdma_size;
  DAT_COUNT max_rmrs;
  DAT_VADDR max_rmr_target_address;
  DAT_COUNT max_srqs;
  DAT_COUNT max_ep_per_srq;
  DAT_COUNT max_recv_per_srq;
  DAT_COUNT max_iov_segments_per_rdma_read;
  DAT_COUNT max_iov_segments_per_rdma_write;
  DAT_COUNT max_rdma_read_in;
  DAT_COUNT max_rdma_read_out;
  DAT_BOOLEAN max_rdma_read_per_ep_in_guaranteed;
  DAT_BOOLEAN max_rdma_read_per_ep_out_guaranteed;
  DAT_BOOLEAN zb_supported;
  DAT_EXTENSION extension_supported;
  DAT_COUNT extension_version;
  DAT_COUNT num_transport_attr;
  DAT_NAMED_ATTR* transport_attr;
  DAT_COUNT num_vendor_attr;
  DAT_NAMED_ATTR* vendor_attr;
} DAT_IA_ATTR;

typedef DAT_UINT64 DAT_IA_ATTR_MASK;
#define DAT_IA_FIELD_NONE UINT64_C(0x0)
#define DAT_IA_FIELD_IA_ADAPTER_NAME UINT64_C(0x000000001)
#define DAT_IA_FIELD_IA_VENDOR_NAME UINT64_C(0x000000002)
#define DAT_IA_FIELD_IA_HARDWARE_MAJOR_VERSION UINT64_C(0x000000004)
#define DAT_IA_FIELD_IA_HARDWARE_MINOR_VERSION UINT64_C(0x000000008)
#define DAT_IA_FIELD_IA_FIRMWARE_MAJOR_VERSION UINT64_C(0x000000010)
#define DAT_IA_FIELD_IA_FIRMWARE_MINOR_VERSION UINT64_C(0x000000020)
#define DAT_IA_FIELD_IA_ADDRESS_PTR UINT64_C(0x000000040)
#define DAT_IA_FIELD_IA_MAX_EPS UINT64_C(0x000000080)
#define DAT_IA_FIELD_IA_MAX_DTO_PER_EP UINT64_C(0x000000100)
#define DAT_IA_FIELD_IA_MAX_RDMA_READ_PER_EP_IN UINT64_C(0x000000200)
#define DAT_IA_FIELD_IA_MAX_RDMA_READ_PER_EP_OUT UINT64_C(0x000000400)
#define DAT_IA_FIELD_IA_MAX_EVDS UINT64_C(0x000000800)
#define DAT_IA_FIELD_IA_MAX_EVD_QLEN UINT64_C(0x000001000)
#define DAT_IA_FIELD_IA_MAX_IOV_SEGMENTS_PER_DTO UINT64_C(0x000002000)
#define DAT_IA_FIELD_IA_MAX_LMRS UINT64_C(0x000004000)
#define DAT_IA_FIELD_IA_MAX_LMR_BLOCK_SIZE UINT64_C(0x000008000)
#define DAT_IA_FIELD_IA_MAX_LMR_VIRTUAL_ADDRESS UINT64_C(0x000010000)
#define DAT_IA_FIELD_IA_MAX_PZS UINT64_C(0x000020000)
#define DAT_IA_FIELD_IA_MAX_MESSAGE_SIZE UINT64_C(0x000040000)
#define DAT_IA_FIELD_IA_MAX_RDMA_SIZE UINT64_C(0x000080000)
#define DAT_IA_FIELD_IA_MAX_RMRS UINT64_C(0x000100000)
#define DAT_IA_FIELD_IA_MAX_RMR_TARGET_ADDRESS UINT64_C(0x000200000)
#define DAT_IA_FIELD_IA_MAX_SRQS UINT64_C(0x000400000)
#define DAT_IA_FIELD_IA_MAX_EP_PER_SRQ UINT64_C(0x000800000)
#define DAT_IA_FIELD_IA_MAX_RECV_PER_SRQ UINT64_C(0x001000000)
#define DAT_IA_FIELD_IA_MAX_IOV_SEGMENTS_PER_RDMA_READ UINT64_C(0x002000000)
#define DAT_IA_FIELD_IA_MAX_IOV_SEGMENTS_PER_RDMA_WRITE UINT64_C(0x004000000)
#define DAT_IA_FIELD_IA_MAX_RDMA_READ_IN UINT64_C(0x008000000)
#define DAT_IA_FIELD_IA_MAX_RDMA_READ_OUT UINT64_C(0x010000000)
#define DAT_IA_FIELD_IA_MAX_RDMA_READ_PER_EP_IN_GUARANTEED UINT64_C(0x020000000)
#define DAT_IA_FIELD_IA_MAX_RDMA_READ_PER_EP_OUT_GUARANTEED UINT64_C(0x040000000)
#define DAT_IA_FIELD_IA_ZB_SUPPORTED UINT64_C(0x080000000)
#define DAT_IA_FIELD_IA_EXTENSIONS_SUPPORTED UINT64_C(0x100000000)
#define DAT_IA_FIELD_IA_EXTENSION UINT64_C(0x100000000)
#define DAT_IA_FIELD_IA_EXTENSION_VERSION UINT64_C(0x200000000)
#define DAT_IA_FIELD_IA_NUM_TRANSPORT_ATTR UINT64_C(0x400000000)
#define DAT_IA_FIELD_IA_TRANSPORT_ATTR UINT64_C(0x800000000)
#define DAT_IA_FIELD_IA_NUM_VENDOR_ATTR UINT64_C(0x1000000000)
#define DAT_IA_FIELD_IA_VENDOR_ATTR UINT64_C(0x2000000000)
#define DAT_IA_FIELD_ALL UINT64_C(0x3FFFFFFFFF)

/* Earlier spellings. */
#define max_mtu_size max_message_size
#define max_rdma_read_per_ep max_rdma_read_per_ep_in
#define DAT_IA_ALL DAT_IA_FIELD_ALL
#define DAT_IA_FIELD_IA_MAX_MTU_SIZE DAT_IA_FIELD_IA_MAX_MESSAGE_SIZE
#define DAT_IA_FIELD_IA_MAX_DTO_PER_OP DAT_IA_FIELD_IA_MAX_RDMA_READ_PER_EP_IN

/* What the provider can do. */

/* Who owns a segment list once the post has returned. */
typedef enum dat_iov_ownership {
  DAT_IOV_CONSUMER = 0x0,
  DAT_IOV_PROVIDER_NOMOD = 0x1,
  DAT_IOV_PROVIDER_MOD = 0x2
} DAT_IOV_OWNERSHIP;

typedef enum dat_ep_creator_for_psp {
  DAT_PSP_CREATES_EP_NEVER,
  DAT_PSP_CREATES_EP_IFASKED,
  DAT_PSP_CREATES_EP_ALWAYS
} DAT_EP_CREATOR_FOR_PSP;

typedef enum dat_pz_support { DAT_PZ_UNIQUE, DAT_PZ_SHAREABLE } DAT_PZ_SUPPORT;

/* Load balancing among redundant paths. */
typedef DAT_UINT32 DAT_HA_LB;
#define DAT_HA_LB_NONE ((DAT_HA_LB)0)
#define DAT_HA_LB_INTERCOMM ((DAT_HA_LB)1)
#define DAT_HA_LB_INTRACOMM ((DAT_HA_LB)2)

typedef struct dat_provider_attr {
  char provider_name[DAT_NAME_MAX_LENGTH];
  DAT_UINT32 provider_version_major;
  DAT_UINT32 provider_version_minor;
  DAT_UINT32 dapl_version_major;
  DAT_UINT32 dapl_version_minor;
  DAT_MEM_TYPE lmr_mem_types_supported;
  DAT_IOV_OWNERSHIP iov_ownership_on_return;
  DAT_QOS dat_qos_supported;
  DAT_COMPLETION_FLAGS completion_flags_supported;
  DAT_BOOLEAN is_thread_safe;
  DAT_COUNT max_private_data_size;
  DAT_BOOLEAN supports_multipath;
  DAT_EP_CREATOR_FOR_PSP ep_creator;
  DAT_PZ_SUPPORT pz_support;
  DAT_UINT32 optimal_buffer_alignment;
  DAT_BOOLEAN evd_stream_merging_supported[6][6];
  DAT_BOOLEAN srq_supported;
  DAT_COUNT srq_watermarks_supported;
  DAT_BOOLEAN srq_ep_pz_difference_supported;
  DAT_COUNT srq_info_supported;
  DAT_COUNT ep_recv_info_supported;
  DAT_BOOLEAN lmr_sync_req;
  DAT_BOOLEAN dto_async_return_guaranteed;
  DAT_BOOLEAN rdma_write_for_rdma_read_req;
  DAT_BOOLEAN rdma_read_lmr_rmr_context_exposure;
  DAT_RMR_SCOPE rmr_scope_supported;
  DAT_BOOLEAN is_signal_safe;
  DAT_BOOLEAN ha_supported;
  DAT_HA_LB ha_loadbalancing;
  DAT_COUNT num_provider_specific_attr;
  DAT_NAMED_ATTR* provider_specific_attr;
} DAT_PROVIDER_ATTR;

typedef DAT_UINT64 DAT_PROVIDER_ATTR_MASK;
#define DAT_PROVIDER_FIELD_NONE UINT64_C(0x0)
#define DAT_PROVIDER_FIELD_PROVIDER_NAME UINT64_C(0x00000001)
#define DAT_PROVIDER_FIELD_PROVIDER_VERSION_MAJOR UINT64_C(0x00000002)
#define DAT_PROVIDER_FIELD_PROVIDER_VERSION_MINOR UINT64_C(0x00000004)
#define DAT_PROVIDER_FIELD_DAPL_VERSION_MAJOR UINT64_C(0x00000008)
#define DAT_PROVIDER_FIELD_DAPL_VERSION_MINOR UINT64_C(0x00000010)
#define DAT_PROVIDER_FIELD_LMR_MEM_TYPE_SUPPORTED UINT64_C(0x00000020)
#define DAT_PROVIDER_FIELD_IOV_OWNERSHIP UINT64_C(0x00000040)
#define DAT_PROVIDER_FIELD_DAT_QOS_SUPPORTED UINT64_C(0x00000080)
#define DAT_PROVIDER_FIELD_COMPLETION_FLAGS_SUPPORTED UINT64_C(0x00000100)
#define DAT_PROVIDER_FIELD_IS_THREAD_SAFE UINT64_C(0x00000200)
#define DAT_PROVIDER_FIELD_MAX_PRIVATE_DATA_SIZE UINT64_C(0x00000400)
#define DAT_PROVIDER_FIELD_SUPPORTS_MULTIPATH UINT64_C(0x00000800)
#define DAT_PROVIDER_FIELD_EP_CREATOR UINT64_C(0x00001000)
#define DAT_PROVIDER_FIELD_PZ_SUPPORT UINT64_C(0x00002000)
#define DAT_PROVIDER_FIELD_OPTIMAL_BUFFER_ALIGNMENT UINT64_C(0x00004000)
#define DAT_PROVIDER_FIELD_EVD_STREAM_MERGING_SUPPORTED UINT64_C(0x00008000)
#define DAT_PROVIDER_FIELD_SRQ_SUPPORTED UINT64_C(0x00010000)
#define DAT_PROVIDER_FIELD_SRQ_WATERMARKS_SUPPORTED UINT64_C(0x00020000)
#define DAT_PROVIDER_FIELD_SRQ_EP_PZ_DIFFERENCE_SUPPORTED UINT64_C(0x00040000)
#define DAT_PROVIDER_FIELD_SRQ_INFO_SUPPORTED UINT64_C(0x00080000)
#define DAT_PROVIDER_FIELD_EP_RECV_INFO_SUPPORTED UINT64_C(0x00100000)
#define DAT_PROVIDER_FIELD_LMR_SYNC_REQ UINT64_C(0x00200000)
#define DAT_PROVIDER_FIELD_DTO_ASYNC_RETURN_GUARANTEED UINT64_C(0x00400000)
#define DAT_PROVIDER_FIELD_RDMA_WRITE_FOR_RDMA_READ_REQ UINT64_C(0x00800000)
#define DAT_PROVIDER_FIELD_RDMA_READ_LMR_RMR_CONTEXT_EXPOSURE UINT64_C(0x01000000)
#define DAT_PROVIDER_FIELD_RMR_SCOPE_SUPPORTED UINT64_C(0x02000000)
#define DAT_PROVIDER_FIELD_IS_SIGNAL_SAFE UINT64_C(0x04000000)
#define DAT_PROVIDER_FIELD_HA_SUPPORTED UINT64_C(0x08000000)
#define DAT_PROVIDER_FIELD_HA_LB UINT64_C(0x10000000)
#define DAT_PROVIDER_FIELD_NUM_PROVIDER_SPECIFIC_ATTR UINT64_C(0x20000000)
#define DAT_PROVIDER_FIELD_PROVIDER_SPECIFIC_ATTR UINT64_C(0x40000000)
#define DAT_PROVIDER_FIELD_ALL UINT64_C(0x7FFFFFFF)

/* Opening and closing. */

/* In "async_evd": on entry, that the adapter has one already; on return, that it is out of reach. */
#define DAT_EVD_ASYNC_EXISTS ((DAT_EVD_HANDLE)0x1)
#define DAT_EVD_OUT_OF_SCOPE ((DAT_EVD_HANDLE)0x2)

/** Open an interface adapter.
 *
 * Opens an entry of `dat.conf`, and makes an IA, which owns all other objects. An entry may be opened many
 * times. The macro `dat_ia_open` asks for version 2.0 and for `DAT_THREADSAFE`, which is `DAT_FALSE` unless
 * the program defines it. Other languages call `dat_ia_openv`.
 *
 * @macro DAT_RETURN dat_ia_open(DAT_NAME_PTR name, DAT_COUNT async_evd_length, DAT_EVD_HANDLE* async_evd,
 *   DAT_IA_HANDLE* ia);
 * @param name The entry, of at most 255 bytes.
 * @param async_evd_length The length of the EVD for asynchronous events, if one is made.
 * @param async_evd If it holds `DAT_HANDLE_NULL`, that EVD is made and stored here. It may instead hold the
 *   asynchronous EVD of another IA on the same device, or `DAT_EVD_ASYNC_EXISTS` to get none.
 * @param ia Gets the handle.
 * @param major,minor The version of the API. The exact minor version serves, or else the nearest higher one.
 * @param thread_safe With `DAT_FALSE`, the entry must be marked `nonthreadsafe`. With `DAT_TRUE` it must be
 *   marked `threadsafe`, or be of dapl's providers, which are thread-safe however they are marked.
 * @retval DAT_PROVIDER_NOT_FOUND There is no such entry, or its library does not load. The subtype tells if
 *   it has another version or thread safety.
 * @retval DAT_INTERNAL_ERROR The entry's RDMA device or port is absent.
 * @retval DAT_INVALID_ADDRESS The host lacks the entry's interface or address.
 * @see dat_ia_close(3), dat_ia_query(3), dat_registry_list_providers(3), dat.conf(5), datinfo(1)
 */
#define dat_ia_open(name, async_evd_length, async_evd, ia)                                          \
  dat_ia_openv((name), (async_evd_length), (async_evd), (ia), DAT_VERSION_MAJOR, DAT_VERSION_MINOR, \
               DAT_THREADSAFE)
DAT_PUBLIC DAT_RETURN dat_ia_openv(DAT_NAME_PTR name, DAT_COUNT async_evd_length, DAT_EVD_HANDLE* async_evd,
                                   DAT_IA_HANDLE* ia, DAT_UINT32 major, DAT_UINT32 minor,
                                   DAT_BOOLEAN thread_safe);

/** Get the attributes of an adapter and its provider.
 *
 * What the attributes advertise works, and all else gives `DAT_MODEL_NOT_SUPPORTED`: see `max_rmrs`,
 * `rmr_scope_supported` and `srq_supported`. Pointers in the structures last until the IA is closed.
 *
 * - `ia_address_ptr`: The address that peers connect to: a `sockaddr_in` or a `sockaddr_in6`. Its port means
 *   nothing. On ucm it is no IP address, and must be passed on whole.
 * - `max_dto_per_ep`, `max_recv_per_srq`, `max_evd_qlen`: The greatest depth of an endpoint's queue, an SRQ
 *   and an EVD. An endpoint has it with up to 4 segments; with more, some adapters have less, and give
 *   `DAT_MODEL_NOT_SUPPORTED`.
 * - `max_iov_segments_per_dto`, `max_iov_segments_per_rdma_read`, `max_iov_segments_per_rdma_write`: The most
 *   segments in one post.
 * - `max_rdma_read_per_ep_in`, `max_rdma_read_per_ep_out`: The most reads and atomics in flight towards and
 *   from an endpoint.
 * - `max_message_size`, `max_rdma_size`: The longest transfer; a longer post gives `DAT_LENGTH_ERROR`.
 * - `max_eps`, `max_evds`, `max_lmrs` and the like: Upper bounds. Memory or descriptors may run out sooner.
 * - `extension_supported`, `extension_version`: `DAT_EXTENSION_IB` and 209.
 * - `max_private_data_size`: The most private data; cma takes more in an accept or reject.
 * - `provider_specific_attr`: Pairs of strings, such as `DAT_IB_TRANSPORT_MTU` and `DAT_IB_PORT_STATUS`. The
 *   IA has an extension if that one's is "TRUE": `DAT_IB_FETCH_AND_ADD`, `DAT_IB_CMP_AND_SWAP`,
 *   `DAT_IB_IMMED_DATA`, `DAT_IB_UD` or `DAT_COUNTERS`.
 *
 * @type DAT_IA_ATTR DAT_PROVIDER_ATTR
 * @param ia The adapter.
 * @param async_evd Gets its asynchronous EVD. May be null.
 * @param ia_mask,provider_mask `DAT_IA_FIELD_ALL` and `DAT_PROVIDER_FIELD_ALL`, or 0 to do without that
 *   structure.
 * @param ia_attr,provider_attr Get the attributes. One whose mask is 0 may be null.
 * @see dat_ia_open(3), dat_ib_open_query(3), datinfo(1)
 */
DAT_PUBLIC DAT_RETURN dat_ia_query(DAT_IA_HANDLE ia, DAT_EVD_HANDLE* async_evd, DAT_IA_ATTR_MASK ia_mask,
                                   DAT_IA_ATTR* ia_attr, DAT_PROVIDER_ATTR_MASK provider_mask,
                                   DAT_PROVIDER_ATTR* provider_attr);

/** Close an interface adapter.
 *
 * Returns when the sends that have completed have reached their peers' hosts.
 *
 * @param ia The adapter.
 * @param flags `DAT_CLOSE_ABRUPT_FLAG` frees every object of the IA. `DAT_CLOSE_GRACEFUL_FLAG` requires that
 *   the program has freed them.
 * @retval DAT_INVALID_STATE The close is graceful and an object is left, or the caller is a CNO's agent on
 *   the same device.
 * @threads Any thread may call at any time, but none may free an object that another is using. Threads that
 *   wait on the IA's EVDs and CNOs return `DAT_ABORT`.
 * @see dat_ia_open(3)
 */
DAT_PUBLIC DAT_RETURN dat_ia_close(DAT_IA_HANDLE ia, DAT_CLOSE_FLAGS flags);

#endif
