// What the shared libraries export, and what they need.

#include <regex>

#include "test/abi/declarations.hpp"
#include "test/support/catch.hpp"
#include "test/support/paths.hpp"

namespace dapl::test {
namespace {

namespace fs = std::filesystem;
using Names = std::set<std::string>;

/// The first group of each match of `pattern` in what readelf prints.
Names read_elf(const std::string& option, const fs::path& library, const std::string& pattern) {
  const Outcome outcome = run({READELF, "--wide", option, library});
  INFO(outcome.err);
  REQUIRE(outcome.status == 0);
  const std::regex expression(pattern);
  return {std::sregex_token_iterator(outcome.out.begin(), outcome.out.end(), expression, 1), {}};
}

/// As NAME@@VERSION, for every symbol that is defined in a section.
Names exports_of(const fs::path& library) {
  Names symbols = read_elf("--dyn-syms", library, R"((?:GLOBAL|WEAK|UNIQUE) +\w+ +\d+ (\S+))");
  std::erase_if(symbols, [](const std::string& symbol) { return symbol.ends_with("@DAPL_PRIVATE"); });
  return symbols;
}

Names dynamic_entries(const fs::path& library, const std::string& tag) {
  return read_elf("--dynamic", library, "\\(" + tag + R"(\).*\[(.*)\])");
}

std::string each_library() {
  return GENERATE("libdat2.so.2", "libdaploscm.so.2", "libdaplofa.so.2", "libdaploucm.so.2");
}

TEST_CASE("each library has the reference's soname, symbols and versions", "[exports]") {
  const std::string library = each_library();
  CAPTURE(library);
  const fs::path ours = paths::build().lib / library;
  const fs::path theirs = paths::reference().lib / library;
  Names expected = exports_of(theirs);
  REQUIRE_FALSE(expected.empty());
  if (library == "libdat2.so.2") {
    // The reference declares ten more functions than it exports.
    const std::size_t exported = expected.size();
    for (const std::string& function : declarations_of(paths::reference().include).functions) {
      const bool is_inline = function.starts_with("dat_strerror_");
      if (!is_inline) expected.insert(function + "@@DAT_2.0");
    }
    CHECK(expected.size() == exported + 10);
    expected.insert("dapl_last_failure@@DAPL_1.0");
  }
  CHECK(exports_of(ours) == expected);
  CHECK(dynamic_entries(ours, "SONAME") == dynamic_entries(theirs, "SONAME"));
  CHECK(fs::canonical(ours).filename() == fs::canonical(theirs).filename());
}

TEST_CASE("dapltest and the providers import nothing that only our libdat2 has", "[exports]") {
  const paths::Tree ours = paths::build();
  for (const fs::path& file : {ours.bin / "dapltest", ours.lib / "libdaploscm.so.2",
                               ours.lib / "libdaplofa.so.2", ours.lib / "libdaploucm.so.2"}) {
    CAPTURE(file);
    CHECK(read_elf("--dyn-syms", file, R"(UND da\w+@([\w.]+))") == Names{"DAT_2.0"});
  }
}

TEST_CASE("an installed library needs only rdma-core and the C runtime", "[installed]") {
  const fs::path library = paths::prefix().lib / each_library();
  CAPTURE(library);
  const Names needed = dynamic_entries(library, "NEEDED");
  const std::string runtimes = R"(ld-linux.*|lib(c|m|dl|pthread|gcc_s|[at]san|ubsan)\.so.*)";
  for (const std::string& name : needed)
    CHECK_THAT(name, matches(runtimes + R"(|lib(dat2|ibumad|ibverbs|rdmacm)\.so.*)"));
  // MPI libraries load libdat2 with local scope, so a provider cannot count on finding it.
  CHECK(needed.contains("libdat2.so.2") == (library.filename() != "libdat2.so.2"));
  CHECK(dynamic_entries(library, "R(?:UN)?PATH") == Names{"$ORIGIN"});
  CHECK(read_elf("--dynamic", library, "(NODELETE)").size() == 1);
}

TEST_CASE("no installed library imports from libstdc++, or needs static TLS", "[installed]") {
  const Names none;  // Unlike empty(), a comparison shows what was found.
  std::size_t checked = 0;
  for (const auto& file : fs::recursive_directory_iterator(paths::prefix().lib)) {
    if (file.is_symlink() || file.path().filename().string().find(".so") == std::string::npos) continue;
    CAPTURE(file.path());
    CHECK(read_elf("--dyn-syms", file, R"(UND (_Z(?!GTt)\w+|\w+@(?:GLIBCXX|CXXABI)_))") == none);
    CHECK(read_elf("--dyn-syms", file, R"( \d+ (_Z\w+))") == none);
    CHECK(read_elf("--dynamic", file, R"((STATIC_TLS|libstdc\+\+))") == none);
    ++checked;
  }
  CHECK(checked >= 3);
}

// MVAPICH2 replaces malloc and free, but not aligned_alloc: it would be handed the C library's blocks to
// free.
TEST_CASE("no library asks for over-aligned memory", "[installed]") {
  const fs::path library = paths::prefix().lib / each_library();
  const Names imports = read_elf("--dyn-syms", library, R"(UND (\w+))");
  CHECK(imports.contains("malloc"));
  for (const std::string& name : imports)
    CHECK_THAT(name, !contains("aligned_alloc") && !contains("memalign"));
}

}  // namespace
}  // namespace dapl::test
