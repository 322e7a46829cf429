// The forms in which people write dat.conf.

#include "dat_registry/conf/parser.hpp"

#include <random>
#include <string>
#include <utility>

#include "common/util/text.hpp"
#include "dat_registry/conf/fields.hpp"
#include "test/support/catch.hpp"

namespace dapl::test {
namespace {

using namespace std::string_literals;
using Case = std::pair<std::string, std::string>;

const std::string head = " u2.0 nonthreadsafe default libdaploscm.so.2 dapl.2.0 ";
const std::string first = "a-1" + head + R"("mlx5_0 1" "")";
const std::string second = "b" + head + R"("ib0 0" "")";
const std::string both_read = "a-1|2.0|0|1|libdaploscm.so.2|mlx5_0 1\nb|2.0|0|1|libdaploscm.so.2|ib0 0\n";

std::string summary(const std::string& bytes) {
  const conf::Contents contents = conf::parse(bytes);
  std::string out;
  for (const conf::Entry& entry : contents.entries) {
    out += text("{}|{}.{}|{:d}|{:d}|{}|{}\n", entry.key.name, entry.key.major, entry.key.minor,
                entry.key.thread_safe, is_offered(entry), entry.library, entry.device);
  }
  for (const conf::SkippedLine& line : contents.skipped) out += text("{}: {}\n", line.line, line.cause);
  return out;
}

TEST_CASE("a line that can mean only one thing reads as the clean line", "[parser]") {
  const std::string line = GENERATE(values<std::string>({
      first,
      "# name api \\\n" + first,
      "\n  \t\n   " + first + "  ",
      "a-1\tu2.0\tnonthreadsafe   default libdaploscm.so.2 dapl.2.0\t\"mlx5_0 1\"  \"\"  # the \"left port",
      first + "# remark \\",
      first + " #" + std::string(2 * conf::max_line_size, 'x'),
      first + "\r",
      "\ufeff" + first,
      "a-1" + head + "\u201cmlx5_0 1\u201d \u201c\u201d",
      first + " # Ren\xe9"
              "e's \0"s,
      "a\u20111\u00a0" + head + "\"mlx5_0\u00a01\"\u200b \"\"",
      "a-1" + head + "'mlx5_0 1' ''",
      "a-1" + head + "\\\n    \"mlx5_0 1\" \"\"",
      "a-1 \\ \r\n u2.0 nonthreadsafe\\\r\ndefault libdaploscm.so.2 dapl.2.0 \"mlx5_0 1\"\\\r\n\"\"",
      first + " \\",
      "a-1" + head + R"("mlx5_0 1")",
      "a-1" + head + R"("mlx5_0 1" " ")",
      "a-1" + head + R"("mlx5_0 1""")",
      R"("a-1" U2.0 NonThreadSafe DEFAULT "libdaploscm.so.2" acme.2.0 "mlx5_0 1" "")",
  }));
  CAPTURE(line);
  CHECK(summary(line + "\n" + second + "\n") == both_read);
}

TEST_CASE("the whole file may have other line ends", "[parser]") {
  CHECK(summary(first + "\n" + second) == both_read);
  CHECK(summary(first + "\r" + second + "\r") == both_read);
  CHECK(summary(first + "\r\n\ufeff" + second + "\r\n\x1a") == both_read);
}

TEST_CASE("fields keep what is theirs", "[parser]") {
  CHECK(summary(R"(rack#7 u1.2 threadsafe default "/opt/my libs/x.so" v.1.2 "a \"b\" \\ # c " "")") ==
        "rack#7|1.2|1|1|/opt/my libs/x.so|a \"b\" \\ # c \n");
  CHECK(summary("a k2.0 threadsafe default x v.1.2 192.0.2.7") == "a|2.0|1|0|x|192.0.2.7\n");
  CHECK(summary(R"(a u2.0 threadsafe nondefault x v.1.2 " 0")") == "a|2.0|1|0|x| 0\n");
  CHECK(summary("\u00e0\u4e2d\U0001f600 u2.0 threadsafe default x v.1.2 d") ==
        "\u00e0\u4e2d\U0001f600|2.0|1|1|x|d\n");
}

TEST_CASE("a damaged line is skipped alone, with its number and the cause", "[parser]") {
  const auto [line, cause] = GENERATE(values<Case>({
      {"x" + head + "\"mlx5_0 1", "field 7 has a quote that is never closed"},
      {"x" + head + "\"mlx5_0 1 \\", "field 7 has a quote that is never closed"},
      {"x" + head + R"(mlx5_0" "")", "field 7 has a quote that was never opened"},
      {"x" + head + R"("mlx5_0"1 "")", "field 7 has text after its closing quote"},
      {"x" + head, "it has 6 of the 8 fields"},
      {"x" + head + "\\", "it has 6 of the 8 fields"},
      {"x" + head + "mlx5_0 2", "in quotes together with its port"},
      {"x" + head + R"(mlx5_0 2 "")", "in quotes together with its port"},
      {"x" + head + R"("d 1" "" left port)", "\"left\" follows the last field"},
      {"x" + head + "\"d\0 1\""s, "field 7 has NUL bytes"},
      {"x" + head + "\"d\x1b 1\"", "field 7 has the control character 0x1b"},
      {"x\xa0" + head + "d", "field 1 has bytes that are not UTF-8"},
      {"x" + head + "\"d 1\x94", "field 7 has bytes that are not UTF-8"},
      {"x" + head + "\"d 1\"\xa0\"\"", "field 7 has bytes that are not UTF-8"},
      {"x" + head + "d\xc0\xaf", "field 7 has bytes that are not UTF-8"},
      {"x" + head + "d\xed\xa0\x80", "field 7 has bytes that are not UTF-8"},
      {"x" + head + "d\xe2\x80", "field 7 has bytes that are not UTF-8"},
      {"x" + head + std::string(conf::max_line_size, 'd'), "longer than 4096 bytes"},
      {std::string(256, 'x') + head + "d", "1 to 255 bytes"},
      {"\"\"" + head + "d", "1 to 255 bytes"},
      {"x 2.0 threadsafe default l v.2.0 d", "the API version (field 2) is \"2.0\""},
      {"x u2 threadsafe default l v.2.0 d", "the API version"},
      {"x u4294967298.0 threadsafe default l v.2.0 d", "the API version"},
      {"x u2.0 safe default l v.2.0 d", "the thread safety (field 3) is \"safe\""},
      {"x u2.0 threadsafe yes l v.2.0 d", "default or nondefault"},
      {R"(x u2.0 threadsafe default "" v.2.0 d)", "the library"},
      {R"(x u2.0 threadsafe default l "d 1" "")", "the provider version (field 6) is \"d 1\""},
  }));
  CAPTURE(line);
  const std::string file = first + "\r\n\r\n" + line + "\n" + second;
  CHECK(summary(file).starts_with(both_read));
  const conf::Contents contents = conf::parse(file);
  REQUIRE(contents.skipped.size() == 1);
  CHECK(contents.skipped[0].line == 3);
  CHECK_THAT(contents.skipped[0].cause, contains(cause));
}

TEST_CASE("a continued entry is known by its first line", "[parser]") {
  const conf::Contents contents = conf::parse("\nx" + head + "\\\n\"d 1\"\ny" + head + "\\\n\"d 1\n");
  REQUIRE(contents.entries.size() == 1);
  CHECK(contents.entries[0].line == 2);
  REQUIRE(contents.skipped.size() == 1);
  CHECK(contents.skipped[0].line == 4);
  CHECK(contents.skipped[0].name == "y");
  CHECK_THAT(contents.skipped[0].cause, contains("on line 5"));
}

TEST_CASE("no damage to one line hides its neighbours", "[parser]") {
  const std::string noise = "\"'\\# \t\r\n\0\xa0\xe2\xff"s;
  std::mt19937 random(1);
  for (int round = 0; round < 5000; ++round) {
    std::string line = "x" + head + R"("d 1" "")";
    for (int change = 0; change < 3; ++change) line[random() % line.size()] = noise[random() % noise.size()];
    line.resize(1 + random() % line.size());
    const conf::Contents contents = conf::parse(text("{}\n{}\n{}", first, line, second));
    CAPTURE(line);
    REQUIRE(contents.entries.size() >= 2);
    REQUIRE(contents.entries.front().device == "mlx5_0 1");
    REQUIRE(contents.entries.back().key.name == "b");
  }
}

}  // namespace
}  // namespace dapl::test
