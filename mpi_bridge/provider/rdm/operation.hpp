#pragma once

#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <boost/smart_ptr/intrusive_ref_counter.hpp>

#include "common/util/non_copyable.hpp"
#include "mpi_bridge/provider/rdm/packet.hpp"

namespace dapl::bridge::rdm {

/// Under the engine's lock, a count need not be atomic.
template <typename T>
using Counted = boost::intrusive_ref_counter<T, boost::thread_unsafe_counter>;

/// A transfer of the program's that outlasts its post. Each work request and each awaited reply that it
/// consists of holds a reference, and the last to end finishes it.
class Operation : public Counted<Operation>, NonCopyable {
 public:
  using Ref = boost::intrusive_ptr<Operation>;

  virtual ~Operation() = default;

  /// Ends one part, with a positive FI_E* value or 0. The reference may be null.
  static void end(Ref&& ended, int error) noexcept {
    const Ref part = std::move(ended);
    if (!part) return;
    if (part->error_ == 0) part->error_ = error;
    if (part->use_count() == 1) part->finish(part->error_);
  }  // NOLINT(clang-analyzer-cplusplus.NewDeleteLeaks): it does not follow the count.

  virtual void on_reply(Payload /*fetched*/) noexcept {}

 private:
  virtual void finish(int error) noexcept = 0;

  int error_ = 0;
};

}  // namespace dapl::bridge::rdm
