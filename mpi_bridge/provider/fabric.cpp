#include "mpi_bridge/provider/fabric.hpp"

#include <span>

#include "common/util/log.hpp"
#include "common/util/settings.hpp"
#include "mpi_bridge/provider/event_queue.hpp"
#include "mpi_bridge/provider/msg/completion_queue.hpp"
#include "mpi_bridge/provider/msg/passive_endpoint.hpp"
#include "mpi_bridge/provider/rdm/completion_queue.hpp"
#include "mpi_bridge/provider/rdm/counter.hpp"

namespace dapl::bridge {
namespace {

int try_wait(fid_t queue) {
  if (msg::CompletionQueue::is(queue)) return msg::CompletionQueue::of(queue).try_wait();
  if (rdm::CompletionQueue::is(queue)) return rdm::CompletionQueue::of(queue).try_wait();
  if (rdm::Counter::is(queue)) return rdm::Counter::of(queue).try_wait();
  return EventQueue::is(queue) ? EventQueue::of(queue).try_wait() : -FI_EINVAL;
}

constinit fi_ops_fabric fabric_operations = table<fi_ops_fabric>([](fi_ops_fabric& ops) {
  ops.domain = [](fid_fabric* fabric, fi_info* info, fid_domain** domain, void* context) {
    return at_boundary([&] {
      if (given(info->ep_attr).type == FI_EP_RDM) {
        *domain = new rdm::Domain(Fabric::of(fabric), *info, context);
      } else {
        *domain = new msg::Domain(Fabric::of(fabric), *info, context);
      }
    });
  };
  ops.passive_ep = [](fid_fabric* fabric, fi_info* info, fid_pep** endpoint, void* context) {
    return at_boundary([&] { *endpoint = new msg::PassiveEndpoint(Fabric::of(fabric), *info, context); });
  };
  ops.eq_open = [](fid_fabric* fabric, fi_eq_attr* attributes, fid_eq** queue, void* context) {
    return at_boundary([&] { *queue = new EventQueue(Fabric::of(fabric), *attributes, context); });
  };
  ops.trywait = [](fid_fabric*, fid_t* queues, int count) {
    return at_boundary([&] {
      for (fid_t queue : std::span(queues, static_cast<std::size_t>(count))) {
        if (const int result = try_wait(queue); result != 0) return result;
      }
      return 0;
    });
  };
  ops.wait_open = unsupported;
});

struct ConnreqFid {
  struct fid fid;
};

}  // namespace

/// Closing the handle rejects the request.
class Fabric::RequestHandle : public Object<RequestHandle, ConnreqFid, FI_CLASS_CONNREQ> {
 public:
  RequestHandle(Fabric& fabric, const Request& request)
      : Object(nullptr), fabric_(fabric), request_(request) {}

  [[nodiscard]] const Request& request() const { return request_; }
  void close() { fabric_.reject(&fid); }

 private:
  Fabric& fabric_;
  Request request_;
};

int Fabric::open(fi_fabric_attr* attributes, fid_fabric** fabric, void* context) {
  return at_boundary([&] {
    require(attributes->name != nullptr, FI_EINVAL, "a fabric needs the name of an entry of dat.conf");
    *fabric = new Fabric(attributes->name, context);
  });
}

Fabric::Fabric(const char* name, void* context) : Object(context), entry_(look_up_entry(name)) {
  ops = &fabric_operations;
  // The async EVD is never read: an error that concerns a connection also ends it, with an event of its own.
  DAT_EVD_HANDLE asynchronous = DAT_HANDLE_NULL;
  DAT_IA_HANDLE adapter = DAT_HANDLE_NULL;
  check(dat_ia_open(entry_.name.data(), 8, &asynchronous, &adapter), "open the adapter");
  adapter_.reset(adapter);
}

SocketAddress Fabric::local_address(const std::optional<SocketAddress>& wanted) const {
  require(!wanted || wanted->is_unspecified() || wanted->as_ipv6() == entry_.address.as_ipv6(),
          FI_EADDRNOTAVAIL, "an endpoint can have only its adapter's address");
  return entry_.address.with_port(wanted ? wanted->port() : 0);
}

Owned<dat_csp_free> Fabric::listen(SocketAddress& address, DAT_EVD_HANDLE requests) const {
  DAT_COMM stream{address.family(), SOCK_STREAM, 0};
  DAT_CSP_HANDLE handle = DAT_HANDLE_NULL;
  check(dat_csp_create(adapter(), &stream, address.get(), requests, &handle),
        text("listen on {}", address.describe()));
  Owned<dat_csp_free> listener(handle);
  DAT_CSP_PARAM listening{};
  check(dat_csp_query(handle, DAT_CSP_FIELD_IA_ADDRESS, &listening), "learn the listener's port");
  address = address.with_port(SocketAddress::copy_of(listening.address_ptr).value().port());
  return listener;
}

fid_t Fabric::add_request(const Request& request) {
  auto handle = std::make_shared<RequestHandle>(*this, request);
  const std::lock_guard guard(mutex_);
  return requests_.emplace(&handle->fid, handle).first->first;
}

Fabric::Request Fabric::request(fid_t handle) {
  const std::lock_guard guard(mutex_);
  const auto found = requests_.find(handle);
  require(found != requests_.end(), FI_EINVAL, "the handle is not that of an unanswered connection request");
  return found->second->request();
}

void Fabric::accept(fid_t handle, DAT_EP_HANDLE endpoint, const CmData& cm_data) {
  Bytes bytes = cm_data.encode(entry_.max_private_data);
  check(dat_cr_accept(request(handle).handle, endpoint, static_cast<DAT_COUNT>(bytes.size()), bytes.data()),
        "accept a connection");
  remove_request(handle);
}

void Fabric::reject(fid_t handle, Bytes data) {
  Bytes bytes = CmData{.data = std::move(data)}.encode(entry_.max_private_data);
  check(dat_cr_reject(request(handle).handle, static_cast<DAT_COUNT>(bytes.size()), bytes.data()),
        "reject a connection");
  remove_request(handle);
}

void Fabric::remove_request(fid_t handle) {
  const std::lock_guard guard(mutex_);
  requests_.erase(handle);
}

int Fabric::get_option(int level, int name, void* value, std::size_t* size) const {
  if (level != FI_OPT_ENDPOINT || name != FI_OPT_CM_DATA_SIZE) return -FI_ENOPROTOOPT;
  return copy_option(CmData::max_user_data(entry_.max_private_data), value, size);
}

int copy_option(std::size_t option, void* value, std::size_t* size) noexcept {
  if (std::exchange(*size, sizeof option) < sizeof option) return -FI_ETOOSMALL;
  std::memcpy(value, &option, sizeof option);
  return 0;
}

void fail_for_linger(const Entry& entry) {
  Log::for_provider().write(
      Log::errors,
      "{}: closing an endpoint drops the messages that its peer has not taken in {} s (see FI_DAPL_LINGER_S)",
      entry.name, setting::bridge_linger.get());
  throw Failure(FI_ETIMEDOUT, "the endpoint is closed, but its last requests had not finished");
}

}  // namespace dapl::bridge
