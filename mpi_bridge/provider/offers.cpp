#include "mpi_bridge/provider/offers.hpp"

#include <cstdlib>
#include <cstring>

#include "common/util/log.hpp"
#include "common/util/settings.hpp"
#include "mpi_bridge/provider/boundary.hpp"

namespace dapl::bridge {
namespace {

constexpr std::uint64_t comm_scope = FI_LOCAL_COMM | FI_REMOTE_COMM;
constexpr std::uint64_t two_sided = FI_MSG | FI_TAGGED;
constexpr std::uint64_t one_sided = FI_RMA | FI_ATOMIC;
constexpr std::uint64_t message_directions = FI_SEND | FI_RECV;
constexpr std::uint64_t rma_directions = FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE;
constexpr std::uint64_t receive_options = FI_DIRECTED_RECV | FI_MULTI_RECV | FI_SOURCE;
constexpr std::uint64_t receive_only = FI_RECV | FI_REMOTE_READ | FI_REMOTE_WRITE | receive_options;
constexpr std::uint64_t transmit_only = FI_SEND | FI_READ | FI_WRITE | FI_FENCE;

// Atomics are messages, ours and ofi_rxm's, and so keep every order among themselves.
constexpr std::uint64_t unfenced_orders =
    FI_ORDER_RAS | FI_ORDER_WAS | FI_ORDER_SAW | FI_ORDER_SAS | FI_ORDER_RMA_RAR | FI_ORDER_RMA_RAW |
    FI_ORDER_RMA_WAW | FI_ORDER_ATOMIC_RAR | FI_ORDER_ATOMIC_RAW | FI_ORDER_ATOMIC_WAR | FI_ORDER_ATOMIC_WAW;
constexpr int remote_key_modes = FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY;

/// What differs between the kinds of endpoint.
struct EndpointKind {
  fi_ep_type type;
  std::uint64_t capabilities;
  std::uint64_t orders;  ///< Those that are kept unasked.
  std::uint64_t receive_flags;
};

constexpr std::uint64_t shared_capabilities =
    FI_MSG | FI_RMA | message_directions | rma_directions | FI_FENCE | comm_scope;
constexpr EndpointKind connected{FI_EP_MSG, shared_capabilities,
                                 unfenced_orders | (orders_after_atomic & ~orders_after_read), FI_COMPLETION};
constexpr EndpointKind connectionless{FI_EP_RDM,
                                      shared_capabilities | FI_TAGGED | FI_ATOMIC | receive_options,
                                      unfenced_orders, FI_COMPLETION | FI_MULTI_RECV};

// Programs still pass these, but libfabric 2 warns of their names.
constexpr int basic_registration = 1;                     // FI_MR_BASIC
constexpr int scalable_registration = 2;                  // FI_MR_SCALABLE
constexpr std::uint64_t local_registration = 1ULL << 55;  // FI_LOCAL_MR
constexpr std::uint64_t strict_order = 0x1ff;             // FI_ORDER_STRICT
constexpr std::uint64_t data_order = 1ULL << 16;          // FI_ORDER_DATA

/// Set in fi_getinfo's flags by libfabric's utility providers, such as ofi_rxm.
constexpr std::uint64_t utility_provider_flag = 1ULL << 59;
/// Marks an fi_info made for a utility provider. Nothing else shows who opens the domain.
constexpr std::uint32_t core_provider_protocol = 0x80000001;  // The top bit means provider-specific.

void need(bool condition, const char* what) {
  if (!condition) throw Failure(FI_ENODATA, text("they ask for {}", what));
}

void need_subset(std::uint64_t wanted, std::uint64_t offered, const char* what) {
  need((wanted & ~offered) == 0, what);
}

std::size_t limit(std::size_t wanted, std::size_t most, const char* what) {
  need(wanted <= most, what);
  return most;
}

std::size_t offered_depth(const EndpointKind& kind, std::size_t wanted, const Entry& entry) {
  // Only memory limits the work of a connectionless endpoint.
  if (kind.type == FI_EP_RDM) return std::max<std::size_t>(wanted, 1024);
  // ofi_rxm posts as many receives as it is told, so offer the requested depth and not the device's limit.
  const std::size_t most = limit(wanted, std::bit_floor(entry.max_depth), "a queue that long");
  return wanted != 0 ? wanted : std::min(msg::default_depth, most);
}

const std::vector<Entry>& offered_entries() {
  static const std::vector<Entry> entries = []() -> std::vector<Entry> {
    const auto name = setting::bridge_entry.raw();
    if (!name) return entries_that_open();
    try {
      return {look_up_entry(std::string(*name))};
    } catch (const std::runtime_error& failure) {
      // In our own log, since all that libfabric and the MPIs will say is that they found no provider.
      Log::for_provider().write(Log::errors, "{}: {}", setting::bridge_entry.name(), failure.what());
      return {};
    }
  }();
  return entries;
}

/// libfabric lists a layered provider first, so ofi_rxm would hide our own connectionless endpoint.
bool is_rxm_chosen() {
  const char* chosen = std::getenv("FI_PROVIDER");
  return chosen != nullptr && std::strstr(chosen, "ofi_rxm") != nullptr;
}

struct Addresses {
  std::optional<SocketAddress> source;
  std::optional<SocketAddress> destination;
};

Addresses addresses_for(const Entry& entry, const char* node, const char* service, std::uint64_t flags,
                        const fi_info& hints) {
  Addresses addresses{read_address(hints.src_addr, hints.src_addrlen),
                      read_address(hints.dest_addr, hints.dest_addrlen)};
  if (node != nullptr || service != nullptr)
    ((flags & FI_SOURCE) != 0 ? addresses.source : addresses.destination) =
        resolve(entry, node, service, flags);
  const SocketAddress source = addresses.source.value_or(entry.address);
  need(source.is_unspecified() || source.as_ipv6() == entry.address.as_ipv6(), "another source address");
  need(addresses.destination.value_or(entry.address).family() == entry.address.family(),
       "a destination of another family");
  addresses.source = entry.address.with_port(source.port());
  return addresses;
}

void offer_addresses(const Addresses& addresses, const fi_info& hints, fi_info& offer) {
  offer.addr_format = addresses.source->family() == AF_INET6 ? FI_SOCKADDR_IN6 : FI_SOCKADDR_IN;
  need(hints.addr_format == FI_FORMAT_UNSPEC || hints.addr_format == FI_SOCKADDR ||
           hints.addr_format == offer.addr_format,
       "another address format");
  set_source(offer, *addresses.source);
  if (addresses.destination) set_destination(offer, *addresses.destination);
}

bool takes_basic_registration(std::uint32_t version, int accepted) {
  return accepted == basic_registration || (accepted == 0 && version < FI_VERSION(1, 5));
}

bool takes_remote_keys(std::uint32_t version, int accepted) {
  return takes_basic_registration(version, accepted) || (accepted & remote_key_modes) == remote_key_modes;
}

/// A primary capability is given only if it is asked for, and in all directions unless some are named.
std::uint64_t capabilities_for(const EndpointKind& kind, std::uint64_t wanted, bool has_remote_keys) {
  need_subset(wanted, kind.capabilities, "other capabilities");
  need(has_remote_keys || (wanted & one_sided) == 0, "RMA without virtual addresses and the provider's keys");
  if (wanted == 0) wanted = kind.capabilities & (FI_FENCE | receive_options);
  if ((wanted & (two_sided | one_sided)) == 0)
    wanted |= kind.capabilities & (has_remote_keys ? two_sided | one_sided : two_sided);
  if ((wanted & two_sided) != 0 && (wanted & message_directions) == 0) wanted |= message_directions;
  if ((wanted & one_sided) != 0 && (wanted & rma_directions) == 0) wanted |= rma_directions;
  return wanted | comm_scope;
}

void offer_endpoint(const EndpointKind& kind, const Entry& entry, std::size_t max_size,
                    const fi_ep_attr& wanted, fi_ep_attr& offer) {
  need(wanted.protocol == FI_PROTO_UNSPEC && wanted.auth_key_size == 0, "a protocol or an authorisation key");
  offer.type = kind.type;
  offer.max_msg_size = offer.max_order_raw_size = offer.max_order_war_size = offer.max_order_waw_size =
      limit(std::max({wanted.max_msg_size, wanted.max_order_raw_size, wanted.max_order_war_size,
                      wanted.max_order_waw_size}),
            max_size, "longer messages");
  constexpr std::uint64_t any_64_bits = 0xaaaa'aaaa'aaaa'aaaa;
  if (kind.type == FI_EP_RDM)
    offer.mem_tag_format = wanted.mem_tag_format != 0 ? wanted.mem_tag_format : any_64_bits;
  const bool shares_receives =
      wanted.rx_ctx_cnt == FI_SHARED_CONTEXT && kind.type == FI_EP_MSG && entry.has_srq;
  offer.tx_ctx_cnt = limit(wanted.tx_ctx_cnt, 1, "shared or several contexts");
  offer.rx_ctx_cnt =
      shares_receives ? FI_SHARED_CONTEXT : limit(wanted.rx_ctx_cnt, 1, "shared or several contexts");
}

/// The attributes that fi_tx_attr and fi_rx_attr share.
template <typename Attributes>
void offer_queue(const EndpointKind& kind, const Entry& entry, const Attributes& wanted, std::uint64_t flags,
                 Attributes& offer) {
  const bool is_connected = kind.type == FI_EP_MSG;
  need_subset(wanted.caps, kind.capabilities, "other capabilities");
  need_subset(wanted.op_flags, flags, "other default flags");
  need_subset(wanted.msg_order, unfenced_orders | orders_after_atomic | orders_after_read,
              "another order of messages");
  need_subset(wanted.comp_order, is_connected ? strict_order | data_order : 0,
              "another order of completions");
  offer.op_flags = wanted.op_flags;
  offer.msg_order = wanted.msg_order | kind.orders;
  offer.comp_order = wanted.comp_order;
  offer.size = offered_depth(kind, wanted.size, entry);
  offer.iov_limit =
      limit(wanted.iov_limit, is_connected ? std::min(max_segments, entry.max_segments) : max_segments,
            "more segments");
}

/// A connectionless endpoint registers local buffers itself.
void offer_registration(const EndpointKind& kind, std::uint32_t version, const fi_info& hints,
                        fi_info& offer) {
  const int accepted = hints.domain_attr->mr_mode;
  const int local = kind.type == FI_EP_MSG ? FI_MR_LOCAL : 0;
  need(accepted != scalable_registration, "memory regions without virtual addresses");
  if (takes_basic_registration(version, accepted)) {
    need(local == 0 || (hints.mode & local_registration) != 0, "local buffers without registration");
    if (local != 0) offer.mode |= local_registration;
    offer.domain_attr->mr_mode = basic_registration;
    return;
  }
  need((accepted & local) == local, "local buffers without registration");
  offer.domain_attr->mr_mode = local | (accepted & remote_key_modes);
}

/// Automatic progress is also manual progress.
fi_progress progress_for(fi_progress wanted, fi_progress usual) {
  return wanted != FI_PROGRESS_UNSPEC ? wanted : usual;
}

void offer_domain(const EndpointKind& kind, const Entry& entry, const fi_info& hints, fi_info& offer) {
  const bool is_connected = kind.type == FI_EP_MSG;
  const fi_domain_attr& wanted = *hints.domain_attr;
  fi_domain_attr& domain = *offer.domain_attr;
  need_subset(wanted.caps, comm_scope, "other capabilities of the domain");
  domain.name = copy_to_heap(entry.name);
  domain.caps = comm_scope;
  domain.threading = wanted.threading != FI_THREAD_UNSPEC ? wanted.threading : FI_THREAD_SAFE;
  domain.control_progress = progress_for(wanted.control_progress, FI_PROGRESS_AUTO);
  domain.data_progress =
      progress_for(wanted.data_progress, is_connected ? FI_PROGRESS_AUTO : FI_PROGRESS_MANUAL);
  // On iWARP, a send that finds no receive breaks its connection.
  domain.resource_mgmt = is_connected && entry.is_iwarp ? FI_RM_DISABLED : FI_RM_ENABLED;
  need(wanted.resource_mgmt != FI_RM_ENABLED || domain.resource_mgmt == FI_RM_ENABLED,
       "flow control on iWARP");
  domain.av_type = wanted.av_type;
  domain.mr_key_size = sizeof(DAT_RMR_CONTEXT);
  domain.mr_iov_limit = limit(wanted.mr_iov_limit, 1, "regions of several parts");
  domain.mr_cnt = entry.max_regions;
  domain.cq_cnt = domain.ep_cnt = domain.tx_ctx_cnt = domain.rx_ctx_cnt = entry.max_endpoints;
  domain.max_ep_tx_ctx = domain.max_ep_rx_ctx = 1;
  domain.max_err_data = entry.max_private_data;

  if (is_connected) {
    domain.max_ep_srx_ctx = entry.has_srq ? entry.max_endpoints : 0;
    // A write with data takes a receive at the peer, and the program must know that.
    offer.mode |= hints.mode & FI_RX_CQ_DATA;
    offer.rx_attr->mode = offer.mode & FI_RX_CQ_DATA;
  } else {
    domain.cntr_cnt = entry.max_endpoints;
  }
  const bool has_data = !is_connected || offer.rx_attr->mode != 0;
  domain.cq_data_size = limit(wanted.cq_data_size, has_data ? sizeof(std::uint64_t) : 0,
                              "more completion data, or some without FI_RX_CQ_DATA");
}

Info offer_of(const EndpointKind& kind, const Entry& entry, std::uint32_t version, std::uint64_t flags,
              const Addresses& addresses, const fi_info& hints) {
  const bool is_for_rxm = (flags & utility_provider_flag) != 0;
  need(!is_for_rxm || (kind.type == FI_EP_MSG && is_rxm_chosen() && !entry.is_iwarp),
       "a layer above it, which takes FI_PROVIDER=\"dapl;ofi_rxm\" and an adapter other than iWARP");
  Info offer = copy_info(nullptr);
  offer->handle = hints.handle;
  offer->caps = capabilities_for(kind, hints.caps, takes_remote_keys(version, hints.domain_attr->mr_mode));
  offer->fabric_attr->name = copy_to_heap(entry.name);
  offer_addresses(addresses, hints, *offer);
  offer_registration(kind, version, hints, *offer);
  offer_domain(kind, entry, hints, *offer);

  offer_queue(kind, entry, *hints.rx_attr, kind.receive_flags, *offer->rx_attr);
  offer->rx_attr->caps = offer->caps & ~(transmit_only | comm_scope);
  const bool confirms_arrival = kind.type == FI_EP_RDM || !entry.is_iwarp;
  offer_queue(kind, entry, *hints.tx_attr,
              FI_COMPLETION | FI_INJECT | FI_INJECT_COMPLETE | (confirms_arrival ? awaits_arrival : 0),
              *offer->tx_attr);
  offer->tx_attr->caps = offer->caps & ~(receive_only | comm_scope);
  offer->tx_attr->inject_size = limit(hints.tx_attr->inject_size, max_inject, "longer injects");
  offer->tx_attr->rma_iov_limit = limit(hints.tx_attr->rma_iov_limit, 1, "several remote segments");

  std::size_t max_size = kind.type == FI_EP_RDM ? rdm::max_message_size : entry.max_transfer;
  // One size stands for messages and RMA. ofi_rxm sends only small messages, and moves the others by RMA.
  if (is_for_rxm) max_size = msg::max_rma_size(msg::request_depth(offer->tx_attr->size), entry.max_transfer);
  offer_endpoint(kind, entry, max_size, *hints.ep_attr, *offer->ep_attr);
  if (is_for_rxm) offer->ep_attr->protocol = core_provider_protocol;
  return offer;
}

/// Hints with no null attribute pointer. An absent part asks for nothing, and accepts every mode.
class NormalizedHints {
 public:
  explicit NormalizedHints(const fi_info* given) {
    hints_.mode = ~std::uint64_t{0};
    domain_.mr_mode = FI_MR_LOCAL | remote_key_modes;
    if (given != nullptr) hints_ = *given;
    if (hints_.tx_attr == nullptr) hints_.tx_attr = &transmit_;
    if (hints_.rx_attr == nullptr) hints_.rx_attr = &receive_;
    if (hints_.ep_attr == nullptr) hints_.ep_attr = &endpoint_;
    if (hints_.domain_attr == nullptr) hints_.domain_attr = &domain_;
    if (hints_.fabric_attr == nullptr) hints_.fabric_attr = &fabric_;
  }

  [[nodiscard]] const fi_info& get() const { return hints_; }
  [[nodiscard]] bool allow(const Entry& entry, const EndpointKind& kind) const {
    const auto fits = [&](const char* name) { return name == nullptr || name == entry.name; };
    const fi_ep_type type = hints_.ep_attr->type;
    return (type == FI_EP_UNSPEC || type == kind.type) && fits(hints_.fabric_attr->name) &&
           fits(hints_.domain_attr->name);
  }

 private:
  fi_info hints_{};
  fi_tx_attr transmit_{};
  fi_rx_attr receive_{};
  fi_ep_attr endpoint_{};
  fi_domain_attr domain_{};
  fi_fabric_attr fabric_{};
};

}  // namespace

bool msg::is_for_utility_provider(const fi_info& info) {
  return info.ep_attr != nullptr && info.ep_attr->protocol == core_provider_protocol;
}

int get_info(std::uint32_t version, const char* node, const char* service, std::uint64_t flags,
             const fi_info* hints, fi_info** list) {
  return at_boundary([&] {
    const NormalizedHints normalized(hints);
    std::vector<Info> offers;
    for (const Entry& entry : offered_entries()) {
      for (const EndpointKind& kind : {connectionless, connected}) {
        if (!normalized.allow(entry, kind)) continue;
        try {
          const Addresses addresses = addresses_for(entry, node, service, flags, normalized.get());
          offers.push_back(offer_of(kind, entry, version, flags, addresses, normalized.get()));
        } catch (const Failure& failure) {
          if (failure.code() != FI_ENODATA) throw;
          log_info(text("{} has no {} endpoint for the hints: {}", entry.name,
                        kind.type == FI_EP_RDM ? "connectionless" : "connected", failure.what()));
        }
      }
    }
    for (Info& offer : offers) {
      *list = offer.release();
      list = &(*list)->next;
    }
    return offers.empty() ? -FI_ENODATA : 0;
  });
}

}  // namespace dapl::bridge
