// RMA, atomics, and the registrations behind long transfers.

#include <sys/mman.h>

#include <complex>
#include <cstring>

#include "test/mpi/rdm/node.hpp"
#include "test/support/temporary_folder.hpp"

namespace dapl::test {
namespace {

struct AtomicPair {
  /// Returns the target's old and new value.
  template <typename T>
  std::pair<T, T> apply(fi_datatype type, fi_op operation, T target, T operand,
                        std::optional<T> compare = {}) {
    std::memcpy(memory.data(), &target, sizeof target);
    T old{};
    const std::uint64_t place = address_of(memory.data());
    REQUIRE((compare ? fi_compare_atomic(origin.ep(), &operand, 1, nullptr, &*compare, nullptr, &old, nullptr,
                                         peer, place, key, type, operation, nullptr)
                     : fi_fetch_atomic(origin.ep(), &operand, 1, nullptr, &old, nullptr, peer, place, key,
                                       type, operation, nullptr)) == 0);
    CHECK(origin.next_success().flags == (FI_ATOMIC | FI_READ));
    std::memcpy(static_cast<void*>(&target), memory.data(), sizeof target);
    return {old, target};
  }

  Node origin;
  Node owner;
  std::vector<char> memory = std::vector<char>(4096);
  Open<fid_mr> region = owner.expose(memory);
  std::uint64_t key = fi_mr_key(region.get());
  fi_addr_t peer = origin.address_of(owner);
};

class Mapping {
 public:
  static constexpr std::size_t size = 256 << 10;

  Mapping() { map(0); }
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping() { munmap(bytes, size); }

  /// Each way leaves other pages at the same address.
  void replace_pages(int way) {
    if (way == 0) map(MAP_FIXED);
    if (way == 1) REQUIRE(madvise(bytes + size / 2, size / 2, MADV_DONTNEED) == 0);
    if (way == 2) {
      Mapping other;
      REQUIRE(mremap(std::exchange(other.bytes, nullptr), size, size, MREMAP_MAYMOVE | MREMAP_FIXED, bytes) ==
              bytes);
    }
  }

  char* bytes = nullptr;

 private:
  void map(int flags) {
    bytes = static_cast<char*>(
        mmap(bytes, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0));
    REQUIRE(bytes != MAP_FAILED);
  }
};

std::size_t pinned_bytes() {
  const std::string status = read_file("/proc/self/status");
  return std::stoul(status.substr(status.find("VmPin:") + 6)) << 10U;
}

}  // namespace

TEST_CASE("writes and reads of each size need no local registration, and a write may bring data", "[rdm]") {
  Node origin;
  Node owner;
  std::string memory(300'000, '\0');
  const auto region = owner.expose(memory);
  const std::uint64_t key = fi_mr_key(region.get());
  const fi_addr_t peer = origin.address_of(owner);
  for (const std::size_t size : {0UL, 1UL, 512UL, 513UL, 8256UL, 8257UL, 299'999UL}) {
    CAPTURE(size);
    const std::string sent = pattern_of(size, size);
    REQUIRE(fi_writedata(origin.ep(), sent.data(), size, nullptr, size + 5, peer, address_of(&memory[1]), key,
                         context(1)) == 0);
    const fi_cq_err_entry notice = owner.next_success();
    CHECK((notice.flags == (FI_RMA | FI_REMOTE_WRITE | FI_REMOTE_CQ_DATA) && notice.data == size + 5 &&
           notice.len == size));
    CHECK((memory.substr(1, size) == sent));
    CHECK(origin.next_success().flags == (FI_RMA | FI_WRITE));

    std::string taken(size, '\0');
    const std::array<iovec, 2> parts{{{taken.data(), size / 2}, {taken.data() + size / 2, size - size / 2}}};
    REQUIRE(fi_readv(origin.ep(), parts.data(), nullptr, 2, peer, address_of(&memory[1]), key, context(2)) ==
            0);
    CHECK(origin.next_success().op_context == context(2));
    CHECK((taken == sent));
  }
}

TEST_CASE("a burst of small writes is held up before its copies take much memory", "[rdm]") {
  Node origin;
  const Node owner;
  const std::string memory(1024, '\0');
  const auto region = owner.expose(memory);
  const fi_addr_t peer = origin.address_of(owner);
  std::size_t writes = 0;
  const std::string sent = pattern_of(memory.size());
  while (writes < 2000 && fi_write(origin.ep(), sent.data(), sent.size(), nullptr, peer,
                                   address_of(memory.data()), fi_mr_key(region.get()), nullptr) == 0)
    ++writes;
  CHECK(writes < 2000);
  for (; writes > 0; --writes) origin.next_success();
  CHECK(memory == sent);
}

TEST_CASE("an RMA outside its region fails, and the next transfer connects again", "[rdm]") {
  Node origin;
  Node owner;
  const std::string memory(8, '\0');
  const auto region = owner.expose(memory);
  const fi_addr_t peer = origin.address_of(owner);
  std::string taken(16, '\0');
  const auto read = [&](std::size_t size) {
    const ssize_t result = fi_read(origin.ep(), taken.data(), size, nullptr, peer, address_of(memory.data()),
                                   fi_mr_key(region.get()), nullptr);
    return result != 0 ? static_cast<int>(-result) : origin.next().err;
  };
  CHECK(read(16) == FI_EACCES);
  // Until both ends have seen the connection end, a transfer may end with it.
  progress_until([&] { return read(8) == 0; });
  CHECK(taken == std::string(16, '\0'));
}

TEST_CASE_METHOD(AtomicPair, "atomics give the old value, and leave the new one", "[rdm]") {
  using Complex = std::complex<long double>;
  using Bytes = std::pair<std::int8_t, std::int8_t>;
  CHECK((apply<std::int8_t>(FI_INT8, FI_SUM, 127, 1) == Bytes{127, -128}));
  CHECK((apply<std::int8_t>(FI_INT8, FI_MIN, 3, -4) == Bytes{3, -4}));
  CHECK(apply(FI_UINT32, FI_MAX, 3U, ~0U) == std::pair{3U, ~0U});
  CHECK(apply(FI_INT32, FI_PROD, -6, 7) == std::pair{-6, -42});
  CHECK(apply(FI_INT32, FI_LXOR, 6, 3) == std::pair{6, 0});
  CHECK(apply(FI_INT32, FI_BXOR, 6, 3) == std::pair{6, 5});
  CHECK(apply(FI_INT64, FI_ATOMIC_READ, 6L, 3L) == std::pair{6L, 6L});
  CHECK(apply(FI_DOUBLE, FI_ATOMIC_WRITE, 0.5, 1.5) == std::pair{0.5, 1.5});
  CHECK(apply<Complex>(FI_LONG_DOUBLE_COMPLEX, FI_PROD, {0, 1}, {0, 2}).second == Complex{-2, 0});
  CHECK(apply<int>(FI_INT32, FI_CSWAP, 5, 9, 5) == std::pair{5, 9});
  CHECK(apply<int>(FI_INT32, FI_CSWAP, 5, 9, 4) == std::pair{5, 5});
  CHECK(apply<int>(FI_INT32, FI_CSWAP_LT, 5, 9, 4) == std::pair{5, 9});
  CHECK(apply<int>(FI_INT32, FI_MSWAP, 0x0f, 0xf0, 0x3c) == std::pair{0x0f, 0x33});
}

TEST_CASE_METHOD(AtomicPair, "an atomic is checked for its type, length, bounds and rights", "[rdm]") {
  const std::vector<std::uint64_t> ones(513, 1);
  const auto add = [&](std::size_t count, const void* place, std::uint64_t with_key) {
    const ssize_t result = fi_atomic(origin.ep(), ones.data(), count, nullptr, peer, address_of(place),
                                     with_key, FI_UINT64, FI_SUM, nullptr);
    return result != 0 ? static_cast<int>(-result) : origin.next().err;
  };
  std::size_t most = 0;
  CHECK(fi_atomicvalid(origin.ep(), FI_FLOAT, FI_BOR, &most) == -FI_EOPNOTSUPP);
  REQUIRE(fi_atomicvalid(origin.ep(), FI_UINT64, FI_SUM, &most) == 0);
  REQUIRE(most == 512);
  const auto read_only = owner.expose(memory, FI_REMOTE_READ);
  CHECK(add(most + 1, memory.data(), key) == FI_EMSGSIZE);
  CHECK(add(most, &memory[8], key) == FI_EACCES);
  CHECK(add(1, memory.data(), fi_mr_key(read_only.get())) == FI_EACCES);
  CHECK(add(1, memory.data(), 0) == FI_EACCES);
  CHECK(add(most, memory.data(), key) == 0);
  CHECK(std::memcmp(memory.data(), ones.data(), memory.size()) == 0);
}

TEST_CASE_METHOD(AtomicPair, "a fenced read sees the atomic before it", "[rdm]") {
  const std::uint64_t one = 1;
  std::uint64_t seen = 0;
  const iovec part{&seen, sizeof seen};
  const fi_rma_iov source{address_of(memory.data()), sizeof seen, key};
  const fi_msg_rma read{&part, nullptr, 1, peer, &source, 1, context(2), 0};
  REQUIRE(fi_atomic(origin.ep(), &one, 1, nullptr, peer, source.addr, key, FI_UINT64, FI_SUM, context(1)) ==
          0);
  REQUIRE(fi_readmsg(origin.ep(), &read, FI_FENCE) == 0);
  CHECK(origin.next_success().op_context == context(1));
  CHECK(origin.next_success().op_context == context(2));
  CHECK(seen == 1);
}

TEST_CASE("a long message comes from, and goes to, the pages that are mapped now", "[rdm]") {
  Node sender;
  Node receiver;
  Mapping source;
  Mapping target;
  const fi_addr_t peer = sender.address_of(receiver);
  for (int round = 0; round < 6; ++round) {
    CAPTURE(round);
    const std::string sent = pattern_of(Mapping::size, static_cast<std::size_t>(round));
    sent.copy(source.bytes, sent.size());
    REQUIRE(fi_recv(receiver.ep(), target.bytes, sent.size(), nullptr, FI_ADDR_UNSPEC, nullptr) == 0);
    REQUIRE(fi_send(sender.ep(), source.bytes, sent.size(), nullptr, peer, nullptr) == 0);
    receiver.next_success();
    sender.next_success();
    CHECK((std::string_view(target.bytes, sent.size()) == sent));
    source.replace_pages(round % 3);
    target.replace_pages((round + 1) % 3);
  }
}

TEST_CASE("a long message's pages stay registered until they are unmapped", "[rdm][verbs]") {
  Node node;
  node.synchronise_with(node);
  const fi_addr_t self = node.address_of(node);
  const Mapping target;
  const auto pinned_after_sending = [&](const Mapping& source) {
    REQUIRE(fi_recv(node.ep(), target.bytes, Mapping::size, nullptr, FI_ADDR_UNSPEC, nullptr) == 0);
    REQUIRE(fi_send(node.ep(), source.bytes, Mapping::size, nullptr, self, nullptr) == 0);
    node.next_success();
    node.next_success();
    return pinned_bytes();
  };
  const Mapping kept;
  std::optional<Mapping> passing(std::in_place);
  const std::size_t before = pinned_bytes();
  CHECK(pinned_after_sending(kept) == before + 2 * Mapping::size);
  CHECK(pinned_after_sending(kept) == before + 2 * Mapping::size);
  CHECK(pinned_after_sending(*passing) == before + 3 * Mapping::size);
  passing.reset();
  CHECK(pinned_after_sending(kept) == before + 2 * Mapping::size);
}

}  // namespace dapl::test
