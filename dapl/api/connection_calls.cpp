#include "dapl/api/boundary.hpp"
#include "dapl/core/connection/connection_request.hpp"
#include "dapl/core/connection/service_point.hpp"

namespace dapl::api {
namespace {

constexpr const char* no_ip_address = "the IA has no IP address, so a service is named by its qualifier";

/// `position` is that of the size; the pointer follows it.
PrivateData private_data(DAT_COUNT size, const void* data, std::size_t limit, int position) {
  if (size < 0 || static_cast<std::size_t>(size) > limit) {
    throw Error(bad_argument(position), text("the private data has {} bytes; the limit is {}", size, limit));
  }
  require(data != nullptr || size == 0, bad_argument(position + 1), "the private data is null");
  return {static_cast<const std::byte*>(data), static_cast<std::size_t>(size)};
}

/// Checks what the calls that connect share. `position` is that of the time-out; the private data follows it.
PrivateData connect_arguments(const IaContext& ia, DAT_TIMEOUT timeout, DAT_COUNT size, const void* data,
                              DAT_QOS qos, int position) {
  require(timeout > 0, bad_argument(position), "the time-out must be positive");
  require(qos == DAT_QOS_BEST_EFFORT, failure(DAT_MODEL_NOT_SUPPORTED),
          "the only quality of service is best effort");
  return private_data(size, data, ia.cm().info().max_connect_data, position + 1);
}

/// `position` is that of the address.
IaAddress address_argument(const IaContext& ia, const sockaddr* address, int position) {
  require(address != nullptr, bad_argument(position), "the address is null");
  return ia.cm().address_from(*address);
}

DAT_RETURN ep_connect(DAT_EP_HANDLE handle, DAT_IA_ADDRESS_PTR address, DAT_CONN_QUAL qualifier,
                      DAT_TIMEOUT timeout, DAT_COUNT size, void* data, DAT_QOS qos, DAT_CONNECT_FLAGS flags) {
  return on_cm_thread<Endpoint>(handle, [&](Endpoint& endpoint) {
    const IaAddress peer = address_argument(endpoint.ia(), address, 2);
    const PrivateData bytes = connect_arguments(endpoint.ia(), timeout, size, data, qos, 4);
    require(flags == DAT_CONNECT_DEFAULT_FLAG, failure(DAT_MODEL_NOT_SUPPORTED),
            "multipathing is not supported");
    endpoint.connection().connect(peer, {qualifier, qualifier}, timeout, bytes);
  });
}

DAT_RETURN ep_common_connect(DAT_EP_HANDLE handle, DAT_IA_ADDRESS_PTR address, DAT_TIMEOUT timeout,
                             DAT_COUNT size, void* data) {
  return on_cm_thread<Endpoint>(handle, [&](Endpoint& endpoint) {
    const IaContext& ia = endpoint.ia();
    require(ia.cm().info().address.is_ip(), failure(DAT_MODEL_NOT_SUPPORTED), no_ip_address);
    const IaAddress peer = address_argument(ia, address, 2);
    require(peer.port() != 0, failure(DAT_INVALID_ADDRESS, DAT_INVALID_ADDRESS_MALFORMED),
            "the address has no port");
    const PrivateData bytes = connect_arguments(ia, timeout, size, data, DAT_QOS_BEST_EFFORT, 3);
    endpoint.connection().connect(peer, {ia.cm().qualifier_for(peer.port()), peer.port()}, timeout, bytes);
  });
}

DAT_RETURN ep_dup_connect(DAT_EP_HANDLE handle, DAT_EP_HANDLE model, DAT_TIMEOUT timeout, DAT_COUNT size,
                          void* data, DAT_QOS qos) {
  return on_cm_thread<Endpoint>(handle, [&](Endpoint& endpoint) {
    const PrivateData bytes = connect_arguments(endpoint.ia(), timeout, size, data, qos, 3);
    endpoint.connection().connect_like(argument<Endpoint>(endpoint.ia(), model).connection(), timeout, bytes);
  });
}

DAT_RETURN ep_disconnect(DAT_EP_HANDLE handle, DAT_CLOSE_FLAGS how) {
  return unless_inherited<Endpoint>(handle, [&] {
    bool asked = false;
    return on_cm_thread_until<Endpoint>(handle, [&](Endpoint& endpoint) {
      require(how == DAT_CLOSE_ABRUPT_FLAG || how == DAT_CLOSE_GRACEFUL_FLAG, bad_argument(2),
              "unknown close flags");
      if (!std::exchange(asked, true)) endpoint.connection().disconnect(how);
      return endpoint.connection().drain();
    });
  });
}

Evd& request_evd(const IaContext& ia, DAT_EVD_HANDLE handle) {
  Evd& evd = argument<Evd>(ia, handle, bad_handle(DAT_INVALID_HANDLE_EVD_CR));
  require(evd.accepts(DAT_EVD_CR_FLAG), bad_handle(DAT_INVALID_HANDLE_EVD_CR),
          "the EVD does not take requests");
  return evd;
}

void check_psp_flags(DAT_PSP_FLAGS flags) {
  require(flags == DAT_PSP_CONSUMER_FLAG || flags == DAT_PSP_PROVIDER_FLAG, bad_argument(4),
          "unknown PSP flags");
}

DAT_RETURN psp_create(DAT_IA_HANDLE ia_handle, DAT_CONN_QUAL qualifier, DAT_EVD_HANDLE evd_handle,
                      DAT_PSP_FLAGS flags, DAT_PSP_HANDLE* psp_handle) {
  return on_cm_thread<Ia>(ia_handle, [&](Ia& ia) {
    Evd& evd = request_evd(ia, evd_handle);
    check_psp_flags(flags);
    DAT_PSP_HANDLE& made = output(psp_handle, 5);
    made = ia.objects().create<Psp>(ia.service_point_tables(), qualifier, evd, flags).handle();
  });
}

DAT_RETURN psp_create_any(DAT_IA_HANDLE ia_handle, DAT_CONN_QUAL* qualifier, DAT_EVD_HANDLE evd_handle,
                          DAT_PSP_FLAGS flags, DAT_PSP_HANDLE* psp_handle) {
  return on_cm_thread<Ia>(ia_handle, [&](Ia& ia) {
    DAT_CONN_QUAL& chosen = output(qualifier, 2);
    Evd& evd = request_evd(ia, evd_handle);
    check_psp_flags(flags);
    DAT_PSP_HANDLE& made = output(psp_handle, 5);
    on_any_port(ia, [&](std::uint16_t port) {
      const DAT_CONN_QUAL candidate = ia.cm().qualifier_for(port);
      made = ia.objects().create<Psp>(ia.service_point_tables(), candidate, evd, flags).handle();
      chosen = candidate;
    });
    ia.count(DCNT_IA_PSP_CREATE_ANY);
  });
}

DAT_RETURN rsp_create(DAT_IA_HANDLE ia_handle, DAT_CONN_QUAL qualifier, DAT_EP_HANDLE ep_handle,
                      DAT_EVD_HANDLE evd_handle, DAT_RSP_HANDLE* rsp_handle) {
  return on_cm_thread<Ia>(ia_handle, [&](Ia& ia) {
    auto& endpoint = argument<Endpoint>(ia, ep_handle);
    Evd& evd = request_evd(ia, evd_handle);
    DAT_RSP_HANDLE& made = output(rsp_handle, 5);
    endpoint.require_state({DAT_EP_STATE_UNCONNECTED});
    made = ia.objects().create<Rsp>(ia.service_point_tables(), qualifier, evd, endpoint).handle();
  });
}

DAT_RETURN csp_create(DAT_IA_HANDLE ia_handle, DAT_COMM* comm, DAT_IA_ADDRESS_PTR address,
                      DAT_EVD_HANDLE evd_handle, DAT_CSP_HANDLE* csp_handle) {
  return on_cm_thread<Ia>(ia_handle, [&](Ia& ia) {
    require(comm != nullptr, bad_argument(2), "the communicator is null");
    require(ia.cm().info().address.is_ip(), failure(DAT_COMM_NOT_SUPPORTED), no_ip_address);
    const SocketAddress& own = ia.cm().info().address.ip();
    require(comm->domain == own.family() && comm->type == SOCK_STREAM &&
                (comm->protocol == 0 || comm->protocol == IPPROTO_TCP),
            failure(DAT_COMM_NOT_SUPPORTED), "the communicator must be a stream of the IA's address family");
    const SocketAddress asked = address_argument(ia, address, 3).ip();
    require(asked.is_unspecified() || asked.as_ipv6() == own.as_ipv6(),
            failure(DAT_INVALID_ADDRESS, DAT_INVALID_ADDRESS_UNSUPPORTED), "the address is not the IA's");
    Evd& evd = request_evd(ia, evd_handle);
    DAT_CSP_HANDLE& made = output(csp_handle, 5);

    const auto listen = [&](std::uint16_t port) {
      made = ia.objects().create<Csp>(ia.service_point_tables(), *comm, own.with_port(port), evd).handle();
    };
    if (asked.port() == 0) return on_any_port(ia, listen);
    try {
      listen(asked.port());
    } catch (const Error& error) {
      if (DAT_GET_TYPE(error.code()) != DAT_CONN_QUAL_IN_USE) throw;
      throw Error(failure(DAT_PORT_IN_USE), error.what());
    }
  });
}

template <typename T>
DAT_RETURN service_point_free(DAT_HANDLE handle) {
  return free_on_cm_thread<T>(handle, [](const T& /*nothing depends on it*/) {});
}

DAT_RETURN cr_accept(DAT_CR_HANDLE handle, DAT_EP_HANDLE ep_handle, DAT_COUNT size, void* data) {
  return on_cm_thread<ConnectionRequest>(handle, [&](ConnectionRequest& request) {
    const IaContext& ia = request.ia();
    auto* endpoint = optional_argument<Endpoint>(ia, ep_handle);
    request.accept(endpoint, private_data(size, data, ia.cm().info().max_accept_data, 3));
    destroy(request);
  });
}

DAT_RETURN cr_reject(DAT_CR_HANDLE handle, DAT_COUNT size, void* data) {
  return free_on_cm_thread<ConnectionRequest>(handle, [&](ConnectionRequest& request) {
    request.reject(private_data(size, data, request.ia().cm().info().max_reject_data, 2));
  });
}

DAT_RETURN cr_handoff(DAT_CR_HANDLE handle, DAT_CONN_QUAL qualifier) {
  return on_cm_thread<ConnectionRequest>(handle, [&](ConnectionRequest& request) {
    const ServicePoint::ByQualifier& service_points =
        Ia::owner_of(request).service_point_tables().service_points;
    const auto found = service_points.find(qualifier);
    require(found != service_points.end(), bad_argument(2), "the IA has no service point on that qualifier");
    request.hand_off(*found->second);
    destroy(request);
  });
}

}  // namespace

void add_connection_calls(DAT_PROVIDER& table) {
  table.ep_connect_func = ep_connect;
  table.ep_dup_connect_func = ep_dup_connect;
  table.ep_common_connect_func = ep_common_connect;
  table.ep_disconnect_func = ep_disconnect;
  table.psp_create_func = psp_create;
  table.psp_create_any_func = psp_create_any;
  table.psp_query_func = query<Psp>;
  table.psp_free_func = service_point_free<Psp>;
  table.rsp_create_func = rsp_create;
  table.rsp_query_func = query<Rsp>;
  table.rsp_free_func = service_point_free<Rsp>;
  table.csp_create_func = csp_create;
  table.csp_query_func = query<Csp>;
  table.csp_free_func = service_point_free<Csp>;
  table.cr_handoff_func = cr_handoff;
  table.cr_query_func = query<ConnectionRequest>;
  table.cr_accept_func = cr_accept;
  table.cr_reject_func = cr_reject;
}

}  // namespace dapl::api
