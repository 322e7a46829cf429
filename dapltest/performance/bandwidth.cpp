#include "dapltest/performance/bandwidth.hpp"

#include <algorithm>

#include "dapltest/performance/credits.hpp"

namespace dapltest {
namespace {

// Reading the clock costs about as much as a small post, so a long run times only a sample of them.
constexpr std::uint32_t wanted_samples = 100;

/// Times one call in every `interval`, beginning with the first.
class Sampler {
 public:
  Sampler(Timings& timings, std::uint32_t interval) : timings_(timings), interval_(interval) {}

  void run(const auto& work) {
    if (--until_next_ != 0) return work();
    until_next_ = interval_;
    timings_.add(time_of(work));
  }

 private:
  Timings& timings_;
  std::uint32_t interval_;
  std::uint32_t until_next_ = 1;
};

/// One side's credits, in both directions. Operations other than sends need none.
class FlowControl {
 public:
  FlowControl(PerformanceLink& link, std::uint32_t own_operations)
      : link_(link),
        credits_(link.plan().iterations, link.pipeline()),
        to_receive_(link.receives_stream() ? link.plan().iterations : 0),
        credits_expected_(link.plan().transfer == Transfer::send && own_operations > 0 ? credits_.total()
                                                                                       : 0),
        posts_allowed_(credits_expected_ > 0 ? credits_.sends_allowed_by(0) : own_operations) {}

  [[nodiscard]] std::uint64_t posts_allowed() const { return posts_allowed_; }
  [[nodiscard]] bool peer_has_all() const { return credits_taken_ == credits_expected_; }
  [[nodiscard]] bool has_all() const { return received_ == to_receive_; }

  /// Acts on the completions that have been taken so far.
  void update() {
    while (!has_all() && link_.endpoints().has_receive(PerformanceLink::data)) take_message();
    while (!peer_has_all() && link_.side_channel().has_signal()) {
      link_.side_channel().await_signal();
      posts_allowed_ = credits_.sends_allowed_by(++credits_taken_);
    }
  }

 private:
  void take_message() {
    link_.endpoints().await_receive(PerformanceLink::data);
    if (++received_ + link_.pipeline() <= to_receive_) link_.post_receive();
    if (credits_sent_ == credits_.due_after(received_)) return;
    link_.side_channel().send();
    ++credits_sent_;
  }

  PerformanceLink& link_;
  Credits credits_;
  std::uint64_t to_receive_;
  std::uint64_t credits_expected_;
  std::uint64_t posts_allowed_;
  std::uint64_t received_ = 0;
  std::uint64_t credits_sent_ = 0;
  std::uint64_t credits_taken_ = 0;
};

}  // namespace

Seconds run_stream(PerformanceLink& link, ProgressCounter& operations_done, Timings& post, Timings& reap) {
  const std::uint32_t operations = link.plan().streams(link.side()) ? link.plan().iterations : 0;
  const std::uint32_t interval = std::max<std::uint32_t>(operations / wanted_samples, 1);
  Sampler posts(post, interval);
  Sampler reaps(reap, interval);
  FlowControl flow(link, operations);
  std::uint32_t posted = 0;

  const auto step = [&] {
    if (posted < flow.posts_allowed() && link.in_flight() < link.pipeline()) {
      posts.run([&] { link.post(); });
      ++posted;
    } else if (link.in_flight() > 0) {
      reaps.run([&] { link.reap(); });
      operations_done.advance();
    } else {
      link.endpoints().await_completion();
    }
    link.keep_alive();
    flow.update();
  };
  const Seconds elapsed = time_of([&] {
    flow.update();  // The peer may have started first.
    while (posted < operations || link.in_flight() > 0 || !flow.peer_has_all()) step();
  });
  while (!flow.has_all()) step();
  return elapsed;
}

}  // namespace dapltest
