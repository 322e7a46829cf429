#include "mpi_bridge/provider/info.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "common/util/log.hpp"
#include "common/util/settings.hpp"
#include "mpi_bridge/provider/boundary.hpp"

namespace dapl::bridge {
namespace {

constexpr std::uint64_t comm_scope = FI_LOCAL_COMM | FI_REMOTE_COMM;
constexpr std::uint64_t message_directions = FI_SEND | FI_RECV;
constexpr std::uint64_t rma_directions = FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE;
constexpr std::uint64_t all_capabilities =
    FI_MSG | message_directions | FI_RMA | rma_directions | FI_FENCE | comm_scope;
constexpr std::uint64_t receive_only = FI_RECV | FI_REMOTE_READ | FI_REMOTE_WRITE;
constexpr std::uint64_t transmit_only = FI_SEND | FI_READ | FI_WRITE | FI_FENCE;

// There are no atomics here. Those of ofi_rxm are messages, and so keep every order.
constexpr std::uint64_t unfenced_orders = FI_ORDER_RAR | FI_ORDER_RAW | FI_ORDER_RAS | FI_ORDER_WAW |
                                          FI_ORDER_WAS | FI_ORDER_SAW | FI_ORDER_SAS | FI_ORDER_RMA_RAR |
                                          FI_ORDER_RMA_RAW | FI_ORDER_RMA_WAW | FI_ORDER_ATOMIC_RAR |
                                          FI_ORDER_ATOMIC_RAW | FI_ORDER_ATOMIC_WAR | FI_ORDER_ATOMIC_WAW;
constexpr std::uint64_t transmit_flags =
    FI_COMPLETION | FI_INJECT | FI_INJECT_COMPLETE | FI_TRANSMIT_COMPLETE | FI_DELIVERY_COMPLETE;
constexpr int remote_key_modes = FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY;

// Programs still pass these, but libfabric 2 warns of their names.
constexpr int basic_registration = 1;                     // FI_MR_BASIC
constexpr std::uint64_t local_registration = 1ULL << 55;  // FI_LOCAL_MR
constexpr std::uint64_t strict_order = 0x1ff;             // FI_ORDER_STRICT
constexpr std::uint64_t data_order = 1ULL << 16;          // FI_ORDER_DATA

/// Set in fi_getinfo's flags by libfabric's utility providers, such as ofi_rxm.
constexpr std::uint64_t utility_provider_flag = 1ULL << 59;
/// Marks an fi_info made for a utility provider. Nothing else shows who opens the domain.
constexpr std::uint32_t core_provider_protocol = 0x80000001;  // The top bit means provider-specific.

/// An fi_info must have the size that the running library gives it. Linking would bind fi_dupinfo and
/// fi_freeinfo to the symbol versions of our headers.
template <typename Function>
Function* latest_symbol(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
}
const auto duplicate_info = latest_symbol<decltype(fi_dupinfo)>("fi_dupinfo");
const auto free_info = latest_symbol<decltype(fi_freeinfo)>("fi_freeinfo");

/// With malloc, since fi_freeinfo frees the copy.
void* copy_to_heap(const void* bytes, std::size_t size) {
  void* copy = std::malloc(size);
  if (copy == nullptr) throw std::bad_alloc();
  return std::memcpy(copy, bytes, size);
}

char* copy_to_heap(const std::string& name) {
  return static_cast<char*>(copy_to_heap(name.c_str(), name.size() + 1));
}

/// The hints ask for what an entry cannot give.
struct Mismatch {
  const char* what;
};

void need(bool condition, const char* what) {
  if (!condition) throw Mismatch{what};
}

void need_subset(std::uint64_t wanted, std::uint64_t offered, const char* what) {
  need((wanted & ~offered) == 0, what);
}

std::size_t limit(std::size_t wanted, std::size_t most, const char* what) {
  need(wanted <= most, what);
  return most;
}

/// ofi_rxm posts as many receives as it is told, so offer the requested depth and not the device's limit.
std::size_t offered_depth(std::size_t wanted, const Entry& entry) {
  const std::size_t most = limit(wanted, std::bit_floor(entry.max_depth), "a queue that long");
  return wanted != 0 ? wanted : std::min(default_depth, most);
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

struct Addresses {
  std::optional<SocketAddress> source;
  std::optional<SocketAddress> destination;
};

std::uint16_t port_of(std::string_view service) {
  std::uint16_t port = 0;
  const auto [end, error] = std::from_chars(service.begin(), service.end(), port);
  need(error == std::errc{} && end == service.end(), "a service that is no port number");
  return port;
}

SocketAddress resolve(const char* node, std::uint64_t flags, int family) {
  need((flags & FI_NUMERICHOST) == 0 || SocketAddress::parse(node), "a node that is not numeric");
  const std::vector<SocketAddress> found = SocketAddress::resolve(node);
  const auto address = std::ranges::find(found, family, &SocketAddress::family);
  need(address != found.end(), "a node without an address of the adapter's family");
  return *address;
}

Addresses addresses_for(const Entry& entry, const char* node, const char* service, std::uint64_t flags,
                        const fi_info& hints) {
  Addresses addresses{read_address(hints.src_addr, hints.src_addrlen),
                      read_address(hints.dest_addr, hints.dest_addrlen)};
  if (node != nullptr || service != nullptr) {
    const SocketAddress host = node != nullptr ? resolve(node, flags, entry.address.family()) : entry.address;
    ((flags & FI_SOURCE) != 0 ? addresses.source : addresses.destination) =
        host.with_port(service != nullptr ? port_of(service) : 0);
  }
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
  offer.src_addr = copy_to_heap(addresses.source->get(), addresses.source->size());
  offer.src_addrlen = addresses.source->size();
  if (addresses.destination) set_destination(offer, *addresses.destination);
}

/// A primary capability is given only if it is asked for, and in all directions unless some are named.
std::uint64_t capabilities_for(std::uint64_t wanted) {
  need_subset(wanted, all_capabilities, "capabilities beyond messages and RMA");
  if ((wanted & (FI_MSG | FI_RMA)) == 0) wanted |= FI_MSG | FI_RMA;
  if ((wanted & FI_MSG) != 0 && (wanted & message_directions) == 0) wanted |= message_directions;
  if ((wanted & FI_RMA) != 0 && (wanted & rma_directions) == 0) wanted |= rma_directions;
  return wanted | comm_scope;
}

void offer_endpoint(std::size_t max_size, const fi_ep_attr& wanted, fi_ep_attr& offer) {
  need(wanted.type == FI_EP_UNSPEC || wanted.type == FI_EP_MSG, "endpoints that are not connected");
  need(wanted.protocol == FI_PROTO_UNSPEC && wanted.auth_key_size == 0, "a protocol or an authorisation key");
  offer.type = FI_EP_MSG;
  offer.max_msg_size = limit(wanted.max_msg_size, max_size, "longer messages");
  offer.max_order_raw_size = offer.max_order_war_size = offer.max_order_waw_size = max_size;
  offer.tx_ctx_cnt = offer.rx_ctx_cnt =
      limit(std::max(wanted.tx_ctx_cnt, wanted.rx_ctx_cnt), 1, "shared or several contexts");
}

/// The attributes that fi_tx_attr and fi_rx_attr share.
template <typename Attributes>
void offer_queue(const Entry& entry, const Attributes& wanted, std::uint64_t flags, Attributes& offer) {
  need_subset(wanted.caps, all_capabilities, "capabilities beyond messages and RMA");
  need_subset(wanted.op_flags, flags, "other default flags");
  need_subset(wanted.msg_order, unfenced_orders | orders_after_read, "another order of messages");
  need_subset(wanted.comp_order, strict_order | data_order, "another order of completions");
  offer.op_flags = wanted.op_flags;
  offer.msg_order = wanted.msg_order | unfenced_orders;
  offer.comp_order = wanted.comp_order;
  offer.size = offered_depth(wanted.size, entry);
  offer.iov_limit = limit(wanted.iov_limit, std::min(max_segments, entry.max_segments), "more segments");
}

void offer_registration(std::uint32_t version, const fi_info& hints, fi_info& offer) {
  const int accepted = hints.domain_attr->mr_mode;
  if (accepted == basic_registration || (accepted == 0 && version < FI_VERSION(1, 5))) {
    need((hints.mode & local_registration) != 0, "local buffers without registration");
    offer.mode |= local_registration;
    offer.domain_attr->mr_mode = basic_registration;
    return;
  }
  need((accepted & FI_MR_LOCAL) != 0, "local buffers without registration");
  need((offer.caps & FI_RMA) == 0 || (accepted & remote_key_modes) == remote_key_modes,
       "RMA without virtual addresses and the provider's keys");
  offer.domain_attr->mr_mode = FI_MR_LOCAL | (accepted & remote_key_modes);
}

void offer_domain(const Entry& entry, const fi_info& hints, fi_info& offer) {
  const fi_domain_attr& wanted = *hints.domain_attr;
  fi_domain_attr& domain = *offer.domain_attr;
  need_subset(wanted.caps, comm_scope, "other capabilities of the domain");
  domain.name = copy_to_heap(entry.name);
  domain.caps = comm_scope;
  domain.threading = wanted.threading != FI_THREAD_UNSPEC ? wanted.threading : FI_THREAD_SAFE;
  domain.control_progress = domain.data_progress = FI_PROGRESS_AUTO;
  domain.resource_mgmt = FI_RM_ENABLED;
  domain.mr_key_size = sizeof(DAT_RMR_CONTEXT);
  domain.mr_iov_limit = limit(wanted.mr_iov_limit, 1, "regions of several parts");
  domain.mr_cnt = entry.max_regions;
  domain.cq_cnt = domain.ep_cnt = domain.tx_ctx_cnt = domain.rx_ctx_cnt = entry.max_endpoints;
  domain.max_ep_tx_ctx = domain.max_ep_rx_ctx = 1;
  domain.max_err_data = entry.max_private_data;

  // A write with data takes a receive at the peer, and the program must know that.
  offer.mode |= hints.mode & FI_RX_CQ_DATA;
  offer.rx_attr->mode = offer.mode & FI_RX_CQ_DATA;
  domain.cq_data_size = limit(wanted.cq_data_size, offer.rx_attr->mode != 0 ? sizeof(std::uint64_t) : 0,
                              "more completion data, or some without FI_RX_CQ_DATA");
}

Info offer_of(const Entry& entry, std::uint32_t version, std::uint64_t flags, const Addresses& addresses,
              const fi_info& hints) {
  Info offer = copy_info(nullptr);
  offer->handle = hints.handle;
  offer->caps = capabilities_for(hints.caps);
  offer->fabric_attr->name = copy_to_heap(entry.name);
  offer_addresses(addresses, hints, *offer);
  offer_registration(version, hints, *offer);
  offer_domain(entry, hints, *offer);

  offer_queue(entry, *hints.rx_attr, FI_COMPLETION, *offer->rx_attr);
  offer->rx_attr->caps = offer->caps & ~(transmit_only | comm_scope);
  offer_queue(entry, *hints.tx_attr, transmit_flags, *offer->tx_attr);
  offer->tx_attr->caps = offer->caps & ~(receive_only | comm_scope);
  offer->tx_attr->inject_size = limit(hints.tx_attr->inject_size, max_inject, "longer injects");
  offer->tx_attr->rma_iov_limit = limit(hints.tx_attr->rma_iov_limit, 1, "several remote segments");

  // One size stands for messages and RMA. ofi_rxm sends only small messages, and moves the others by RMA.
  const std::size_t max_size = (flags & utility_provider_flag) != 0
                                   ? max_rma_size(request_depth(offer->tx_attr->size), entry.max_transfer)
                                   : entry.max_transfer;
  offer_endpoint(max_size, *hints.ep_attr, *offer->ep_attr);
  if ((flags & utility_provider_flag) != 0) offer->ep_attr->protocol = core_provider_protocol;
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
  [[nodiscard]] bool allow(const Entry& entry) const {
    const auto fits = [&](const char* name) { return name == nullptr || name == entry.name; };
    return fits(hints_.fabric_attr->name) && fits(hints_.domain_attr->name);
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

void FreeInfo::operator()(fi_info* info) const noexcept { free_info(info); }

bool is_for_utility_provider(const fi_info& info) {
  return info.ep_attr != nullptr && info.ep_attr->protocol == core_provider_protocol;
}

Info copy_info(const fi_info* info) {
  Info copy(duplicate_info(info));
  if (!copy) throw std::bad_alloc();
  return copy;
}

void set_destination(fi_info& info, const SocketAddress& address) {
  std::free(std::exchange(info.dest_addr, copy_to_heap(address.get(), address.size())));
  info.dest_addrlen = address.size();
}

std::optional<SocketAddress> read_address(const void* address, std::size_t size) {
  if (address == nullptr) return std::nullopt;
  sockaddr_storage whole{};
  std::memcpy(&whole, address, std::min(size, sizeof whole));
  const auto copy = SocketAddress::copy_of(reinterpret_cast<const sockaddr*>(&whole));
  require(copy && copy->size() <= size, FI_EINVAL, "an address is neither IPv4 nor IPv6");
  return copy;
}

int copy_address(const SocketAddress& address, void* buffer, std::size_t* size) noexcept {
  const std::size_t room = std::exchange(*size, address.size());
  if (room > 0) std::memcpy(buffer, address.get(), std::min(room, *size));
  return room < *size ? -FI_ETOOSMALL : 0;
}

int get_info(std::uint32_t version, const char* node, const char* service, std::uint64_t flags,
             const fi_info* hints, fi_info** list) {
  return at_boundary([&] {
    const NormalizedHints normalized(hints);
    std::vector<Info> offers;
    for (const Entry& entry : offered_entries()) {
      if (!normalized.allow(entry)) continue;
      try {
        const Addresses addresses = addresses_for(entry, node, service, flags, normalized.get());
        offers.push_back(offer_of(entry, version, flags, addresses, normalized.get()));
      } catch (const Mismatch& mismatch) {
        log_info(text("{} does not fit the hints, which ask for {}", entry.name, mismatch.what));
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
