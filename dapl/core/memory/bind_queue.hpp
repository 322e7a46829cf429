#pragma once

#include <optional>

#include "dapl/core/memory/pz.hpp"

namespace dapl {

/// Where an RMR posts its binds: an endpoint's send queue. Any thread, without the endpoint's lock.
class BindQueue {
 public:
  struct Bind {
    DAT_RMR_HANDLE rmr;
    const Pz& zone;
    MemoryWindow& window;
    const MemoryRegion* region;  // Null to unbind.
    const MrAttr& mr_attr;
    bool unbind_first;
    DAT_RMR_COOKIE cookie;
    DAT_COMPLETION_FLAGS flags;
  };
  struct PostedBind {
    DAT_RMR_CONTEXT key;
    std::uint32_t serial;
  };

  [[nodiscard]] virtual DAT_EP_HANDLE endpoint_handle() const = 0;
  /// Empty if the connection has ended, and so the bind is only flushed.
  virtual std::optional<PostedBind> post_bind(const Bind& bind) = 0;
  /// For a bind of the present connection.
  virtual bool bind_has_succeeded(std::uint32_t serial) noexcept = 0;

 protected:
  ~BindQueue() = default;
};

}  // namespace dapl
