// datinfo where it needs no RDMA device.

#include <regex>
#include <set>

#include "datinfo/generated_conf.hpp"
#include "test/datinfo/harness.hpp"

namespace dapl::test {
namespace {

const std::string local = scm_entry("local", "soft lo");

std::set<std::string> all_matches(const std::string& content, const char* pattern) {
  const std::regex expression(pattern);
  return {std::sregex_token_iterator(content.begin(), content.end(), expression, 1), {}};
}

TEST_CASE("with no argument, datinfo names the file and what works, and groups the rest", "[soft]") {
  const Datinfo datinfo(scm_entry("gone1", "nosuch_0 1") + cma_entry("gone2", "nosuch0 0") + local +
                        scm_entry("gone3", "nosuch_1 1") + entry("typo", "libdaplscm.so.2", "soft lo") +
                        "cut u2.0\n" + local);
  const Outcome outcome = datinfo();
  CHECK(outcome.status == 0);
  CHECK(outcome.err.empty());
  const std::string out = squeezed(outcome.out);
  CHECK(out.starts_with("dat.conf: " + datinfo.conf + "\n"));
  CHECK_THAT(out, contains("ADDRESS\n local scm soft 1 ACTIVE software lo 127.0.0.1\n\n"));
  CHECK_THAT(out, contains("No such RDMA device or port (2):\n gone1 gone3\n What to do: "));
  CHECK_THAT(out, contains("No such network interface or address (1):\n gone2\n"));
  CHECK_THAT(out, contains("Library not found (1):\n typo: the library libdaplscm.so.2 is not installed\n"));
  CHECK_THAT(out, contains(datinfo.conf + ":6: line skipped: it has 2 of the 8 fields"));

  const std::string json = datinfo({"--json"}).out;
  CHECK(all_matches(json, R"re("reason": "(\w+)")re") ==
        std::set<std::string>{"no_device", "no_interface", "no_library"});
  CHECK_THAT(json, has_member("file", datinfo.conf) && has_member("address", "127.0.0.1") &&
                       contains("\"line\": 6,"));
}

TEST_CASE("datinfo fails if no entry works, or there is no file", "[soft]") {
  Datinfo datinfo(scm_entry("gone", "nosuch_0 1"));
  Outcome outcome = datinfo();
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.out, contains("No entry works"));

  datinfo.environment["DAT_OVERRIDE"] = "/nonexistent/dat.conf";
  outcome = datinfo();
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.out, contains("/nonexistent/dat.conf: No such file") && contains("DAT_OVERRIDE"));
  datinfo.check_fails("gone", "no_file", "/nonexistent/dat.conf");
}

TEST_CASE("with no variable set, datinfo names the files that libdat2 reads, and the one behind an entry",
          "[soft]") {
  const std::string own = std::filesystem::canonical(paths::build().lib / "../etc/dat.conf");
  TemporaryFolder etc;
  Datinfo datinfo("");
  datinfo.environment.erase("DAT_OVERRIDE");
  datinfo.launcher = {"unshare", "--mount", "sh", "-c", R"(mount --bind "$0" /etc && exec "$@")", etc.path()};
  const Outcome alone = datinfo();
  CHECK(alone.out.starts_with(text("dat.conf: {}\n", own)));
  CHECK_THAT(squeezed(alone.out), contains("\n dapl-local scm soft") && !contains("that it lacks"));
  CHECK_THAT(datinfo({"--json"}).out, contains("\"shipped_file\": null"));

  etc.write("dat.conf", "\n" + scm_entry("dapl-verbs", "soft lo"));
  CHECK(datinfo().out.starts_with(
      text("dat.conf: /etc/dat.conf\n  and, for the names that it lacks: {}\n", own)));
  CHECK_THAT(squeezed(datinfo({"dapl-verbs"}).out), contains(": works\n defined at: /etc/dat.conf:2\n"));
  CHECK_THAT(squeezed(datinfo({"dapl-local"}).out), contains(": works\n defined at: " + own + ':'));
  CHECK_THAT(datinfo({"--json", "dapl-local"}).out, has_member("file", "/etc/dat.conf") &&
                                                        has_member("shipped_file", own) &&
                                                        has_member("file", own));
}

TEST_CASE("an entry that works has its attributes, and the line and library that served", "[soft]") {
  Datinfo datinfo(entry("local", "libabsent.so", "first") + scm_entry("local", "SOFT lo"));
  datinfo.environment["DAPL_WR_MAX"] = "500";
  const Outcome outcome = datinfo({"local"});
  CHECK(outcome.status == 0);
  CHECK(outcome.out.starts_with("local: works\n"));
  CHECK_THAT(squeezed(outcome.out), contains("defined at: " + datinfo.conf + ":2\n") &&
                                        contains("/lib/libdaploscm.so.2\n") &&
                                        contains("max_dto_per_ep: 500\n") && contains("DAT_IB_UD: TRUE\n"));
  CHECK_THAT(datinfo({"local", "--json"}).out, contains("\"works\": true") &&
                                                   contains("\"max_dto_per_ep\": 500,") &&
                                                   contains("\"problem\": null"));
}

TEST_CASE("an entry that fails has its cause, what to do, and the entries that work", "[soft]") {
  const Outcome outcome = Datinfo(local)({"locl"});
  CHECK(outcome.status == 1);
  CHECK(outcome.out.starts_with("locl: does not work: No such entry\n"));
  CHECK_THAT(squeezed(outcome.out), contains("the nearest name is local\n what to do: Correct the name") &&
                                        contains("these work: local\n") &&
                                        contains("DAT_NAME_NOT_REGISTERED"));
}

TEST_CASE("the registry's reasons are told apart", "[soft]") {
  const Datinfo datinfo(local + scm_entry("rack7", "nosuch_0 1") + entry("absent", "libabsent.so.2", "d 1") +
                        entry("junk", "/dev/null", "d 1") + entry("other", "libm.so.6", "d 1") +
                        "old u1.1 nonthreadsafe default libdaplcma.so.1 dapl.1.1 \"ib0 0\" \"\"\n"
                        "safe u2.0 threadsafe default libdaploscm.so.2 dapl.2.0 \"soft lo\" \"\"\n"
                        "hidden u2.0 nonthreadsafe nondefault libdaploscm.so.2 dapl.2.0 \"soft lo\" \"\"\n"
                        "cut u2.0 nonthreadsafe default libdaploscm.so.2 dapl.2.0 \"soft\n");
  datinfo.check_fails("RACK7", "no_entry", "the nearest name is rack7");
  datinfo.check_fails("nosuch_0", "no_entry", "the nearest name is rack7");
  datinfo.check_fails("absent", "no_library", "libabsent.so.2 is not installed");
  datinfo.check_fails("junk", "bad_library", "/dev/null does not load");
  datinfo.check_fails("other", "bad_library", "no function dat_provider_init");
  datinfo.check_fails("old", "version", "dat.conf:6: the entry offers API version 1.1");
  datinfo.check_fails("safe", "thread_safety", "is threadsafe, but the program asks for nonthreadsafe");
  datinfo.check_fails("hidden", "withheld", "nondefault");
  datinfo.check_fails("cut", "bad_line", "dat.conf:9: line skipped: field 7");
}

TEST_CASE("for mcm, datinfo names the entry to use instead", "[soft]") {
  // With a path, so that none is found on a machine that has OFA DAPL.
  constexpr std::string_view mcm = "/nonexistent/libdaplomcm.so.2";
  const Datinfo own(entry("twin", mcm, "mlx4_0 2") + scm_entry("one", "mlx4_0 1") +
                    scm_entry("two", "mlx4_0  2") + entry("alone", mcm, "mlx4_1 1"));
  own.check_fails("twin", "not_shipped", "no mcm provider here, so use the entry two");
  own.check_fails("alone", "not_shipped", "no mcm provider here, so name libdaploscm.so.2 on line 4");

  const Datinfo shipped(read_file(paths::build().conf));
  shipped.check_fails("ofa-v2-mlx5_0-1m", "not_shipped",
                      "mcm provider here, so use the entry ofa-v2-mlx5_0-1s");
  shipped.check_fails("ofa-v2-mthca0-2m", "not_shipped", "use the entry ofa-v2-mthca0-2");
  shipped.check_fails("ofa-v2-scif0-u", "no_device", "there is no RDMA device scif0");
  shipped.check_fails("ofa-v2-mcm-1", "not_shipped", "mcm provider here, so use the entry dapl-verbs");
  shipped.check_fails("ofa-v2-ibm", "no_entry", "the nearest name is ofa-v2-ib0");
}

TEST_CASE("the providers' reasons are told apart", "[soft]") {
  Datinfo datinfo(scm_entry("device", "nosuch_0 1") + scm_entry("blank", "") + cma_entry("unset", " 0") +
                  scm_entry("port", "mlx5_0 left") + scm_entry("netdev", "lo 1") +
                  cma_entry("ib", "nosuch0 0") + scm_entry("foreign", "soft 192.0.2.77") +
                  scm_entry("eth", "soft eth7") + scm_entry("main", "soft Auto"));
  datinfo.check_fails("device", "no_device", "no RDMA device nosuch_0");
  datinfo.check_fails("blank", "bad_device_string", "names no device");
  datinfo.check_fails("unset", "bad_device_string", "names no device");
  datinfo.check_fails("port", "bad_device_string", "mlx5_0 left");
  datinfo.check_fails("netdev", "bad_device_string", "lo is a network interface, as cma takes");
  datinfo.check_fails("ib", "no_interface", "no interface nosuch0");
  datinfo.check_fails("foreign", "no_interface", "192.0.2.77 is not an address of this host");
  datinfo.check_fails("eth", "no_interface", "eth7 does not exist");

  REQUIRE(run(words("ip link add eth7 type veth peer eth8")).status == 0);
  datinfo.check_fails("eth", "no_address", "eth7 has no address");
  REQUIRE(run(words("ip address add 198.18.7.1/24 dev eth7")).status == 0);
  datinfo.check_fails("eth", "port_down", "the interface eth7 is down");
  REQUIRE(run(words("ip link set eth7 up")).status == 0);
  CHECK_THAT(datinfo({"--json", "main"}).out, contains("\"works\": true") && has_member("interface", "eth7"));
  REQUIRE(run(words("ip link set eth8 up")).status == 0);
  REQUIRE(run(words("ip route add default via 198.18.7.254")).status == 0);
  CHECK_THAT(datinfo({"--json", "main"}).out, has_member("address_reason", "eth7 has the default route"));
  CHECK_THAT(squeezed(datinfo({"main"}).out), contains("chosen because: eth7 has the default route\n"));
  REQUIRE(run(words("ip link delete eth7")).status == 0);

  datinfo.environment["DAPL_SCM_NETDEV"] = "ib7";
  datinfo.check_fails("main", "bad_setting", "DAPL_SCM_NETDEV: the interface ib7 does not exist");
}

TEST_CASE("a name given twice to different devices is reported, and the first is used", "[soft]") {
  const Datinfo datinfo(local + scm_entry("local", "soft  lo ") + scm_entry("local", "soft 127.0.0.2"));
  const Outcome outcome = datinfo({"local"});
  CHECK(outcome.status == 0);
  CHECK_THAT(squeezed(outcome.out),
             contains("address: 127.0.0.1\n") &&
                 contains(text("Warnings:\n {}:3: line skipped: line 1 already gives local to \"soft lo\"\n",
                               datinfo.conf)));
}

TEST_CASE("users' text stays text", "[soft]") {
  const Datinfo datinfo(local);
  const std::string name = "a\"b\\\n\x1b[2J{}%s\xff";
  CHECK(datinfo({name}).out.starts_with("a\"b\\??[2J{}%s\xff: does not work"));
  CHECK_THAT(datinfo({"--json", name}).out, has_member("name", "a\\\"b\\\\\\n\\u001b[2J{}%s\ufffd"));
  datinfo.check_fails(std::string(300, 'x'), "no_entry", "longer than 255 bytes");
}

TEST_CASE("--env gives each setting's default, range and value", "[soft]") {
  Datinfo datinfo(local);
  datinfo.environment.insert({{"DAPL_RNR_RETRY", "10"},
                              {"DAPL_IB_MTU", "0x800"},
                              {"DAPL_SOFT_LINK", "smoke"},
                              {"DAPL_IB_PKEY", "0x18002"},
                              {"DAPL_DBG_TYPE", "-1"}});
  const std::string out = datinfo({"--env"}).out;
  CHECK_THAT(out, contains("DAPL_RNR_RETRY: 7, in place of the bad value \"10\"\n"));
  CHECK_THAT(out, contains("DAPL_SOFT_LINK: auto, in place of") && contains("range: auto|ring|tcp\n"));
  CHECK_THAT(out, contains("DAPL_IB_PKEY: 0x0, in place of") && contains("DAPL_DBG_TYPE: 0x3, in place of"));
  CHECK_THAT(out, contains("DAPL_IB_MTU: 2048\n") && contains("default: 4096; range: 256 to 4096\n"));
  CHECK_THAT(out, contains("DAPL_WR_MAX: unset\n"));
  CHECK_THAT(squeezed(datinfo({"--env", "--json"}).out),
             contains("\"name\": \"DAPL_RNR_RETRY\",\n \"default\": \"7\",\n \"range\": \"0 to 7\",\n"
                      " \"set_to\": \"10\",\n \"value\": \"7\",\n \"valid\": false,"));
  CHECK_THAT(datinfo().out, contains("DAPL_RNR_RETRY is \"10\" but should be 0 to 7; using 7\n"));
}

TEST_CASE("--env, the table of settings and the manual have the same names", "[soft]") {
  const auto listed = all_matches(Datinfo(local)({"--env", "--json"}).out, R"re("name": "(\w+)")re");
  CHECK(listed.size() > 20);
  CHECK(listed == all_matches(read_file(paths::source() / "common/util/settings.hpp"), R"re(\{"(\w+)",)re"));
  const std::string manual = read_file(paths::source() / "docs/configuration.md");
  CHECK(listed == all_matches(manual.substr(manual.find("\n## Settings")), "[|,] `((?:DAT|DAPL|FI)_\\w+)`"));
}

TEST_CASE("--conf names each port of InfiniBand, RoCE and iWARP devices", "[soft]") {
  TemporaryFolder sysfs;
  const auto add_port = [&](const std::string& device, const char* type, const char* number,
                            const char* state, const char* link_layer) {
    const std::string port = text("class/infiniband/{}/ports/{}/", device, number);
    sysfs.write(text("class/infiniband/{}/node_type", device), text("{}\n", type));
    sysfs.write(port + "state", text("{}\n", state));
    sysfs.write(port + "link_layer", text("{}\n", link_layer));
    sysfs.write(port + "gids/0", text("fe80:0000:0000:0000:0002:c903:0000:000{}\n", number));
    return port + "gid_attrs/ndevs/";
  };
  add_port("mlx4_0", "1: CA", "1", "2: INIT", "InfiniBand");
  add_port("mlx4_0", "1: CA", "2", "4: ACTIVE", "InfiniBand");
  sysfs.write("class/net/ib1/address", "80:00:02:09:fe:80:00:00:00:00:00:00:00:02:c9:03:00:00:00:02\n");
  sysfs.write("class/net/eth0/address", "00:02:c9:00:00:02\n");
  const std::string table = add_port("mlx5_0", "1: CA", "1", "4: ACTIVE", "Ethernet");
  for (const auto& [index, name] : {std::pair{"0", "eth0\n"}, {"1", "eth0\n"}, {"2", "eth0.7\n"}, {"3", ""}})
    sysfs.write(table + index, name);
  add_port("siw0", "4: RNIC", "1", "4: ACTIVE", "Ethernet");
  sysfs.write("class/infiniband/siw0/ports/1/gids/0", "5254:0012:3456:0000:0000:0000:0000:0000\n");
  sysfs.write("class/net/e\"th/address", "52:54:00:12:34:56\n");

  const conf::Contents contents = conf::parse(datinfo::generate_conf(rdma_ports(sysfs.path())).text);
  CHECK(contents.skipped.empty());
  std::string entries;
  for (const conf::Entry& one : contents.entries)
    entries += text("{}|{}|{}\n", one.key.name, one.library, one.device);
  CHECK(entries ==
        "dapl-verbs|libdaploscm.so.2|auto 1\n"
        "ofa-v2-mlx4_0-2s|libdaploscm.so.2|mlx4_0 2\n"
        "ofa-v2-ib1|libdaplofa.so.2|ib1 0\n"
        "ofa-v2-mlx4_0-2u|libdaploucm.so.2|mlx4_0 2\n"
        "ofa-v2-mlx5_0-1s|libdaploscm.so.2|mlx5_0 1\n"
        "ofa-v2-eth0|libdaplofa.so.2|eth0 0\n"
        "ofa-v2-eth0.7|libdaplofa.so.2|eth0.7 0\n"
        "ofa-v2-mlx5_0-1u|libdaploucm.so.2|mlx5_0 1\n"
        "ofa-v2-e\"th|libdaplofa.so.2|e\"th 0\n"
        "ofa-v2-mlx4_0-1s|libdaploscm.so.2|mlx4_0 1\n"
        "ofa-v2-mlx4_0-1u|libdaploucm.so.2|mlx4_0 1\n"
        "dapl-soft|libdaploscm.so.2|soft auto\n"
        "dapl-local|libdaploscm.so.2|soft lo\n");
}

TEST_CASE("--conf needs no dat.conf, and what it prints works", "[soft]") {
  const Outcome printed = Datinfo("junk\n")({"--conf"});
  CHECK(printed.status == 0);
  CHECK(Datinfo(printed.out)({"dapl-local"}).status == 0);
  CHECK_THAT(Datinfo("")({"--conf", "--json"}).out, contains("\\ndapl-local u2.0 "));
}

TEST_CASE("the command line has help, a version, and one line for a mistake", "[soft]") {
  Datinfo datinfo(local);
  const Outcome help = datinfo({"--help"});
  CHECK(help.status == 0);
  CHECK_THAT(help.out,
             contains("--conf") && contains("--env") && contains("--json") && contains("Examples:"));
  CHECK_THAT(datinfo({"--version"}).out, matches("datinfo [0-9.]+\n"));
  for (const char* wrong : {"--frob",
                            "a b",
                            "--conf --env",
                            "--env local",
                            "--check",
                            "--check --conf local",
                            "--timeout 5 local",
                            "--check --timeout 0 local",
                            "--pid",
                            "--pid x",
                            "--pid 0",
                            "--pid=-5",
                            "--pid 1 --ps",
                            "--ps local",
                            "--watch",
                            "--interval 1",
                            "--ps --count 2",
                            "--ps --interval nan",
                            "--ps --interval 0",
                            "--ps --watch --count 0"}) {
    CAPTURE(wrong);
    const Outcome outcome = datinfo(words(wrong));
    CHECK(outcome.status == 2);
    CHECK(outcome.out.empty());
    CHECK_THAT(outcome.err, matches("datinfo: .*--help\n"));
  }

  datinfo.launcher = {"sh", "-c", R"(exec "$@" >/dev/full)", "sh"};
  const Outcome full = datinfo({"--conf"});
  CHECK(full.status == 1);
  CHECK_THAT(full.err, contains("cannot write to standard output: No space"));
}

}  // namespace
}  // namespace dapl::test
