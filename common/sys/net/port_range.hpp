#pragma once

#include <dat2/udat.h>

#include <cstdint>
#include <functional>
#include <optional>

#include "common/util/settings.hpp"

namespace dapl {

/// Where a listener or a datagram socket finds a port if the program names none: in DAPL_PORT_RANGE, or else
/// among the kernel's ephemeral ports that are not reserved.
///
/// Binding to port 0 would not do: the kernel then passes over ports in TIME_WAIT, so a busy server would run
/// out.
class PortRange {
 public:
  /// Calls `try_port` with one port after another, until it returns true. Throws `code` if it never does.
  void take_one(DAT_RETURN code, const std::function<bool(std::uint16_t port)>& try_port) const;

 private:
  std::optional<PortRangeSetting::Ports> chosen_ = setting::port_range.get();
};

}  // namespace dapl
