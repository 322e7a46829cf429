// The installed manual pages, against the programs' help, the table of settings, the exports and the headers.

#include <regex>
#include <set>

#include "common/util/settings.hpp"
#include "common/util/text.hpp"
#include "test/support/catch.hpp"
#include "test/support/paths.hpp"
#include "test/support/process.hpp"
#include "test/support/temporary_folder.hpp"

namespace dapl::test {
namespace {

namespace fs = std::filesystem;

fs::path manual() { return paths::prefix().bin.parent_path() / "share/man"; }

/// The page as plain text, with one blank between words.
std::string render(const fs::path& page) {
  const Outcome groff =
      run(words("groff -man -Tascii -P-cbou -rHY=0 -rLL=500n -ww") + Arguments{page}, path_only());
  INFO(page << ": " << groff.err);
  REQUIRE(groff.status == 0);
  REQUIRE(groff.err.empty());
  std::string plain;
  for (const std::string& word : words(groff.out)) plain += word + ' ';
  return plain;
}

/// The words that begin with one of `starts`, such as options or variables, without the punctuation round
/// them.
std::set<std::string> names_in(std::string prose, const Arguments& starts) {
  for (char& letter : prose) {
    if (std::string_view("[]()|,.;:='\"").find(letter) != std::string_view::npos) letter = ' ';
  }
  std::set<std::string> names;
  for (const std::string& word : words(prose)) {
    for (const std::string& start : starts) {
      if (word.size() > start.size() && word.starts_with(start)) names.insert(word);
    }
  }
  return names;
}

/// The first group of each match.
Arguments matches_in(const std::string& source, const std::string& pattern) {
  const std::regex expression(pattern);
  return {std::sregex_token_iterator(source.begin(), source.end(), expression, 1), {}};
}

/// The page that `man 3 call` shows: the call's own, or the one that a ".so" leads to.
fs::path page_of(const std::string& call) {
  const fs::path own = manual() / "man3" / (call + ".3");
  REQUIRE(fs::exists(own));
  const std::string roff = read_file(own);
  return roff.starts_with(".so ") ? manual() / words(roff).at(1) : own;
}

/// All but the ".so" links.
std::vector<fs::path> pages_in(const fs::path& folder) {
  std::vector<fs::path> pages;
  for (const auto& file : fs::recursive_directory_iterator(folder)) {
    if (file.is_regular_file() && !read_file(file).starts_with(".so ")) pages.push_back(file);
  }
  return pages;
}

/// The roff of one section, on one line.
std::string section_of(const std::string& roff, const std::string& title) {
  const std::size_t begin = roff.find(".SH \"" + title + '"');
  if (begin == std::string::npos) return {};
  std::string section = roff.substr(begin, roff.find("\n.SH", begin) - begin);
  std::ranges::replace(section, '\n', ' ');
  return section;
}

/// The library's exports, and the headers' inline functions and macros, but for the unimplemented
/// collectives.
Arguments public_calls() {
  const Outcome nm =
      run({"nm", "--dynamic", "--defined-only", paths::prefix().lib / "libdat2.so.2"}, path_only());
  Arguments calls = matches_in(nm.out, R"( T (\w+)@@(?!DAPL_PRIVATE))");
  REQUIRE(calls.size() > 80);
  for (const fs::path& header : fs::directory_iterator(paths::prefix().include / "dat2")) {
    if (header.filename() == "dat_ib_collectives.h") continue;
    calls = calls + matches_in(read_file(header), R"(\n(?:#define|static __inline__ \w+) (da\w+)\()");
  }
  return calls;
}

}  // namespace

TEST_CASE("every page is installed, and formats without a warning on 80 columns") {
  for (const auto& source : fs::directory_iterator(paths::source() / "docs/man")) {
    const std::string section = source.path().extension().string().substr(1);
    if (section != "md") CHECK(fs::exists(manual() / ("man" + section) / source.path().filename()));
  }
  for (const char* page : {"man7/dat.7", "man7/fi_dapl.7"}) CHECK(fs::exists(manual() / page));
  for (const fs::path& page : pages_in(manual())) {
    const Outcome groff = run(words("groff -man -Tutf8 -P-cbou -rLL=78n -ww") + Arguments{page}, path_only());
    CAPTURE(page);
    CHECK(groff.status == 0);
    CHECK_THAT(groff.err, matches(""));
    CHECK_THAT(groff.out, contains("\nNAME\n") && contains(page.stem().string()));
    // Markdown, a tag or a character that the generator does not know.
    const Arguments left_over = matches_in(read_file(page), R"((`|\*\*\w|\]\(|@\w|[^\n -~]))");
    CAPTURE(left_over);
    CHECK(left_over.empty());
  }
}

TEST_CASE("every call has a page with its prototype, and the overview names it") {
  const auto in_overview = names_in(render(manual() / "man7/dat.7"), {"da"});
  for (const std::string& call : public_calls()) {
    CAPTURE(call);
    CHECK_THAT(section_of(read_file(page_of(call)), "SYNOPSIS"), contains(' ' + call + '('));
    CHECK(in_overview.contains(call));
  }
}

TEST_CASE("a call's page has the header's prototypes, each argument, and only references that exist") {
  TemporaryFolder folder;
  Arguments sources;
  const std::regex prototype(R"(\.PP ([\w *]+ )(\w+)\(([^)]*)\);)");
  for (const fs::path& page : pages_in(manual() / "man3")) {
    CAPTURE(page);
    const std::string roff = read_file(page);
    const std::string synopsis = section_of(roff, "SYNOPSIS");
    std::string source = matches_in(synopsis, "(#include <[^>]+>)").at(0) + '\n';
    std::set<std::string> parameters;
    for (std::sregex_iterator one(synopsis.begin(), synopsis.end(), prototype), end; one != end; ++one) {
      const std::string result = one->str(1);
      const std::string call = one->str(2);
      const std::string declared = one->str(3);
      std::string passed;
      for (const std::string& name : matches_in(declared, R"( (\w+)(?:\[\])?(?:,|$))")) {
        passed += (passed.empty() ? "" : ", ") + name;
        parameters.insert(name);
      }
      // A function is declared again, which conflicts if the two differ. A macro must take the arguments.
      source += text("#ifndef {}\n{}{}({});\n#endif\n", call, result, call, declared);
      source += text("{}use_{}({}) {{ return {}({}); }}\n", result, call, declared, call, passed);
    }
    sources.push_back(folder.write(page.stem().string() + ".c", source));

    const Arguments described = matches_in(section_of(roff, "ARGUMENTS"), R"(\\fI(\w+)\\fR)");
    CHECK(std::set(described.begin(), described.end()) == parameters);
    for (const std::string& other : matches_in(roff, R"(\.BR (\w+) \(3\))")) page_of(other);
  }
  const Outcome compiled = run(words(C_COMPILER " -std=c99 -fsyntax-only -Wall -Wconversion -Werror -I") +
                                   Arguments{paths::prefix().include} + sources,
                               path_only());
  INFO(compiled.err);
  CHECK(compiled.status == 0);
}

TEST_CASE("the API's pages name only constants that the headers have") {
  std::string declared = "DAT_IB_PORT_STATUS DAT_IB_RNR_RETRY DAT_IB_TRANSPORT_MTU ";  // Attributes' strings.
  const std::regex comment(R"(\n(/\*| \*).*)");
  for (const fs::path& header : fs::directory_iterator(paths::prefix().include / "dat2"))
    declared += std::regex_replace(read_file(header), comment, "");
  const auto known = names_in(declared, {"DAT_", "DCNT_"});
  std::vector<fs::path> pages = pages_in(manual() / "man3");
  pages.push_back(manual() / "man7/dat.7");
  for (const fs::path& page : pages) {
    for (const std::string& name : matches_in(read_file(page), R"(\\fB((?:DAT|DCNT)_\w+)\\fR)")) {
      CAPTURE(page, name);
      CHECK(known.contains(name));
    }
  }
}

TEST_CASE("every program has a page, with each option that its help names") {
  for (const auto& program : fs::directory_iterator(paths::prefix().bin)) {
    const std::string name = program.path().filename();
    const auto in_page = names_in(render(manual() / "man1" / (name + ".1")), {"-"});
    const auto in_help = names_in(run({program.path(), "--help"}, path_only()).out, {"-"});
    CHECK(in_help.contains("--help"));
    for (const std::string& option : in_help) {
      INFO(name << ' ' << option);
      CHECK(in_page.contains(option));
    }
  }
}

TEST_CASE("the settings' page has exactly the table's names, ranges, defaults and meanings") {
  const std::string page = render(manual() / "man7/dapl-settings.7");
  std::set<std::string> names;
  for (const Setting* each : setting::all) {
    const Setting::Description facts = each->describe();
    const std::string fallback = facts.fallback.empty() ? "" : "; default " + facts.fallback;
    const std::string values = facts.range.empty() ? "" : text("({}{}) ", facts.range, fallback);
    const std::string entry = text("{} {}{}.", each->name(), values, each->help());
    INFO("wanted: " << entry);
    CHECK(page.find(entry) != std::string::npos);
    names.insert(each->name());
  }
  CHECK(names_in(page, {"DAT_", "DAPL_", "FI_DAPL_"}) == names);
}

}  // namespace dapl::test
