#include "dapl/api/boundary.hpp"
#include "dapl/core/endpoint/endpoint.hpp"
#include "dapl/core/endpoint/endpoint_attributes.hpp"

namespace dapl::api {
namespace {

Evd* optional_evd(const IaContext& ia, DAT_EVD_HANDLE handle, DAT_EVD_FLAGS stream, DAT_RETURN_SUBTYPE role) {
  Evd* evd = optional_argument<Evd>(ia, handle, bad_handle(role));
  require(evd == nullptr || evd->accepts(stream), bad_handle(role), "an EVD lacks the flag for its role");
  return evd;
}

/// Finds the resources that `mask` names, and leaves the others as they are.
Endpoint::Resources find_resources(const IaContext& ia, const DAT_EP_PARAM& handles, DAT_EP_PARAM_MASK mask,
                                   Endpoint::Resources resources) {
  if ((mask & DAT_EP_FIELD_PZ_HANDLE) != 0) resources.zone = optional_argument<Pz>(ia, handles.pz_handle);
  if ((mask & DAT_EP_FIELD_RECV_EVD_HANDLE) != 0)
    resources.receive_evd =
        optional_evd(ia, handles.recv_evd_handle, DAT_EVD_DTO_FLAG, DAT_INVALID_HANDLE_EVD_RECV);
  if ((mask & DAT_EP_FIELD_REQUEST_EVD_HANDLE) != 0)
    resources.request_evd =
        optional_evd(ia, handles.request_evd_handle, DAT_EVD_DTO_FLAG, DAT_INVALID_HANDLE_EVD_REQUEST);
  if ((mask & DAT_EP_FIELD_CONNECT_EVD_HANDLE) != 0)
    resources.connection_evd =
        optional_evd(ia, handles.connect_evd_handle, DAT_EVD_CONNECTION_FLAG, DAT_INVALID_HANDLE_EVD_CONN);
  return resources;
}

Endpoint::Resources find_resources(const IaContext& ia, DAT_PZ_HANDLE zone, DAT_EVD_HANDLE receive_evd,
                                   DAT_EVD_HANDLE request_evd, DAT_EVD_HANDLE connection_evd) {
  DAT_EP_PARAM handles{};
  handles.pz_handle = zone;
  handles.recv_evd_handle = receive_evd;
  handles.request_evd_handle = request_evd;
  handles.connect_evd_handle = connection_evd;
  return find_resources(ia, handles, DAT_EP_FIELD_ALL, {});
}

DAT_RETURN ep_create(DAT_IA_HANDLE ia_handle, DAT_PZ_HANDLE pz_handle, DAT_EVD_HANDLE receive_evd,
                     DAT_EVD_HANDLE request_evd, DAT_EVD_HANDLE connection_evd, const DAT_EP_ATTR* wanted,
                     DAT_EP_HANDLE* ep_handle) {
  return with<Ia>(ia_handle, [&](Ia& ia) {
    const Endpoint::Resources resources =
        find_resources(ia, pz_handle, receive_evd, request_evd, connection_evd);
    const DAT_EP_ATTR attributes = granted_attributes(wanted, *ia.hca(), 6);
    DAT_EP_HANDLE& made = output(ep_handle, 7);
    made = ia.objects().create<Endpoint>(resources, attributes).handle();
  });
}

DAT_RETURN ep_create_with_srq(DAT_IA_HANDLE ia_handle, DAT_PZ_HANDLE pz_handle, DAT_EVD_HANDLE receive_evd,
                              DAT_EVD_HANDLE request_evd, DAT_EVD_HANDLE connection_evd,
                              DAT_SRQ_HANDLE srq_handle, const DAT_EP_ATTR* wanted,
                              DAT_EP_HANDLE* ep_handle) {
  return with<Ia>(ia_handle, [&](Ia& ia) {
    const Endpoint::Resources resources =
        find_resources(ia, pz_handle, receive_evd, request_evd, connection_evd);
    Srq& srq = argument<Srq>(ia, srq_handle);
    DAT_EP_ATTR asked = wanted != nullptr ? *wanted : granted_attributes(nullptr, *ia.hca(), 7);
    asked.max_recv_iov = srq.max_segments();
    const DAT_EP_ATTR attributes = granted_attributes(&asked, *ia.hca(), 7);
    DAT_EP_HANDLE& made = output(ep_handle, 8);
    made = ia.objects().create<Endpoint>(resources, attributes, &srq).handle();
  });
}

void check_watermark(DAT_COUNT mark, int position) {
  require(mark >= 0 || mark == DAT_WATERMARK_INFINITE, bad_argument(position), "a watermark is negative");
}

DAT_RETURN ep_modify(DAT_EP_HANDLE handle, DAT_EP_PARAM_MASK mask, const DAT_EP_PARAM* changes) {
  return on_cm_thread<Endpoint>(handle, [&](Endpoint& endpoint) {
    constexpr DAT_EP_PARAM_MASK changeable = DAT_EP_FIELD_PZ_HANDLE | DAT_EP_FIELD_RECV_EVD_HANDLE |
                                             DAT_EP_FIELD_REQUEST_EVD_HANDLE |
                                             DAT_EP_FIELD_CONNECT_EVD_HANDLE | DAT_EP_FIELD_EP_ATTR_ALL;
    require((mask & ~changeable) == 0, bad_argument(2), "the mask names a field that cannot change");
    require(changes != nullptr, bad_argument(3), "the parameters are null");
    // DAT_EP_FIELD_EP_ATTR_ALL names the service type too.
    require((mask & DAT_EP_FIELD_EP_ATTR_SERVICE_TYPE) == 0 ||
                changes->ep_attr.service_type == endpoint.attributes().service_type,
            bad_argument(2), "the service type cannot change");
    if ((mask & DAT_EP_FIELD_EP_ATTR_SRQ_SOFT_HW) != 0) check_watermark(changes->ep_attr.srq_soft_hw, 3);
    const Endpoint::Resources resources = find_resources(endpoint.ia(), *changes, mask, endpoint.resources());
    const DAT_EP_ATTR asked = changed_attributes(endpoint.attributes(), mask, changes->ep_attr);
    endpoint.modify(mask, resources, granted_attributes(&asked, *endpoint.ia().hca(), 3));
  });
}

DAT_RETURN ep_set_watermark(DAT_EP_HANDLE handle, DAT_COUNT soft, DAT_COUNT hard) {
  return on_cm_thread<Endpoint>(handle, [&](Endpoint& endpoint) {
    check_watermark(soft, 2);
    check_watermark(hard, 3);
    endpoint.recv_queue().set_watermarks(soft, hard);
  });
}

// Messages arrive in order, so the receives that are held have no gaps between them.
DAT_RETURN ep_recv_query(DAT_EP_HANDLE handle, DAT_COUNT* allocated, DAT_COUNT* span) {
  return with<Endpoint>(handle, [&](Endpoint& endpoint) {
    const DAT_COUNT held = endpoint.recv_queue().held();
    set_if_wanted(allocated, held);
    set_if_wanted(span, held);
  });
}

DAT_RETURN ep_free(DAT_EP_HANDLE handle) {
  return unless_inherited<Endpoint>(handle, [&] {
    return on_cm_thread_until<Endpoint>(handle, [](Endpoint& endpoint) {
      // In the other states a service point or a request holds the endpoint.
      endpoint.require_state({DAT_EP_STATE_UNCONNECTED, DAT_EP_STATE_ACTIVE_CONNECTION_PENDING,
                              DAT_EP_STATE_COMPLETION_PENDING, DAT_EP_STATE_CONNECTED,
                              DAT_EP_STATE_DISCONNECT_PENDING, DAT_EP_STATE_DISCONNECTED});
      if (!endpoint.connection().shut_down()) return false;
      destroy(endpoint);
      return true;
    });
  });
}

DAT_RETURN ep_reset(DAT_EP_HANDLE handle) {
  return on_cm_thread<Endpoint>(handle, [](Endpoint& endpoint) { endpoint.reset(); });
}

DAT_RETURN ep_get_status(DAT_EP_HANDLE handle, DAT_EP_STATE* state, DAT_BOOLEAN* receives_idle,
                         DAT_BOOLEAN* requests_idle) {
  return with<Endpoint>(handle, [&](Endpoint& endpoint) {
    const Endpoint::Activity activity = endpoint.activity();
    set_if_wanted(state, activity.state);
    set_if_wanted(receives_idle, activity.receives_idle ? DAT_TRUE : DAT_FALSE);
    set_if_wanted(requests_idle, activity.requests_idle ? DAT_TRUE : DAT_FALSE);
  });
}

}  // namespace

void add_endpoint_calls(DAT_PROVIDER& table) {
  table.ep_create_func = ep_create;
  table.ep_query_func = query<Endpoint>;
  table.ep_free_func = ep_free;
  table.ep_reset_func = ep_reset;
  table.ep_get_status_func = ep_get_status;
  table.ep_create_with_srq_func = ep_create_with_srq;
  table.ep_modify_func = ep_modify;
  table.ep_set_watermark_func = ep_set_watermark;
  table.ep_recv_query_func = ep_recv_query;
}

}  // namespace dapl::api
