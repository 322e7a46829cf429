#include "mpi_bridge/provider/endpoint_calls.hpp"

#include "mpi_bridge/provider/endpoint.hpp"

namespace dapl::bridge {
namespace {

using Kind = SendQueue::Kind;
using std::size_t;
using std::uint64_t;

ssize_t receive(fid_ep* handle, const iovec* parts, void** descriptors, size_t count, fi_addr_t /*peer*/,
                void* context) {
  Endpoint& endpoint = Endpoint::of(handle);
  return endpoint.recv_queue().post({{parts, count}, descriptors, context, endpoint.receive_flags()});
}

/// For the calls that take no flags, and so have the endpoint's.
ssize_t post(fid_ep* handle, Kind kind, Transfer transfer) {
  Endpoint& endpoint = Endpoint::of(handle);
  transfer.flags |= endpoint.request_flags();
  return endpoint.send_queue().post(kind, transfer);
}

ssize_t post_one(fid_ep* handle, Kind kind, const void* memory, size_t size, void* descriptor,
                 Transfer transfer) {
  const iovec part{const_cast<void*>(memory), size};
  transfer.parts = {&part, 1};
  transfer.descriptors = &descriptor;
  return post(handle, kind, transfer);
}

ssize_t inject(fid_ep* handle, Kind kind, const void* memory, size_t size, Transfer transfer) {
  const iovec part{const_cast<void*>(memory), size};
  transfer.parts = {&part, 1};
  transfer.flags |= FI_INJECT;
  transfer.silent = true;
  return Endpoint::of(handle).send_queue().post(kind, transfer);
}

template <Kind kind, typename Memory>
ssize_t rma_one(fid_ep* handle, Memory* memory, size_t size, void* descriptor, fi_addr_t /*peer*/,
                uint64_t address, uint64_t key, void* context) {
  return post_one(handle, kind, memory, size, descriptor,
                  {.context = context, .remote_address = address, .remote_key = key});
}

template <Kind kind>
ssize_t rma_vector(fid_ep* handle, const iovec* parts, void** descriptors, size_t count, fi_addr_t /*peer*/,
                   uint64_t address, uint64_t key, void* context) {
  return post(handle, kind, {{parts, count}, descriptors, context, 0, 0, address, key});
}

template <Kind kind>
ssize_t rma_message(fid_ep* handle, const fi_msg_rma* message, uint64_t flags) {
  if (message->rma_iov_count != 1) return -FI_EINVAL;
  return Endpoint::of(handle).send_queue().post(kind, {{message->msg_iov, message->iov_count},
                                                       message->desc,
                                                       message->context,
                                                       flags,
                                                       message->data,
                                                       message->rma_iov->addr,
                                                       message->rma_iov->key});
}

Transfer transfer_of(const fi_msg& message, uint64_t flags) {
  return {{message.msg_iov, message.iov_count}, message.desc, message.context, flags, message.data};
}

}  // namespace

constinit fi_ops_msg message_operations = table<fi_ops_msg>([](fi_ops_msg& ops) {
  ops.recv = [](fid_ep* handle, void* memory, size_t size, void* descriptor, fi_addr_t peer, void* context) {
    const iovec part{memory, size};
    return receive(handle, &part, &descriptor, 1, peer, context);
  };
  ops.recvv = receive;
  ops.recvmsg = [](fid_ep* handle, const fi_msg* message, uint64_t flags) {
    return Endpoint::of(handle).recv_queue().post(transfer_of(*message, flags));
  };
  ops.send = [](fid_ep* handle, const void* memory, size_t size, void* descriptor, fi_addr_t, void* context) {
    return post_one(handle, Kind::send, memory, size, descriptor, {.context = context});
  };
  ops.sendv = [](fid_ep* handle, const iovec* parts, void** descriptors, size_t count, fi_addr_t,
                 void* context) {
    return post(handle, Kind::send, {{parts, count}, descriptors, context});
  };
  ops.sendmsg = [](fid_ep* handle, const fi_msg* message, uint64_t flags) {
    return Endpoint::of(handle).send_queue().post(Kind::send, transfer_of(*message, flags));
  };
  ops.senddata = [](fid_ep* handle, const void* memory, size_t size, void* descriptor, uint64_t data,
                    fi_addr_t, void* context) {
    return post_one(handle, Kind::send, memory, size, descriptor,
                    {.context = context, .flags = FI_REMOTE_CQ_DATA, .data = data});
  };
  ops.inject = [](fid_ep* handle, const void* memory, size_t size, fi_addr_t) {
    return inject(handle, Kind::send, memory, size, {});
  };
  ops.injectdata = [](fid_ep* handle, const void* memory, size_t size, uint64_t data, fi_addr_t) {
    return inject(handle, Kind::send, memory, size, {.flags = FI_REMOTE_CQ_DATA, .data = data});
  };
});

constinit fi_ops_rma rma_operations = table<fi_ops_rma>([](fi_ops_rma& ops) {
  ops.read = rma_one<Kind::read, void>;
  ops.readv = rma_vector<Kind::read>;
  ops.readmsg = rma_message<Kind::read>;
  ops.write = rma_one<Kind::write, const void>;
  ops.writev = rma_vector<Kind::write>;
  ops.writemsg = rma_message<Kind::write>;
  ops.writedata = [](fid_ep* handle, const void* memory, size_t size, void* descriptor, uint64_t data,
                     fi_addr_t, uint64_t address, uint64_t key, void* context) {
    return post_one(handle, Kind::write, memory, size, descriptor,
                    {.context = context,
                     .flags = FI_REMOTE_CQ_DATA,
                     .data = data,
                     .remote_address = address,
                     .remote_key = key});
  };
  ops.inject = [](fid_ep* handle, const void* memory, size_t size, fi_addr_t, uint64_t address,
                  uint64_t key) {
    return inject(handle, Kind::write, memory, size, {.remote_address = address, .remote_key = key});
  };
  ops.injectdata = [](fid_ep* handle, const void* memory, size_t size, uint64_t data, fi_addr_t,
                      uint64_t address, uint64_t key) {
    return inject(handle, Kind::write, memory, size,
                  {.flags = FI_REMOTE_CQ_DATA, .data = data, .remote_address = address, .remote_key = key});
  };
});

}  // namespace dapl::bridge
