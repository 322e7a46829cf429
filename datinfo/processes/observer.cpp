#include "datinfo/processes/observer.hpp"

#include <algorithm>
#include <thread>

#include "datinfo/processes/comparison.hpp"
#include "datinfo/processes/survey.hpp"

namespace dapl::datinfo {
namespace {

bool has_a_wait(const ProcessReport& process) {
  return std::ranges::any_of(process.ias, [](const IaReport& ia) {
    return std::ranges::any_of(ia.connections,
                               [](const ConnectionReport& one) { return !one.record.waits_for.empty(); });
  });
}

bool has_exited(const ProcessReport& process) {
  return process.problem && process.problem->kind == ProcessReport::Problem::Kind::no_process;
}

ProcessReport* find_process(ProcessesReport& report, pid_t id) {
  const auto found = std::ranges::find(report.processes, id, &ProcessReport::id);
  return found != report.processes.end() ? &*found : nullptr;
}

}  // namespace

ProcessesReport look(const Observation& observation) {
  ProcessesReport report = survey(observation.processes, observation.timeout);
  std::vector<pid_t> waiting;
  for (const ProcessReport& process : report.processes) {
    if (has_a_wait(process)) waiting.push_back(process.id);
  }
  if (waiting.empty()) return report;

  std::this_thread::sleep_for(observation.interval);
  for (ProcessReport& later : survey(waiting, observation.timeout).processes) {
    ProcessReport* process = find_process(report, later.id);
    // One that has ended meanwhile is shown as it was.
    if (process == nullptr || has_nothing_to_ask(later)) continue;
    compare(later, *process);
    *process = std::move(later);
  }
  return report;
}

void watch(const Observation& observation, const std::function<void(const ProcessesReport&)>& show) {
  const auto have_all_exited = [&](const ProcessesReport& report) {
    return !observation.processes.empty() && std::ranges::all_of(report.processes, has_exited);
  };
  ProcessesReport before = survey(observation.processes, observation.timeout);
  for (unsigned shown = 0; shown != observation.count; ++shown) {
    if (!have_all_exited(before)) std::this_thread::sleep_for(observation.interval);
    ProcessesReport report = survey(observation.processes, observation.timeout);
    report.is_watched = true;
    for (ProcessReport& process : report.processes) {
      if (const ProcessReport* earlier = find_process(before, process.id)) compare(process, *earlier);
    }
    show(report);
    if (have_all_exited(report)) return;
    before = std::move(report);
  }
}

}  // namespace dapl::datinfo
