#pragma once

#include <mutex>

#include "dapl/device/device.hpp"

namespace dapl {

/// The template parameter of the posts and the dequeue. Each device has a struct like this one, with its own
/// final classes, so that the compiler makes one function of a whole call. This one serves any device, by
/// virtual calls.
struct AnyDevice {
  using QueuePair = dapl::QueuePair;  // The RC one.
  using CompletionQueue = dapl::CompletionQueue;
  using SharedReceiveQueue = dapl::SharedReceiveQueue;
  using Guard = std::lock_guard<BiasedLock>;
};

}  // namespace dapl
