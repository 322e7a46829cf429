#include "dapl/api/boundary.hpp"
#include "dapl/core/endpoint/srq.hpp"

namespace dapl::api {
namespace {

void check_depth(const IaContext& ia, DAT_COUNT depth, int position) {
  require(depth > 0 && depth <= ia.device().info().max_srq_depth, bad_argument(position),
          "the SRQ's depth must be from 1 to the IA's max_recv_per_srq");
}

// NOLINTNEXTLINE(readability-non-const-parameter): the table's signature.
DAT_RETURN srq_create(DAT_IA_HANDLE ia_handle, DAT_PZ_HANDLE pz_handle, DAT_SRQ_ATTR* attributes,
                      DAT_SRQ_HANDLE* srq_handle) {
  return with<Ia>(ia_handle, [&](Ia& ia) {
    const DeviceInfo& device = ia.device().info();
    Pz& zone = argument<Pz>(ia, pz_handle);
    require(device.max_srqs > 0, failure(DAT_MODEL_NOT_SUPPORTED), "the device has no SRQs");
    require(attributes != nullptr, bad_argument(3), "the attributes are null");
    check_depth(ia, attributes->max_recv_dtos, 3);
    require(attributes->max_recv_iov >= 0 && attributes->max_recv_iov <= device.max_srq_segments,
            bad_argument(3), "the device's SRQs cannot have that many segments");
    require(attributes->low_watermark >= 0 && attributes->low_watermark <= attributes->max_recv_dtos,
            bad_argument(3), "the low watermark must be from 0 to the SRQ's depth");
    DAT_SRQ_HANDLE& made = output(srq_handle, 4);
    made = ia.objects().create<Srq>(ia.objects(), zone, *attributes).handle();
  });
}

DAT_RETURN srq_free(DAT_SRQ_HANDLE handle) {
  return free_on_cm_thread<Srq>(handle, [](const Srq& srq) {
    require(!srq.in_use(), failure(DAT_INVALID_STATE, DAT_INVALID_STATE_SRQ_IN_USE),
            "an endpoint still uses the SRQ");
  });
}

DAT_RETURN srq_resize(DAT_SRQ_HANDLE handle, DAT_COUNT depth) {
  return with<Srq>(handle, [&](Srq& srq) {
    check_depth(srq.ia(), depth, 2);
    srq.resize(depth);
  });
}

DAT_RETURN srq_set_lw(DAT_SRQ_HANDLE handle, DAT_COUNT mark) {
  return on_cm_thread<Srq>(handle, [&](Srq& srq) { srq.set_low_watermark(mark); });
}

}  // namespace

void add_srq_calls(DAT_PROVIDER& table) {
  table.srq_create_func = srq_create;
  table.srq_query_func = query<Srq>;
  table.srq_free_func = srq_free;
  table.srq_resize_func = srq_resize;
  table.srq_set_lw_func = srq_set_lw;
}

}  // namespace dapl::api
