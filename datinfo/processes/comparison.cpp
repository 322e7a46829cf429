#include "datinfo/processes/comparison.hpp"

#include <algorithm>
#include <tuple>

#include "dapl/status/waits.hpp"

namespace dapl::datinfo {
namespace {

/// What stays the same while a connection is stalled.
auto standing_of(const ConnectionReport& report) {
  const status::Connection& record = report.record;
  // It may yet take more posts, so only the requests that have ended count.
  const std::uint64_t ended =
      report.traffic().messages_out + record.reads - record.requests_outstanding.value_or(0);
  const bool may_be_rnr = record.waits_for == status::waits_for::receive_or_ack.id;
  return std::tuple(may_be_rnr ? status::waits_for::receive.id : record.waits_for, ended, record.receives,
                    record.bytes_under_way, record.peer_requests);
}

Traffic<double> rates_between(const ConnectionReport& now, const ConnectionReport& before) {
  using Totals = Traffic<std::uint64_t>;
  const double seconds = std::chrono::duration<double>(now.time - before.time).count();
  const auto rate = [&](std::uint64_t Totals::*total) {
    return static_cast<double>(now.traffic().*total - before.traffic().*total) / seconds;
  };
  return {rate(&Totals::messages_out), rate(&Totals::bytes_out), rate(&Totals::messages_in),
          rate(&Totals::bytes_in)};
}

void compare(IaReport& ia, const IaReport& before) {
  const bool gets_rnr_naks = ia.rnr_naks && before.rnr_naks && *ia.rnr_naks > *before.rnr_naks;
  const auto id_of = [](const ConnectionReport& connection) { return connection.record.id; };
  for (ConnectionReport& now : ia.connections) {
    const auto earlier = std::ranges::lower_bound(before.connections, now.record.id, {}, id_of);
    if (earlier == before.connections.end() || earlier->record.id != now.record.id) continue;
    status::Connection& record = now.record;
    now.per_second = rates_between(now, *earlier);
    now.is_stalled = !record.waits_for.empty() && standing_of(now) == standing_of(*earlier);
    if (now.is_stalled && gets_rnr_naks && record.waits_for == status::waits_for::receive_or_ack.id) {
      record.waits_for = status::waits_for::receive.id;
      record.cause = std::string(status::waits_for::receive.cause) + ", to judge by the port's RNR NAKs";
    }
  }
}

}  // namespace

void compare(ProcessReport& process, const ProcessReport& before) {
  for (IaReport& ia : process.ias) {
    const auto earlier = std::ranges::find_if(before.ias, [&](const IaReport& other) {
      return other.socket == ia.socket && other.record.id == ia.record.id;
    });
    if (earlier != before.ias.end()) compare(ia, *earlier);
  }
}

}  // namespace dapl::datinfo
