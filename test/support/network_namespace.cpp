#include "test/support/network_namespace.hpp"

#include <sched.h>

#include <fstream>
#include <stdexcept>

#include "common/util/text.hpp"
#include "test/support/checked.hpp"
#include "test/support/paths.hpp"

namespace dapl::test {
namespace {

void ip(const NetworkNamespace& where, const std::string& command) {
  Process process(where.inside(words("ip " + command)));
  if (process.wait().status != 0) throw std::runtime_error(process.transcript());
}

void bring_up(const NetworkNamespace& host, const char* address) {
  ip(host, text("address add {}/24 dev eth0", address));
  ip(host, "link set eth0 up");
}

bool has_socket(const std::string& socket_table, std::uint16_t port, std::string_view state) {
  std::ifstream table(socket_table);
  for (std::string line; std::getline(table, line);) {
    const auto fields = words(line);  // Number, local address:port, remote address:port, state.
    if (fields.at(3) != state) continue;
    if (std::stoul(fields[1].substr(fields[1].find(':') + 1), nullptr, 16) == port) return true;
  }
  return false;
}

/// `state` is as /proc/net/tcp writes it.
void wait_for_socket(Process& process, std::uint16_t port, std::string_view state, std::string_view failure,
                     Duration limit) {
  const std::string table = text("/proc/{}/net/tcp", process.pid());
  const auto settled = [&] {
    return !process.running() || has_socket(table, port, state) || has_socket(table + '6', port, state);
  };
  if (!eventually(settled, limit) || !process.running()) {
    throw std::runtime_error(text("{} port {} after\n{}", failure, port, process.transcript()));
  }
}

}  // namespace

NetworkNamespace::NetworkNamespace()
    : holder_({paths::source() / "test/support/isolate", "sh", "-c", "echo ready && exec sleep infinity"},
              path_only()) {
  holder_.wait_for_line("ready");
}

Arguments NetworkNamespace::inside(const Arguments& arguments) const {
  return Arguments{"nsenter", "--target", text("{}", pid()), "--net", "--"} + arguments;
}

InNamespace::InNamespace(const NetworkNamespace& target) : home_(open_namespace("thread-self")) {
  checked(setns(fileno(open_namespace(text("{}", target.pid())).get()), CLONE_NEWNET), "setns");
}

InNamespace::~InNamespace() { setns(fileno(home_.get()), CLONE_NEWNET); }

InNamespace::File InNamespace::open_namespace(const std::string& process) {
  File file(std::fopen(text("/proc/{}/ns/net", process).c_str(), "re"), std::fclose);
  if (!file) throw std::runtime_error(text("cannot open the network namespace of {}", process));
  return file;
}

void wait_for_carrier(const std::string& interface) {
  const auto is_up = [&] {
    return run({"ip", "link", "show", interface}).out.find("state UP") != std::string::npos;
  };
  if (!eventually(is_up)) throw std::runtime_error(interface + " did not come up");
}

TwoHosts::TwoHosts() {
  ip(first, text("link add name eth0 type veth peer name eth0 netns {}", second.pid()));
  bring_up(first, first_address);
  bring_up(second, second_address);
  for (const NetworkNamespace* host : {&first, &second}) {
    const InNamespace entered(*host);
    wait_for_carrier("eth0");
  }
}

void wait_for_listener(Process& server, std::uint16_t port, Duration limit) {
  wait_for_socket(server, port, "0A", "nothing listens on", limit);
}

void wait_for_connection(Process& client, std::uint16_t port, Duration limit) {
  wait_for_socket(client, port, "01", "nothing has connected to", limit);
}

}  // namespace dapl::test
