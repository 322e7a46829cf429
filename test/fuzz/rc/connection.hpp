#pragma once

#include "test/fuzz/rc/end.hpp"

namespace dapl::fuzz {

/// What lies between the two ends, which are numbered 0 and 1.
class Medium : NonCopyable {
 public:
  virtual ~Medium() = default;
  virtual void connect(std::size_t number, End& end, const End& peer) = 0;
  /// Something that an honest medium or a device's thread may do at an end.
  virtual void stir(std::size_t number, Input& input) = 0;
  /// Corrupts what an end has sent.
  virtual void damage(std::size_t number, Input& input) = 0;
  /// Passes on all that it can, and returns whether there was anything.
  virtual bool deliver() = 0;
};

/// Drives two real ends as `input` says, which takes them into every state, and corrupts and forges their
/// frames. Until a frame is corrupted, every request must also succeed. Whatever the damage, nothing may
/// touch guard bytes or memory that no key grants, and each request completes once, in order.
void run_connection(Medium& medium, Input& input);

}  // namespace dapl::fuzz
