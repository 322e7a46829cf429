// No memory changes after its free has returned, though a direct copy of the peer's waits for a page; and no
// free waits for a peer that is not copying.

#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>
#include <future>

#include "test/faults/harness.hpp"
#include "test/support/catch.hpp"

namespace dapl::test {
namespace {

constexpr std::size_t write_size = mib;
constexpr std::size_t late_size = write_size / 2;

Descriptor open_userfaultfd() { return Descriptor(static_cast<int>(syscall(SYS_userfaultfd, O_CLOEXEC))); }

void need_userfaultfd() {
  if (open_userfaultfd().get() < 0) skip_program("only root may delay a page fault that the kernel takes");
}

/// Memory whose second half is paged in only on request.
class DelayedPages {
 public:
  DelayedPages() {
    std::ranges::fill(bytes().first(write_size - late_size), 1);
    uffdio_api api{.api = UFFD_API, .features = 0, .ioctls = 0};
    checked(ioctl(faults_.get(), UFFDIO_API, &api), "UFFDIO_API");
    uffdio_register half{
        .range = {late_half(), late_size}, .mode = UFFDIO_REGISTER_MODE_MISSING, .ioctls = 0};
    checked(ioctl(faults_.get(), UFFDIO_REGISTER, &half), "UFFDIO_REGISTER");
  }
  DelayedPages(const DelayedPages&) = delete;
  DelayedPages& operator=(const DelayedPages&) = delete;
  ~DelayedPages() { munmap(start_, write_size); }

  [[nodiscard]] std::span<std::uint8_t> bytes() const {
    return {static_cast<std::uint8_t*>(start_), write_size};
  }

  void await_fault() const {
    uffd_msg fault{};
    checked(read(faults_.get(), &fault, sizeof fault), "read a fault");
  }
  void page_in() const {
    const Bytes contents = pattern(late_size);
    uffdio_copy copy{.dst = late_half(),
                     .src = reinterpret_cast<std::uintptr_t>(contents.values.data()),
                     .len = late_size,
                     .mode = 0,
                     .copy = 0};
    checked(ioctl(faults_.get(), UFFDIO_COPY, &copy), "UFFDIO_COPY");
  }

 private:
  [[nodiscard]] std::uintptr_t late_half() const {
    return reinterpret_cast<std::uintptr_t>(bytes().last(late_size).data());
  }

  void* start_ = mmap(nullptr, write_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  Descriptor faults_ = open_userfaultfd();
};

/// A peer whose write into `region` stalls half-way on a page fault. release_copy() can send the peer a
/// signal, which is delivered as the copy returns.
struct HeldWrite {
  HeldWrite() {
    peer.connect(side);
    peer.channel().send(region.remote());
    peer.channel().await();
  }

  static void write(PeerProcess::Self self) {
    static const Channel* const parent = &self.parent;
    static_cast<void>(std::signal(SIGUSR1, [](int) {
      parent->notify();
      pause();
    }));
    const auto sink = self.parent.receive<DAT_RMR_TRIPLET>();
    self.side.ep.write({self.region.local()}, sink);  // The first access obtains the grant for direct copies.
    self.side.sends.await_successes();

    const DelayedPages late;
    const Lmr source(self.side.ia, self.side.pz, late.bytes());
    std::future<void> pager = std::async(std::launch::async, [&, writer = pthread_self()] {
      late.await_fault();
      self.parent.notify();
      if (const int signal = self.parent.receive<int>()) pthread_kill(writer, signal);
      late.page_in();
    });
    self.side.ep.write({source.local()}, sink);
    pager.get();
    self.side.sends.completion();
  }

  void release_copy(int signal = 0) const { peer.channel().send(signal); }

  PeerProcess peer{1, write};
  Side side;
  Region region{side, write_size};
};

enum Call { lmr_free, ep_disconnect, ep_free, ia_close };

DAT_RETURN make_call(Call call, HeldWrite& held) {
  if (call == lmr_free) return held.region.free();
  if (call == ep_disconnect) return dat_ep_disconnect(held.side.ep, DAT_CLOSE_ABRUPT_FLAG);
  return call == ep_free ? held.side.ep.free() : held.side.ia.close(DAT_CLOSE_ABRUPT_FLAG);
}

/// Returns whether the peer's copy went on without this process, which the call then had to wait for.
bool expect_no_change_after(Call call) {
  HeldWrite held;
  std::future<Bytes> at_return = std::async(std::launch::async, [&] {
    must(make_call(call, held));
    return held.region.contents();
  });
  static_cast<void>(at_return.wait_for(quiet_period));
  {
    // Meanwhile the device's threads serve, and other regions can be freed.
    Pair others;
    exchange_messages(others.client, others.server);
  }
  held.release_copy();
  const Bytes contents = at_return.get();
  expect(held.peer.succeeds(), "the peer to end");
  expect(held.region.contents() == contents, "no change after the call has returned");
  return contents.slice(write_size - late_size, late_size) == pattern(late_size);
}

TEST_CASE("a free waits for a direct copy that waits for a page, and nothing else does",
          "[revocation][soft]") {
  need_userfaultfd();
  const Call call = GENERATE(lmr_free, ep_disconnect, ep_free, ia_close);
  const bool has_descriptors = GENERATE(true, false);
  CAPTURE(call, has_descriptors);
  CHECK(passes_in_child([&] {
    if (has_descriptors) return expect(expect_no_change_after(call), "the copy to be a direct one");
    HeldWrite held;
    const WithLimit none_left(RLIMIT_NOFILE, 3);
    std::future<DAT_RETURN> result = std::async(std::launch::async, [&] { return make_call(call, held); });
    const bool waited = result.wait_for(quiet_period) == std::future_status::timeout;
    held.release_copy();
    must(result.get());
    expect(waited, "the call to wait");
  }));
}

TEST_CASE("a peer gets no direct access where /proc is that of another PID namespace", "[revocation][soft]") {
  need_userfaultfd();
  CHECK(passes_in_child([] {
    checked(unshare(CLONE_NEWPID), "unshare");
    expect(passes_in_child([] {
             HeldWrite held;
             must(held.region.free());
             const Bytes contents = held.region.contents();
             held.release_copy();
             expect(held.peer.succeeds(), "the peer to end");
             expect(held.region.contents() == contents, "no change after the free");
           }),
           "the namespace's first process to succeed");
  }));
}

TEST_CASE("a free does not wait for a peer that is held up just after its copy",
          "[revocation][soft][no_tsan]") {
  need_userfaultfd();
  const int signal = GENERATE(SIGSTOP, SIGUSR1, SIGKILL);
  const Call call = GENERATE(lmr_free, ep_free);
  const bool has_descriptors = GENERATE(true, false);
  CAPTURE(signal, call, has_descriptors);
  CHECK(passes_in_child([&] {
    HeldWrite held;
    held.release_copy(signal);
    siginfo_t change{};
    if (signal == SIGUSR1) {
      held.peer.channel().await();
    } else {
      checked(waitid(P_PID, static_cast<id_t>(held.peer.pid()), &change, WSTOPPED | WEXITED | WNOWAIT),
              "waitid");
    }
    std::optional<WithLimit> none_left;
    if (!has_descriptors) none_left.emplace(RLIMIT_NOFILE, 3);
    must(make_call(call, held));
  }));
}

}  // namespace
}  // namespace dapl::test
