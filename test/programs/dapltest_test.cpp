#include "common/util/text.hpp"
#include "test/programs/stack.hpp"
#include "test/support/catch.hpp"
#include "test/support/on_one_cpu.hpp"

namespace dapl::test {
namespace {

/// A server, and clients that take their turns with it.
class Session {
 public:
  /// Runs one client. `test` is the letter that follows -T.
  void client(char test, const std::string& options, std::initializer_list<std::string_view> wanted) {
    server_->wait_for_line("Service Point Ready");  // The server says so again after each client.
    const auto client =
        stack_.start(text("dapltest -T {} -s {} -D {} {}", test, stack_.address(), stack_.entry(), options));
    INFO("the server so far: " << server_->transcript());
    stack_.require_pass(*client, wanted);
  }

  void quit(std::string_view servers_line) {
    client('Q', "", {"Quit_Cmd.server_name:"});
    stack_.require_pass(*server_, {servers_line, "Exiting."});
  }

 private:
  Stack stack_;
  std::unique_ptr<Process> server_ = stack_.start("dapltest -T S -D " + stack_.entry());
};

}  // namespace

TEST_CASE("the reference's dapltest passes transactions, with validation") {
  Session session;
  // dapltest prints no statistics for a run of under a millisecond, hence the large messages.
  for (const char* options : {"-i 100 -t 2 -w 4 -V client SR 4096 2 server RW 65536 server SR 256",
                              "-i 20 -V client RW 256 2 server RR 512 3 server RW 65536 4 client RR 262144",
                              "-i 20 -V -r -w 2 client SR 262144 -f server SR 256 -f",
                              "-i 10 -V -P client SR 1048576 server SR 100"}) {
    session.client('T', options, {"----- Stats ----", "Total WQE"});
  }
  session.quit("Transaction Test Finished");
}

TEST_CASE("the reference's dapltest measures writes and reads", "[one_connection]") {
  const OnOneCpu together;
  Session session;
  session.client('P', "-i 20 RW 1048576", {"raw: RW, 20, 1048576, 1, "});
  session.client('P', "-i 20 RR 65536", {"raw: RR, 20, 65536, 1, "});
  session.client('P', "-i 50 -m p RW 1000 2", {"raw: RW, 50, 1000, 2, "});
  session.client('P', "-i 50 -m p RR 1000 2", {"raw: RR, 50, 1000, 2, "});
  session.quit("Finished performance test");
}

TEST_CASE("the reference's dapltest reaches its cap on every kind of object", "[local]") {
  const Stack stack;
  const auto program =
      stack.start(text("dapltest -T L -D {} -m 10 limit_ia limit_pz limit_cno limit_evd limit_ep limit_rsp "
                       "limit_psp limit_lmr limit_rpost",
                       stack.entry()));
  stack.require_pass(*program, {"IAs opened: 10", "PZs created: 10", "CNOs created: 10", "EVDs created: 10",
                                "EPs created: 10", "RSPs created: 10", "PSPs created: 10", "LMRs created: 10",
                                "recv buffers posted per EP: 10"});
}

TEST_CASE("the reference's dapltest passes its function tests", "[local]") {
  const auto [feature, last_case] = GENERATE(table<std::string, int>(
      {{"hwconn", 3}, {"endpoint", 2}, {"pz", 2}, {"mem", 4}, {"connmgt", 1}, {"queryinfo", 17}}));
  const Stack stack;
  const auto program =
      stack.start(text("dapltest -T F -s {} -D {} -f {}", stack.address(), stack.entry(), feature));
  // dapltest prints PASS even after a failed assertion, so the absence of "failed" is what counts.
  stack.require_pass(*program, {text("case: {}", last_case), "Result: PASS"});
}

}  // namespace dapl::test
