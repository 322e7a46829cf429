#include "test/abi/declarations.hpp"

#include <regex>
#include <span>
#include <sstream>
#include <stdexcept>

#include "common/util/text.hpp"
#include "test/support/temporary_folder.hpp"

namespace dapl::test {
namespace {

using Tokens = std::span<const std::string>;

bool is_identifier(const std::string& token) { return std::isalpha(token[0]) != 0 || token[0] == '_'; }

/// Collects the macros that the DAT headers define, and returns the tokens of the rest of them.
std::vector<std::string> read_preprocessed(const std::string& output, Declarations& found) {
  const std::regex definition(R"(#define (\w+)(\([^)]*\))? ?(.*))");
  const std::regex token(R"(\w+|\S)");
  std::vector<std::string> tokens;
  bool in_dat_header = false;
  std::istringstream lines(output);
  std::smatch match;
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("# ")) {
      in_dat_header = line.find("/dat2/") != std::string::npos;
    } else if (in_dat_header && std::regex_match(line, match, definition)) {
      found.macros[match[1]] = {match[2].matched, match[2], match[3]};
    } else if (in_dat_header && line.find('"') == std::string::npos) {
      tokens.insert(tokens.end(), std::sregex_token_iterator(line.begin(), line.end(), token), {});
    }
  }
  return tokens;
}

/// `body` begins after the opening brace.
void read_enumerators(Tokens body, Declarations& found) {
  for (std::size_t at = 0; body[at] != "}"; ++at) {
    if (at == 0 || body[at - 1] == ",") found.enumerators.insert(body[at]);
  }
}

/// `body` begins after the opening brace. Returns the position of the closing brace.
std::size_t read_members(Tokens body, Record& record) {
  std::size_t at = 0;
  for (std::string name; body[at] != "}"; ++at) {
    if (body[at] == "{") {
      Record nested;
      at += 1 + read_members(body.subspan(at + 1), nested);
      const std::string prefix = is_identifier(body[at + 1]) ? body[at + 1] + "." : "";
      for (const std::string& path : nested.paths) record.paths.push_back(prefix + path);
      name.clear();
    } else if (body[at] == ";") {
      if (!name.empty()) record.paths.push_back(name);
      ++record.direct_members;
    } else if (is_identifier(body[at])) {
      name = body[at];
    }
  }
  return at;
}

}  // namespace

std::string compile(const std::string& source, const std::filesystem::path& include,
                    const Arguments& options) {
  TemporaryFolder folder;
  const Outcome outcome =
      run(Arguments{CXX_COMPILER, "-I", include, folder.write("source.cpp", source)} + options, path_only());
  if (outcome.status != 0) throw std::runtime_error(outcome.err);
  return outcome.out;
}

Declarations declarations_of(const std::filesystem::path& include) {
  Declarations found;
  const std::vector<std::string> tokens =
      read_preprocessed(compile(all_headers, include, {"-E", "-dD"}), found);
  for (std::size_t at = 1; at + 1 < tokens.size(); ++at) {
    const std::string& token = tokens[at];
    if (!is_identifier(token)) continue;
    found.identifiers.insert(token);
    if (token.starts_with("DAT_")) found.types.insert(token);
    if (token.starts_with("dat_") && tokens[at + 1] == "(") found.functions.insert(token);
    const std::string& before = tokens[at - 1];
    const bool is_tag = before == "enum" || before == "struct" || before == "union";
    if (!is_tag || tokens[at + 1] != "{") continue;

    const std::string name = text("{} {}", before, token);
    found.types.insert(name);
    if (before == "enum") {
      read_enumerators(Tokens(tokens).subspan(at + 2), found);
    } else {
      read_members(Tokens(tokens).subspan(at + 2), found.records.emplace_back(Record{name, {}}));
    }
  }
  for (const std::string& enumerator : found.enumerators) found.types.erase(enumerator);
  return found;
}

}  // namespace dapl::test
