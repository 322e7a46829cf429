// The kinds of LMR, and reads into memory that is named by a remote key.

#include <sys/mman.h>

#include <algorithm>

#include "test/conformance/fixture/window.hpp"
#include "test/support/catch.hpp"

namespace dapl::test {
namespace {

/// One page of shared memory, mapped twice.
class SharedPage {
 public:
  static constexpr std::size_t size = 4096;

  SharedPage() {
    const Descriptor file(checked(memfd_create("shared", MFD_CLOEXEC), "memfd_create"));
    checked(ftruncate(file.get(), size), "ftruncate");
    for (void*& view : views_) {
      view = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
      expect(view != MAP_FAILED, "a mapping");
    }
  }
  SharedPage(const SharedPage&) = delete;
  SharedPage& operator=(const SharedPage&) = delete;
  ~SharedPage() {
    for (void* view : views_) munmap(view, size);
  }

  [[nodiscard]] std::span<std::uint8_t> view(std::size_t index) const {
    return {static_cast<std::uint8_t*>(views_.at(index)), size};
  }

 private:
  std::array<void*, 2> views_{};
};

TEST_CASE("an LMR has a remote key only if it has a remote right", "[lmr]") {
  const Side side;
  CHECK(Region(side, 64, local_rights).remote().rmr_context == 0);
  CHECK(Region(side, 64, local_rights).query().rmr_context == 0);
  for (const unsigned right : std::initializer_list<unsigned>{
           DAT_MEM_PRIV_REMOTE_READ_FLAG, DAT_MEM_PRIV_REMOTE_WRITE_FLAG, DAT_IB_MEM_PRIV_REMOTE_ATOMIC}) {
    CHECK(Region(side, 64, local_rights | right).remote().rmr_context != 0);
  }
}

TEST_CASE("an lkey grants the peer no access", "[lmr][protection]") {
  Pair pair;
  const Region source(pair.client, pattern(300));
  const Region memory(pair.server, 300, local_rights);
  DAT_RMR_TRIPLET guess = memory.remote();
  guess.rmr_context = GENERATE(true, false) ? memory.local().lmr_context : 0;
  pair.client.ep.write({source.local()}, guess);
  CHECK(pair.client.sends.completion().status == DAT_DTO_ERR_REMOTE_ACCESS);
  CHECK(memory.untouched());
}

TEST_CASE("an LMR made from an LMR has its memory, and its own zone, rights and lifetime", "[lmr]") {
  Side client;
  Side server;
  const Region source(client, pattern(5000));
  const Region fetched(client, 5000);
  Pz zone(server.ia);
  Region original(server, 5000, DAT_MEM_PRIV_READ_FLAG);
  const Lmr derived(server.ia, zone, original, DAT_MEM_PRIV_WRITE_FLAG);
  const DAT_LMR_PARAM lmr = derived.query();
  CHECK(lmr.mem_type == DAT_MEM_TYPE_LMR);
  CHECK(lmr.region_desc.for_lmr_handle == original.handle());
  CHECK(lmr.length == 5000);
  CHECK(lmr.pz_handle == zone.handle());
  CHECK(lmr.mem_priv == unsigned{DAT_MEM_PRIV_WRITE_FLAG});
  const Lmr derived_again(server.ia, zone, derived, DAT_MEM_PRIV_READ_FLAG);
  must(original.free());

  Ep passive(server.ia, zone, server.dispatchers());
  connect(client, client.ep, server, passive);
  client.ep.write({source.local()}, derived.remote());
  client.ep.read({fetched.local()}, derived_again.remote());
  client.sends.await_successes(2);
  CHECK(original.contents() == source.contents());
  CHECK(fetched.contents() == source.contents());
  CHECK(original.margins_untouched());

  client.ep.read({fetched.local()}, derived.remote(), 1);
  CHECK(client.sends.completion() == failed(1, DAT_DTO_ERR_REMOTE_ACCESS));
}

TEST_CASE("shared memory is registered with a copy of its cookie", "[lmr]") {
  const SharedPage page;
  Pair pair;
  // The cookie is binary, so a zero does not end it.
  constexpr char original[DAT_LMR_COOKIE_SIZE] = "a zero \0 is followed by the rest of it.";
  char cookie[DAT_LMR_COOKIE_SIZE];
  std::ranges::copy(original, std::begin(cookie));
  const Lmr shared(pair.server.ia, pair.server.pz, page.view(0), &cookie);
  std::ranges::fill(cookie, 'x');

  const DAT_LMR_PARAM lmr = shared.query();
  CHECK(lmr.mem_type == DAT_MEM_TYPE_SHARED_VIRTUAL);
  CHECK(lmr.region_desc.for_shared_memory.virtual_address == static_cast<void*>(page.view(0).data()));
  CHECK(std::ranges::equal(*lmr.region_desc.for_shared_memory.shared_memory_id, original));

  const Region source(pair.client, pattern(SharedPage::size));
  pair.client.ep.write({source.local()}, shared.remote());
  pair.client.sends.await_successes();
  CHECK(std::ranges::equal(page.view(1), source.memory()));
}

TEST_CASE("a zero-based LMR is addressed by offset remotely, and by address locally", "[lmr]") {
  const std::size_t size = GENERATE(as<std::size_t>(), 300, 300 * kib);
  CAPTURE(size);
  Pair pair;
  const Region source(pair.client, pattern(size));
  const Region fetched(pair.client, size, DAT_MEM_PRIV_ALL_FLAG, DAT_VA_TYPE_ZB);
  const Region based(pair.server, 2 * size + 5, DAT_MEM_PRIV_ALL_FLAG, DAT_VA_TYPE_ZB);
  CHECK(based.query().va_type == DAT_VA_TYPE_ZB);
  REQUIRE(based.remote().virtual_address == 0);

  pair.client.ep.write({source.local()}, based.remote(size + 5, size));
  pair.client.ep.read({fetched.local()}, based.remote(size + 5, size));
  pair.server.ep.receive({based.local(0, size)});
  pair.client.ep.send({fetched.local()}, 0, DAT_COMPLETION_BARRIER_FENCE_FLAG);
  pair.client.sends.await_successes(3);
  pair.server.receives.await_successes();
  const Bytes landed = based.contents();
  CHECK(landed.slice(0, size) == source.contents());
  CHECK(landed.slice(size, 5) == zeros(5));
  CHECK(landed.slice(size + 5, size) == source.contents());

  const std::size_t outside = GENERATE(true, false) ? size + 6 : based.local().virtual_address;
  pair.client.ep.write({source.local()}, based.remote(outside, size), 1);
  CHECK(pair.client.sends.completion() == failed(1, DAT_DTO_ERR_REMOTE_ACCESS));
  CHECK(based.contents() == landed);
  CHECK(based.margins_untouched());
}

TEST_CASE("a window on a zero-based LMR has the addressing of its own bind", "[lmr][rmr]") {
  RmrFixture both(GENERATE(from_range(each_scope())));
  const Region based(both.server, 2 * both.size, DAT_MEM_PRIV_ALL_FLAG, DAT_VA_TYPE_ZB);
  CHECK(both.write(both.server.bind(both.rmr, {based, based.local(both.size, both.size)})) ==
        DAT_DTO_SUCCESS);
  CHECK(based.contents(0, both.size) == zeros(both.size));
  CHECK(based.contents(both.size, both.size) == both.source.contents());
  must(both.rmr.free());
}

TEST_CASE("only verbs needs zero-based memory to begin a page", "[lmr]") {
  const Side side;
  GuardedMemory memory(64, static_cast<std::size_t>(getpagesize()));
  DAT_LMR_HANDLE lmr = DAT_HANDLE_NULL;
  const DAT_RETURN result =
      dat_lmr_create(side.ia, DAT_MEM_TYPE_VIRTUAL, {.for_va = &memory.inside()[1]}, 8, side.pz,
                     DAT_MEM_PRIV_ALL_FLAG, DAT_VA_TYPE_ZB, &lmr, nullptr, nullptr, nullptr, nullptr);
  if (target().is_soft) {
    CHECK(result == DAT_SUCCESS);
  } else {
    CHECK(result == bad_argument(3));
  }
}

TEST_CASE("the sync calls are not needed, and leave memory as it is", "[lmr]") {
  Pair pair;
  CHECK(pair.server.ia.provider_attributes().lmr_sync_req == DAT_FALSE);
  const Region source(pair.client, pattern(1000));
  const Region sink(pair.server, 1000);
  const Segments halves{sink.local(0, 500), sink.local(500, 500)};
  pair.client.ep.write({source.local()}, sink.remote());
  pair.client.sends.await_successes();
  CHECK(dat_lmr_sync_rdma_write(pair.server.ia, halves.data(), halves.size()) == DAT_SUCCESS);
  CHECK(dat_lmr_sync_rdma_read(pair.server.ia, halves.data(), halves.size()) == DAT_SUCCESS);
  CHECK(sink.contents() == source.contents());
}

// In the next cases the server reads the client's `source`, since it is the side with the RMR.

TEST_CASE("a read may land in a window, or in an LMR named by its remote key", "[rmr][read]") {
  const auto scope = GENERATE(from_range(each_scope()));
  const std::size_t size = GENERATE(from_range(each_size()));
  CAPTURE(scope, size);
  RmrFixture both(scope, size);
  const Lmr open(both.server.ia, both.server.pz, both.memory, DAT_MEM_PRIV_WRITE_FLAG);
  DAT_RMR_TRIPLET sink{};
  SECTION("an LMR") { sink = open.remote(size, size); }
  SECTION("a window") { sink = both.server.bind(both.rmr, both.part(1, DAT_MEM_PRIV_REMOTE_WRITE_FLAG)); }
  SECTION("a window whose bind has only been posted") {
    sink = both.rmr.bind(both.server.ep, both.part(1), 0, DAT_COMPLETION_SUPPRESS_FLAG);
  }
  if (scope == DAT_RMR_SCOPE_EP) {
    SECTION("a part of a zero-based window") {
      sink = both.server.bind(
          both.rmr,
          {.lmr = both.memory, .range = both.memory.local(8, 2 * size), .addressing = DAT_VA_TYPE_ZB});
      sink = {size - 8, static_cast<DAT_SEG_LENGTH>(size), sink.rmr_context};
    }
  }
  must(both.server.ep.try_read_to_rmr(sink, both.source.remote(), 1));
  const DAT_EVENT event = both.server.sends.wait();
  CHECK(completion_of(event) == done(1, size));
  CHECK(event.event_data.dto_completion_event_data.operation == DAT_DTO_RDMA_READ);
  CHECK(both.written_only_in(1));
}

TEST_CASE("a read into a window that does not allow it fails, and touches nothing", "[rmr][read]") {
  const auto scope = GENERATE(from_range(each_scope()));
  CAPTURE(scope);
  RmrFixture both(scope);
  DAT_RMR_TRIPLET sink = both.server.bind(both.rmr, both.part(1));
  SECTION("a wrong key") { sink.rmr_context ^= 0x00a5a55aU; }
  SECTION("before its start") { --sink.virtual_address; }
  SECTION("past its end") { ++sink.virtual_address; }
  SECTION("no right") { sink = both.server.bind(both.rmr, both.part(1, DAT_MEM_PRIV_REMOTE_READ_FLAG)); }
  SECTION("an old key") { both.server.bind(both.rmr, both.part(1)); }
  SECTION("unbound") { both.server.bind(both.rmr, {}); }
  SECTION("freed") { must(both.rmr.free()); }
  SECTION("an LMR without the right") { sink.rmr_context = both.memory.local().lmr_context; }

  must(both.server.ep.try_read_to_rmr(sink, both.source.remote(), 1));
  CHECK(both.server.sends.completion() == failed(1, DAT_DTO_ERR_LOCAL_PROTECTION));
  CHECK_NOTHROW(await_break(both.server, both.client));
  CHECK(both.memory.untouched());
}

TEST_CASE("a read into a window is checked against the peer's rkey too", "[rmr][read]") {
  RmrFixture both(DAT_RMR_SCOPE_PZ);
  const DAT_RMR_TRIPLET sink = both.server.bind(both.rmr, both.part(1));
  must(both.server.ep.try_read_to_rmr(sink, both.source.remote(1, both.size), 1));
  CHECK(both.server.sends.completion() == failed(1, DAT_DTO_ERR_REMOTE_ACCESS));
  CHECK(both.memory.untouched());
}

}  // namespace
}  // namespace dapl::test
