#pragma once

#include <dat2/udat.h>

#include <span>

#include "test/support/catch.hpp"

namespace dapl::test {

/// A plain DAT program that dials one of the bridge's listeners.
class DatPeer {
 public:
  DatPeer(char* entry, void* name, std::span<std::byte> private_data) {
    DAT_EVD_HANDLE asynchronous = DAT_HANDLE_NULL;
    REQUIRE(dat_ia_open(entry, 8, &asynchronous, &adapter_) == DAT_SUCCESS);
    REQUIRE(dat_pz_create(adapter_, &zone_) == DAT_SUCCESS);
    REQUIRE(dat_evd_create(adapter_, 8, nullptr, DAT_EVD_CONNECTION_FLAG, &events_) == DAT_SUCCESS);
    REQUIRE(dat_ep_create(adapter_, zone_, nullptr, nullptr, events_, nullptr, &endpoint_) == DAT_SUCCESS);
    REQUIRE(dat_ep_common_connect(endpoint_, static_cast<sockaddr*>(name), DAT_TIMEOUT_INFINITE,
                                  static_cast<DAT_COUNT>(private_data.size()),
                                  private_data.data()) == DAT_SUCCESS);
  }
  DatPeer(const DatPeer&) = delete;
  DatPeer& operator=(const DatPeer&) = delete;
  ~DatPeer() { CHECK(dat_ia_close(adapter_, DAT_CLOSE_ABRUPT_FLAG) == DAT_SUCCESS); }

  /// False if no connection event has come.
  bool take_event(DAT_EVENT& event) { return dat_evd_dequeue(events_, &event) == DAT_SUCCESS; }

  /// The bytes must outlive the peer.
  void send(std::span<std::byte> bytes) {
    DAT_LMR_HANDLE region = DAT_HANDLE_NULL;
    DAT_LMR_TRIPLET segment{reinterpret_cast<std::uintptr_t>(bytes.data()),
                            static_cast<DAT_SEG_LENGTH>(bytes.size()), 0};
    REQUIRE(dat_lmr_create(adapter_, DAT_MEM_TYPE_VIRTUAL, {.for_va = bytes.data()}, bytes.size(), zone_,
                           DAT_MEM_PRIV_LOCAL_READ_FLAG, DAT_VA_TYPE_VA, &region, &segment.lmr_context,
                           nullptr, nullptr, nullptr) == DAT_SUCCESS);
    REQUIRE(dat_ep_post_send(endpoint_, 1, &segment, {}, DAT_COMPLETION_SUPPRESS_FLAG) == DAT_SUCCESS);
  }

 private:
  DAT_IA_HANDLE adapter_ = DAT_HANDLE_NULL;
  DAT_PZ_HANDLE zone_ = DAT_HANDLE_NULL;
  DAT_EVD_HANDLE events_ = DAT_HANDLE_NULL;
  DAT_EP_HANDLE endpoint_ = DAT_HANDLE_NULL;
};

}  // namespace dapl::test
