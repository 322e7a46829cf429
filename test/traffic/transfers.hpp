#pragma once

#include "test/traffic/mix.hpp"

namespace dapl::test::traffic {

/// Takes memory for `length` bytes from the end of an area, which grows. The segments have gaps, come in any
/// order of addresses, and may be empty.
SgList draw_segments(Random& random, const Mix& mix, std::size_t length, std::size_t& area);

inline std::size_t longest_shared_receive(const Mix& mix) {
  return std::min<std::size_t>(mix.longest, 300'000);
}

/// Makes the transfers of one endpoint, and applies each to a model of the peer's memory. The model gives
/// what the reads and atomics must fetch.
class TransferModel {
 public:
  TransferModel(Random& random, const Mix& mix, EndpointPlan& initiator, EndpointPlan& target);

  /// An atomic ignores `length`, and a window shortens it.
  WorkRequest make(Opcode opcode, std::size_t length, const std::optional<Window>& window);
  /// A fenced send or write of what `read` fetches.
  WorkRequest forward(Opcode opcode, const WorkRequest& read);
  /// A part of the memory that the requests contend for.
  Window draw_window();

 private:
  WorkRequest begin(Opcode opcode, const std::optional<Window>& window);
  void place(WorkRequest& request, std::size_t length);
  void make_atomic(WorkRequest& request);
  void apply_to_model(WorkRequest& request);

  Random& random_;
  const Mix& mix_;
  EndpointPlan& initiator_;
  EndpointPlan& target_;
  Data memory_;
  Range last_;
  std::vector<Range> unfenced_reads_;
};

}  // namespace dapl::test::traffic
