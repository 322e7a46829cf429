#include "dapltest/exchange/performance.hpp"

#include <algorithm>
#include <ctime>

namespace dapltest {
namespace {

// Reading the clock costs about as much as a small post, so a long run times only a sample of them.
constexpr std::uint32_t wanted_samples = 100;

std::uint32_t pipeline_for(const PerformancePlan& plan, const DAT_IA_ATTR& device) {
  DAT_COUNT limit = std::min(device.max_dto_per_ep, device.max_evd_qlen - 1);  // One entry is the receive's.
  if (plan.transfer == Transfer::rdma_read) limit = std::min(limit, device.max_rdma_read_per_ep_in);
  return std::min({plan.iterations, plan.pipeline, static_cast<std::uint32_t>(std::max(limit, 1))});
}

/// The memory record is big-endian unless both hosts are little-endian.
std::endian record_order(Dialect peer) {
  return peer.byte_order == std::endian::native ? std::endian::native : std::endian::big;
}

Seconds processor_time() { return Seconds(static_cast<double>(std::clock()) / CLOCKS_PER_SEC); }

void timed(Timings& timings, const auto& work) {
  const auto start = Clock::now();
  work();
  timings.add(Clock::now() - start);
}

/// Times one call in every `interval`, beginning with the first.
class Sampler {
 public:
  Sampler(Timings& timings, std::uint32_t interval) : timings_(timings), interval_(interval) {}

  void run(const auto& work) {
    if (--until_next_ != 0) return work();
    until_next_ = interval_;
    timed(timings_, work);
  }

 private:
  Timings& timings_;
  std::uint32_t interval_;
  std::uint32_t until_next_ = 1;
};

}  // namespace

PerformanceTest::PerformanceTest(const Adapter& adapter, const PerformancePlan& plan, Side side,
                                 Seconds timeout)
    : plan_(plan),
      wait_{timeout},
      pipeline_(side == Side::client ? pipeline_for(plan, adapter.attributes()) : 1),
      memory_(Buffer::footprint(plan.segments)),
      zone_(adapter),
      data_(side == Side::client ? Buffer(zone_, plan.segments) : Buffer(zone_, plan.segments.bytes())),
      message_out_(zone_, memory_record_size),
      message_in_(zone_, memory_record_size),
      endpoint_(deepest_endpoint()) {
  endpoint_.post_receive(0, message_in_);
}

// On mlx5 and others, an endpoint with many segments cannot have the whole of max_dto_per_ep.
Endpoints PerformanceTest::deepest_endpoint() {
  const auto segments = static_cast<std::uint32_t>(data_.segments().size());
  const std::uint32_t read_segments = plan_.transfer == Transfer::rdma_read ? segments : 1;
  for (;; pipeline_ /= 2) {
    try {
      return {zone_, {.requests = pipeline_, .segments = segments, .read_segments = read_segments}, wait_};
    } catch (const CallFailure& failure) {
      if (pipeline_ == 1 || !failure.is(DAT_MODEL_NOT_SUPPORTED)) throw;
    }
  }
}

void PerformanceTest::connect(const Destination& server_point, Dialect server) {
  endpoint_.connect(0, server_point);
  endpoint_.await_receive(0);
  target_ = decode_memory_records(message_in_.bytes(), record_order(server)).front();
}

PerformanceResult PerformanceTest::run() {
  PerformanceResult result{.pipeline = pipeline_};
  endpoint_.set_wait_options(wait_.extended_for(1, data_.size()));
  measure_bandwidth(result);
  measure_latency(result);

  endpoint_.post_send(0, message_out_);
  endpoint_.await_requests_or_disconnect(0);
  endpoint_.disconnect();
  return result;
}

double PerformanceTest::fraction_done() const {
  return static_cast<double>(operations_done_.get()) / (2.0 * plan_.iterations);
}

void PerformanceTest::measure_bandwidth(PerformanceResult& result) {
  const std::uint32_t interval = std::max<std::uint32_t>(plan_.iterations / wanted_samples, 1);
  Sampler posts(result.post, interval);
  Sampler reaps(result.reap, interval);
  endpoint_.set_polling(plan_.poll);

  const Seconds processor_start = processor_time();
  const auto start = Clock::now();
  for (std::uint32_t posted = 0, reaped = 0; reaped < plan_.iterations;) {
    if (posted < plan_.iterations && posted - reaped < pipeline_) {
      posts.run([&] { endpoint_.post(0, plan_.transfer, data_, target_); });
      ++posted;
    } else {
      ++reaped;
      reaps.run([&] { endpoint_.await_requests(0, posted - reaped); });
      operations_done_.advance();
      throw_if_interrupted();
    }
  }
  result.elapsed = Clock::now() - start;
  result.processor_time = processor_time() - processor_start;
}

void PerformanceTest::measure_latency(PerformanceResult& result) {
  endpoint_.set_polling(true);
  for (std::uint32_t i = 0; i < plan_.iterations; ++i) {
    timed(result.latency, [&] {
      endpoint_.post(0, plan_.transfer, data_, target_);
      endpoint_.await_requests(0);
    });
    operations_done_.advance();
    throw_if_interrupted();
  }
}

void PerformanceTest::serve(TestListeners& listeners, Dialect client,
                            const std::function<bool()>& client_is_gone) {
  endpoint_.accept(0, listeners.take(0, {wait_.timeout, wait_.stop, client_is_gone}));
  listeners.close(0);
  const MemoryRecord record = data_.record();
  encode_memory_records({&record, 1}, record_order(client), message_out_.bytes());
  endpoint_.post_send(0, message_out_);

  // The server gets no completion until the client reports that both runs are over.
  const double operations = 2.0 * plan_.iterations;
  endpoint_.set_wait_options(wait_.extended_for(operations, operations * data_.size()));
  endpoint_.await_receive(0);
  endpoint_.set_wait_options(wait_);
  endpoint_.await_disconnects();
}

}  // namespace dapltest
