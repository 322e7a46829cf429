#include "datinfo/path.hpp"

#include <arpa/inet.h>

#include <cstdio>
#include <cstdlib>
#include <future>

#include "common/util/words.hpp"
#include "dapl/verbs/discovery.hpp"
#include "datinfo/entries.hpp"
#include "datinfo/probe.hpp"
#include "provider_scm/sa/path_resolver.hpp"

namespace dapl::datinfo {
namespace {

constexpr std::chrono::seconds lookup_limit{5};

InfiniBandPort port_at(const std::string& device, unsigned long number) {
  if (device == "soft") throw std::runtime_error("the software device has no subnet administrator");
  if (number == 0 || number > UINT8_MAX)
    throw std::runtime_error(text("the entry names no port of {}", device));
  return {device, static_cast<std::uint8_t>(number)};
}

/// Opens the entry, and so the verbs device, only if the device string does not name the port.
InfiniBandPort port_of_entry(const std::string& name) {
  const auto line = line_named(name);
  if (const auto words = words_of(line ? line->device : ""); !words.empty()) {
    if (line->library.find("libdaploscm") != std::string::npos ||
        line->library.find("libdaploucm") != std::string::npos) {
      const std::string keyword = lower_case(words[0]);
      const unsigned long number = words.size() > 1 ? std::strtoul(words[1].c_str(), nullptr, 0) : 1;
      if (keyword != "auto") return port_at(keyword == "soft" ? keyword : words[0], number);
      // "auto" may select a RoCE port, which the search for an InfiniBand port would skip.
      if (const auto adapter = probe_entry(name, {}).adapter) return port_at(adapter->device, adapter->port);
      return sa::first_active_port(static_cast<unsigned>(number));
    }
    if (const auto port = rdma_port_of(words[0])) return port_at(port->device, port->number);
  }
  const EntryStatus status = probe_entry(name, {});
  if (!status.adapter) throw std::runtime_error(text("cannot open \"{}\": {}", name, status.problem->cause));
  return port_at(status.adapter->device, status.adapter->port);
}

sa::Record record_for(const InfiniBandPort& port, std::uint16_t lid) {
  std::promise<void> ended;
  const auto resolver = sa::PathResolver::create(
      port, static_cast<std::uint16_t>(setting::partition_key.get()), sa::response_timeout);
  const auto lookup = resolver->find(lid, [&] { ended.set_value(); });
  ended.get_future().wait_for(lookup_limit);
  return lookup->result();
}

/// The nominal rate; 0 for a code that is newer than this table.
std::uint64_t megabits_of(std::uint8_t rate_code) {
  constexpr std::array gigabits{0.,   0.,   2.5, 10.,  30.,  5.,   20., 40., 60.,  80.,  120., 14.,  56.,
                                112., 168., 25., 100., 200., 300., 28., 50., 400., 600., 800., 1200.};
  return rate_code < gigabits.size() ? static_cast<std::uint64_t>(gigabits.at(rate_code) * 1000) : 0;
}

std::string gid_text(const sa::Record::Gid& gid) {
  std::array<char, INET6_ADDRSTRLEN> words{};
  return inet_ntop(AF_INET6, gid.data(), words.data(), words.size());
}

std::string four_digits(double number) {
  std::array<char, 32> digits{};
  std::snprintf(digits.data(), digits.size(), "%.4g", number);
  return digits.data();
}

}  // namespace

PathReport look_up_path(std::uint16_t lid, const std::optional<std::string>& entry) {
  InfiniBandPort port = entry ? port_of_entry(*entry) : sa::first_active_port();
  port.requires_grh = verbs::has_grh_flag(port.device, port.number);
  const sa::Record record = record_for(port, lid);
  const FabricPath& path = record.path;
  const std::uint64_t rate = megabits_of(path.rate_code);
  const double lifetime_ms = 0.004096 * static_cast<double>(std::uint64_t{1} << path.lifetime_code);

  PathReport report;
  const auto add = [&](const char* label, Property property, const std::string& shown) {
    report.properties.push_back(std::move(property));
    report.text += text("{}: {}\n", label, shown);
  };
  const auto add_text = [&](const char* label, const std::string& value) {
    add(label, {lower_case(label), value}, value);
  };
  const auto add_number = [&](const char* label, std::uint64_t value) {
    add(label, {lower_case(label), value}, text("{}", value));
  };
  add_text("Device", port.device);
  add_number("Port", port.number);
  add_number("SLID", record.source_lid);
  add_number("DLID", record.destination_lid);
  add_text("SGID", gid_text(record.source_gid));
  add_text("DGID", gid_text(record.destination_gid));
  add("P_Key", {"pkey", std::uint64_t{record.partition_key}}, text("{:#x}", record.partition_key));
  add_number("SL", path.service_level);
  add_number("MTU", bytes_of_mtu(path.mtu_code));
  report.properties.push_back({"rate_code", std::uint64_t{path.rate_code}});
  add("Rate", {"rate_mbps", rate},
      rate != 0 ? four_digits(static_cast<double>(rate) / 1000) + " Gb/s" : text("code {}", path.rate_code));
  add("Packet lifetime", {"packet_lifetime", std::uint64_t{path.lifetime_code}},
      text("{} ({} ms)", path.lifetime_code, four_digits(lifetime_ms)));
  return report;
}

}  // namespace dapl::datinfo
