#pragma once

#include <cstddef>
#include <cstdint>

#include "dapl/verbs/owned.hpp"

namespace dapl::verbs {

/// The provider's own registered memory.
class RegisteredBuffer {
 public:
  /// `purpose` is for messages.
  RegisteredBuffer(ibv_pd* domain, std::size_t size, std::string_view purpose);

  [[nodiscard]] std::byte* data() const { return pages_.get(); }
  [[nodiscard]] std::uint32_t lkey() const { return region_->lkey; }

 private:
  struct Unmap {
    std::size_t size;
    void operator()(std::byte* start) const noexcept;
  };

  // Whole pages: after ibv_fork_init, a child lacks registered ones.
  std::unique_ptr<std::byte, Unmap> pages_;
  OwnedMr region_;
};

}  // namespace dapl::verbs
