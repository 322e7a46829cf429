#pragma once

#include <functional>
#include <optional>

#include "dapl/hca/cm_thread.hpp"
#include "dapl/status/answer.hpp"

namespace dapl {

/// Answers `datinfo --pid` on the CM thread, for this user and for root. A set-uid program has no socket, nor
/// has one whose sandbox forbids it.
///
/// One datagram gets one, or none. So an asker takes no descriptor, timer or memory of ours, however slow it
/// is, and a process at its descriptor limit still answers.
class StatusSocket : NonCopyable {
 public:
  using Fill = std::function<void(status::Answer&)>;

  StatusSocket(CmThread& thread, Fill fill);

 private:
  void await_request();
  void answer_request();

  Fill fill_;
  Descriptor socket_;
  std::optional<CmThread::Watch> watch_;
};

}  // namespace dapl
