#pragma once

// What the completion queues of both kinds of endpoint share.

#include <rdma/fi_eq.h>

#include <utility>

#include "mpi_bridge/provider/boundary.hpp"

namespace dapl::bridge {

struct Completion {
  fi_cq_tagged_entry entry;
  fi_addr_t source = FI_ADDR_NOTAVAIL;
  std::size_t overflow = 0;  ///< The bytes of a message that did not fit.
  int error = 0;             ///< A positive FI_E* value.
};

/// Each CQ entry format is a prefix of the next.
inline std::size_t entry_size_of(fi_cq_format format) {
  switch (format) {
    case FI_CQ_FORMAT_UNSPEC:
    case FI_CQ_FORMAT_CONTEXT:
      return sizeof(fi_cq_entry);
    case FI_CQ_FORMAT_MSG:
      return sizeof(fi_cq_msg_entry);
    case FI_CQ_FORMAT_DATA:
      return sizeof(fi_cq_data_entry);
    case FI_CQ_FORMAT_TAGGED:
      return sizeof(fi_cq_tagged_entry);
    default:
      throw Failure(FI_ENOSYS, "the format of completions is unknown");
  }
}

/// Field by field, since the structure's size depends on the caller's release.
inline void copy_failure(const Completion& failure, int provider_error, std::uint32_t api_version,
                         fi_cq_err_entry& entry) noexcept {
  entry.op_context = failure.entry.op_context;
  entry.flags = failure.entry.flags;
  entry.len = failure.entry.len;
  entry.buf = failure.entry.buf;
  entry.data = failure.entry.data;
  entry.tag = failure.entry.tag;
  entry.olen = failure.overflow;
  entry.err = failure.error;
  entry.prov_errno = provider_error;
  if (api_version < FI_VERSION(1, 5) || std::exchange(entry.err_data_size, 0) == 0) entry.err_data = nullptr;
  // `src_addr`, which older headers lack, follows.
  if (api_version >= FI_VERSION(1, 20))
    *reinterpret_cast<fi_addr_t*>(&entry.err_data_size + 1) = failure.source;
}

template <typename Queue>
ssize_t wait_and_read(fid_cq* queue, void* entries, std::size_t count, fi_addr_t* sources,
                      const void* /*threshold*/, int timeout) {
  return translating_errors([&] { return Queue::of(queue).wait_and_read(entries, count, sources, timeout); });
}

template <typename Queue>
inline constinit fi_ops_cq cq_operations = table<fi_ops_cq>([](fi_ops_cq& ops) {
  ops.read = [](fid_cq* queue, void* entries, std::size_t count) {
    return Queue::of(queue).read(entries, count, nullptr);
  };
  ops.readfrom = [](fid_cq* queue, void* entries, std::size_t count, fi_addr_t* sources) {
    return Queue::of(queue).read(entries, count, sources);
  };
  ops.readerr = [](fid_cq* queue, fi_cq_err_entry* entry, std::uint64_t) {
    return Queue::of(queue).read_error(*entry);
  };
  ops.sread = [](fid_cq* queue, void* entries, std::size_t count, const void* threshold, int timeout) {
    return wait_and_read<Queue>(queue, entries, count, nullptr, threshold, timeout);
  };
  ops.sreadfrom = wait_and_read<Queue>;
  ops.signal = [](fid_cq* queue) {
    Queue::of(queue).signal();
    return 0;
  };
  ops.strerror = [](fid_cq*, int provider_error, const void*, char* buffer, std::size_t size) {
    return copy_error_string(Queue::describe_error(provider_error), buffer, size);
  };
});

}  // namespace dapl::bridge
