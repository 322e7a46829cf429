#include "dat_registry/conf/plain_text.hpp"

#include <algorithm>
#include <array>

namespace dapl::conf {
namespace {

struct Replacement {
  std::string_view from;
  std::string_view to;
};

// clang-format off
constexpr auto replacements = std::to_array<Replacement>({
    {"\r\n", "\n"}, {"\r", "\n"}, {"\u0085", "\n"}, {"\u2028", "\n"},
    // Blanks, and the end-of-file mark of DOS.
    {"\t", " "}, {"\v", " "}, {"\f", " "}, {"\x1a", " "}, {"\u00a0", " "}, {"\u2002", " "}, {"\u2003", " "},
    {"\u2007", " "}, {"\u2009", " "}, {"\u202f", " "}, {"\u3000", " "},
    // Invisible: the byte-order mark, which `cat` also leaves in mid-file, and hints for line breaking.
    {"\ufeff", ""}, {"\u200b", ""}, {"\u2060", ""}, {"\u00ad", ""},
    {"\u201c", "\""}, {"\u201d", "\""}, {"\u201e", "\""}, {"\u2033", "\""}, {"\u2018", "'"}, {"\u2019", "'"},
    {"\u2010", "-"}, {"\u2011", "-"}, {"\u2013", "-"},
});
// clang-format on

}  // namespace

std::string plain_text(std::string_view bytes) {
  const auto comes_next = [&](const Replacement& one) { return bytes.starts_with(one.from); };
  std::string out;
  while (!bytes.empty()) {
    const bool ordinary = bytes[0] >= ' ' && bytes[0] <= '~';
    const auto* match = ordinary ? replacements.end() : std::ranges::find_if(replacements, comes_next);
    const auto [from, to] =
        match != replacements.end() ? *match : Replacement{bytes.substr(0, 1), bytes.substr(0, 1)};
    out += to;
    bytes.remove_prefix(from.size());
  }
  return out;
}

}  // namespace dapl::conf
