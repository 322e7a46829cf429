#include "test/traffic/mix.hpp"

#include <algorithm>

#include "test/traffic/transfers.hpp"

namespace dapl::test::traffic {
namespace {

constexpr std::size_t kibibyte = 1024;

template <typename Value>
std::vector<Value> some_of(Random& random, std::initializer_list<Value> all) {
  std::vector<Value> some;
  for (const Value value : all) {
    if (random.percent(50)) some.push_back(value);
  }
  if (some.empty()) some.push_back(random.one_of(all));
  return some;
}

EndpointPlan draw_endpoint(Random& random, const Mix& mix) {
  EndpointPlan endpoint;
  endpoint.request_depth = random.percent(50) ? mix.deepest : random.log_uniform(mix.deepest);
  endpoint.receive_depth = random.percent(50) ? mix.deepest : random.log_uniform(mix.deepest);
  endpoint.read_depth = random.log_uniform(mix.soft_device ? 64 : 16);
  endpoint.uses_srq = random.percent(mix.srq);
  endpoint.rmr_scope = random.one_of({DAT_RMR_SCOPE_PZ, DAT_RMR_SCOPE_EP});
  if (mix.unsignalled != 0 && random.percent(50)) endpoint.request_flags = DAT_COMPLETION_UNSIGNALLED_FLAG;
  if (endpoint.uses_srq) return endpoint;
  if (mix.unsignalled != 0 && random.percent(30)) {
    endpoint.receive_flags = DAT_COMPLETION_UNSIGNALLED_FLAG;
  } else if (mix.solicited != 0 && random.percent(50)) {
    endpoint.receive_flags = DAT_COMPLETION_SOLICITED_WAIT_FLAG;
  }
  return endpoint;
}

/// Each EVD is exactly as long as the queues that feed it.
void assign_evds(Random& random, ProcessPlan& process) {
  const bool by_connection = random.percent(50);
  const bool by_queue = random.percent(50);
  auto& lengths = process.evd_lengths;
  const auto feed = [&](std::size_t evd, std::size_t events) {
    if (evd >= lengths.size()) lengths.resize(evd + 1, 0);
    lengths[evd] += events;
    return evd;
  };
  for (EndpointPlan& endpoint : process.endpoints) {
    const std::size_t first = by_connection ? lengths.size() : 0;
    endpoint.request_evd = feed(first, endpoint.request_depth);
    if (!endpoint.uses_srq) endpoint.receive_evd = feed(by_queue ? first + 1 : first, endpoint.receive_depth);
  }
  process.connection_evd = feed(random.percent(50) ? lengths.size() : 0, process.endpoints.size());
}

SrqPlan draw_srq(Random& random, const Mix& mix) {
  SrqPlan srq;
  std::size_t depth = random.log_uniform(mix.longest <= 4 * kibibyte ? 128 : 8);
  // Soft-RoCE loses the receive that a connection was filling when it ended.
  if (!mix.soft_device) depth += mix.connections;
  for (std::size_t i = 0; i < depth; ++i) {
    srq.buffers.push_back(draw_segments(random, mix, longest_shared_receive(mix), srq.area));
  }
  return srq;
}

}  // namespace

Mix Mix::draw(Random& random, bool soft_device) {
  using Sizes = std::initializer_list<std::size_t>;
  const auto chance = [&] { return random.one_of(Sizes{0, 0, 10, 50, 95}); };
  Mix mix;
  mix.soft_device = soft_device;
  mix.passive_target = random.percent(15);
  mix.connections = random.one_of(Sizes{1, 1, 1, 2, 3, 4, soft_device ? max_connections : 5});
  // The limits for verbs suit an emulated processor.
  mix.requests = soft_device ? random.one_of(Sizes{30, 300, 1000, 3000}) : random.one_of(Sizes{30, 150});
  mix.longest = soft_device ? random.one_of(Sizes{64, 300, 4200, 70'000, 300'000, 1'100'000})
                            : random.one_of(Sizes{64, 300, 4200, 70'000});
  mix.bytes = (soft_device ? 4096 : 256) * kibibyte;
  if (soft_device && random.percent(2)) {
    mix.connections = 1;
    mix.longest = 4200 * kibibyte;
    mix.bytes *= 3;
  }
  mix.deepest = random.one_of(Sizes{2, 16, 64, soft_device ? 600U : 64U});
  mix.segments = random.one_of(Sizes{1, 1, 2, 4, 16});
  mix.keys = random.one_of(Sizes{1, 1, 2, soft_device ? max_keys : 3});
  using enum Opcode;
  mix.opcodes = mix.passive_target
                    ? some_of(random, {write, write, read, read_to_rmr, fetch_add, compare_swap})
                    : some_of(random, {send, send, send, write, write, write_immediate, read, read_to_rmr,
                                       fetch_add, compare_swap});
  mix.modes = some_of(random, {WaitMode::dequeue, WaitMode::wait, WaitMode::timed_wait, WaitMode::cno});
  mix.suppress = chance();
  mix.unsignalled = chance();
  mix.solicited = chance();
  mix.fence = chance();
  mix.srq = mix.passive_target ? 0 : random.one_of(Sizes{0, 0, 0, 50, 100});
  mix.windows = mix.passive_target ? 0 : random.one_of(Sizes{0, 10, 40});
  mix.background = random.one_of(Sizes{0, 0, 20});
  if (random.percent(40))
    mix.stopper = random.one_of({Stopper::side_0, Stopper::side_1, Stopper::supervisor});
  return mix;
}

std::size_t Mix::draw_length(Random& random, std::size_t limit) const {
  limit = std::min(limit, longest);
  if (limit == 0 || random.percent(4)) return 0;
  std::size_t length = random.log_uniform(limit);
  if (random.percent(25)) length = random.between(limit / 8, limit);
  if (random.percent(50)) {
    // Any implementation changes its path at powers of two, less a header of some words.
    const std::size_t header = random.percent(50) ? 0 : 8 * random.below(9);
    const std::size_t edge = std::bit_floor(length) + random.below(3);
    if (edge > header) length = edge - header - 1;
  } else if (random.percent(5)) {
    length = max_inline - 1 + random.below(3);
  }
  return std::min(length, limit);
}

Plan draw_layout(Random& random, const Mix& mix) {
  Plan plan{.sides = {}, .keys = mix.keys, .segments = mix.segments};
  plan.random_stops = mix.stopper == Stopper::supervisor;
  for (ProcessPlan& process : plan.sides) {
    for (std::size_t i = 0; i < mix.connections; ++i) process.endpoints.push_back(draw_endpoint(random, mix));
    assign_evds(random, process);
    if (std::ranges::count(mix.modes, WaitMode::cno) != 0) {
      process.cno = random.one_of({CnoKind::plain, CnoKind::descriptor});
    }
    if (std::ranges::any_of(process.endpoints, &EndpointPlan::uses_srq)) process.srq = draw_srq(random, mix);
  }
  return plan;
}

}  // namespace dapl::test::traffic
