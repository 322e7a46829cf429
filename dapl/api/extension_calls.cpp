// dat_extension_op: its dispatch, and the operations on endpoints.

#include "common/util/last_failure.hpp"
#include "dapl/api/boundary.hpp"
#include "dapl/api/extensions.hpp"
#include "dapl/core/endpoint/endpoint.hpp"

namespace dapl::api {
namespace {

DAT_RETURN post_atomic(DAT_EP_HANDLE handle, Opcode opcode, Arguments& arguments) {
  const bool compares = opcode == Opcode::compare_swap;
  Wqe::AtomicOperands operands{};
  if (compares) operands.expected = arguments.next<DAT_UINT64>();
  operands.operand = arguments.next<DAT_UINT64>();
  const int local_position = compares ? 4 : 3;
  const auto* local = arguments.next<DAT_LMR_TRIPLET*>();
  const auto cookie = arguments.next<DAT_DTO_COOKIE>();
  const auto* remote = arguments.next<DAT_RMR_TRIPLET*>();
  const auto flags = arguments.next<unsigned>();

  auto* endpoint = find<Endpoint>(handle);
  if (endpoint == nullptr) return not_a<Endpoint>;
  if (!endpoint->ia().device().info().has_atomics) return failure(DAT_MODEL_NOT_SUPPORTED);
  if (local == nullptr) return bad_argument(local_position);
  if (remote == nullptr || remote->virtual_address % atomic_size != 0)
    return bad_argument(local_position + 2);
  if (local->segment_length < atomic_size) return failure(DAT_LENGTH_ERROR);
  const Sge old_value{local->virtual_address, atomic_size, local->lmr_context};
  return endpoint->send_queue().post<AnyDevice>(opcode, {1, &old_value, cookie, flags, local_position + 3},
                                                [&](Wqe& wqe) {
                                                  set_remote_memory(wqe, *remote);
                                                  wqe.atomic = operands;
                                                });
}

DAT_RETURN post_write_immediate(DAT_EP_HANDLE handle, Arguments& arguments) {
  const auto count = arguments.next<DAT_COUNT>();
  const auto* segments = arguments.next<DAT_LMR_TRIPLET*>();
  const auto cookie = arguments.next<DAT_DTO_COOKIE>();
  const auto* remote = arguments.next<DAT_RMR_TRIPLET*>();
  const auto immediate = arguments.next<DAT_UINT32>();
  const auto flags = arguments.next<unsigned>();

  auto* endpoint = find<Endpoint>(handle);
  if (endpoint == nullptr) return not_a<Endpoint>;
  if (!endpoint->ia().device().info().has_immediate_data) return failure(DAT_MODEL_NOT_SUPPORTED);
  if (remote == nullptr && count > 0) return bad_argument(5);
  return endpoint->send_queue().post<AnyDevice>(
      Opcode::write_immediate, {count, segments, cookie, flags, 7}, [&](Wqe& wqe) {
        set_remote_memory(wqe, count > 0 ? *remote : DAT_RMR_TRIPLET{});
        wqe.immediate = immediate;
      });
}

DAT_RETURN post_datagram(DAT_EP_HANDLE handle, Arguments& arguments) {
  const auto count = arguments.next<DAT_COUNT>();
  const auto* segments = arguments.next<DAT_LMR_TRIPLET*>();
  const auto* destination = arguments.next<DAT_IB_ADDR_HANDLE*>();
  const auto cookie = arguments.next<DAT_DTO_COOKIE>();
  const auto flags = arguments.next<unsigned>();

  auto* endpoint = find<Endpoint>(handle);
  if (endpoint == nullptr) return not_a<Endpoint>;
  if (destination == nullptr) return bad_argument(4);
  return endpoint->send_queue().post_datagram(*destination, {count, segments, cookie, flags, 6});
}

template <typename Free>
DAT_RETURN free_of_resolution(DAT_EP_HANDLE handle, const Free& free) {
  return unless_inherited<Endpoint>(handle, [&] {
    return on_cm_thread<Endpoint>(handle, [&](Endpoint& endpoint) {
      UdResolver* resolver = endpoint.connection().ud_resolver();
      require(resolver != nullptr, not_a<Endpoint>, "the endpoint is not for datagrams");
      free(*resolver);
    });
  });
}

DAT_RETURN free_context(DAT_EP_HANDLE handle, DAT_CONTEXT context) {
  return free_of_resolution(handle, [&](UdResolver& resolver) { resolver.free_context(context); });
}

DAT_RETURN free_address(DAT_EP_HANDLE handle, const DAT_IB_ADDR_HANDLE* address) {
  return free_of_resolution(handle, [&](UdResolver& resolver) {
    require(address != nullptr, bad_argument(2), "the address handle is null");
    resolver.free_address(*address);
  });
}

DAT_RETURN dispatch(DAT_HANDLE handle, DAT_EXTENDED_OP operation, Arguments& arguments) {
  switch (operation) {
    case DAT_IB_FETCH_AND_ADD_OP:
      return with_cause(post_atomic(handle, Opcode::fetch_add, arguments));
    case DAT_IB_CMP_AND_SWAP_OP:
      return with_cause(post_atomic(handle, Opcode::compare_swap, arguments));
    case DAT_IB_RDMA_WRITE_IMMED_OP:
      return with_cause(post_write_immediate(handle, arguments));
    case DAT_IB_UD_SEND_OP:
      return with_cause(post_datagram(handle, arguments));
    case DAT_IB_UD_CM_FREE_OP:
      return free_context(handle, arguments.next<DAT_CONTEXT>());
    case DAT_IB_UD_AH_FREE_OP:
      return free_address(handle, arguments.next<DAT_IB_ADDR_HANDLE*>());
    case DAT_IB_QUERY_COUNTERS_OP:
      return query_counters(handle, arguments);
    case DAT_IB_PRINT_COUNTERS_OP:
      return print_counters(handle, arguments);
    case DAT_IB_START_COUNTERS_OP:
    case DAT_IB_STOP_COUNTERS_OP:
      return sample_counters(handle, operation == DAT_IB_START_COUNTERS_OP, arguments);
    case DAT_IB_OPEN_QUERY_OP:
      return open_query(static_cast<const char*>(handle), arguments);  // The registry puts the name there.
    case DAT_IB_CLOSE_QUERY_OP:
      return with_cause(close_query(handle));
    case WaitQuery::attach:
      return with<Endpoint>(handle,
                            [&](Endpoint& ep) { ep.set_wait_query(arguments.next<const WaitQuery*>()); });
    default:
      set_last_failure("the provider has no such extension");
      return DAT_NOT_IMPLEMENTED;  // Without the error class, as in the reference.
  }
}

}  // namespace
}  // namespace dapl::api

/// Our registry calls this through the table; the reference's also looks it up by name.
extern "C" __attribute__((visibility("default"))) DAT_RETURN dapl_extensions(DAT_HANDLE handle,
                                                                             DAT_EXTENDED_OP operation,
                                                                             va_list list) {
  dapl::api::Arguments arguments(list);
  return dapl::api::dispatch(handle, operation, arguments);
}

void dapl::api::add_extension_calls(DAT_PROVIDER& table) { table.handle_extendedop_func = dapl_extensions; }
