#pragma once

#include <infiniband/verbs.h>

#include <algorithm>
#include <array>
#include <cstddef>

#include "dapl/device/work_request.hpp"

/// Work requests as libibverbs takes them.
namespace dapl::verbs {

// A consumer's segments go to the driver as they are.
static_assert(sizeof(Sge) == sizeof(ibv_sge) && offsetof(Sge, virtual_address) == offsetof(ibv_sge, addr) &&
              offsetof(Sge, segment_length) == offsetof(ibv_sge, length) &&
              offsetof(Sge, lmr_context) == offsetof(ibv_sge, lkey));

inline ibv_sge* sges_of(const WorkRequest& wr) {
  return reinterpret_cast<ibv_sge*>(const_cast<Sge*>(wr.segments.data()));
}

/// We advertise no more, whatever the adapter has.
constexpr std::uint16_t max_sges = 128;

/// To some adapters, an SGE with a length of 0 has 2 GiB.
inline bool has_empty_segment(const WorkRequest& wr) {
  if (wr.segments.size() == 1) [[likely]] {
    return wr.length == 0;
  }
  return std::ranges::count(wr.segments, 0U, &Sge::segment_length) > 0;
}

/// Calls `post` with the SGEs of `wr` that are not empty.
template <typename Post>
[[gnu::noinline]] bool without_empty_segments(const WorkRequest& wr, const Post& post) {
  std::array<ibv_sge, max_sges> kept;
  const auto copied = std::ranges::copy_if(std::span(sges_of(wr), wr.segments.size()), kept.begin(),
                                           [](const ibv_sge& sge) { return sge.length > 0; });
  return post(kept.data(), static_cast<int>(copied.out - kept.begin()));
}

/// Calls `post` with `wr` as an ibv_recv_wr.
template <typename Post>
bool as_receive(const WorkRequest& wr, const Post& post) {
  const auto with = [&](ibv_sge* sges, int count) {
    ibv_recv_wr receive{
        .wr_id = reinterpret_cast<std::uintptr_t>(wr.id), .next = nullptr, .sg_list = sges, .num_sge = count};
    return post(receive);
  };
  if (has_empty_segment(wr)) return without_empty_segments(wr, with);
  return with(sges_of(wr), static_cast<int>(wr.segments.size()));
}

/// Sets what every request has, and no more: the driver reads only what the opcode needs.
inline void begin_request(const WorkRequest& wr, ibv_send_wr& request) {
  request.wr_id = reinterpret_cast<std::uintptr_t>(wr.id);
  request.next = nullptr;
  request.sg_list = sges_of(wr);
  request.num_sge = static_cast<int>(wr.segments.size());
  request.imm_data = 0;
  request.send_flags =
      (wr.signalled ? unsigned{IBV_SEND_SIGNALED} : 0) | (wr.fenced ? unsigned{IBV_SEND_FENCE} : 0);
}

}  // namespace dapl::verbs
