// libfabric's ways to post a tagged message, each as one Transfer.

#include "mpi_bridge/provider/post_calls.hpp"
#include "mpi_bridge/provider/rdm/endpoint.hpp"

namespace dapl::bridge::rdm {
namespace {

ssize_t receive_tagged(fid_ep* handle, const iovec* parts, void** /*descriptors*/, std::size_t count,
                       fi_addr_t peer, std::uint64_t tag, std::uint64_t ignore, void* context) {
  Endpoint& endpoint = Endpoint::of(handle);
  return endpoint.post_receive({.parts = {parts, count},
                                .peer = peer,
                                .context = context,
                                .flags = endpoint.receive_flags() & ~FI_MULTI_RECV,
                                .tag = tag,
                                .ignore = ignore},
                               FI_TAGGED);
}

Transfer tagged_transfer_of(const fi_msg_tagged& message, std::uint64_t flags) {
  Transfer transfer = transfer_of(message, flags);
  transfer.tag = message.tag;
  transfer.ignore = message.ignore;
  return transfer;
}

}  // namespace

constinit fi_ops_tagged tagged_operations = table<fi_ops_tagged>([](fi_ops_tagged& ops) {
  using Send = Post<Endpoint, Transfer::Kind::tagged_send>;
  using std::size_t;
  using std::uint64_t;
  ops.recv = [](fid_ep* handle, void* memory, size_t size, void*, fi_addr_t peer, uint64_t tag,
                uint64_t ignore, void* context) {
    const iovec part{memory, size};
    return receive_tagged(handle, &part, nullptr, 1, peer, tag, ignore, context);
  };
  ops.recvv = receive_tagged;
  ops.recvmsg = [](fid_ep* handle, const fi_msg_tagged* message, uint64_t flags) {
    return Endpoint::of(handle).post_receive(tagged_transfer_of(*message, flags), FI_TAGGED);
  };
  ops.send = [](fid_ep* handle, const void* memory, size_t size, void*, fi_addr_t peer, uint64_t tag,
                void* context) {
    return Send::one(handle, memory, size, nullptr, {.peer = peer, .context = context, .tag = tag});
  };
  ops.sendv = [](fid_ep* handle, const iovec* parts, void**, size_t count, fi_addr_t peer, uint64_t tag,
                 void* context) {
    return Send::vector(handle, {.parts = {parts, count}, .peer = peer, .context = context, .tag = tag});
  };
  ops.sendmsg = [](fid_ep* handle, const fi_msg_tagged* message, uint64_t flags) {
    return Endpoint::of(handle).post(Transfer::Kind::tagged_send, tagged_transfer_of(*message, flags));
  };
  ops.senddata = [](fid_ep* handle, const void* memory, size_t size, void*, uint64_t data, fi_addr_t peer,
                    uint64_t tag, void* context) {
    return Send::one(
        handle, memory, size, nullptr,
        {.peer = peer, .context = context, .flags = FI_REMOTE_CQ_DATA, .data = data, .tag = tag});
  };
  ops.inject = [](fid_ep* handle, const void* memory, size_t size, fi_addr_t peer, uint64_t tag) {
    return Send::inject(handle, memory, size, {.peer = peer, .tag = tag});
  };
  ops.injectdata = [](fid_ep* handle, const void* memory, size_t size, uint64_t data, fi_addr_t peer,
                      uint64_t tag) {
    return Send::inject(handle, memory, size,
                        {.peer = peer, .flags = FI_REMOTE_CQ_DATA, .data = data, .tag = tag});
  };
});

}  // namespace dapl::bridge::rdm
