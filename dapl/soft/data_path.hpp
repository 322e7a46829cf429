#pragma once

#include "dapl/device/data_path.hpp"
#include "dapl/soft/queue_pair.hpp"

namespace dapl::soft {

struct DataPath : AnyDevice {
  using QueuePair = SoftQueuePair;
  using CompletionQueue = SoftCompletionQueue;
  using SharedReceiveQueue = SoftSrq;
};

}  // namespace dapl::soft
