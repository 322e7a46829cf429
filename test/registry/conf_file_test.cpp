// Finding dat.conf, and the one that we ship.

#include <sys/stat.h>

#include <set>
#include <sstream>

#include "common/util/text.hpp"
#include "dat_registry/conf/file.hpp"
#include "test/support/catch.hpp"
#include "test/support/paths.hpp"
#include "test/support/process.hpp"
#include "test/support/temporary_folder.hpp"

namespace dapl::test {
namespace {

const std::string line = "a u2.0 nonthreadsafe default l v.2.0 d\n";

/// A file's entries and errors as text, with their line numbers.
std::string meaning_of(const conf::File& file) {
  std::string out = file.failure;
  for (const conf::Entry& entry : file.contents.entries)
    out += text("{}|{}|{}|{}\n", entry.line, entry.key.name, entry.library, entry.device);
  for (const conf::SkippedLine& skipped : file.contents.skipped) out += describe(file, skipped) + '\n';
  return out;
}

void run_in(const TemporaryFolder& folder, const std::string& command) {
  const Outcome outcome = run({"env", "--chdir", folder.path(), "sh", "-c", command}, path_only());
  CAPTURE(command, outcome.err);
  REQUIRE(outcome.status == 0);
}

TEST_CASE("the install's own dat.conf is looked for first, then the system's two", "[file]") {
  const auto paths = conf::standard_paths("/opt/a/b/lib");
  REQUIRE(paths.size() >= 3);
  CHECK(paths.front() == "/opt/a/b/etc/dat.conf");
  CHECK(paths[paths.size() - 2] == "/etc/dat.conf");
  CHECK(paths.back() == "/etc/rdma/dat.conf");
}

TEST_CASE("the first file that exists is read", "[file]") {
  TemporaryFolder folder;
  const std::string absent = folder.path() / "absent";
  const std::string present = folder.write("present", line);
  const std::string empty = folder.write("empty", "");

  const conf::File file = conf::read_first({absent, present + "/below", present, empty});
  CHECK(file.path == present);
  CHECK(file.failure.empty());
  CHECK(file.contents.entries.size() == 1);
  CHECK(conf::read_first({empty, present}).path == empty);
  CHECK(conf::read_first({absent, absent + "2"}).failure ==
        "cannot read " + absent + ": No such file or directory; " + absent + "2: No such file or directory");
}

TEST_CASE("a file that cannot be dat.conf is refused, and no other stands in", "[file]") {
  TemporaryFolder folder;
  const std::string good = folder.write("good", line);
  const std::string pipe = folder.path() / "pipe";
  REQUIRE(mkfifo(pipe.c_str(), 0600) == 0);
  CHECK_THAT(conf::read_first({pipe, good}).failure, contains("not a regular file"));
  CHECK_THAT(conf::read_first({folder.path(), good}).failure, contains("not a regular file"));

  const std::string largest = std::string(conf::max_file_size - line.size(), '\n') + line;
  CHECK(conf::read_first({folder.write("largest", largest)}).contents.entries.size() == 1);
  CHECK_THAT(conf::read_first({folder.write("large", largest + "\n"), good}).failure,
             contains("limit of 1048576 bytes"));
}

TEST_CASE("a file in another encoding is read whole after the iconv command that its message gives",
          "[file]") {
  const auto [encoding, mark, cause] = GENERATE(table<std::string, std::string, std::string>({
      {"UTF-16LE", "\ufeff", "it has NUL bytes"},
      {"UTF-16BE", "\ufeff", "it has NUL bytes"},
      {"UTF-16LE", "", "it has NUL bytes"},
      {"UTF-16BE", "", "it has NUL bytes"},
      {"WINDOWS-1252", "", ":2: line skipped: field 1 has bytes that are not UTF-8"},
  }));
  CAPTURE(encoding, mark);
  const std::string shipped = read_file(paths::source() / "dat.conf");
  TemporaryFolder folder;
  const conf::File clean = conf::read_first(
      {folder.write("clean", "\nrack-7 u2.0 nonthreadsafe default l v.2.0 \"mlx5_3 1\"\n" + line + shipped)});
  folder.write("typed",
               mark + "# Ren\u00e9e\u2019s\r\nrack\u20137 u2.0\u00a0nonthreadsafe default \u2018l\u2019 " +
                   "v.2.0 \u201cmlx5_3\u00a01\u201d\r\n" + line + shipped);
  run_in(folder, text("iconv -f UTF-8 -t {} <typed >OLD", encoding));

  const conf::File old = conf::read_first({folder.path() / "OLD"});
  const std::string message = old.error != 0 ? old.failure : describe(old, old.contents.skipped.at(0));
  REQUIRE_THAT(message, contains(cause) && contains(": iconv "));
  std::string command = message.substr(message.find("iconv "));
  // As the manual says: with no mark, only the user knows the byte order.
  if (encoding == "UTF-16BE" && mark.empty()) command.insert(command.find(" -t"), "BE");
  run_in(folder, command);
  CHECK(meaning_of(conf::read_first({folder.path() / "NEW"})) == meaning_of(clean));
}

TEST_CASE("stray NUL bytes cost a file only their line", "[file]") {
  TemporaryFolder folder;
  const conf::File file = conf::read_first({folder.write("padded", line + std::string(100, '\0'))});
  CHECK(meaning_of(file).starts_with(text("1|a|l|d\n{}:2: line skipped: field 1 has NUL bytes", file.path)));
}

TEST_CASE("the shipped dat.conf has hardware first and software last", "[file]") {
  const std::string bytes = read_file(paths::source() / "dat.conf");
  const auto [entries, skipped] = conf::parse(bytes);
  CHECK(skipped.empty());
  REQUIRE(entries.size() > 3);
  CHECK(entries.front().key.name == "dapl-verbs");
  CHECK(entries[entries.size() - 2].key.name == "dapl-soft");
  CHECK(entries.back().key.name == "dapl-local");

  std::set<std::string> names;
  for (const conf::Entry& entry : entries) names.insert(entry.key.name);
  CHECK(names.size() == entries.size());
}

TEST_CASE("the shipped dat.conf has the reference's scm, cma and ucm lines, byte for byte", "[reference]") {
  // Boot scripts edit them by exact-text substitution.
  const std::string ours = read_file(paths::source() / "dat.conf");
  std::istringstream theirs(read_file(paths::reference().conf));
  int compared = 0;
  for (std::string entry; std::getline(theirs, entry);) {
    if (entry.find(" libdapl") == std::string::npos || entry.find(" libdaplomcm.") != std::string::npos)
      continue;
    CHECK_THAT(ours, contains("\n" + entry + "\n"));
    ++compared;
  }
  CHECK(compared > 0);
}

}  // namespace
}  // namespace dapl::test
