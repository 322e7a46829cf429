#include "dapl/core/endpoint/endpoint_context.hpp"

#include <algorithm>

#include "dapl/core/endpoint/endpoint_attributes.hpp"

namespace dapl {

EndpointContext::EndpointContext(const Object& endpoint, CqeTranslator::Owner& owner,
                                 const DAT_EP_ATTR& attributes, Srq* srq)
    : ia(endpoint.ia()),
      handle(endpoint.handle()),
      srq(srq),
      owner(owner),
      serves_datagrams(is_datagram_service(attributes)),
      attributes(attributes) {}

void EndpointContext::require_state(std::initializer_list<DAT_EP_STATE> allowed) const {
  require(std::ranges::find(allowed, state) != allowed.end(), wrong_state(),
          "the endpoint is in the wrong state for this call");
}

DAT_RETURN EndpointContext::wrong_state() const noexcept {
  const auto subtype = [this] {
    switch (state) {
      case DAT_EP_STATE_UNCONNECTED:
        return DAT_INVALID_STATE_EP_UNCONNECTED;
      case DAT_EP_STATE_RESERVED:
        return DAT_INVALID_STATE_EP_RESERVED;
      case DAT_EP_STATE_PASSIVE_CONNECTION_PENDING:
        return DAT_INVALID_STATE_EP_PASSCONNPENDING;
      case DAT_EP_STATE_TENTATIVE_CONNECTION_PENDING:
        return DAT_INVALID_STATE_EP_TENTCONNPENDING;
      case DAT_EP_STATE_ACTIVE_CONNECTION_PENDING:
        return DAT_INVALID_STATE_EP_ACTCONNPENDING;
      case DAT_EP_STATE_COMPLETION_PENDING:
        return DAT_INVALID_STATE_EP_COMPLPENDING;
      case DAT_EP_STATE_CONNECTED:
        return DAT_INVALID_STATE_EP_CONNECTED;
      case DAT_EP_STATE_DISCONNECT_PENDING:
        return DAT_INVALID_STATE_EP_DISCPENDING;
      case DAT_EP_STATE_DISCONNECTED:
        return DAT_INVALID_STATE_EP_DISCONNECTED;
      default:
        return DAT_NO_SUBTYPE;
    }
  }();
  return failure(DAT_INVALID_STATE, subtype);
}

}  // namespace dapl
