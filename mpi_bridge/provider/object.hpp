#pragma once

#include <unistd.h>

#include "common/util/non_copyable.hpp"
#include "common/util/use_ref.hpp"
#include "mpi_bridge/provider/boundary.hpp"

namespace dapl::bridge {

/// Base of each class `Self` that libfabric knows as a `Handle`, such as fid_ep. fi_close deletes it.
/// `Self` hides whichever of bind, control and close it has.
template <typename Self, typename Handle, std::size_t handle_class>
class Object : public Handle, public UseCounted, NonCopyable {
 public:
  static Self& of(Handle* handle) { return static_cast<Self&>(*handle); }
  static Self& of(fid_t handle) { return of(reinterpret_cast<Handle*>(handle)); }
  static bool is(fid_t handle) {
    return handle != nullptr && handle->fclass == handle_class && handle->ops == &operations;
  }

  int bind(fid_t /*other*/, std::uint64_t /*flags*/) { return -FI_ENOSYS; }
  int control(int /*command*/, void* /*argument*/) { return -FI_ENOSYS; }
  void close() { delete &of(this); }

 protected:
  explicit Object(void* context) : Handle{} { this->fid = {handle_class, context, &operations}; }

 private:
  const pid_t creator_ = getpid();

  static inline constinit fi_ops operations = table<fi_ops>([](fi_ops& ops) {
    ops.close = [](fid_t handle) {
      if (getpid() != of(handle).creator_) return 0;  // A forked child leaves its parent's threads alone.
      return at_boundary([&] {
        require(!of(handle).in_use(), FI_EBUSY, "an object cannot be closed while another depends on it");
        of(handle).close();
      });
    };
    ops.bind = [](fid_t handle, fid_t other, std::uint64_t flags) {
      return at_boundary([&] { return of(handle).bind(other, flags); });
    };
    ops.control = [](fid_t handle, int command, void* argument) {
      return at_boundary([&] { return of(handle).control(command, argument); });
    };
    ops.ops_open = unsupported;
    ops.ops_set = unsupported;
  });
};

}  // namespace dapl::bridge
