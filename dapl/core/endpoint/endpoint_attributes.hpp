#pragma once

#include "dapl/hca/hca.hpp"

namespace dapl {

/// The attributes that an endpoint gets when `wanted` is asked for, which is null for the defaults.
/// Throws if the HCA cannot give those; `position` is that of the argument.
DAT_EP_ATTR granted_attributes(const DAT_EP_ATTR* wanted, const Hca& hca, int position);

/// `attributes`, with the fields in `mask` taken from `changes`.
DAT_EP_ATTR changed_attributes(DAT_EP_ATTR attributes, DAT_EP_PARAM_MASK mask, const DAT_EP_ATTR& changes);

constexpr DAT_SERVICE_TYPE datagram_service = DAT_SERVICE_TYPE_EXTENSION_BASE;
inline bool is_datagram_service(const DAT_EP_ATTR& attributes) {
  return attributes.service_type == datagram_service;
}

}  // namespace dapl
