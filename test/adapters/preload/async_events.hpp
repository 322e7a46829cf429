#pragma once

#include "test/adapters/preload/state.hpp"

/// Adds events to the kernel's. The library has no thread: its timer makes async_fd readable, and what is due
/// happens in the caller's ibv_get_async_event.
namespace dapl::adapters {

void take_over_async_fd(Locked& state, ibv_context* context);
void give_back_async_fd(Locked& state, ibv_context* context);

/// Puts the kernel's async_fd back until destroyed: libibverbs reads it, and names it in each create.
class KernelAsyncFd {
 public:
  KernelAsyncFd(Locked& state, ibv_context* context);
  KernelAsyncFd(const KernelAsyncFd&) = delete;
  KernelAsyncFd& operator=(const KernelAsyncFd&) = delete;
  ~KernelAsyncFd() { context_->async_fd = shown_; }

 private:
  ibv_context* context_;
  int shown_;
};

/// Makes async_fd readable within a few milliseconds, to wake the caller's event loop.
void start_timer(Locked& state, ibv_context* context);
/// Queues an event that is due in a few milliseconds.
void raise_event(Locked& state, ibv_qp* queue_pair, ibv_event_type type);
/// As ibv_destroy_qp does: drops the events that have not been read, and waits until the others are
/// acknowledged.
void retire_events(Locked& state, ibv_qp* queue_pair);

}  // namespace dapl::adapters
