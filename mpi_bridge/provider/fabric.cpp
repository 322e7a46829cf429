#include "mpi_bridge/provider/fabric.hpp"

#include <span>

#include "mpi_bridge/provider/completion_queue.hpp"
#include "mpi_bridge/provider/domain.hpp"
#include "mpi_bridge/provider/event_queue.hpp"
#include "mpi_bridge/provider/passive_endpoint.hpp"

namespace dapl::bridge {
namespace {

int try_wait(fid_t queue) {
  if (CompletionQueue::is(queue)) return CompletionQueue::of(queue).try_wait();
  return EventQueue::is(queue) ? EventQueue::of(queue).try_wait() : -FI_EINVAL;
}

constinit fi_ops_fabric fabric_operations = table<fi_ops_fabric>([](fi_ops_fabric& ops) {
  ops.domain = [](fid_fabric* fabric, fi_info* info, fid_domain** domain, void* context) {
    return at_boundary([&] { *domain = new Domain(Fabric::of(fabric), *info, context); });
  };
  ops.passive_ep = [](fid_fabric* fabric, fi_info* info, fid_pep** endpoint, void* context) {
    return at_boundary([&] { *endpoint = new PassiveEndpoint(Fabric::of(fabric), *info, context); });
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
  if (std::exchange(*size, sizeof(std::size_t)) < sizeof(std::size_t)) return -FI_ETOOSMALL;
  *static_cast<std::size_t*>(value) = CmData::max_user_data(entry_.max_private_data);
  return 0;
}

}  // namespace dapl::bridge
