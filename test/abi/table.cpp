#include "test/abi/table.hpp"

#include <algorithm>
#include <regex>
#include <sstream>
#include <stdexcept>

#include "common/util/text.hpp"
#include "test/support/temporary_folder.hpp"

namespace dapl::test {
namespace {

// Mangled names spell out a type in full, down to the parameters of a function.
constexpr const char* program_start = R"(
#include <stdio.h>
#include <typeinfo>
static void show(const char* string) { printf("%s\n", string); }
static void show(void* pointer) { printf("%p\n", pointer); }
static void show(DAT_OS_WAIT_PROXY_AGENT a) { printf("%p %p\n", a.instance_data, (void*)a.proxy_agent_func); }
template <class Number> static void show(Number number) { printf("%llx\n", (unsigned long long)number); }
#define TYPE(T) printf(#T "=%s size %zu align %zu\n", typeid(T).name(), sizeof(T), alignof(T));
#define MEMBER(T, m) printf(#T "." #m "=%s at %zu\n", typeid(((T*)0)->m).name(), offsetof(T, m));
#define FUNCTION(f) printf(#f "=%s\n", typeid(decltype(f)).name());
#define VALUE(v) printf(#v "=%s ", typeid(v).name()); show(v);
int main() {
)";

/// Any other macro is an alias, or takes arguments, and is described by what it expands to.
bool has_value(const Macro& macro) {
  return !macro.takes_arguments && !std::regex_match(macro.body, std::regex(R"(([A-Za-z_]\w*)? *)"));
}

/// An initialiser that is too long is an error, and one that is too short is made one.
std::string member_count_check(const Record& record) {
  if (!record.name.starts_with("struct")) return "";
  std::string values;
  for (int i = 0; i < record.direct_members; ++i) values += "{},";
  return text("{{ {} whole = {{{}}}; }}\n", record.name, values);
}

std::string run_program(const Declarations& declared, const std::filesystem::path& include) {
  std::string source = text("{}{}", all_headers, program_start);
  for (const std::string& name : declared.types) source += text("TYPE({})\n", name);
  for (const std::string& name : declared.functions) source += text("FUNCTION({})\n", name);
  for (const std::string& name : declared.enumerators) source += text("VALUE({})\n", name);
  for (const auto& [name, macro] : declared.macros) {
    if (has_value(macro)) source += text("VALUE({})\n", name);
  }
  for (const Record& record : declared.records) {
    for (const std::string& path : record.paths) source += text("MEMBER({}, {})\n", record.name, path);
    source += member_count_check(record);
  }
  const TemporaryFolder folder;
  const std::string program = folder.path() / "table";
  compile(source + "}\n", include, {"-Werror=missing-field-initializers", "-o", program});
  const Outcome outcome = run({program});
  if (outcome.status != 0) throw std::runtime_error("the table's program failed");
  return outcome.out;
}

std::string expand_macros(const Declarations& declared, const std::filesystem::path& include) {
  std::string source = all_headers;
  for (const auto& [name, macro] : declared.macros) {
    if (!has_value(macro)) source += text("@\"{}\"={}{}\n", name, name, macro.parameters);
  }
  std::string output = compile(source, include, {"-E", "-P"});
  output.erase(0, output.find('@') + 1);
  // Strip the tokens that change no argument's value or position.
  output = std::regex_replace(output, std::regex(R"(\(DAT_IB_OP\)|\bconst\b|__extension__|[\s"()])"), "");
  std::ranges::replace(output, '@', '\n');
  return output;
}

}  // namespace

Table table_of(const Declarations& declared, const std::filesystem::path& include) {
  Table table;
  std::istringstream rows(run_program(declared, include) + expand_macros(declared, include));
  for (std::string row; std::getline(rows, row);) {
    const std::size_t equals = row.find('=');
    table[row.substr(0, equals)] = row.substr(equals + 1);
  }
  return table;
}

}  // namespace dapl::test
