#include "dapl/core/endpoint/endpoint_attributes.hpp"

#include <algorithm>

#include "common/util/error.hpp"

namespace dapl {
namespace {

DAT_EP_ATTR default_attributes(const DeviceInfo& device) {
  constexpr DAT_COUNT depth = 16;
  constexpr DAT_COUNT segments = 4;
  constexpr DAT_COUNT reads = 4;

  DAT_EP_ATTR attributes{};
  attributes.service_type = DAT_SERVICE_TYPE_RC;
  attributes.max_message_size = attributes.max_rdma_size = device.max_message_size;
  attributes.qos = DAT_QOS_BEST_EFFORT;
  attributes.recv_completion_flags = attributes.request_completion_flags = DAT_COMPLETION_EVD_THRESHOLD_FLAG;
  attributes.max_recv_dtos = attributes.max_request_dtos = std::min(depth, device.max_depth);
  attributes.max_recv_iov = attributes.max_request_iov = std::min(segments, device.max_segments);
  attributes.max_rdma_write_iov = attributes.max_request_iov;
  attributes.max_rdma_read_iov = std::min(segments, device.max_read_segments);
  attributes.max_rdma_read_in = std::min(reads, device.max_reads_in);
  attributes.max_rdma_read_out = std::min(reads, device.max_reads_out);
  return attributes;
}

}  // namespace

DAT_EP_ATTR granted_attributes(const DAT_EP_ATTR* wanted, const Hca& hca, int position) {
  const DeviceInfo& device = hca.device().info();
  const DAT_RETURN bad_attributes = bad_argument(position);
  const auto check_range = [&](const char* name, std::int64_t value, std::int64_t most) {
    if (value < 0 || value > most)
      throw Error::quiet(bad_attributes, text("the endpoint's {} is {}, outside 0 to {}", name, value, most));
  };
  if (wanted == nullptr) return default_attributes(device);

  // The sizes and the request flags are not checked: clients in use leave nonsense there.
  DAT_EP_ATTR attributes = *wanted;
  if (is_datagram_service(attributes)) {
    require(device.has_datagrams && hca.cm().info().serves_datagrams, failure(DAT_MODEL_NOT_SUPPORTED),
            "unreliable datagram endpoints need an scm entry");
    check_range("max_message_size", attributes.max_message_size, device.mtu);
  } else {
    require(attributes.service_type == DAT_SERVICE_TYPE_RC, bad_attributes, "unknown service type");
  }
  require((attributes.recv_completion_flags & DAT_COMPLETION_SUPPRESS_FLAG) == 0, bad_attributes,
          "the completions of receives cannot be suppressed");
  check_range("max_recv_dtos", attributes.max_recv_dtos, device.max_depth);
  check_range("max_request_dtos", attributes.max_request_dtos, device.max_depth);
  check_range("max_recv_iov", attributes.max_recv_iov, device.max_segments);
  check_range("max_request_iov", attributes.max_request_iov, device.max_segments);
  check_range("max_rdma_read_in", attributes.max_rdma_read_in, device.max_reads_in);
  check_range("max_rdma_read_out", attributes.max_rdma_read_out, device.max_reads_out);

  // The reference never reads these two, and lets max_request_iov stand for both; so clients leave them
  // unset, or with garbage.
  const auto valid_or_default = [&](DAT_COUNT count) {
    return count > device.max_segments ? attributes.max_request_iov
                                       : std::max(count, attributes.max_request_iov);
  };
  attributes.max_rdma_write_iov = valid_or_default(attributes.max_rdma_write_iov);
  attributes.max_rdma_read_iov =
      std::min(valid_or_default(attributes.max_rdma_read_iov), device.max_read_segments);

  // No named attribute has a meaning here, and the caller's arrays may not last.
  attributes.ep_transport_specific_count = attributes.ep_provider_specific_count = 0;
  attributes.ep_transport_specific = attributes.ep_provider_specific = nullptr;
  return attributes;
}

DAT_EP_ATTR changed_attributes(DAT_EP_ATTR attributes, DAT_EP_PARAM_MASK mask, const DAT_EP_ATTR& changes) {
  const auto take = [&](DAT_EP_PARAM_MASK bit, auto DAT_EP_ATTR::*field) {
    if ((mask & bit) != 0) attributes.*field = changes.*field;
  };
  take(DAT_EP_FIELD_EP_ATTR_MAX_MESSAGE_SIZE, &DAT_EP_ATTR::max_message_size);
  take(DAT_EP_FIELD_EP_ATTR_MAX_RDMA_SIZE, &DAT_EP_ATTR::max_rdma_size);
  take(DAT_EP_FIELD_EP_ATTR_QOS, &DAT_EP_ATTR::qos);
  take(DAT_EP_FIELD_EP_ATTR_RECV_COMPLETION_FLAGS, &DAT_EP_ATTR::recv_completion_flags);
  take(DAT_EP_FIELD_EP_ATTR_REQUEST_COMPLETION_FLAGS, &DAT_EP_ATTR::request_completion_flags);
  take(DAT_EP_FIELD_EP_ATTR_MAX_RECV_DTOS, &DAT_EP_ATTR::max_recv_dtos);
  take(DAT_EP_FIELD_EP_ATTR_MAX_REQUEST_DTOS, &DAT_EP_ATTR::max_request_dtos);
  take(DAT_EP_FIELD_EP_ATTR_MAX_RECV_IOV, &DAT_EP_ATTR::max_recv_iov);
  take(DAT_EP_FIELD_EP_ATTR_MAX_REQUEST_IOV, &DAT_EP_ATTR::max_request_iov);
  take(DAT_EP_FIELD_EP_ATTR_MAX_RDMA_READ_IN, &DAT_EP_ATTR::max_rdma_read_in);
  take(DAT_EP_FIELD_EP_ATTR_MAX_RDMA_READ_OUT, &DAT_EP_ATTR::max_rdma_read_out);
  take(DAT_EP_FIELD_EP_ATTR_SRQ_SOFT_HW, &DAT_EP_ATTR::srq_soft_hw);
  take(DAT_EP_FIELD_EP_ATTR_MAX_RDMA_READ_IOV, &DAT_EP_ATTR::max_rdma_read_iov);
  take(DAT_EP_FIELD_EP_ATTR_MAX_RDMA_WRITE_IOV, &DAT_EP_ATTR::max_rdma_write_iov);
  return attributes;
}

}  // namespace dapl
