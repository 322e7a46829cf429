// dapl_instructions: how many instructions each call of the data path takes for 8 bytes, the driver's and the
// C library's included. One thread drives both ends of a connection, and so each end polls.
//
//   dapl_instructions ENTRY ADDRESS PORT

#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <future>
#include <string_view>
#include <vector>

#include "test/bench/adapter.hpp"
#include "test/bench/single_step.hpp"
#include "test/bench/time_limit.hpp"

namespace dapl::bench {
namespace {

enum class Request { send, suppressed_send, send_of_two, write, write_to_passive };
enum class Call { none, post_receive, post_request, dequeue_request, dequeue_at_target, dequeue_nothing };

struct Row {
  const char* name;
  Request request;
  Call call;
};

constexpr std::array rows{Row{"receive", Request::send, Call::post_receive},
                          Row{"send", Request::send, Call::post_request},
                          Row{"suppressed-send", Request::suppressed_send, Call::post_request},
                          Row{"send-of-two-segments", Request::send_of_two, Call::post_request},
                          Row{"write", Request::write, Call::post_request},
                          Row{"dequeue-of-send", Request::send, Call::dequeue_request},
                          Row{"dequeue-of-receive", Request::send, Call::dequeue_at_target},
                          Row{"dequeue-of-write", Request::write, Call::dequeue_request},
                          Row{"dequeue-of-nothing", Request::send, Call::dequeue_nothing},
                          Row{"write-to-passive-target", Request::write_to_passive, Call::post_request}};

constexpr bool is_write(Request request) { return request >= Request::write; }

struct End {
  explicit End(const std::string& entry) : adapter(entry), keys(adapter.register_memory(memory)) {}

  [[nodiscard]] DAT_LMR_TRIPLET word(std::size_t index) const {
    return {reinterpret_cast<DAT_VADDR>(&memory.at(8 * index)), 8, keys.local_key};
  }

  std::array<std::byte, 64> memory{};
  Adapter adapter;
  Adapter::Registration keys;
  DAT_EP_HANDLE endpoint = adapter.make_endpoint();
};

class Loopback {
 public:
  Loopback(const std::string& entry, const Address& address) : initiator_(entry), target_(entry) {
    constexpr int receives_ahead = 64;
    for (int posted = 0; posted < receives_ahead; ++posted) post_receive();
    target_.adapter.listen(address.port);
    auto accepted = std::async(std::launch::async, [this] {
      target_.adapter.accept(target_.adapter.await_request(), target_.endpoint, {});
    });
    initiator_.adapter.connect(initiator_.endpoint, address, {});
    accepted.get();
  }

  /// Carries out one request, and returns the instructions of one of its calls.
  std::uint32_t exchange(Request request, Call counted) {
    counted_ = counted;
    post(request);
    const std::uint32_t of_post = count_;
    if (request == Request::suppressed_send) {  // Which keeps its place until a later request completes.
      post(Request::send);
      count_ = of_post;
      take_message();
    }
    if (!is_write(request)) take_message();
    do {
      if (request != Request::write_to_passive) let_target_poll();
    } while (!dequeue(Call::dequeue_request, initiator_.adapter.requests()));
    // Both ends have one HCA, which any poll would make a target that polls.
    if (request == Request::write_to_passive) return count_;
    dequeue(Call::none, initiator_.adapter.requests());  // Which does what the post has left for a poll.
    dequeue(Call::dequeue_nothing, initiator_.adapter.requests());
    return count_;
  }

  /// Sleeping tells the software device that nobody polls any more.
  void stop_polling() const {
    DAT_EVENT event;
    DAT_COUNT more = 0;
    constexpr DAT_TIMEOUT longer_than_a_spin = 1000;
    dat_evd_wait(target_.adapter.receives(), longer_than_a_spin, 1, &event, &more);
  }

 private:
  DAT_RETURN make(Call call, const auto& dat_call) {
    if (call == Call::none || call != counted_) return dat_call();
    single_step::begin();
    const DAT_RETURN result = dat_call();
    count_ = single_step::end();
    return result;
  }

  void post(Request request) {
    std::array segments{initiator_.word(0), initiator_.word(2)};
    const DAT_COUNT count = request == Request::send_of_two ? 2 : 1;
    for (DAT_LMR_TRIPLET& segment : segments) segment.segment_length /= static_cast<DAT_SEG_LENGTH>(count);
    const auto flags =
        request == Request::suppressed_send ? DAT_COMPLETION_SUPPRESS_FLAG : DAT_COMPLETION_DEFAULT_FLAG;
    const DAT_RMR_TRIPLET remote{target_.word(4).virtual_address, 8, target_.keys.remote_key};
    check(make(Call::post_request,
               [&] {
                 return is_write(request)
                            ? dat_ep_post_rdma_write(initiator_.endpoint, 1, segments.data(), {}, &remote,
                                                     flags)
                            : dat_ep_post_send(initiator_.endpoint, count, segments.data(), {}, flags);
               }),
          "the post");
  }

  void post_receive() {
    DAT_LMR_TRIPLET segment = target_.word(0);
    check(make(Call::post_receive,
               [&] {
                 return dat_ep_post_recv(target_.endpoint, 1, &segment, {}, DAT_COMPLETION_DEFAULT_FLAG);
               }),
          "dat_ep_post_recv");
  }

  void take_message() {
    while (!dequeue(Call::dequeue_at_target, target_.adapter.receives())) {
    }
    post_receive();
  }

  void let_target_poll() {
    for (int polls = 0; polls < 2; ++polls) dequeue(Call::none, target_.adapter.receives());
  }

  bool dequeue(Call call, DAT_EVD_HANDLE dispatcher) {
    DAT_EVENT event;
    const DAT_RETURN result = make(call, [&] { return dat_evd_dequeue(dispatcher, &event); });
    if (DAT_GET_TYPE(result) == DAT_QUEUE_EMPTY) return false;
    check(result, "dat_evd_dequeue");
    if (event.event_data.dto_completion_event_data.status != DAT_DTO_SUCCESS)
      throw std::runtime_error("a transfer has failed");
    return true;
  }

  Call counted_ = Call::none;
  std::uint32_t count_ = 0;
  End initiator_;
  End target_;
};

// Each sample follows a spell of traffic, which makes the connection a busy one. Now and then a call also has
// to read credit, or finds that a timer has taken the bias of its lock; so this is the lower quartile.
std::uint32_t usual_count(Loopback& loopback, const Row& row) {
  using Clock = std::chrono::steady_clock;
  std::array<std::uint32_t, 15> samples{};
  for (std::uint32_t& sample : samples) {
    if (row.request == Request::write_to_passive) loopback.stop_polling();
    for (const auto end = Clock::now() + std::chrono::milliseconds(30); Clock::now() < end;)
      loopback.exchange(row.request, Call::none);
    sample = loopback.exchange(row.request, row.call);
  }
  std::ranges::sort(samples);
  return samples[samples.size() / 4];
}

[[noreturn]] void count_all(const std::vector<std::string>& words) {
  if (words.size() != 3) throw std::runtime_error("usage: ENTRY ADDRESS PORT");
  set_time_limit(100);
  Loopback loopback(words[0], resolve(words[1], static_cast<std::uint16_t>(std::stoul(words[2]))));
  for (const Row& row : rows) std::printf("%s %u\n", row.name, usual_count(loopback, row));
  std::fflush(stdout);
  std::_Exit(EXIT_SUCCESS);  // The reference may hang when its IA is closed.
}

}  // namespace
}  // namespace dapl::bench

// A stepped call outlasts the software device's lease on polling, and would be counted with the progress
// thread's takeover. So the libraries' deadlines come a second late here.
extern "C" [[gnu::visibility("default")]] int timerfd_settime(int ufd, int flags, const itimerspec* utmr,
                                                              itimerspec* otmr) noexcept {
  itimerspec later = *utmr;
  if ((flags & TFD_TIMER_ABSTIME) != 0 && later.it_value.tv_sec != 0) ++later.it_value.tv_sec;
  return static_cast<int>(syscall(SYS_timerfd_settime, ufd, flags, &later, otmr));
}

int main(int argc, char** argv) {
  try {
    dapl::bench::count_all({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "dapl_instructions: %s\n", error.what());
    return EXIT_FAILURE;
  }
}
