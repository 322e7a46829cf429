#pragma once

#include "common/util/text.hpp"
#include "test/support/catch.hpp"
#include "test/support/paths.hpp"
#include "test/support/process.hpp"
#include "test/support/temporary_folder.hpp"

namespace dapl::test {

inline std::string entry(std::string_view name, std::string_view library, std::string_view device) {
  return text("{} u2.0 nonthreadsafe default {} dapl.2.0 \"{}\" \"\"\n", name, library, device);
}
inline std::string scm_entry(std::string_view name, std::string_view device) {
  return entry(name, "libdaploscm.so.2", device);
}
inline std::string cma_entry(std::string_view name, std::string_view device) {
  return entry(name, "libdaplofa.so.2", device);
}

/// A member of a JSON object, as datinfo writes it.
inline auto has_member(std::string_view key, std::string_view value) {
  return contains(text(R"("{}": "{}")", key, value));
}

/// Collapses each run of blanks, so that a test need not know the width of columns.
inline std::string squeezed(std::string_view output) {
  std::string out;
  for (const char c : output) {
    if (c != ' ' || !out.ends_with(' ')) out += c;
  }
  return out;
}

/// Runs datinfo with a dat.conf of its own.
struct Datinfo {
  explicit Datinfo(std::string_view content) : conf(folder.write("dat.conf", content)) {}

  Outcome operator()(const Arguments& arguments = {}) const {
    return run(launcher + Arguments{paths::build().bin / "datinfo"} + arguments, environment);
  }

  /// Requires that `name` fails for that reason, and that the cause has `part` in it.
  void check_fails(const std::string& name, std::string_view reason, const std::string& part) const {
    const Outcome outcome = (*this)({"--json", name});
    CAPTURE(name, outcome.out);
    CHECK(outcome.status == 1);
    CHECK(outcome.err.empty());
    CHECK_THAT(outcome.out, contains("\"works\": false") && has_member("reason", reason));
    const std::size_t cause = outcome.out.find("\"cause\"", outcome.out.find("\"problem\""));
    REQUIRE(cause != std::string::npos);
    CHECK_THAT(outcome.out.substr(cause, outcome.out.find('\n', cause) - cause), contains(part));
  }

  TemporaryFolder folder;
  std::string conf;
  Environment environment{{"DAT_OVERRIDE", conf}, *path_only().begin()};
  Arguments launcher;
};

}  // namespace dapl::test
