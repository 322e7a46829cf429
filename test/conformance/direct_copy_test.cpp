// The software device's direct copies (process_vm_readv and process_vm_writev), and the fallback.

#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <bit>

#include "common/util/settings.hpp"
#include "test/conformance/fixture/child.hpp"
#include "test/conformance/fixture/inspection.hpp"
#include "test/support/catch.hpp"
#include "test/support/system_call_filter.hpp"

namespace dapl::test {
namespace {

constexpr std::size_t large = 2 * mib + 5;

/// Makes process_vm_readv and process_vm_writev fail in all threads, as a container's profile does; but only
/// those calls that have more local iovecs than allowed.
void limit_cross_memory_calls(std::uint32_t parts_allowed) {
  constexpr std::size_t low_word = std::endian::native == std::endian::little ? 0 : 4;
  std::array<sock_filter, 7> rules{{
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 1, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_writev, 0, 2),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args[2]) + low_word),
      BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, parts_allowed, 1, 0),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
  }};
  filter_system_calls(rules);
}

void forbid_cross_memory_calls() { limit_cross_memory_calls(0); }

/// Denies ptrace access between this process and its children, as Yama does. Root must give up its privileges
/// too.
void become_undumpable() {
  __user_cap_header_struct self{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> none{};
  checked(syscall(SYS_capset, &self, none.data()), "capset");
  checked(prctl(PR_SET_DUMPABLE, 0), "prctl");
}

/// Moves one byte to or from a child. False if the kernel forbids that.
bool copy_byte(decltype(process_vm_readv)* call, const Child& child, DAT_RMR_TRIPLET remote,
               std::uint8_t& byte) {
  const iovec here{&byte, 1};
  const iovec there{reinterpret_cast<void*>(remote.virtual_address), 1};
  return call(child.pid(), &here, 1, &there, 1, 0) == 1;
}

std::optional<std::uint8_t> peek(const Child& child, DAT_RMR_TRIPLET remote) {
  std::uint8_t byte = 0;
  return copy_byte(process_vm_readv, child, remote, byte) ? std::optional(byte) : std::nullopt;
}

/// Both ends run this: each writes to the other, reads that back, and sends it.
void exchange_large_messages(Side& side, DAT_RMR_TRIPLET theirs) {
  const Region source(side, pattern(large));
  const Region fetched(side, large);
  const Region received(side, large);
  side.ep.receive({received.local()});
  side.ep.write({source.local()}, theirs);
  side.ep.read({fetched.local()}, theirs);
  side.ep.send({source.local()});
  side.sends.await_successes(3);
  side.receives.await_successes();
  expect(fetched.contents() == source.contents(), "the write and the read to be intact");
  expect(received.contents() == source.contents(), "the message to be intact");
}

TEST_CASE("transfers work where the kernel forbids cross-memory calls", "[soft]") {
  void (*restrict_both)() = [] {};
  void (*restrict_one_later)() = [] {};
  SECTION("by seccomp") { restrict_both = forbid_cross_memory_calls; }
  SECTION("by ptrace rules") { restrict_both = become_undumpable; }
  SECTION("only in one direction, and only after the connect") {
    restrict_one_later = forbid_cross_memory_calls;
  }

  Child restricted([&](const Channel&) {
    restrict_both();
    PeerProcess peer(large, [](PeerProcess::Self self) {
      exchange_large_messages(self.side, self.parent.receive<DAT_RMR_TRIPLET>());
      self.parent.notify();
      self.parent.await();
    });
    Side side;
    const Region mine(side, large);
    const DAT_RMR_TRIPLET theirs = peer.connect(side);
    restrict_one_later();
    expect(!peek(peer, theirs), "the restriction to hold");
    peer.channel().send(mine.remote());
    exchange_large_messages(side, theirs);
    peer.channel().await();
    peer.channel().notify();
    expect(peer.succeeds(), "the peer to succeed");
  });
  CHECK(restricted.succeeds());
}

TEST_CASE("large writes arrive whole at a target that polls, and so may copy half", "[soft]") {
  const bool target_cannot_copy = GENERATE(false, true);
  // The largest size takes several rendezvous. Each write is gathered from three segments, which end at
  // other places each round.
  const std::size_t size = GENERATE(as<std::size_t>(), 128 * kib, mib + 3, 9 * mib + 1);
  const std::size_t rounds = size > 2 * mib ? 3 : 12;
  CAPTURE(target_cannot_copy, size);

  PeerProcess peer(size, [&](PeerProcess::Self self) {
    if (target_cannot_copy) forbid_cross_memory_calls();
    for (std::size_t round = 0; round < rounds; ++round) {
      self.side.ep.receive({});
      self.parent.notify();
      expect(completion_of(self.side.receives.poll()) == done(0, 0), "the announcement");
      expect(self.region.contents() == pattern(size, round), "the write to be whole");
    }
    expect(self.region.margins_untouched(), "the margins to be untouched");
    self.parent.await();
  });
  Side side;
  const DAT_RMR_TRIPLET remote = peer.connect(side);
  Region source(side, size, DAT_MEM_PRIV_LOCAL_READ_FLAG);
  for (std::size_t round = 0; round < rounds; ++round) {
    peer.channel().await();
    source.store(pattern(size, round));  // Meanwhile the target polls.
    const std::size_t cut = size * (round + 1) / (rounds + 2);
    side.ep.write({source.local(0, cut), source.local(cut, 5), source.local(cut + 5, size - cut - 5)},
                  remote);
    side.ep.send({});
    side.sends.await_successes(2);
  }
  peer.channel().notify();
  CHECK(peer.succeeds());
}

TEST_CASE("a write that loses its direct copies half-way stores no byte twice", "[soft]") {
  constexpr std::size_t size = 13 * mib;
  constexpr std::size_t cut = 9 * mib;  // The SGE boundary. The copy that spans it is refused.
  const bool with_immediate = GENERATE(false, true);
  CAPTURE(with_immediate);
  const Bytes message = pattern(size);

  Child initiator([&](const Channel&) {
    PeerProcess peer(size, [&](PeerProcess::Self self) {
      self.side.ep.receive({});
      self.side.ep.send({});  // Carries the receive's credit.
      self.parent.await();    // A target that has been polling would get no direct write.
      const DAT_EVENT announcement = self.side.receives.wait();
      const auto length = announcement.event_data.dto_completion_event_data.transfered_length;
      expect(length == (with_immediate ? size : 0), "the length of the whole write");
      self.parent.send(std::exchange(self.region.memory()[0], message.values[0]));
      expect(self.region.contents() == message, "the rest to be whole");
      self.parent.await();
    });
    Side side;
    side.ep.receive({});
    const DAT_RMR_TRIPLET remote = peer.connect(side);
    side.receives.await_successes();
    const Region source(side, message);
    side.ep.write({source.local(1, 1)}, remote);  // The first access obtains the grant for direct copies.
    side.sends.await_successes();
    limit_cross_memory_calls(1);

    peer.stop();
    const Segments segments{source.local(0, cut), source.local(cut, size - cut)};
    if (with_immediate) {
      must(side.ep.try_write_immediate(segments, remote, 0));
    } else {
      side.ep.write(segments, remote);
      side.ep.send({});
    }
    // As the target would, clear the first byte once it has landed.
    std::uint8_t first = message.values[0];
    if (setting::soft_link.get() == "auto" && peek(peer, remote)) {
      expect(eventually([&] { return peek(peer, remote) == first; }), "the first byte to be copied directly");
      first = 0;
      expect(copy_byte(process_vm_writev, peer, remote, first), "to clear it");
    }
    peer.resume();
    peer.channel().notify();
    expect(peer.channel().receive<std::uint8_t>() == first, "the first byte to stay as it was left");
    const Completion written = with_immediate ? side.sends.extended().completion : side.sends.completion();
    expect(written == done(0, size), "the write to succeed");
    peer.channel().notify();
    expect(peer.succeeds(), "the peer to succeed");
  });
  CHECK(initiator.succeeds());
}

TEST_CASE("large reads arrive whole from a target that polls, and so may copy half", "[soft]") {
  const bool target_cannot_copy = GENERATE(false, true);
  const std::size_t size = GENERATE(as<std::size_t>(), 128 * kib, 9 * mib + 1);
  constexpr std::size_t rounds = 3;
  CAPTURE(target_cannot_copy, size);

  PeerProcess peer(size, [&](PeerProcess::Self self) {
    if (target_cannot_copy) forbid_cross_memory_calls();
    for (std::size_t round = 0; round < rounds; ++round) {
      self.region.store(pattern(size, round));
      self.side.ep.receive({});
      self.parent.notify();
      expect(completion_of(self.side.receives.poll()) == done(0, 0), "the message that follows the read");
    }
    self.parent.await();
  });
  Side side;
  const DAT_RMR_TRIPLET remote = peer.connect(side);
  Region sink(side, size, DAT_MEM_PRIV_LOCAL_WRITE_FLAG);
  for (std::size_t round = 0; round < rounds; ++round) {
    peer.channel().await();
    sink.store(pattern(size, rounds));  // Meanwhile the target polls.
    const std::size_t cut = size * (round + 1) / (rounds + 2);
    side.ep.read({sink.local(0, cut), sink.local(cut, 5), sink.local(cut + 5, size - cut - 5)}, remote);
    side.sends.await_successes(1);
    CHECK((sink.contents() == pattern(size, round)));
    side.ep.send({});
    side.sends.await_successes(1);
  }
  CHECK(sink.margins_untouched());
  peer.channel().notify();
  CHECK(peer.succeeds());
}

TEST_CASE("data takes the path that DAPL_SOFT_LINK names", "[soft]") {
  const std::string_view link = setting::soft_link.get();
  CAPTURE(link);
  PeerProcess peer(large, [](PeerProcess::Self self) { self.parent.await(); });
  Side side;
  const DAT_RMR_TRIPLET remote = peer.connect(side);
  const Region local(side, large);
  side.ep.read({local.local()}, remote);
  side.sends.await_successes();
  CHECK((tcp_bytes_received() >= large) == (link == "tcp"));
  if (link != "tcp") CHECK(count_memfd_mappings() > 0);

  // Only an initiator that copies straight into the target needs no help from it.
  peer.stop();
  side.ep.write({local.local()}, remote);
  if (link != "auto" || !peek(peer, remote)) {
    CHECK(side.sends.stays_empty());
    peer.resume();
  }
  CHECK(side.sends.completion() == done(0, large));
}

TEST_CASE("once a region is freed, a streaming or stopped peer touches it no more", "[soft]") {
  const bool peer_is_stopped = GENERATE(false, true);
  const bool peer_reads = GENERATE(false, true);
  const std::size_t size = GENERATE(as<std::size_t>(), 256, large);
  const int round = GENERATE(range(0, 4));  // The free does not meet a copy under way every time.
  CAPTURE(peer_is_stopped, peer_reads, size, round);

  PeerProcess peer(size, [&](PeerProcess::Self self) {
    const auto remote = self.parent.receive<DAT_RMR_TRIPLET>();
    const Bytes granted = pattern(size);
    self.region.store(granted);
    const auto transfer_fails = [&] {
      Ep& ep = self.side.ep;
      must(peer_reads ? ep.try_read({self.region.local()}, remote)
                      : ep.try_write({self.region.local()}, remote));
      return completion_of(self.side.sends.poll()).status != DAT_DTO_SUCCESS;
    };
    for (int i = 0; i < 3; ++i) expect(!transfer_fails(), "the first transfers to succeed");
    self.parent.notify();
    expect(spin_until(transfer_fails), "the stream to fail");
    expect(self.region.contents() == granted, "nothing to be read that was stored after the free");
  });
  Side side;
  peer.connect(side);
  Region region(side, pattern(size));
  peer.channel().send(region.remote());
  peer.channel().await();

  if (peer_is_stopped) peer.stop();
  REQUIRE(region.free() == DAT_SUCCESS);
  // Zeroing a few bytes is quicker than clearing all, and so overtakes a copy that is still in progress.
  std::size_t marks = 0;
  for (std::size_t at = 0; at < size; at += 16 * kib, ++marks) region.memory()[size - 1 - at] = 0;
  if (peer_is_stopped) peer.resume();
  CHECK(peer.succeeds());
  CHECK(static_cast<std::size_t>(std::count(region.memory().begin(), region.memory().end(), 0)) == marks);
}

}  // namespace
}  // namespace dapl::test
