#pragma once

#include "test/support/process.hpp"

namespace dapl::test {

/// False for all but root, and for the root of a user namespace that has no other users.
inline bool can_change_user() { return run(words("setpriv --reuid 1234 true"), path_only()).status == 0; }

}  // namespace dapl::test
