#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "test/support/eventually.hpp"

namespace dapl::test {

using Arguments = std::vector<std::string>;
using Environment = std::map<std::string, std::string>;

/// Splits at blanks, so that a test can give a command line as a user would type it.
Arguments words(std::string_view line);
Arguments operator+(Arguments front, const Arguments& back);

/// Just our PATH, for children that start other programs by name, as compilers and scripts do.
Environment path_only();

/// What a child did.
struct Outcome {
  int status;  ///< The exit status, or 128 plus the signal that ended it.
  std::string out;
  std::string err;
};

/// A child process with captured output and an empty standard input. The child is killed when this object is
/// destroyed, or when the thread that made it exits. A wait that fails throws, quoting the output so far.
class Process {
 public:
  /// The program is looked up in our PATH. It sees `environment` and no other variable.
  explicit Process(const Arguments& arguments, const Environment& environment = {});
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  [[nodiscard]] pid_t pid() const { return pid_; }
  [[nodiscard]] std::string out() const { return out_.text(); }
  [[nodiscard]] std::string err() const { return err_.text(); }
  /// The command and both outputs, for a failure message.
  [[nodiscard]] std::string transcript() const;
  [[nodiscard]] bool running();

  /// Returns the next whole line of standard output that has `part` in it. Each call goes on
  /// from the line that the last one returned.
  std::string wait_for_line(std::string_view part, Duration limit = test_timeout);
  Outcome wait(Duration limit = test_timeout);
  /// Does nothing once the child has been seen to end.
  void kill(int signal);

 private:
  /// A file in memory. Unlike a pipe it never fills up, so a child that nobody reads goes on running.
  class Capture {
   public:
    Capture();
    Capture(const Capture&) = delete;
    Capture& operator=(const Capture&) = delete;
    ~Capture();

    [[nodiscard]] int descriptor() const { return descriptor_; }
    [[nodiscard]] std::string text() const;

   private:
    int descriptor_;
  };

  std::optional<std::string> take_line(std::string_view part);

  std::string command_;
  Capture out_;
  Capture err_;
  pid_t pid_ = -1;
  bool ended_ = false;
  int status_ = 0;
  std::size_t next_line_ = 0;
};

/// Runs a child to its end.
Outcome run(const Arguments& arguments, const Environment& environment = {}, Duration limit = test_timeout);

}  // namespace dapl::test
