#pragma once

#include "common/util/text.hpp"
#include "test/support/process.hpp"

namespace dapl::test {

/// A command that runs `arguments` with `descriptor` a pipe whose reader has gone, and SIGPIPE fatal.
inline Arguments into_closed_pipe(int descriptor, const Arguments& arguments) {
  const std::string script = text("exec 9> >(:); wait $!; exec \"$@\" {}>&9 9>&-", descriptor);
  return Arguments{"env", "--default-signal=PIPE", "bash", "-c", script, "bash"} + arguments;
}

}  // namespace dapl::test
