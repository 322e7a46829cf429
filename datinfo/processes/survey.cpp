#include "datinfo/processes/survey.hpp"

#include <unistd.h>

#include <algorithm>

#include "common/sys/rdma_ports.hpp"
#include "common/util/descriptor_limit.hpp"
#include "common/util/error.hpp"
#include "datinfo/processes/inquiry.hpp"
#include "datinfo/processes/procfs.hpp"

namespace dapl::datinfo {
namespace {

using ProblemKind = ProcessReport::Problem::Kind;

const ProcessReport::Problem no_process{ProblemKind::no_process,
                                        "there is no such process, or it has exited"};

/// The process makes the same test, and ignores whoever fails it.
bool would_answer_us(const ProcessFacts& process) {
  return getuid() == 0 || (process.real_user == getuid() && process.effective_user == getuid());
}

class Survey {
 public:
  explicit Survey(std::chrono::seconds timeout) : timeout_(timeout) {}

  void add(pid_t id) {
    const std::optional<ProcessFacts> facts = facts_of(id);
    ProcessReport& report = reports_[facts ? facts->id : id];
    if (report.id != 0) return;  // It has been named twice.
    if (!facts) {
      report = {.id = id, .problem = no_process};
      return;
    }
    report = {.id = facts->id, .name = facts->name, .user = facts->real_user};
    if (!would_answer_us(*facts)) {
      report.problem = {ProblemKind::other_user,
                        "it is another user's; only that user and root get an answer"};
      return;
    }
    try {
      for (std::string& name : finder_.sockets_of(*facts))
        inquiries_.emplace_back(*facts, std::move(name), timeout_);
    } catch (const Error& failure) {
      report.problem = {ProblemKind::other, failure.what()};
    }
  }

  std::vector<ProcessReport> finish() {
    Inquiry::run(inquiries_);
    for (Inquiry& inquiry : inquiries_) take_outcome(inquiry, reports_.at(inquiry.process()));
    std::vector<ProcessReport> reports;
    for (auto& [id, report] : reports_) {
      complete(report);
      reports.push_back(std::move(report));
    }
    return reports;
  }

 private:
  void take_outcome(Inquiry& inquiry, ProcessReport& report) {
    if (inquiry.state() == Inquiry::State::answered) {
      std::ranges::move(inquiry.take_ias(), std::back_inserter(report.ias));
    } else if (inquiry.state() == Inquiry::State::failed) {
      report.problem = {ProblemKind::other, inquiry.failure()};
    } else if (inquiry.state() == Inquiry::State::timed_out && is_still_open(inquiry)) {
      report.problem = {ProblemKind::timeout,
                        text("no answer in {} s: {}", timeout_.count(), cause_of_silence(report.id))};
    }
  }

  /// A request goes with a socket that is closed.
  bool is_still_open(const Inquiry& inquiry) {
    const std::optional<ProcessFacts> facts = facts_of(inquiry.process());
    return facts && std::ranges::count(later_finder_.sockets_of(*facts), inquiry.socket_name()) > 0;
  }

  static void complete(ProcessReport& report) {
    const std::optional<ProcessFacts> facts = facts_of(report.id);
    if (report.ias.empty() && !facts) report.problem = no_process;
    if (report.ias.empty() && !report.problem) {
      report.problem = {ProblemKind::no_ia,
                        "it has no IA open; or it is set-uid, or runs on OFA DAPL or an earlier release"};
    }
    const bool is_silent = report.problem && report.problem->kind == ProblemKind::timeout;
    if (facts && (is_silent ? !is_blocked_in_kernel(report.id) : !report.ias.empty()))
      report.rank = rank_of(*facts);
    for (IaReport& ia : report.ias) {
      if (ia.record.port)
        ia.rnr_naks = rdma_rnr_naks(ia.record.device, static_cast<unsigned>(*ia.record.port));
      if (facts && facts->own_id == facts->id) continue;
      // They are ids of another PID namespace.
      for (ConnectionReport& connection : ia.connections) connection.record.peer_pid.reset();
    }
  }

  std::chrono::seconds timeout_;
  StatusSocketFinder finder_;
  StatusSocketFinder later_finder_;
  std::map<pid_t, ProcessReport> reports_;
  std::vector<Inquiry> inquiries_;
};

}  // namespace

ProcessesReport survey(const std::vector<pid_t>& processes, std::chrono::seconds timeout) {
  raise_descriptor_limit();  // Each HCA that is asked takes a socket.
  Survey all(timeout);
  for (const pid_t id : processes.empty() ? all_processes() : processes) all.add(id);
  ProcessesReport report{all.finish()};
  std::erase_if(report.processes, [&](const ProcessReport& process) {
    return processes.empty() && has_nothing_to_ask(process);
  });
  return report;
}

}  // namespace dapl::datinfo
