#include "dat_registry/conf/fields.hpp"

#include <algorithm>
#include <boost/locale/encoding_utf.hpp>
#include <utility>

#include "common/util/text.hpp"

namespace dapl::conf {
namespace {

constexpr auto npos = std::string_view::npos;

bool is_control(unsigned char c) { return c < ' ' || c == 0x7f; }

/// The conversion leaves out what is not UTF-8.
bool is_utf8(const std::string& bytes) { return boost::locale::conv::utf_to_utf<char>(bytes) == bytes; }

class Splitter {
 public:
  explicit Splitter(std::string_view line) : rest_(line.substr(0, line.find_last_not_of(' ') + 1)) {}

  Line split() && {
    while (line_.error.empty() && find_field()) {
      Field field = rest_[0] == '"' || rest_[0] == '\'' ? take_quoted() : take_bare();
      check(field);
      if (line_.error.empty()) line_.fields.push_back(std::move(field));
    }
    return std::move(line_);
  }

 private:
  bool find_field() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(' '), rest_.size()));
    line_.continues = rest_ == "\\";
    return !rest_.empty() && rest_[0] != '#' && !line_.continues;
  }

  Field take_bare() {
    std::string_view word = rest_.substr(0, rest_.find(' '));
    if (word.size() == rest_.size() && word.ends_with('\\')) word.remove_suffix(1);
    rest_.remove_prefix(word.size());
    if (word.find('"') != npos) set_error("has a quote that was never opened");
    return {.text = std::string(word)};
  }

  Field take_quoted() {
    Field field{.text = {}, .quoted = true};
    std::size_t at = 1;
    for (; at < rest_.size() && rest_[at] != rest_[0]; ++at) {
      if (rest_[at] == '\\' && at + 1 < rest_.size()) ++at;
      field.text += rest_[at];
    }
    if (at == rest_.size()) {
      set_error("has a quote that is never closed");
      return field;
    }
    rest_.remove_prefix(at + 1);
    if (!rest_.empty() && rest_.find_first_of(" \"#\\") != 0) {
      set_error("has text after its closing quote");
      field.text += rest_.substr(0, rest_.find(' '));  // The text may be a blank in another encoding.
    }
    return field;
  }

  /// An error found here replaces a quoting error, since a wrong encoding also corrupts quotes.
  void check(const Field& field) {
    const auto control = std::ranges::find_if(field.text, is_control);
    if (size_ - rest_.size() > max_line_size) {
      line_.error = text("the line is longer than {} bytes", max_line_size);
    } else if (field.text.find('\0') != npos) {
      set_error(has_nul_bytes);
    } else if (!is_utf8(field.text)) {
      set_error(
          "has bytes that are not UTF-8; convert a Windows or Latin-1 file with: "
          "iconv -f WINDOWS-1252 -t UTF-8 <OLD >NEW");
    } else if (control != field.text.end()) {
      set_error(text("has the control character {:#x}", static_cast<unsigned char>(*control)));
    }
  }

  void set_error(std::string_view reason) {
    line_.error = text("field {} {}", line_.fields.size() + 1, reason);
  }

  std::string_view rest_;
  std::size_t size_ = rest_.size();
  Line line_;
};

}  // namespace

Line split_fields(std::string_view line) { return Splitter(line).split(); }

}  // namespace dapl::conf
