#include "test/traffic/plan.hpp"

#include "common/util/text.hpp"

namespace dapl::test::traffic {
namespace {

constexpr std::array opcode_names{"send",          "send with invalidate",
                                  "write",         "write with immediate data",
                                  "read",          "read to an RMR",
                                  "fetch and add", "compare and swap",
                                  "bind",          "unbind"};

constexpr std::array action_names{"post request",
                                  "post receive",
                                  "await requests",
                                  "await receives",
                                  "join",
                                  "watch request",
                                  "await the post of request",
                                  "signal",
                                  "await signal",
                                  "pause",
                                  "drain the EVDs",
                                  "stop the peer",
                                  "resume the peer",
                                  "disconnect gracefully",
                                  "disconnect abruptly",
                                  "free the endpoint",
                                  "free the request area",
                                  "free the receive area",
                                  "free the target area",
                                  "close the IA",
                                  "exit",
                                  "kill the peer"};
static_assert(action_names.size() == static_cast<std::size_t>(Action::kill_peer) + 1);

constexpr std::array mode_names{"dequeue", "wait", "timed wait", "CNO"};

const char* name_in(const auto& names, auto value) { return names.at(static_cast<std::size_t>(value)); }

}  // namespace

std::string describe(const WorkRequest& request) {
  std::string words = text("{} of {} B in {} segments", name_in(opcode_names, request.opcode),
                           request.data.size(), request.local.size());
  if (!request.is_send() && !request.is_bind()) words += text(" at {}", request.remote.offset);
  const auto note = [&](bool holds, const char* what) {
    if (holds) words += text(", {}", what);
  };
  note(request.has(DAT_COMPLETION_SUPPRESS_FLAG), "suppressed");
  note(request.has(DAT_COMPLETION_UNSIGNALLED_FLAG), "unsignalled");
  note(request.has(DAT_COMPLETION_SOLICITED_WAIT_FLAG), "solicited");
  note(request.has(DAT_COMPLETION_BARRIER_FENCE_FLAG), "fenced");
  note(request.window && !request.is_bind(), "through an RMR");
  note(request.forwards, "from the last read's memory");
  note(request.stale_key, "with a stale key");
  return words;
}

std::string describe(const ProcessPlan& process, std::size_t step) {
  if (step >= process.steps.size()) return "the end";
  const Step& it = process.steps[step];
  std::string words = text("step {}: {}", step, name_in(action_names, it.action));
  if (it.action <= Action::pause) words += text(" {}", it.number);
  words += text(", connection {}", it.connection);
  if (it.action == Action::post_request) {
    words += text(": {}", describe(process.endpoints[it.connection].requests[it.number]));
  } else if (it.action == Action::await_requests || it.action == Action::await_receives) {
    words += text(", by {}, threshold {}{}", name_in(mode_names, it.mode), it.threshold,
                  it.background ? ", in the background" : "");
  }
  return words;
}

}  // namespace dapl::test::traffic
