#pragma once

#include <dat2/dat_ib_extensions.h>

#include <cstring>

namespace dapl {

inline DAT_IB_EXTENSION_EVENT_DATA extension_of(DAT_IB_EXT_TYPE type, DAT_IB_STATUS status) {
  DAT_IB_EXTENSION_EVENT_DATA extension{};
  extension.type = type;
  extension.status = status;
  return extension;
}

inline void set_extension(DAT_EVENT& event, const DAT_IB_EXTENSION_EVENT_DATA& extension) {
  static_assert(sizeof extension <= sizeof event.event_extension_data);
  std::memcpy(event.event_extension_data, &extension, sizeof extension);
}

}  // namespace dapl
