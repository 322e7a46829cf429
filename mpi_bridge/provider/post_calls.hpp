#pragma once

// libfabric's many ways to post a message or an RMA, each as one Transfer. An Endpoint has `post`,
// `post_receive`, and the default flags of both.

#include <rdma/fi_endpoint.h>
#include <rdma/fi_rma.h>

#include "mpi_bridge/provider/boundary.hpp"
#include "mpi_bridge/provider/transfer.hpp"

namespace dapl::bridge {

/// The calls that take no flags, and so have the endpoint's.
template <typename Endpoint, Transfer::Kind kind>
struct Post {
  [[gnu::always_inline]] static ssize_t vector(fid_ep* handle, Transfer&& transfer) {
    return with_default_flags(handle, transfer);
  }

  [[gnu::always_inline]] static ssize_t with_default_flags(fid_ep* handle, Transfer& transfer) {
    Endpoint& endpoint = Endpoint::of(handle);
    transfer.flags |= endpoint.request_flags();
    return endpoint.post(kind, transfer);
  }

  [[gnu::always_inline]] static ssize_t one(fid_ep* handle, const void* memory, std::size_t size,
                                            void* descriptor, Transfer&& transfer) {
    const iovec part{const_cast<void*>(memory), size};
    transfer.parts = {&part, 1};
    transfer.descriptors = &descriptor;
    return with_default_flags(handle, transfer);
  }

  [[gnu::always_inline]] static ssize_t inject(fid_ep* handle, const void* memory, std::size_t size,
                                               Transfer&& transfer) {
    const iovec part{const_cast<void*>(memory), size};
    transfer.parts = {&part, 1};
    transfer.flags |= FI_INJECT;
    transfer.silent = true;
    return Endpoint::of(handle).post(kind, transfer);
  }
};

/// Of an fi_msg, or of its tagged or RMA kin.
template <typename Message>
Transfer transfer_of(const Message& message, std::uint64_t flags) {
  return {
      {message.msg_iov, message.iov_count}, message.desc, message.addr, message.context, flags, message.data};
}

template <typename Endpoint>
ssize_t receive_vector(fid_ep* handle, const iovec* parts, void** descriptors, std::size_t count,
                       fi_addr_t peer, void* context) {
  Endpoint& endpoint = Endpoint::of(handle);
  return endpoint.post_receive({{parts, count}, descriptors, peer, context, endpoint.receive_flags()});
}

template <typename Endpoint>
inline constinit fi_ops_msg message_operations = table<fi_ops_msg>([](fi_ops_msg& ops) {
  using Send = Post<Endpoint, Transfer::Kind::send>;
  using std::size_t;
  using std::uint64_t;
  ops.recv = [](fid_ep* handle, void* memory, size_t size, void* descriptor, fi_addr_t peer, void* context) {
    const iovec part{memory, size};
    return receive_vector<Endpoint>(handle, &part, &descriptor, 1, peer, context);
  };
  ops.recvv = receive_vector<Endpoint>;
  ops.recvmsg = [](fid_ep* handle, const fi_msg* message, uint64_t flags) {
    return Endpoint::of(handle).post_receive(transfer_of(*message, flags));
  };
  ops.send = [](fid_ep* handle, const void* memory, size_t size, void* descriptor, fi_addr_t peer,
                void* context) {
    return Send::one(handle, memory, size, descriptor, {.peer = peer, .context = context});
  };
  ops.sendv = [](fid_ep* handle, const iovec* parts, void** descriptors, size_t count, fi_addr_t peer,
                 void* context) {
    return Send::vector(handle, {{parts, count}, descriptors, peer, context});
  };
  ops.sendmsg = [](fid_ep* handle, const fi_msg* message, uint64_t flags) {
    return Endpoint::of(handle).post(Transfer::Kind::send, transfer_of(*message, flags));
  };
  ops.senddata = [](fid_ep* handle, const void* memory, size_t size, void* descriptor, uint64_t data,
                    fi_addr_t peer, void* context) {
    return Send::one(handle, memory, size, descriptor,
                     {.peer = peer, .context = context, .flags = FI_REMOTE_CQ_DATA, .data = data});
  };
  ops.inject = [](fid_ep* handle, const void* memory, size_t size, fi_addr_t peer) {
    return Send::inject(handle, memory, size, {.peer = peer});
  };
  ops.injectdata = [](fid_ep* handle, const void* memory, size_t size, uint64_t data, fi_addr_t peer) {
    return Send::inject(handle, memory, size, {.peer = peer, .flags = FI_REMOTE_CQ_DATA, .data = data});
  };
});

/// The calls that reads and writes have alike.
template <typename Endpoint, Transfer::Kind kind, typename Memory>
struct PostRma {
  static ssize_t one(fid_ep* handle, Memory* memory, std::size_t size, void* descriptor, fi_addr_t peer,
                     std::uint64_t address, std::uint64_t key, void* context) {
    const iovec part{const_cast<void*>(memory), size};
    return vector(handle, &part, &descriptor, 1, peer, address, key, context);
  }

  static ssize_t vector(fid_ep* handle, const iovec* parts, void** descriptors, std::size_t count,
                        fi_addr_t peer, std::uint64_t address, std::uint64_t key, void* context) {
    return Post<Endpoint, kind>::vector(handle, {.parts = {parts, count},
                                                 .descriptors = descriptors,
                                                 .peer = peer,
                                                 .context = context,
                                                 .remote_address = address,
                                                 .remote_key = key});
  }

  static ssize_t message(fid_ep* handle, const fi_msg_rma* message, std::uint64_t flags) {
    if (message->rma_iov_count != 1) return -FI_EINVAL;
    Transfer transfer = transfer_of(*message, flags);
    transfer.remote_address = message->rma_iov->addr;
    transfer.remote_key = message->rma_iov->key;
    return Endpoint::of(handle).post(kind, transfer);
  }
};

template <typename Endpoint>
inline constinit fi_ops_rma rma_operations = table<fi_ops_rma>([](fi_ops_rma& ops) {
  using Read = PostRma<Endpoint, Transfer::Kind::read, void>;
  using Write = PostRma<Endpoint, Transfer::Kind::write, const void>;
  using OtherWrite = Post<Endpoint, Transfer::Kind::write>;
  using std::size_t;
  using std::uint64_t;
  ops.read = Read::one;
  ops.readv = Read::vector;
  ops.readmsg = Read::message;
  ops.write = Write::one;
  ops.writev = Write::vector;
  ops.writemsg = Write::message;
  ops.writedata = [](fid_ep* handle, const void* memory, size_t size, void* descriptor, uint64_t data,
                     fi_addr_t peer, uint64_t address, uint64_t key, void* context) {
    return OtherWrite::one(handle, memory, size, descriptor,
                           {.peer = peer,
                            .context = context,
                            .flags = FI_REMOTE_CQ_DATA,
                            .data = data,
                            .remote_address = address,
                            .remote_key = key});
  };
  ops.inject = [](fid_ep* handle, const void* memory, size_t size, fi_addr_t peer, uint64_t address,
                  uint64_t key) {
    return OtherWrite::inject(handle, memory, size,
                              {.peer = peer, .remote_address = address, .remote_key = key});
  };
  ops.injectdata = [](fid_ep* handle, const void* memory, size_t size, uint64_t data, fi_addr_t peer,
                      uint64_t address, uint64_t key) {
    return OtherWrite::inject(handle, memory, size,
                              {.peer = peer,
                               .flags = FI_REMOTE_CQ_DATA,
                               .data = data,
                               .remote_address = address,
                               .remote_key = key});
  };
});

}  // namespace dapl::bridge
