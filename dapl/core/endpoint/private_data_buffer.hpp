#pragma once

#include <algorithm>
#include <array>

#include "dapl/cm/connection_manager.hpp"

namespace dapl {

/// A peer's private data, for the consumer to point to. Zeros follow, since some programs read more than was
/// sent.
class PrivateDataBuffer {
 public:
  void assign(PrivateData data) noexcept {
    storage_.fill({});
    size_ = std::min(data.size(), storage_.size());
    std::copy_n(data.begin(), size_, storage_.begin());
  }
  std::span<std::byte> bytes() { return std::span(storage_).first(size_); }

 private:
  std::array<std::byte, private_data_capacity> storage_{};
  std::size_t size_ = 0;
};

inline DAT_EVENT connection_event(DAT_EVENT_NUMBER number, DAT_EP_HANDLE endpoint,
                                  std::span<std::byte> data) {
  DAT_EVENT event{};
  event.event_number = number;
  event.event_data.connect_event_data = {.ep_handle = endpoint,
                                         .private_data_size = static_cast<DAT_COUNT>(data.size()),
                                         .private_data = data.empty() ? nullptr : data.data()};
  return event;
}

}  // namespace dapl
