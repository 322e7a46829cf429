#pragma once

#include <algorithm>

#include "common/util/error.hpp"
#include "dapl/core/event/wqe.hpp"

namespace dapl {

constexpr DAT_RETURN queue_is_full = failure(DAT_INSUFFICIENT_RESOURCES, DAT_RESOURCE_MEMORY);
constexpr DAT_RETURN device_refused = failure(DAT_INSUFFICIENT_RESOURCES, DAT_RESOURCE_DEVICE);

constexpr unsigned completion_flags = DAT_COMPLETION_SUPPRESS_FLAG | DAT_COMPLETION_SOLICITED_WAIT_FLAG |
                                      DAT_COMPLETION_UNSIGNALLED_FLAG | DAT_COMPLETION_BARRIER_FENCE_FLAG |
                                      DAT_COMPLETION_EVD_THRESHOLD_FLAG |
                                      DAT_COMPLETION_LMR_INVALIDATE_FENCE_FLAG;

/// The arguments that every posting call has, unchecked.
struct PostArguments {
  DAT_COUNT segment_count;
  const Sge* segments;
  DAT_DTO_COOKIE cookie;
  unsigned flags;
  int flags_position;

  [[nodiscard]] bool has(DAT_COMPLETION_FLAGS flag) const { return (flags & flag) != 0; }

  [[nodiscard]] Wqe::Report report(Opcode opcode) const {
    if (opcode == Opcode::bind && has(DAT_COMPLETION_SUPPRESS_FLAG)) return Wqe::Report::failure_only;
    return has(DAT_COMPLETION_UNSIGNALLED_FLAG) ? Wqe::Report::unsignalled_event : Wqe::Report::event;
  }

  /// UNSIGNALLED needs an endpoint that was made with that flag.
  [[nodiscard]] DAT_RETURN check_flags(DAT_COMPLETION_FLAGS of_endpoint) const {
    const unsigned refused =
        ~completion_flags | (DAT_COMPLETION_UNSIGNALLED_FLAG & ~static_cast<unsigned>(of_endpoint));
    return (flags & refused) == 0 ? DAT_RETURN{DAT_SUCCESS} : bad_argument(flags_position);
  }

  /// Checks the segments, and puts them into `wr`. A length that does not fit is saturated.
  DAT_RETURN put_segments(DAT_COUNT max_segments, WorkRequest& wr) const {
    if (segment_count < 0 || segment_count > max_segments) return bad_argument(2);
    if (segments == nullptr && segment_count > 0) return bad_argument(3);
    wr.segments = {segments, static_cast<std::size_t>(segment_count)};
    std::uint64_t length = 0;
    for (const Sge& segment : wr.segments) length += segment.segment_length;
    wr.length = static_cast<std::uint32_t>(std::min<std::uint64_t>(length, UINT32_MAX));
    return DAT_SUCCESS;
  }
};

}  // namespace dapl
