// `datinfo --pid`, `--ps` and `--watch` as an operator runs them, on other processes.

#include <sys/syscall.h>

#include <csignal>
#include <deque>
#include <regex>

#include "test/conformance/fixture/child.hpp"
#include "test/datinfo/harness.hpp"
#include "test/support/count_of.hpp"
#include "test/support/users.hpp"

namespace dapl::test {
namespace {

struct Observing {
  /// A dapltest server that listens.
  struct Server : Process {
    explicit Server(const Datinfo& datinfo, const Arguments& launcher = {}, int qualifier = 62000)
        : Process(launcher + Arguments{paths::build().bin / "dapltest"} +
                      words(text("-T S -D dapl-local -n {}", qualifier)),
                  datinfo.environment) {
      wait_for_line("Service Point Ready");
    }
  };

  Outcome ask(pid_t process, std::string_view options = "") const {
    return datinfo(words(text("--pid {} {}", process, options)));
  }

  Datinfo datinfo{scm_entry("dapl-local", "soft lo")};
};

TEST_CASE_METHOD(Observing, "--pid shows a stuck program to people and to scripts, without keys or data",
                 "[soft]") {
  const PeerProcess stuck(4 * kib, [](PeerProcess::Self self) {
    self.region.store({std::vector<std::uint8_t>(4 * kib, 'Z')});
    self.side.ep.send({self.region.local()});
    self.parent.notify();
    self.parent.await();
  });
  Side side;
  const DAT_RMR_TRIPLET remote = stuck.connect(side);
  stuck.channel().await();

  const Outcome shown = ask(stuck.pid(), "--interval 0.01");
  CHECK(shown.status == 0);
  CHECK_THAT(squeezed(shown.out),
             matches(text("Process {} \\(datinfo_test\\)\n"
                          " IA dapl-local: SCM on soft at 127.0.0.1\n"
                          " 4.0 KiB registered in 1 region; 0 events to dequeue\n"
                          " listens on qualifier (\\d+) \\(port \\d+\\)\n"
                          " ID PEER QUALIFIER STATE LINK OUT BYTES IN BYTES REQUESTS RECEIVES\n"
                          " (\\d+) from 127.0.0.1, pid {} \\1 connected shared memory 1 4.0 KiB 0 0 B 1 0\n"
                          " connection \\2 is stalled: the peer has posted no receive\n",
                          stuck.pid(), getpid())));

  const std::string json = ask(stuck.pid(), "--interval 0.01 --json").out;
  CHECK_THAT(json, has_member("waits_for", "receive") && has_member("link", "shared_memory") &&
                       contains("\"stalled\": true") && contains("\"bytes_out\": 4096") &&
                       contains("\"problem\": null"));
  CHECK_THAT(json, !contains("ZZ") && !contains(text(": {},", remote.rmr_context)) &&
                       !contains(std::to_string(remote.virtual_address)));
}

TEST_CASE_METHOD(Observing, "--pid says why a process gives no status", "[soft]") {
  const Server server(datinfo);
  Process ended({"true"});
  ended.wait();
  const Outcome outcome = datinfo({"--json", "--pid", text("{},{},{}", ended.pid(), getpid(), server.pid())});
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.out, has_member("reason", "no_process") && has_member("reason", "no_ia") &&
                              contains("\"qualifier\": 62000"));
}

TEST_CASE_METHOD(Observing, "stopped processes give a time-out with its cause, and answer once resumed",
                 "[soft]") {
  const Child stopped([](const Channel& parent) {
    const Side side;
    parent.notify();
    parent.await();
  });
  stopped.channel().await();
  stopped.stop();
  // More than its socket queues.
  std::deque<Process> askers;
  while (askers.size() < 13)
    askers.emplace_back(Arguments{paths::build().bin / "datinfo"} +
                        words(text("--timeout 1 --pid {}", stopped.pid())));
  for (Process& asker : askers) {
    const Outcome outcome = asker.wait();
    CHECK(outcome.status == 1);
    CHECK_THAT(outcome.out, contains("no answer in 1 s: it is stopped, as by SIGSTOP or Ctrl-Z\n"));
  }
  stopped.resume();
  CHECK_THAT(ask(stopped.pid()).out, contains("1 unconnected endpoint\n"));
}

TEST_CASE_METHOD(Observing, "a process whose main thread has exited still answers", "[soft]") {
  const Child headless([](const Channel& /*parent*/) {
    const Side side;
    syscall(SYS_exit, 0);
  });
  REQUIRE(eventually([&] {
    return read_file(text("/proc/{}/status", headless.pid())).find("zombie") != std::string::npos;
  }));
  CHECK_THAT(ask(headless.pid()).out, contains("1 unconnected endpoint\n"));
}

TEST_CASE_METHOD(Observing, "--ps finds the processes of other network and PID namespaces, each once",
                 "[soft]") {
  // A host of its own, so that the other tests that are running are not asked.
  Process init(
      words("unshare --pid --kill-child --mount-proc sh -c") + Arguments{"echo ready && exec sleep infinity"},
      path_only());
  init.wait_for_line("ready");
  const Arguments on_host =
      words(text("nsenter --pid=/proc/{0}/ns/pid_for_children --mount=/proc/{0}/ns/mnt", init.pid()));
  datinfo.launcher = on_host;
  const Outcome none = datinfo({"--ps"});
  CHECK(none.status == 0);
  CHECK(none.out == "No process has an IA open.\n");

  // These end only some time after their launchers, so they keep off the qualifiers of the other cases.
  const Server plain(datinfo, on_host, 13000);
  const Server rank(datinfo, on_host + Arguments{"env", "OMPI_COMM_WORLD_RANK=7",
                                                 paths::source() / "test/support/isolate"});
  // Both have the id 1.
  const Server first(datinfo, on_host + words("unshare --pid --fork"), 5000);
  const Server second(datinfo, on_host + words("unshare --pid --fork"), 9000);
  const Outcome outcome = datinfo({"--ps"});
  CAPTURE(outcome.out, outcome.err);
  CHECK(outcome.status == 0);
  CHECK(count_of("Process ", outcome.out) == 4);
  CHECK(count_of("(dapltest), rank 7\n", outcome.out) == 1);
  CHECK(count_of("qualifier 13000", outcome.out) == 1);
  CHECK(count_of("qualifier 62000", outcome.out) == 1);
  CHECK(count_of("qualifier 5000", outcome.out) == 1);
  CHECK(count_of("qualifier 9000", outcome.out) == 1);
}

TEST_CASE_METHOD(Observing, "--watch shows rates, and ends with its process", "[soft]") {
  const Server server(datinfo);
  Process client(Arguments{paths::build().bin / "dapltest"} +
                     words("-T T -s 127.0.0.1 -D dapl-local -i 1000000000 client SR 1000 server SR 24"),
                 datinfo.environment);
  Process watch(Arguments{paths::build().bin / "datinfo"} +
                words(text("--json --watch --interval 0.05 --pid {}", client.pid())));
  const std::regex moving(R"("per_second":\{"messages_out":([1-9][0-9.]*),"bytes_out":([0-9.]+))");
  CHECK(eventually([&] {
    const std::string line = watch.wait_for_line("per_second");
    std::smatch rates;
    // A sample may fall between the counts of a message and of its bytes.
    return std::regex_search(line, rates, moving) &&
           std::abs(std::stod(rates[2]) / std::stod(rates[1]) - 1000) < 1;
  }));
  const std::string shown = ask(client.pid(), "--watch --interval 0.01 --count 3").out;
  CHECK(count_of("OUT/S", shown) == 3);

  client.kill(SIGKILL);
  const Outcome ended = watch.wait();
  CHECK(ended.status == 0);
  CHECK(count_of("no_process", ended.out) == 1);
  CHECK(ask(client.pid(), "--watch").status == 1);
}

TEST_CASE_METHOD(Observing,
                 "a user sees into its own processes and containers, and nobody into a set-uid one",
                 "[users][soft]") {
  if (!can_change_user()) skip_program("only root can act as another user");
  // An effective id that is not the real one is what the set-uid bit brings about.
  const Server set_uid(datinfo, words("setpriv --ruid 1234"), 5000);
  CHECK_THAT(ask(set_uid.pid()).out, contains("it has no IA open; or it is set-uid"));

  // The other user may be unable to read the checkout.
  const std::filesystem::path copies = datinfo.folder.path();
  for (const auto& file :
       {paths::build().bin / "datinfo", paths::build().bin / "dapltest", paths::build().lib / "libdat2.so.2",
        paths::build().lib / "libdaploscm.so.2", paths::source() / "test/support/isolate"})
    copy(file, copies);
  permissions(copies, std::filesystem::perms::all);
  datinfo.environment["LD_LIBRARY_PATH"] = copies;
  const Arguments as_user = words("setpriv --reuid 1234 --regid 1234 --clear-groups");
  Process contained(as_user + words(text("{0}/isolate {0}/dapltest -T S -D dapl-local", copies.string())),
                    datinfo.environment);
  contained.wait_for_line("Service Point Ready");
  const Server roots(datinfo);
  const auto ask_as_user = [&](pid_t process) {
    return run(as_user + words(text("{}/datinfo --pid {}", copies.string(), process)), datinfo.environment)
        .out;
  };
  CHECK_THAT(ask_as_user(contained.pid()), contains("listens on qualifier 62000"));
  CHECK_THAT(ask_as_user(roots.pid()), contains("of user root: it is another user's"));
}

}  // namespace
}  // namespace dapl::test
