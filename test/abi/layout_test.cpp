// Every public type, size, offset, constant, prototype and macro, against the reference's headers.

#include <regex>
#include <tuple>

#include "test/abi/table.hpp"
#include "test/support/catch.hpp"
#include "test/support/paths.hpp"
#include "test/support/temporary_folder.hpp"

namespace dapl::test {
namespace {

namespace fs = std::filesystem;
using Names = std::set<std::string>;

/// The reference's versions of these macros are unusable: they name things that do not exist, or do not
/// parse. consumer.c uses ours.
const Names broken_macros{"DAT_IA_FIELD_IA_MAX_DTO_PER_OP", "DAT_IA_HA_RELATED",
                          "dat_ib_collective_alltoallv",    "dat_ib_collective_gatherv",
                          "dat_ib_collective_read_clock",   "dat_ib_collective_set_clock",
                          "dat_ib_start_counter",           "dat_ib_stop_counter"};

fs::path our_headers() { return paths::source() / "dat_registry/include"; }

const Declarations& declared() {
  static const Declarations declarations = [] {
    Declarations all = declarations_of(paths::reference().include);
    for (const std::string& name : broken_macros) all.macros.erase(name);
    return all;
  }();
  return declarations;
}

const Table& reference_table() {
  static const Table table = table_of(declared(), paths::reference().include);
  return table;
}

TEST_CASE("our headers give the same table as the reference's", "[layout]") {
  Table ours = table_of(declared(), our_headers());
  for (const auto& [name, description] : reference_table()) {
    CAPTURE(name);
    CHECK(ours[name] == description);
  }
}

TEST_CASE("the table has a row for every name in the reference's headers", "[layout]") {
  Names missing = declared().identifiers;
  // Found without the preprocessor, so that a definition which it leaves out shows up too.
  const std::regex definition(R"(\n\s*#\s*define\s+(\w+))");
  for (const fs::path& header : fs::directory_iterator(paths::reference().include / "dat2")) {
    const std::string source = read_file(header);
    missing.insert(std::sregex_token_iterator(source.begin(), source.end(), definition, 1), {});
  }

  const std::regex word(R"(\w+)");
  for (const auto& [name, description] : reference_table()) {
    for (std::sregex_token_iterator part(name.begin(), name.end(), word), end; part != end; ++part)
      missing.erase(*part);
  }
  const std::string others =
      "case char const default int long return sizeof static switch typedef unsigned void __inline__ "
      "extern "                                                                           // The language's.
      "INLINE UINT64_C __null ibv_ah sockaddr sockaddr_in6 u_int32_t u_int64_t va_list "  // Platforms'.
      "dat_provider_list message value";                                                  // Parameters.
  for (const std::string& name : words(others)) missing.erase(name);
  CHECK(missing == broken_macros);
}

TEST_CASE("a small change to our headers shows in the table", "[layout]") {
  const auto [header, from, to, row] =
      GENERATE(values<std::tuple<std::string, std::string, std::string, std::string>>({
          {"dat_error.h", "DAT_RESOURCE_TEP,", "DAT_INSERTED, DAT_RESOURCE_TEP,", "DAT_MINOR_NOT_FOUND"},
          {"dat_endpoint.h", "UINT64_C(0x7FFFFFFF)", "0x7FFFFFFF", "DAT_EP_FIELD_ALL"},
          {"dat_dispatcher.h", "DAT_FD fd;", "long fd;", "struct dat_cno_param.proxy.fd"},
          {"dat_event.h", "data[8]", "data[9]", "DAT_EVENT"},
          {"dat_memory.h", "DAT_VLEN count", "DAT_COUNT count", "dat_lmr_sync_rdma_read"},
          {"dat_redirection.h", "(ep_reset_func", "(ep_free_func", "DAT_EP_RESET"},
          {"dat_ib_extensions.h", "(DAT_UINT64)(addend)", "(addend)", "dat_ib_post_fetch_and_add"},
      }));
  TemporaryFolder folder;
  fs::copy(our_headers(), folder.path(), fs::copy_options::recursive);
  std::string source = read_file(folder.path() / "dat2" / header);
  folder.write("dat2/" + header, source.replace(source.find(from), from.size(), to));
  CHECK(table_of(declared(), folder.path()).at(row) != reference_table().at(row));
}

TEST_CASE("a member that the table left out would be noticed", "[layout]") {
  Declarations fewer;
  fewer.records.push_back({"struct dat_comm", {"domain", "type"}, 2});
  CHECK_THROWS_WITH(table_of(fewer, paths::reference().include), contains("protocol"));
}

}  // namespace
}  // namespace dapl::test
