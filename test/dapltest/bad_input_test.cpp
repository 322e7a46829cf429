#include <unistd.h>

#include <csignal>

#include "test/dapltest/harness.hpp"
#include "test/support/closed_pipe.hpp"
#include "test/support/temporary_folder.hpp"

namespace dapl::test {
namespace {

constexpr std::string_view unusable_entries =
    "no-library u2.0 nonthreadsafe default libabsent.so.2 dapl.2.0 \"soft lo\" \"\"\n"
    "no-device u2.0 nonthreadsafe default libdaploscm.so.2 dapl.2.0 \"absent0 1\" \"\"\n";

Dapltest with_conf(const std::filesystem::path& file) {
  Dapltest program = Dapltest::installed("");
  program.environment["DAT_OVERRIDE"] = file;
  return program;
}

}  // namespace

TEST_CASE("a bad flag is named", "[bad_input]") {
  require_failure(local().run('T', "-s 127.0.0.1 -x"), "Command line syntax error", "unknown option -x");
}

TEST_CASE("the help and the version are passes", "[bad_input]") {
  require_pass(run(local().command + words("--help")), "usage: dapltest");
  require_pass(run(local().command + words("--version")), "dapltest 0.");
}

TEST_CASE("output that is lost is a failure", "[bad_input]") {
  const Outcome outcome = run(Arguments{"sh", "-c", R"(exec "$0" --version >/dev/full)"} + local().command);
  require_failure(outcome, "", "cannot write to standard output: No space");
  require_failure(run(into_closed_pipe(STDOUT_FILENO, local().line('L', "-m 1 limit_ia")), path_only()), "",
                  "cannot write to standard output: Broken pipe");
}

TEST_CASE("a server goes on once the reader of its output has left, and says so once", "[bad_input]") {
  const std::string script = R"("$@" | { grep -m1 Ready; exec <&-; echo left; }; exit "${PIPESTATUS[0]}")";
  // In a process namespace, so that the server ends with the shell.
  Process server(words("unshare --pid --kill-child env --default-signal=PIPE bash -c") +
                     Arguments{script, "bash"} + local().line('S'),
                 path_only());
  server.wait_for_line("left");
  for (int client = 0; client < 2; ++client)
    require_pass(local().run('T', "-s 127.0.0.1 -i 10 client SR server SR"), "End of Work");
  require_pass(local().run('Q', "-s 127.0.0.1"), "Quit_Cmd");
  const Outcome outcome = server.wait();
  CHECK(outcome.status == 0);
  CHECK(outcome.err == "dapltest: cannot write to standard output: Broken pipe\n");
}

TEST_CASE("an entry that does not open fails every mode, with the cause", "[bad_input]") {
  TemporaryFolder folder;
  const Dapltest program = with_conf(folder.write("dat.conf", unusable_entries));
  for (const auto& [mode, options] : std::map<char, std::string>{{'S', ""},
                                                                 {'T', "-s 127.0.0.1 -V"},
                                                                 {'P', "-s 127.0.0.1 RW"},
                                                                 {'Q', "-s 127.0.0.1"},
                                                                 {'L', ""},
                                                                 {'F', "-f pz"}}) {
    CAPTURE(mode);
    require_failure(program.run(mode, "-D unknown " + options), "DAT_PROVIDER_NOT_FOUND", "no such entry");
    require_failure(program.run(mode, "-D no-library " + options), "DAT_PROVIDER_NOT_FOUND",
                    "libabsent.so.2");
    require_failure(program.run(mode, "-D no-device " + options), "Test Error: DAT_", "absent0");
    require_failure(program.run(mode, options), "DAT_PROVIDER_NOT_FOUND", "no entry of dat.conf opens");
  }
  require_failure(with_conf(folder.path() / "absent.conf").run('S'), "Test Error: DAT_", "dat.conf");
}

TEST_CASE("the default is the first entry that opens, also with no arguments or a script", "[bad_input]") {
  TemporaryFolder folder;
  const std::string usable = " u2.0 nonthreadsafe default libdaploscm.so.2 dapl.2.0 \"soft lo\" \"\"\n";
  const Dapltest program =
      with_conf(folder.write("dat.conf", text("{}third{}fourth{}", unusable_entries, usable, usable)));
  Process server(program.command, program.environment);
  CHECK(server.wait_for_line("Ready") == "Dapltest: Service Point Ready - third");
  const Arguments script{"-f", folder.write("script", "-T Q # The server is here.\n-s 127.0.0.1\n")};
  require_pass(run(program.command + script, program.environment), "Quit_Cmd.device_name: third");
  require_pass(server.wait(), "DT_cs_Server (third):  Exiting.");
}

TEST_CASE("a second server on one qualifier fails, and the first goes on", "[bad_input]") {
  Server server(local());
  require_failure(local().run('S'), "DAT_CONN_QUAL_IN_USE", "62000");
  server.require_clean_quit();
}

TEST_CASE("a client with no server fails", "[bad_input]") {
  require_failure(local().run('T', "-s 127.0.0.1 -V"), "DAT_CONNECTION_EVENT_NON_PEER_REJECTED",
                  "127.0.0.1, qualifier 62000: the connection was refused");
  // The empty label makes the name invalid, so no name server is asked.
  require_failure(local().run('Q', "-s no..host"), "DAT_INVALID_ADDRESS", "no..host");
}

TEST_CASE("a client gives up on a server that has stopped", "[bad_input]") {
  Server server(local());
  Process running = server.start_client('T', "-d --timeout 3 -i 4000000000 -V -P");
  running.wait_for_line("All connections are up");
  server.process().kill(SIGSTOP);
  require_failure(running.wait(), "DAT_TIMEOUT_EXPIRED", "the peer has stalled");
  require_failure(server.run_client('Q', "--timeout 1"), "DAT_CONNECTION_EVENT_TIMED_OUT", "no answer");
}

TEST_CASE("what the client's own side cannot do fails before it troubles the server", "[bad_input]") {
  Server server(local());
  require_failure(server.run_client('T', "-V server RW 8 1000"), "DAT_INVALID_PARAMETER",
                  "segments, not 1000");
  require_failure(server.run_client('T', "-V -t 2048 client RW 2147483648 client RR 2147483648"),
                  "DAT_INSUFFICIENT_RESOURCES", "MiB of memory");
  require_failure(server.run_client('P', "-R HT RW"), "DAT_MODEL_NOT_SUPPORTED", "quality of service");
  server.require_clean_quit();
}

}  // namespace dapl::test
