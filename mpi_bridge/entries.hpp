#pragma once

#include <dat2/udat.h>

#include <cstddef>
#include <string>
#include <vector>

#include "common/sys/net/socket_address.hpp"

namespace dapl::bridge {

/// The provider's name in libfabric.
constexpr const char* provider_name = "dapl";

/// What the bridge needs to know of an entry of dat.conf that opens.
struct Entry {
  std::string name;
  SocketAddress address;  ///< With port 0.
  bool is_software;
  /// A send that finds no receive breaks the connection, and a completion does not say that data has arrived.
  bool is_iwarp;
  bool reads_need_remote_write;
  bool has_srq;
  std::size_t max_transfer;
  std::size_t max_depth;
  std::size_t max_segments;
  std::size_t max_events;
  std::size_t max_endpoints;
  std::size_t max_regions;
  std::size_t max_private_data;
  DAT_COUNT max_reads;
};

/// Throws std::runtime_error, with the cause, if the entry does not open.
Entry look_up_entry(const std::string& name);

/// In the order of dat.conf.
std::vector<Entry> entries_that_open();

/// Why the calling thread's last DAT call returned `status`, in words.
std::string cause_of(DAT_RETURN status);

}  // namespace dapl::bridge
