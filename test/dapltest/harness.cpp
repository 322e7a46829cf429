#include "test/dapltest/harness.hpp"

#include <utility>

#include "test/support/paths.hpp"

namespace dapl::test {
namespace {

constexpr std::string_view ready_line = "Dapltest: Service Point Ready - ";

std::string printed_address(const std::string& output) {
  constexpr std::string_view label = "Server Net Address: ";
  const std::size_t start = output.find(label);
  if (start == std::string::npos) return "198.18.0.1";  // OFA DAPL's prints none, and runs only in the guest.
  return output.substr(start + label.size(), output.find('\n', start) - start - label.size());
}

}  // namespace

Dapltest Dapltest::installed(const std::string& common_options) {
  return {{paths::prefix().bin / "dapltest"}, {}, common_options};
}

Dapltest Dapltest::in_guest(bool reference, const std::string& common_options) {
  Dapltest program = installed(common_options);
  program.environment["DAT_OVERRIDE"] = paths::guest_conf();
  if (reference) {
    program.command = {paths::reference().bin / "dapltest"};
    program.environment["LD_LIBRARY_PATH"] = paths::reference().lib;
  }
  return program;
}

Dapltest under_profile(Dapltest program, const std::string& profile) {
  program.environment["LD_PRELOAD"] = paths::adapter_profile();
  program.environment["DAPL_TEST_PROFILE"] = profile;
  return program;
}

Arguments Dapltest::line(char mode, std::string_view options) const {
  return command + words(text("-T {} {} {}", mode, common_options, options));
}

Outcome Dapltest::run(char mode, std::string_view options) const { return start(mode, options).wait(); }

Process Dapltest::start(char mode, std::string_view options) const {
  return Process(line(mode, options), environment);
}

Server::Server(const Dapltest& server, Dapltest clients, std::string_view options)
    : clients_(std::move(clients)), process_(server.start('S', options)) {
  process_.wait_for_line(ready_line);
  address_ = printed_address(process_.out());
}

Outcome Server::run_client(char mode, std::string_view options) const {
  return start_client(mode, options).wait();
}

Process Server::start_client(char mode, std::string_view options) const {
  return clients_.start(mode, text("-s {} {}", address_, options));
}

std::string Server::require_test(char mode, std::string_view options) {
  const Outcome client = run_client(mode, options);
  INFO("client: -T " << mode << ' ' << options << "\nserver: " << process_.transcript());
  require_pass(client, mode == 'T' ? "\nTotal WQE " : "\nraw: ");
  process_.wait_for_line(ready_line);
  return client.out;
}

Outcome Server::quit() {
  INFO("server: " << process_.transcript());
  require_pass(run_client('Q'), "Quit_Cmd.server_name: " + address_);
  Outcome outcome = process_.wait();
  REQUIRE_THAT(outcome.out, contains("):  Exiting.\n"));
  return outcome;
}

void Server::require_clean_quit() { require_pass(quit(), "DT_cs_Server"); }

void require_pass(const Outcome& outcome, const std::string& wanted) {
  const std::string output = outcome.out + outcome.err;
  INFO(output);
  REQUIRE(outcome.status == 0);
  REQUIRE_THAT(outcome.out, contains(wanted));
  // OFA DAPL's exit status says little, so its words for a failure count too.
  for (const char* sign : {"DAT_", "Error", " error", "Expected ", "FAIL", "mismatch", "Warning:", "Failed",
                           "bad connection", "bad disconnect", " ERR"}) {
    REQUIRE_THAT(output, !contains(sign));
  }
}

void require_failure(const Outcome& outcome, const std::string& verdict, const std::string& cause) {
  INFO(outcome.out << outcome.err);
  REQUIRE(outcome.status == 1);
  REQUIRE_THAT(outcome.out, contains(verdict));
  REQUIRE_THAT(outcome.out, !contains("Total WQE") && !contains("raw: "));
  // A provider may have logged a line of its own before it.
  REQUIRE(count_of("dapltest: ", outcome.err) == 1);
  const std::string line = outcome.err.substr(outcome.err.find("dapltest: "));
  REQUIRE_THAT(line.substr(0, line.find('\n')), contains(cause));
}

}  // namespace dapl::test
