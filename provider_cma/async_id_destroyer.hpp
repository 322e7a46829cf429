#pragma once

#include <atomic>
#include <thread>

#include "common/sys/thread.hpp"
#include "provider_cma/channel.hpp"

namespace dapl::cma {

/// Destroys an id on a thread of its own. On iWARP, rdma_destroy_id blocks until the driver has ended a
/// pending connect: for up to a minute.
class AsyncIdDestroyer : NonCopyable {
 public:
  /// If no thread can be started, destroys the id on the calling thread, and throws.
  explicit AsyncIdDestroyer(Id id) : id_(std::move(id)) {
    id_->context = nullptr;
    thread_ = start_thread("dapl-cm-close", [this] {
      id_.reset();
      done_ = true;
    });
  }
  ~AsyncIdDestroyer() { thread_.join(); }

  [[nodiscard]] bool is_done() const { return done_; }

 private:
  Id id_;
  std::atomic<bool> done_{false};
  std::thread thread_;
};

}  // namespace dapl::cma
