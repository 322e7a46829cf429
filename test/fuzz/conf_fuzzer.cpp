// dat.conf: any bytes, and well-formed entries in every spelling with any bytes around them.

#include <dat2/udat.h>

#include <tuple>

#include "common/util/text.hpp"
#include "dat_registry/conf/fields.hpp"
#include "dat_registry/conf/parser.hpp"
#include "dat_registry/conf/plain_text.hpp"
#include "test/fuzz/input.hpp"

namespace dapl::fuzz {
namespace {

using conf::Entry;

bool same(const Entry& one, const Entry& other) {
  const auto meaning = [](const Entry& entry) {
    return std::tie(entry.key.name, entry.key.major, entry.key.minor, entry.key.thread_safe, entry.for_kernel,
                    entry.is_default, entry.library, entry.device);
  };
  return meaning(one) == meaning(other);
}

bool is_safe_to_print(std::string_view words) {
  return std::ranges::none_of(words, [](unsigned char c) { return c < ' ' || c == 0x7f; });
}

std::string in_quotes(std::string_view field, char quote) {
  std::string out(1, quote);
  for (const char c : field) out += c == quote || c == '\\' ? text("\\{}", c) : text("{}", c);
  return out + quote;
}

std::string line_for(const Entry& entry, std::string_view blank = " ", char quote = '"') {
  return text("{}{}{}{}.{} {}threadsafe{}{}default{}{}{}dapl.2.0{}{}", in_quotes(entry.key.name, quote),
              blank, entry.for_kernel ? 'k' : 'u', entry.key.major, entry.key.minor,
              entry.key.thread_safe ? "" : "non", blank, entry.is_default ? "" : "non", blank,
              in_quotes(entry.library, quote), blank, blank, in_quotes(entry.device, quote));
}

void check_entry(const Entry& entry) {
  expect(!entry.key.name.empty() && entry.key.name.size() < DAT_NAME_MAX_LENGTH, "a name fits DAT's array");
  expect(!entry.library.empty(), "an entry names a library");
  expect(is_safe_to_print(entry.key.name + entry.library + entry.device), "no field has a control character");

  // Taking out an invisible character can join the bytes around it into one that is replaced in turn.
  const std::string line = line_for(entry);
  if (line.size() > conf::max_line_size || conf::plain_text(line) != line) return;
  const auto again = conf::parse(line);
  expect(again.entries.size() == 1 && same(again.entries[0], entry), "an entry survives being written out");
}

conf::Contents checked_parse(const std::string& bytes) {
  auto contents = conf::parse(bytes);
  const std::string plain = conf::plain_text(bytes);
  std::vector<bool> reported(static_cast<std::size_t>(std::ranges::count(plain, '\n')) + 1);
  const auto report = [&](std::size_t line) {
    expect(line >= 1 && line <= reported.size() && !reported[line - 1], "a line exists, and has one verdict");
    reported[line - 1] = true;
  };
  for (const Entry& entry : contents.entries) {
    report(entry.line);
    check_entry(entry);
  }
  for (const auto& skipped : contents.skipped) {
    report(skipped.line);
    expect(!skipped.cause.empty() && is_safe_to_print(skipped.name + skipped.cause),
           "a skipped line has a cause that is safe to print");
  }
  expect(std::ranges::is_sorted(contents.entries, {}, &Entry::line), "entries are in file order");
  return contents;
}

std::string printable(Input& input, std::uint32_t least, std::uint32_t most) {
  std::string word(least + input.up_to(most - least), ' ');
  for (char& c : word) c = static_cast<char>(' ' + input.up_to('~' - ' '));
  return word;
}

Entry any_entry(Input& input) {
  return {.key = {printable(input, 1, DAT_NAME_MAX_LENGTH - 1), input.any<std::uint32_t>(),
                  input.any<std::uint32_t>(), input.flag()},
          .for_kernel = input.flag(),
          .is_default = input.flag(),
          .library = printable(input, 1, 15),
          .device = printable(input, 0, 15)};
}

std::string one_of(Input& input, std::initializer_list<const char*> choices) {
  return std::data(choices)[input.up_to(static_cast<std::uint32_t>(choices.size() - 1))];
}

void try_entry_among_noise(Input& input) {
  const std::string blank = one_of(input, {" ", "\t", "\u00a0", "\u3000", " \u200b ", " \\\n", " \\\r\n  "});
  const std::string end = one_of(input, {"\n", "\r\n", "\r", "\u2028", " \"\"\n", " # remark \\\n"});
  const char quote = input.flag() ? '"' : '\'';
  const Entry entry = any_entry(input);
  // The name and the version share a line: that is what tells an entry from the rest of the one above.
  std::string line = line_for(entry, blank, quote);
  line.replace(in_quotes(entry.key.name, quote).size(), blank.size(), " ");

  const std::string before = input.text(input.up_to(1023));
  const auto contents = checked_parse(text("#\n{}\n{}{}{}", before, line, end, input.text(SIZE_MAX)));
  expect(std::ranges::any_of(contents.entries, [&](const Entry& found) { return same(found, entry); }),
         "a bad line costs only itself");
}

void try_utf16(Input& input) {
  const bool big_endian = input.flag();
  std::string wide;
  for (char c : input.text(SIZE_MAX)) {
    c = static_cast<char>(c & 0x7f);
    wide += big_endian ? std::string{'\0', c} : std::string{c, '\0'};
  }
  expect(checked_parse(wide).entries.empty(), "no entry is misread from UTF-16");
}

}  // namespace

void try_input(Input input) {
  // The default case parses the whole input, so that a seed can be a dat.conf.
  Input whole = input;
  switch (input.any<char>()) {
    case 1:
      return try_entry_among_noise(input);
    case 2:
      return try_utf16(input);
    default:
      checked_parse(whole.text(SIZE_MAX));
  }
}

}  // namespace dapl::fuzz
