#include "dapltest/cli/command_line.hpp"

#include "dapltest/failure.hpp"
#include "test/support/catch.hpp"
#include "test/support/temporary_folder.hpp"

namespace dapltest {
namespace {

using dapl::test::contains;

Options parse(std::string_view line) { return parse_command_line(split_words(line)); }

template <typename Kind>
Kind plan_of(const Options& options) {
  return std::get<Kind>(std::get<ClientMode>(options.mode).plan);
}

std::string repeated(std::string_view part, int times) {
  std::string whole;
  for (int i = 0; i < times; ++i) whole += part;
  return whole;
}

}  // namespace

TEST_CASE("no arguments mean a server with the defaults") {
  const Options options = parse("");
  CHECK(std::holds_alternative<ServerMode>(options.mode));
  CHECK(options.common.device.empty());
  CHECK(options.common.qualifier == 62000);
  CHECK(std::holds_alternative<ServerMode>(parse("-D name -R BE").mode));
}

TEST_CASE("a transaction's options and operations are read") {
  const Options options = parse(
      "-T T -V -d -t 2 -w 4 -i 55555 -s host -D name -n 53000 -R LL --timeout 7 "
      "client RW server RR 2048 4 client SR 1024 3 -f server SR 0 -f");
  CHECK(options.common.device == "name");
  CHECK(options.common.qualifier == 53000);
  CHECK(options.common.qos == 2);
  CHECK(options.common.debug);
  CHECK(options.common.timeout.count() == 7);
  CHECK(std::get<ClientMode>(options.mode).server == "host");
  const TransactionPlan expected{.iterations = 55555,
                                 .threads = 2,
                                 .endpoints_per_thread = 4,
                                 .validate = true,
                                 .operations = {{Side::client, Transfer::rdma_write, {4096, 1}},
                                                {Side::server, Transfer::rdma_read, {2048, 4}},
                                                {Side::client, Transfer::send, {1024, 3}, true},
                                                {Side::server, Transfer::send, {0, 1}, true},
                                                {Side::server, Transfer::send, {4096, 1}},
                                                {Side::client, Transfer::send, {4096, 1}},
                                                {Side::server, Transfer::send, {4096, 1}}}};
  CHECK(plan_of<TransactionPlan>(options) == expected);
}

TEST_CASE("every spelling of one command line gives the same plan") {
  const TransactionPlan expected{
      .iterations = 9,
      .poll = true,
      .use_cno = true,
      .reserved_service_points = true,
      .operations = {{Side::client, Transfer::send, {8, 2}, true}, {Side::server, Transfer::send, {}, true}}};
  for (const char* line : {"-T T -s h -i 9 -P -Q -r client SR 8 2 -f server SR -f",
                           "-TTransaction -sh -PQri9 client SR 8 2 -f server SR -f",
                           "client SR 8 2 -f -i 1 server SR -f -rQP -s h -i 9 -T T"}) {
    INFO(line);
    CHECK(plan_of<TransactionPlan>(parse(line)) == expected);
  }
  const Words quoted{"-TT", "-sh", "-PQri9", "client SR 8 2 -f", "server SR -f"};
  CHECK(plan_of<TransactionPlan>(parse_command_line(quoted)) == expected);
}

TEST_CASE("the mode decides what -m, -w and -f mean") {
  CHECK(plan_of<PerformancePlan>(parse("-T P -s h -m p -p 8 -i 5 RR 100 2")) ==
        PerformancePlan{5, 8, true, Transfer::rdma_read, {100, 2}});
  CHECK(plan_of<PerformancePlan>(parse("-T P -s h RW")) ==
        PerformancePlan{1000, 0xffffffff, false, Transfer::rdma_write, {4096, 1}});

  const auto limits = std::get<LimitMode>(parse("-T L -m 50 -w 4 limit_ep").mode);
  CHECK(limits.maximum == 50);
  CHECK(limits.width == 4);
  CHECK(limits.tests == Words{"limit_ep"});

  const auto functions =
      std::get<FunctionMode>(parse("-T F -f queryinfo -s h -i 1 -t 1 -v 1 case0 case17").mode);
  CHECK(functions.feature == "queryinfo");
  CHECK(functions.cases == std::vector<std::uint64_t>{0, 17});
}

TEST_CASE("the performance test has sends, atomics, both directions and a ping-pong") {
  const auto plan = [](const char* words) {
    return plan_of<PerformancePlan>(parse(text("-T P -s h {}", words)));
  };
  CHECK(plan("-bp8 SR 100 2") == PerformancePlan{1000, 8, false, Transfer::send, {100, 2}, true, false});
  CHECK(plan("FA") == PerformancePlan{.transfer = Transfer::fetch_add, .segments = {8, 1}});
  CHECK(plan("CS 8") == PerformancePlan{.transfer = Transfer::compare_swap, .segments = {8, 1}});
  CHECK(plan("RW").latency_method() == LatencyMethod::completion);
  CHECK(plan("--ping-pong RW").latency_method() == LatencyMethod::write_ping_pong);
  CHECK(plan("SR").latency_method() == LatencyMethod::send_ping_pong);
}

TEST_CASE("a sweep ends at the operation's size, or at 1 MiB") {
  const Options plain = parse("-T P -s h --sweep RW");
  CHECK(std::get<ClientMode>(plain.mode).sweep_start == 1U);
  CHECK(plan_of<PerformancePlan>(plain).segments == Segments{1048576, 1});
  const Options bounded = parse("-T P -s h --sweep=64 RR 1000 2");
  CHECK(std::get<ClientMode>(bounded.mode).sweep_start == 64U);
  CHECK(plan_of<PerformancePlan>(bounded).segments == Segments{1000, 2});
  CHECK(!std::get<ClientMode>(parse("-T P -s h RW").mode).sweep_start);
}

TEST_CASE("a script file holds the arguments") {
  dapl::test::TemporaryFolder folder;
  const std::string script =
      folder.write("good", "# -T L\r\n-T T\t-s a#b # -i 5\n-i 7 client SR -f\r\nserver SR -f\n# the end");
  for (const Words& words : {Words{"-f", script}, Words{"-f" + script}}) {
    const Options options = parse_command_line(words);
    CHECK(std::get<ClientMode>(options.mode).server == "a#b");
    CHECK(plan_of<TransactionPlan>(options).iterations == 7);
  }

  CHECK(!parse_command_line({"-f", script}).common.json);
  CHECK(parse_command_line({"-f", script, "--json"}).common.json);
  CHECK(parse_command_line({"-f", folder.write("json", "-T L --json")}).common.json);

  CHECK_THROWS_WITH(parse_command_line({"-f", script, "-d"}), contains("-d does not go with a script"));
  CHECK_THROWS_WITH(parse_command_line({"-f", folder.write("nested", "-f " + script)}),
                    contains("-f does not"));
  CHECK_THROWS_WITH(parse_command_line({"-f", folder.path() / "absent"}), contains("No such file"));
  CHECK_THROWS_WITH(parse_command_line({"-f", folder.path()}), contains("cannot read"));
  CHECK_THROWS_WITH(parse_command_line({"-f", folder.write("nul", std::string("-n 5\0x", 6))}),
                    contains("has NUL bytes"));
  CHECK_THROWS_WITH(parse_command_line({"-f", "/dev/zero"}), contains("more than 65536 bytes"));
}

TEST_CASE("a bad command line is refused, with the reason") {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"-x", "unknown option -x"},
      {"--json2", "unknown option --json2"},
      {"--js", "unknown option --js"},
      {"--json=1", "unknown option --json=1"},
      {"-T S --", "unknown option --"},
      {"-dx", "unknown option -x"},
      {"-T", "-T needs a value"},
      {"-dn", "-n needs a value"},
      {"--timeout", "--timeout needs a value"},
      {"-T X", "-T takes S, T, P, Q, L or F"},
      {"-T S -V", "-V does not go with -T S"},
      {"-T S extra", "\"extra\" does not go with -T S"},
      {"-T S -R fast", "-R takes"},
      {"-T S -n 0", "-n must be a number"},
      {"-T S --timeout=0", "--timeout must be a number"},
      {"-T Q", "-s must name the server"},
      {"-T T -s h", "both a client SR and a server SR"},
      {"-T T -s h client SR server RW", "both a client SR and a server SR"},
      {"-T T -s h -V -i 0", "-i must be a number"},
      {"-T T -s h -V -i -1", "-i must be a number"},
      {"-T T -s h -V -i 4294967296", "-i must be a number"},
      {"-T T -s h -V -t 64 -w 64", "threads times endpoints"},
      {"-T T -s h -V SR", "starts with client or server"},
      {"-T T -s h -V client", "needs SR, RW or RR; found nothing"},
      {"-T T -s h -V client SR 4k", "a segment size must be"},
      {"-T T -s h -V client SR 8 0", "a segment count must be"},
      {"-T T -s h -V client SR 2147483648 2", "moves at most"},
      {"-T T -s h -V client RW -f", "-f is for SR"},
      {"-T T -s h client SR -f server SR", "-f comes in pairs"},
      {"-T T -s h server SR -f client SR -f", "-f comes in pairs"},
      {"-T T -s h -V" + repeated(" client RW", 98), "at most 100 operations"},
      {"-T P -s h", "needs SR, RW, RR, FA or CS"},
      {"-T P -s h FA 16", "FA works on one segment of 8 bytes"},
      {"-T P -s h CS 8 2", "CS works on one segment of 8 bytes"},
      {"-T P -s h --sweep FA", "--sweep does not go with FA"},
      {"-T P -s h --ping-pong RR", "RR is a round trip by itself"},
      {"-T P -s h --ping-pong RW 0", "at least one byte"},
      {"-T T -s h -V client FA 8", "for the performance test only"},
      {"-T T -s h -V -b", "-b does not go with -T T"},
      {"-T P -s h RW RR", "takes one operation"},
      {"-T P -s h -p 0 RW", "-p must be a number"},
      {"-T P -s h -m x RW", "-m takes b or p"},
      {"-T P -s h --sweep=0 RW", "first size of a sweep must be a number from 1 to 1048576"},
      {"-T P -s h --sweep=65 RW 64", "first size of a sweep must be a number from 1 to 64"},
      {"-T P -s h --sweep RW 0", "cannot end at a size of 0"},
      {"-T T -s h -V --sweep", "--sweep does not go with -T T"},
      {"-T L limit_all", "no limit test \"limit_all\""},
      {"-T F", "-f must name the feature"},
      {"-T F -f speed", "no feature \"speed\""},
      {"-T F -f pz case3", "from 0 to 2"},
  };
  for (const auto& [line, reason] : cases) {
    INFO(line);
    CHECK_THROWS_AS(parse(line), UsageError);
    CHECK_THROWS_WITH(parse(line), contains(reason));
  }
  CHECK_THROWS_WITH(parse_command_line({"-D", ""}), contains("-D needs"));
  CHECK_NOTHROW(parse("-T T -s h -V" + repeated(" client RW", 97)));
}

}  // namespace dapltest
