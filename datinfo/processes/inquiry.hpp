#pragma once

#include <span>

#include "common/sys/descriptor.hpp"
#include "datinfo/processes/procfs.hpp"
#include "datinfo/processes/report.hpp"

namespace dapl::datinfo {

/// The requests to one HCA of a process, and its answers.
class Inquiry {
 public:
  /// `timeout` is for each answer. Throws if the socket's namespace cannot be reached.
  Inquiry(const ProcessFacts& process, std::string socket_name, std::chrono::seconds timeout);

  /// Carries all to their ends at the same time, so that their time-outs do not add up.
  static void run(std::span<Inquiry> inquiries);

  enum class State { unsent, unanswered, answered, closed, timed_out, failed };
  [[nodiscard]] State state() const { return state_; }
  [[nodiscard]] const std::string& failure() const { return failure_; }
  [[nodiscard]] pid_t process() const { return process_; }
  [[nodiscard]] const std::string& socket_name() const { return socket_name_; }
  std::vector<IaReport> take_ias() { return std::move(ias_); }

 private:
  [[nodiscard]] bool is_under_way() const { return state_ <= State::unanswered; }
  void advance(std::span<char> buffer, bool all_are_silent);
  State send_request();
  State fail(std::string cause);
  State take_answer(std::string_view datagram);

  pid_t process_;
  std::string socket_name_;
  std::chrono::seconds timeout_;
  Descriptor socket_;
  State state_ = State::unsent;
  std::string failure_;
  status::Cursor cursor_;
  std::optional<Clock::time_point> deadline_;
  std::vector<IaReport> ias_;
  std::size_t answered_objects_ = 0;
};

}  // namespace dapl::datinfo
