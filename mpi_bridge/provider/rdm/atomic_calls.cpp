// libfabric's ways to post an atomic, each as AtomicArguments and a Transfer.

#include "mpi_bridge/provider/rdm/endpoint.hpp"

namespace dapl::bridge::rdm {
namespace {

using Elements = std::span<const fi_ioc>;
using std::size_t;
using std::uint64_t;

/// For the calls that take no flags, and so have the endpoint's.
ssize_t post_atomic(fid_ep* handle, const AtomicArguments& arguments, fi_addr_t peer, uint64_t address,
                    uint64_t key, void* context) {
  Endpoint& endpoint = Endpoint::of(handle);
  return endpoint.post_atomic(arguments, {.peer = peer,
                                          .context = context,
                                          .flags = endpoint.request_flags(),
                                          .remote_address = address,
                                          .remote_key = key});
}

ssize_t post_atomic_message(fid_ep* handle, AtomicCall call, const fi_msg_atomic& message, Elements compares,
                            Elements results, uint64_t flags) {
  if (message.rma_iov_count != 1) return -FI_EINVAL;
  return Endpoint::of(handle).post_atomic(
      {call, message.datatype, message.op, {message.msg_iov, message.iov_count}, compares, results},
      {.peer = message.addr,
       .context = message.context,
       .flags = flags,
       .data = message.data,
       .remote_address = message.rma_iov->addr,
       .remote_key = message.rma_iov->key});
}

std::array<fi_ioc, 1> one_part(const void* memory, size_t count) {
  return {{{const_cast<void*>(memory), count}}};
}

template <AtomicCall call>
int count_if_valid(fid_ep* /*endpoint*/, fi_datatype datatype, fi_op operation, size_t* count) {
  const size_t size = atomic_size(call, datatype, operation);
  if (size == 0) return -FI_EOPNOTSUPP;
  if (count != nullptr) *count = max_atomic_bytes / size;
  return 0;
}

}  // namespace

constinit fi_ops_atomic atomic_operations = table<fi_ops_atomic>([](fi_ops_atomic& ops) {
  ops.write = [](fid_ep* handle, const void* operands, size_t count, void*, fi_addr_t peer, uint64_t address,
                 uint64_t key, fi_datatype type, fi_op op, void* context) {
    return post_atomic(handle, {AtomicCall::plain, type, op, one_part(operands, count)}, peer, address, key,
                       context);
  };
  ops.writev = [](fid_ep* handle, const fi_ioc* operands, void**, size_t count, fi_addr_t peer,
                  uint64_t address, uint64_t key, fi_datatype type, fi_op op, void* context) {
    return post_atomic(handle, {AtomicCall::plain, type, op, {operands, count}}, peer, address, key, context);
  };
  ops.writemsg = [](fid_ep* handle, const fi_msg_atomic* message, uint64_t flags) {
    return post_atomic_message(handle, AtomicCall::plain, *message, {}, {}, flags);
  };
  ops.inject = [](fid_ep* handle, const void* operands, size_t count, fi_addr_t peer, uint64_t address,
                  uint64_t key, fi_datatype type, fi_op op) {
    return Endpoint::of(handle).post_atomic(
        {AtomicCall::plain, type, op, one_part(operands, count)},
        {.peer = peer, .flags = FI_INJECT, .remote_address = address, .remote_key = key, .silent = true});
  };

  ops.readwrite = [](fid_ep* handle, const void* operands, size_t count, void*, void* results, void*,
                     fi_addr_t peer, uint64_t address, uint64_t key, fi_datatype type, fi_op op,
                     void* context) {
    return post_atomic(handle,
                       {AtomicCall::fetch, type, op, one_part(operands, count), {}, one_part(results, count)},
                       peer, address, key, context);
  };
  ops.readwritev = [](fid_ep* handle, const fi_ioc* operands, void**, size_t count, fi_ioc* results, void**,
                      size_t result_count, fi_addr_t peer, uint64_t address, uint64_t key, fi_datatype type,
                      fi_op op, void* context) {
    return post_atomic(handle, {AtomicCall::fetch, type, op, {operands, count}, {}, {results, result_count}},
                       peer, address, key, context);
  };
  ops.readwritemsg = [](fid_ep* handle, const fi_msg_atomic* message, fi_ioc* results, void**,
                        size_t result_count, uint64_t flags) {
    return post_atomic_message(handle, AtomicCall::fetch, *message, {}, {results, result_count}, flags);
  };

  ops.compwrite = [](fid_ep* handle, const void* operands, size_t count, void*, const void* compares, void*,
                     void* results, void*, fi_addr_t peer, uint64_t address, uint64_t key, fi_datatype type,
                     fi_op op, void* context) {
    return post_atomic(handle,
                       {AtomicCall::compare, type, op, one_part(operands, count), one_part(compares, count),
                        one_part(results, count)},
                       peer, address, key, context);
  };
  ops.compwritev = [](fid_ep* handle, const fi_ioc* operands, void**, size_t count, const fi_ioc* compares,
                      void**, size_t compare_count, fi_ioc* results, void**, size_t result_count,
                      fi_addr_t peer, uint64_t address, uint64_t key, fi_datatype type, fi_op op,
                      void* context) {
    return post_atomic(handle,
                       {AtomicCall::compare,
                        type,
                        op,
                        {operands, count},
                        {compares, compare_count},
                        {results, result_count}},
                       peer, address, key, context);
  };
  ops.compwritemsg = [](fid_ep* handle, const fi_msg_atomic* message, const fi_ioc* compares, void**,
                        size_t compare_count, fi_ioc* results, void**, size_t result_count, uint64_t flags) {
    return post_atomic_message(handle, AtomicCall::compare, *message, {compares, compare_count},
                               {results, result_count}, flags);
  };

  ops.writevalid = count_if_valid<AtomicCall::plain>;
  ops.readwritevalid = count_if_valid<AtomicCall::fetch>;
  ops.compwritevalid = count_if_valid<AtomicCall::compare>;
});

}  // namespace dapl::bridge::rdm
