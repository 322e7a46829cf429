#pragma once

namespace dapl {

/// The kind of thing that keeps an entry from working. Whoever finds the cause says which it is, and datinfo
/// groups the entries and gives advice by it.
enum class FailureCause {
  other,
  // The registry's.
  no_file,
  no_entry,
  bad_line,
  withheld,
  version,
  thread_safety,
  no_library,
  bad_library,
  not_shipped,
  // The providers'.
  bad_device_string,
  bad_setting,
  no_device,
  no_driver,
  port_down,
  no_interface,
  no_address,
  not_rdma,
  permission,
  locked_memory,
  shortage,
};

}  // namespace dapl
