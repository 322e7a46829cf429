#pragma once

#include <string>
#include <string_view>

#include "common/util/text.hpp"
#include "test/support/catch.hpp"
#include "test/support/count_of.hpp"
#include "test/support/process.hpp"

namespace dapl::test {

/// One way to start a dapltest program.
struct Dapltest {
  /// The program, and whatever must stand before it.
  Arguments command;
  Environment environment;
  /// Goes right after the mode, as in "-D dapl-local".
  std::string common_options;

  /// Our dapltest, from the installed prefix, with an empty environment.
  static Dapltest installed(const std::string& common_options);
  /// Our dapltest or OFA DAPL's, each on its own libraries, with the guest's entries `scm` and `cma`.
  static Dapltest in_guest(bool reference, const std::string& common_options);

  /// `mode` is the letter that follows -T.
  [[nodiscard]] Arguments line(char mode, std::string_view options = "") const;
  [[nodiscard]] Outcome run(char mode, std::string_view options = "") const;
  [[nodiscard]] Process start(char mode, std::string_view options = "") const;
};

/// The program, on an adapter that behaves as that profile says.
Dapltest under_profile(Dapltest program, const std::string& profile);

inline Dapltest local() { return Dapltest::installed("-D dapl-local"); }

/// A server that has printed its ready line, and the way to start its clients.
class Server {
 public:
  Server(const Dapltest& server, Dapltest clients, std::string_view options = "");
  explicit Server(const Dapltest& both, std::string_view options = "") : Server(both, both, options) {}

  Process& process() { return process_; }

  /// The clients use the address that the server printed.
  [[nodiscard]] Outcome run_client(char mode, std::string_view options = "") const;
  [[nodiscard]] Process start_client(char mode, std::string_view options) const;

  /// Runs a T or a P client, requires that it passes, and waits until the server is ready for the next.
  std::string require_test(char mode, std::string_view options);
  /// Sends a quit, and returns what the server did.
  Outcome quit();
  /// As quit(), for a server that has seen nothing fail.
  void require_clean_quit();

 private:
  Dapltest clients_;
  Process process_;
  std::string address_;
};

/// Exit status 0, `wanted` on standard output, and nothing that scripts take for a failure.
void require_pass(const Outcome& outcome, const std::string& wanted);
/// Exit status 1, `verdict` on standard output, and one line of dapltest's on standard error, with `cause`.
void require_failure(const Outcome& outcome, const std::string& verdict, const std::string& cause);

}  // namespace dapl::test
