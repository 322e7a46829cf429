#pragma once

#include <dat2/udat.h>

#include <string>
#include <string_view>

#include "dapltest/failure.hpp"

namespace dapltest {

/// The type and the subtype, such as "DAT_INVALID_HANDLE DAT_INVALID_HANDLE_IA".
std::string name_of_return(DAT_RETURN code);
std::string name_of(DAT_EVENT_NUMBER event);
std::string name_of(DAT_DTO_COMPLETION_STATUS status);

/// What an event or a status means for the user, in words.
std::string_view meaning_of(DAT_EVENT_NUMBER event);
std::string_view meaning_of(DAT_DTO_COMPLETION_STATUS status);

/// A failed DAT call. Construct it on the calling thread before any other DAT call, which would replace the
/// recorded cause.
class CallFailure : public Failure {
 public:
  /// `action` follows the word "cannot" in the message.
  CallFailure(DAT_RETURN code, std::string_view action);

  [[nodiscard]] DAT_RETURN code() const noexcept { return code_; }
  [[nodiscard]] bool is(DAT_RETURN_TYPE type) const noexcept { return DAT_GET_TYPE(code_) == type; }

 private:
  DAT_RETURN code_;
};

inline void check(DAT_RETURN code, std::string_view action) {
  if (code != DAT_SUCCESS) [[unlikely]] {
    throw CallFailure(code, action);
  }
}

}  // namespace dapltest
