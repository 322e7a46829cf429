#pragma once

#include <algorithm>
#include <array>

#include "test/conformance/fixture/results.hpp"

namespace dapl::test {

struct EndpointState {
  DAT_EP_STATE state;
  DAT_RETURN_SUBTYPE subtype;  ///< Returned by a call that this state refuses.
  const char* name;
};

/// Every state that an endpoint reports.
constexpr std::array<EndpointState, 9> endpoint_states{{
    {DAT_EP_STATE_UNCONNECTED, DAT_INVALID_STATE_EP_UNCONNECTED, "unconnected"},
    {DAT_EP_STATE_RESERVED, DAT_INVALID_STATE_EP_RESERVED, "reserved"},
    {DAT_EP_STATE_PASSIVE_CONNECTION_PENDING, DAT_INVALID_STATE_EP_PASSCONNPENDING, "passive"},
    {DAT_EP_STATE_TENTATIVE_CONNECTION_PENDING, DAT_INVALID_STATE_EP_TENTCONNPENDING, "tentative"},
    {DAT_EP_STATE_ACTIVE_CONNECTION_PENDING, DAT_INVALID_STATE_EP_ACTCONNPENDING, "active"},
    {DAT_EP_STATE_COMPLETION_PENDING, DAT_INVALID_STATE_EP_COMPLPENDING, "completion pending"},
    {DAT_EP_STATE_CONNECTED, DAT_INVALID_STATE_EP_CONNECTED, "connected"},
    {DAT_EP_STATE_DISCONNECT_PENDING, DAT_INVALID_STATE_EP_DISCPENDING, "disconnect pending"},
    {DAT_EP_STATE_DISCONNECTED, DAT_INVALID_STATE_EP_DISCONNECTED, "disconnected"},
}};

inline const EndpointState& state_info(DAT_EP_STATE state) {
  const auto* found = std::find_if(endpoint_states.begin(), endpoint_states.end(),
                                   [state](const EndpointState& known) { return known.state == state; });
  expect(found != endpoint_states.end(), "a state that endpoints report");
  return *found;
}

inline Failure refusal_in(DAT_EP_STATE state) { return error(DAT_INVALID_STATE, state_info(state).subtype); }

}  // namespace dapl::test
