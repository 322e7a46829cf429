// Running processes, for people.

#include <pwd.h>
#include <unistd.h>

#include <array>
#include <ctime>

#include "datinfo/layout.hpp"
#include "datinfo/processes/report.hpp"

namespace dapl::datinfo {
namespace {

std::string as_size(double bytes) {
  constexpr std::array units{"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
  std::size_t unit = 0;
  for (; bytes >= 1024 && unit + 1 < units.size(); ++unit) bytes /= 1024;
  return text("{:.{}f} {}", bytes, unit == 0 ? 0 : 1, units.at(unit));
}

std::string counted(std::uint64_t count, std::string_view noun) {
  return text("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string as_cell(const std::optional<std::uint64_t>& number) {
  return number ? std::to_string(*number) : "";
}

template <typename Number>
Words cells_of(const Traffic<Number>& traffic) {
  const auto count = [](Number messages) { return text("{:.0f}", static_cast<double>(messages)); };
  return {count(traffic.messages_out), as_size(static_cast<double>(traffic.bytes_out)),
          count(traffic.messages_in), as_size(static_cast<double>(traffic.bytes_in))};
}

std::string peer_of(const status::Connection& record) {
  if (record.peer.empty()) return "";
  return text("{} {}{}", record.role == "active" ? "to" : "from", record.peer,
              record.peer_pid ? text(", pid {}", *record.peer_pid) : "");
}

std::string link_of(const status::Connection& record) {
  if (record.link == "shared_memory") return "shared memory";
  return record.link == "tcp" ? "TCP" : record.link == "udp" ? "UDP" : record.link;
}

Words row_of(const ConnectionReport& connection, bool shows_rates) {
  const status::Connection& record = connection.record;
  Words row{std::to_string(record.id), peer_of(record), as_cell(record.qualifier), record.state,
            link_of(record)};
  const Words traffic = !shows_rates            ? cells_of(connection.traffic())
                        : connection.per_second ? cells_of(*connection.per_second)
                                                : Words(4);
  row.insert(row.end(), traffic.begin(), traffic.end());
  row.push_back(as_cell(record.requests_outstanding));
  row.push_back(as_cell(record.receives_posted) +
                (record.has_srq && record.receives_posted ? " in SRQ" : ""));
  return row;
}

std::string connections_of(const IaReport& ia, bool shows_rates) {
  const std::string per = shows_rates ? "/S" : "";
  std::vector<Words> rows{{"ID", "PEER", "QUALIFIER", "STATE", "LINK", "OUT" + per, "BYTES" + per, "IN" + per,
                           "BYTES" + per, "REQUESTS", "RECEIVES"}};
  std::string notes;
  std::uint64_t unconnected = 0;
  for (const ConnectionReport& connection : ia.connections) {
    const status::Connection& record = connection.record;
    if (record.state == "unconnected") {
      ++unconnected;
      continue;
    }
    rows.push_back(row_of(connection, shows_rates));
    const char* verb = connection.is_stalled      ? "is stalled"
                       : record.waits_for.empty() ? "has ended"
                                                  : "waits";
    if (!record.cause.empty()) notes += line("    connection {} {}: {}", record.id, verb, record.cause);
  }
  if (unconnected > 0) notes += line("    {}", counted(unconnected, "unconnected endpoint"));
  return (rows.size() > 1 ? table(rows, "    ") : "") + notes;
}

std::string text_of(const IaReport& ia, bool shows_rates) {
  const status::Ia& record = ia.record;
  std::string out = line("  IA {}: {} on {}{} at {}", record.entry, record.provider, record.device,
                         record.port ? text(" port {}", *record.port) : "", record.address) +
                    line("    {} registered in {}{}", as_size(static_cast<double>(record.registered_bytes)),
                         counted(record.regions, "region"),
                         record.events ? text("; {} to dequeue", counted(*record.events, "event")) : "");
  for (const status::Listener& listener : ia.listeners)
    out += line("    listens on qualifier {} (port {})", listener.qualifier, listener.port);
  return out + connections_of(ia, shows_rates);
}

std::string name_of_user(uid_t user) {
  const passwd* account = getpwuid(user);
  return account != nullptr ? account->pw_name : std::to_string(user);
}

std::string text_of(const ProcessReport& process, bool shows_rates) {
  std::string heading = text("Process {}", process.id);
  if (!process.name.empty()) heading += text(" ({})", process.name);
  if (process.user && *process.user != getuid()) heading += " of user " + name_of_user(*process.user);
  if (process.rank) heading += text(", rank {}", *process.rank);
  if (process.problem) heading += ": " + process.problem->cause;
  std::string out = line("{}", heading);
  for (const IaReport& ia : process.ias) out += text_of(ia, shows_rates);
  return out;
}

std::string time_of_day(std::chrono::system_clock::time_point time) {
  const std::time_t seconds = std::chrono::system_clock::to_time_t(time);
  std::tm local{};
  localtime_r(&seconds, &local);
  return line("{:02}:{:02}:{:02}", local.tm_hour, local.tm_min, local.tm_sec);
}

}  // namespace

std::string text_of(const ProcessesReport& report) {
  Words parts;
  for (const ProcessReport& process : report.processes) parts.push_back(text_of(process, report.is_watched));
  const std::string all = parts.empty() ? "No process has an IA open.\n" : joined(parts, "\n");
  return report.is_watched ? time_of_day(report.time) + all + '\n' : all;
}

}  // namespace dapl::datinfo
