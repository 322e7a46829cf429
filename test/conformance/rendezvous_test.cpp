// Large messages between two ends that poll, which on shared memory copy half each.

#include <poll.h>
#include <sys/ioctl.h>

#include <future>

#include "common/util/settings.hpp"
#include "test/conformance/fixture/child.hpp"
#include "test/support/catch.hpp"
#include "test/support/system_call_filter.hpp"

namespace dapl::test {
namespace {

/// Three SGEs, the middle one tiny.
Segments cut_at(const Region& region, std::size_t size, std::size_t cut) {
  return {region.local(0, cut), region.local(cut, 3), region.local(cut + 3, size - cut - 3)};
}

TEST_CASE("large messages arrive whole, however their buffers are cut", "[soft]") {
  const std::size_t size =
      GENERATE(as<std::size_t>(), 12 * kib - 1, 12 * kib, 24 * kib, 64 * kib + 1, 2 * mib + 7, 2 * mib + 8);
  CAPTURE(size);
  const std::vector<std::size_t> cuts{0, size / 3, size / 2 + 4 * kib, size - 9, size - 3};
  const std::size_t rounds = size > mib ? cuts.size() : cuts.size() * cuts.size();
  Pair pair;
  const auto run_side = [&](Side& side, bool serves) {
    const Region outgoing(side, pattern(size, serves ? 1 : 2), DAT_MEM_PRIV_LOCAL_READ_FLAG);
    Region incoming(side, size, DAT_MEM_PRIV_LOCAL_WRITE_FLAG);
    const Bytes wanted = pattern(size, serves ? 2 : 1);
    for (std::size_t round = 0; round < rounds; ++round) {
      incoming.clear();
      side.ep.receive(cut_at(incoming, size, cuts[round % cuts.size()]));
      side.ep.send(cut_at(outgoing, size, cuts[(round + round / cuts.size()) % cuts.size()]));
      expect(completion_of(side.receives.poll()) == done(0, size), "the message");
      expect(completion_of(side.sends.poll()) == done(0, size), "the send's completion");
      expect(incoming.contents() == wanted && incoming.margins_untouched(), "the message to be intact");
    }
  };
  CHECK_NOTHROW(in_parallel({[&] { run_side(pair.client, false); }, [&] { run_side(pair.server, true); }}));
}

/// Holds each process_vm_readv of this thread, and of those that it starts, until `answer`.
class HeldReads {
 public:
  HeldReads() {
    std::array<sock_filter, 4> rules{{
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
    }};
    const sock_fprog program{rules.size(), rules.data()};
    checked(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "prctl");
    listener_ = Descriptor(static_cast<int>(
        checked(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER, &program),
                "seccomp")));
  }

  /// Whether one is held.
  bool await(Duration limit) {
    pollfd ready{.fd = listener_.get(), .events = POLLIN, .revents = 0};
    call_ = {};
    return poll(&ready, 1, static_cast<int>(limit.count())) == 1 &&
           ioctl(listener_.get(), SECCOMP_IOCTL_NOTIF_RECV, &call_) == 0;
  }

  void answer(bool allowed) {
    seccomp_notif_resp response{.id = call_.id,
                                .val = 0,
                                .error = allowed ? 0 : -EPERM,
                                .flags = allowed ? std::uint32_t{SECCOMP_USER_NOTIF_FLAG_CONTINUE} : 0};
    checked(ioctl(listener_.get(), SECCOMP_IOCTL_NOTIF_SEND, &response), "answer a held call");
  }

 private:
  Descriptor listener_;
  seccomp_notif call_{};
};

constexpr std::size_t message_size = mib;
constexpr std::size_t in_senders_half = message_size - 16;

/// Refuses the receiver its copy once the sender has made its own, and clears a byte of that, as a program
/// may. Returns whether that came about before `done`.
bool refuse_after_senders_copy(HeldReads& reads, Region& inbox, const std::atomic<bool>& done) {
  while (!done) {
    if (!reads.await(quiet_period)) continue;
    const bool has_copied = eventually([&] { return inbox.has_arrival_at(in_senders_half); }, quiet_period);
    if (has_copied) std::atomic_ref(inbox.memory()[in_senders_half]).store(0);
    reads.answer(!has_copied);
    if (has_copied) return true;
  }
  return false;
}

TEST_CASE("a receiver that is refused its half takes it from the ring, and stores no byte twice",
          "[soft][no_tsan]") {
  const Bytes message = pattern(message_size);
  const bool copies_directly = setting::soft_link.get() == "auto";
  PeerProcess receiver(8, [&](PeerProcess::Self self) {
    HeldReads reads;
    Region inbox(self.side, message_size);
    // Which thread copies, and whether the sender counts as polling just then, is not ours to choose.
    bool was_refused = false;
    for (int round = 0; round < (copies_directly ? 200 : 1) && !was_refused; ++round) {
      inbox.clear();
      std::atomic<bool> done{false};
      auto refusal =
          std::async(std::launch::async, [&] { return refuse_after_senders_copy(reads, inbox, done); });
      self.side.ep.receive({inbox.local()});
      self.parent.send(true);
      const Completion completion = completion_of(self.side.receives.poll());
      done = true;
      was_refused = refusal.get();

      Bytes wanted = message;
      if (was_refused) wanted.values[in_senders_half] = 0;
      expect(completion == test::done(0, message_size) && inbox.contents() == wanted,
             "each byte to be stored once");
    }
    self.parent.send(false);
    expect(was_refused == copies_directly, "the sender to have copied a half");
  });
  Side side;
  receiver.connect(side);
  const Region source(side, message);
  while (receiver.channel().receive<bool>()) {
    for (int polls = 0; polls < 100'000; ++polls) expect(!side.sends.dequeue(), "no event");
    side.ep.send({source.local()});
    REQUIRE(completion_of(side.sends.poll()) == done(0, message_size));
  }
  CHECK(receiver.succeeds());
}

}  // namespace
}  // namespace dapl::test
