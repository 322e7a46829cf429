#include "datinfo/generated_conf.hpp"

#include <algorithm>

#include "common/util/text.hpp"
#include "common/util/words.hpp"

namespace dapl::datinfo {
namespace {

constexpr std::string_view scm = "libdaploscm.so.2";
constexpr std::string_view cma = "libdaplofa.so.2";
constexpr std::string_view ucm = "libdaploucm.so.2";

std::string in_quotes(std::string_view field) {
  std::string out;
  for (const char c : field) out += c == '"' || c == '\\' ? text("\\{}", c) : text("{}", c);
  return text("\"{}\"", out);
}

std::string entry_line(const std::string& name, std::string_view library, const std::string& device) {
  const bool is_plain = name.find_first_of(" \"") == std::string::npos;
  return text("{} u2.0 nonthreadsafe default {} dapl.2.0 {} \"\"\n", is_plain ? name : in_quotes(name),
              library, in_quotes(device));
}

/// The names follow OFA DAPL's, so that job scripts go on working.
std::string lines_for(const RdmaPort& port) {
  const char* kind = port.is_iwarp ? "iWARP" : port.link_layer == "Ethernet" ? "RoCE" : "InfiniBand";
  std::string lines =
      text("\n# Port {} of {}: {}, {}.\n", port.number, printable(port.device), kind, port.state);
  const auto line_of_port = [&](char letter, std::string_view library) {
    return entry_line(text("ofa-v2-{}-{}{}", port.device, port.number, letter), library,
                      text("{} {}", port.device, port.number));
  };
  if (!port.is_iwarp) lines += line_of_port('s', scm);
  for (const std::string& interface : port.interfaces)
    lines += entry_line("ofa-v2-" + interface, cma, interface + " 0");
  if (!port.is_iwarp) lines += line_of_port('u', ucm);
  return lines;
}

}  // namespace

GeneratedConf generate_conf(std::vector<RdmaPort> ports) {
  // A program that is given no name takes the first entry that opens, and an entry opens even if its port is
  // down.
  std::stable_partition(ports.begin(), ports.end(),
                        [](const RdmaPort& port) { return port.state == "ACTIVE"; });
  std::string conf = "# This machine's adapters, as datinfo --conf found them.\n";
  if (!std::ranges::all_of(ports, &RdmaPort::is_iwarp))
    conf += "\n# The best active InfiniBand or RoCE port.\n" + entry_line("dapl-verbs", scm, "auto 1");
  for (const RdmaPort& port : ports) conf += lines_for(port);
  conf += "\n# The software device: on the host's main address, and on loopback only.\n" +
          entry_line("dapl-soft", scm, "soft auto") + entry_line("dapl-local", scm, "soft lo");
  return {std::move(ports), std::move(conf)};
}

}  // namespace dapl::datinfo
