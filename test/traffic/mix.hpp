#pragma once

#include "test/traffic/plan.hpp"
#include "test/traffic/random.hpp"

namespace dapl::test::traffic {

enum class Stopper { nobody, side_0, side_1, supervisor };

/// The kind of traffic in one round. Each round uses few features, and so uses them for long enough to fill
/// queues and to reach the paths that only a steady load takes. Chances are in percent.
struct Mix {
  static Mix draw(Random& random, bool soft_device);

  /// A length of up to `limit`: empty, tiny, near a power of two, or any.
  std::size_t draw_length(Random& random, std::size_t limit) const;

  bool soft_device = true;
  bool passive_target = false;  ///< Side 1 makes no call while the traffic lasts.
  std::size_t connections = 1;
  std::size_t requests = 0;  ///< The round ends after this many requests, or after `bytes`.
  std::size_t bytes = 0;
  std::size_t longest = 0;
  std::size_t deepest = 0;
  std::size_t segments = 1;
  std::size_t keys = 1;
  std::vector<Opcode> opcodes;
  std::vector<WaitMode> modes;
  std::size_t suppress = 0;
  std::size_t unsignalled = 0;
  std::size_t solicited = 0;
  std::size_t fence = 0;
  std::size_t srq = 0;
  std::size_t windows = 0;
  std::size_t background = 0;
  Stopper stopper = Stopper::nobody;
};

/// The layout of a round, without any work yet: endpoints, their queues, and the EVDs that these feed.
Plan draw_layout(Random& random, const Mix& mix);

}  // namespace dapl::test::traffic
