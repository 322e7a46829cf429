#pragma once

#include <algorithm>

#include "common/util/error.hpp"
#include "dapl/device/wqe.hpp"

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

  /// Checks the segments, and puts them, the cookie and the flags into `wqe`. A length that does not fit is
  /// saturated. Empty segments are left out: to some adapters, an SGE with a length of 0 has 2 GiB.
  DAT_RETURN fill(Wqe& wqe, DAT_COUNT max_segments) const {
    if (static_cast<unsigned>(segment_count) > static_cast<unsigned>(max_segments)) return bad_argument(2);
    if (segments == nullptr) [[unlikely]] {
      if (segment_count > 0) return bad_argument(3);
    }
    wqe.cookie = cookie;
    wqe.flags = static_cast<std::uint16_t>(flags);
    Sge* kept = wqe.first_segment();
    wqe.segment_count = static_cast<std::uint32_t>(segment_count);
    std::uint64_t length = 0;
    for (const Sge& segment : std::span(segments, static_cast<unsigned>(segment_count))) {
      const std::uint32_t size = segment.segment_length;
      if (size == 0) [[unlikely]] {
        --wqe.segment_count;
        continue;
      }
      // By field: one wide load would wait until the caller's narrow stores have reached the cache.
      kept->virtual_address = segment.virtual_address;
      kept->segment_length = size;
      kept->lmr_context = segment.lmr_context;
      ++kept;
      length += size;
    }
    wqe.length = static_cast<std::uint32_t>(std::min<std::uint64_t>(length, UINT32_MAX));
    return DAT_SUCCESS;
  }
};

}  // namespace dapl
