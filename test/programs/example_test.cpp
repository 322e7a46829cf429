// The manual's examples, built and run as a user would.

#include "common/util/text.hpp"
#include "test/support/catch.hpp"
#include "test/support/paths.hpp"
#include "test/support/process.hpp"
#include "test/support/temporary_folder.hpp"

namespace dapl::test {

TEST_CASE("the manual's example compiles as C99 against the install, connects, sends and writes") {
  TemporaryFolder folder;
  const std::string example = folder.path() / "example";
  const paths::Tree installed = paths::prefix();
  const Outcome built =
      run(words(C_COMPILER " -std=c99 -pedantic -Wall -Wextra -Wconversion -Werror") +
              Arguments{paths::source() / "docs/example.c", "-I", installed.include, "-L", installed.lib,
                        "-ldat2", text("-Wl,-rpath,{}", installed.lib.string()), "-o", example},
          path_only());
  INFO(built.err);
  REQUIRE(built.status == 0);

  const Environment on_ipv6{
      {"DAT_OVERRIDE",
       folder.write("dat.conf", R"(ipv6 u2.0 nonthreadsafe default libdaploscm.so.2 dapl.2.0 "soft ::1")")}};
  for (const auto& [entry, address, environment] :
       {std::tuple{"dapl-local", "127.0.0.1", Environment{}}, {"ipv6", "::1", on_ipv6}}) {
    Process server({example, entry}, environment);
    const Arguments announced = words(server.wait_for_line("listening on"));
    CHECK(announced.at(2) == address);
    const Outcome client = run({example, entry, address, announced.at(3)}, environment);
    CHECK(client.err.empty());
    CHECK(client.status == 0);
    const Outcome served = server.wait();
    CHECK_THAT(served.out, contains(R"(received "a send", and found "a write")"));
    CHECK(served.err.empty());
    CHECK(served.status == 0);
  }

  // The example fails in words: the cause of a call, and the name of an event.
  CHECK_THAT(run({example, "dapl-locale"}).err,
             contains("DAT_PROVIDER_NOT_FOUND") && contains("the nearest name is dapl-local\n"));
  const Outcome refused = run({example, "dapl-local", "127.0.0.1", "5000"});
  CHECK_THAT(refused.err, contains("DAT_CONNECTION_EVENT_NON_PEER_REJECTED: the connection was refused"));
  CHECK(refused.status == 1);
}

TEST_CASE("the API page's ctypes example opens an entry, and says why another does not open") {
  const std::string page = read_file(paths::source() / "docs/api.md");
  const std::string_view fence = "```python\n";
  REQUIRE_THAT(page, contains(std::string(fence)));
  const std::size_t begin = page.find(fence) + fence.size();
  Environment environment = path_only();
  environment["LD_LIBRARY_PATH"] = paths::prefix().lib;
  const Outcome python =
      run({"python3", "-c", page.substr(begin, page.find("```", begin) - begin)}, environment);
  INFO(python.err);
  CHECK(python.status == 0);
  CHECK_THAT(python.out, contains("opened dapl-local\ncannot open \"dapl-locale\": no such entry in "));
}

}  // namespace dapl::test
