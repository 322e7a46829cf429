#pragma once

#include "dapl/soft/shm/segment_table.hpp"

namespace dapl::fuzz {

/// What the runs share. No end is attached to the engine, so its thread changes no run.
struct Hca {
  static Hca& instance() {
    static Hca hca;
    return hca;
  }

  Reactor reactor{"fuzz-progress"};
  soft::Engine engine{reactor, true};
  soft::SegmentTable segments{engine};
};

}  // namespace dapl::fuzz
