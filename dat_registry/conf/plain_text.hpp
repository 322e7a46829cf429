#pragma once

#include <string>
#include <string_view>

namespace dapl::conf {

/// Undoes what editors, mail and web pages do to UTF-8 text: the result's lines end in '\n', and its blanks,
/// quotes and hyphens are ASCII. All other bytes stay as they are.
std::string plain_text(std::string_view bytes);

}  // namespace dapl::conf
