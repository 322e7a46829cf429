// The InfiniBand extensions: atomics, immediate data, datagrams and counters.

#include <dat2/dat_ib_extensions.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "datinfo/check/endpoint.hpp"

namespace dapl::datinfo::check {
namespace {

constexpr DAT_DTO_COOKIE no_cookie{.as_64 = 0};

bool advertises(const Ia& ia, const char* extension) { return ia.attribute(extension) == "TRUE"; }

DAT_IB_EXTENSION_EVENT_DATA extension_data(const DAT_EVENT& event) {
  DAT_IB_EXTENSION_EVENT_DATA data{};
  std::memcpy(&data, event.event_extension_data, std::min(sizeof data, sizeof event.event_extension_data));
  return data;
}

/// A word on the passive side, for atomics from the active one.
class RemoteWord {
 public:
  /// No two of its bytes are alike, so that a wrong byte order shows.
  static constexpr std::uint64_t initial = 0x0102'0304'0506'07f8;

  RemoteWord(Ia& ia, bool advertised)
      : connection_(ia),
        word_(ia.memory(sizeof initial,
                        DAT_MEM_PRIV_ALL_FLAG | (advertised ? unsigned{DAT_IB_MEM_PRIV_REMOTE_ATOMIC} : 0))),
        old_(ia.read_sink(sizeof initial)) {
    std::memcpy(word_.bytes.data(), &initial, sizeof initial);
  }

  DAT_RETURN add(std::uint64_t addend) {
    return dat_ib_post_fetch_and_add(connection_.active.handle, addend, &local_, no_cookie, &remote_, 0);
  }
  DAT_RETURN swap(std::uint64_t expected, std::uint64_t desired) {
    return dat_ib_post_cmp_and_swap(connection_.active.handle, expected, desired, &local_, no_cookie,
                                    &remote_, 0);
  }

  void expect_change(std::uint64_t from, std::uint64_t to) const {
    expect_completion(connection_.active.requests, 0, "an atomic");
    connection_.fence();
    expect(value_of(old_) == from, "an atomic has fetched {}, not {}", text("{:#x}", value_of(old_)),
           text("{:#x}", from));
    expect(value_of(word_) == to, "an atomic has left {}, not {}", text("{:#x}", value_of(word_)),
           text("{:#x}", to));
  }

 private:
  static std::uint64_t value_of(const Buffer& buffer) {
    std::uint64_t value = 0;
    std::memcpy(&value, buffer.bytes.data(), sizeof value);
    return value;
  }

  Connection connection_;
  Buffer word_;
  Buffer old_;
  DAT_LMR_TRIPLET local_ = old_.local();
  DAT_RMR_TRIPLET remote_ = word_.remote();
};

Outcome check_fetch_and_add(Ia& ia) {
  constexpr std::uint64_t addend = 0x1'0000'0019;
  constexpr const char* call = "dat_ib_post_fetch_and_add";
  const bool advertised = advertises(ia, DAT_IB_ATTR_FETCH_AND_ADD);
  RemoteWord word(ia, advertised);
  if (!advertised) return unsupported(word.add(addend), call);
  expect_success(word.add(addend), call);
  word.expect_change(RemoteWord::initial, RemoteWord::initial + addend);
  return pass("in the host's byte order");
}

Outcome check_compare_and_swap(Ia& ia) {
  constexpr std::uint64_t desired = 0x1112'1314'1516'1718;
  constexpr const char* call = "dat_ib_post_cmp_and_swap";
  const bool advertised = advertises(ia, DAT_IB_ATTR_CMP_AND_SWAP);
  RemoteWord word(ia, advertised);
  if (!advertised) return unsupported(word.swap(0, desired), call);
  expect_success(word.swap(RemoteWord::initial + 1, desired), call);
  word.expect_change(RemoteWord::initial, RemoteWord::initial);
  expect_success(word.swap(RemoteWord::initial, desired), call);
  word.expect_change(RemoteWord::initial, desired);
  return pass("unequal and equal, in the host's byte order");
}

Outcome check_immediate_data(Ia& ia) {
  constexpr std::uint32_t immediate = 0x01020304;
  constexpr std::size_t size = 4097;
  constexpr const char* call = "dat_ib_post_rdma_write_immed";
  const Connection connection(ia);
  const Buffer source = ia.source(size);
  const Buffer target = ia.target(size);
  DAT_LMR_TRIPLET local = source.local();
  DAT_RMR_TRIPLET remote = target.remote();
  connection.passive.receive({});
  const DAT_RETURN code =
      dat_ib_post_rdma_write_immed(connection.active.handle, 1, &local, no_cookie, &remote, immediate, 0);
  if (!advertises(ia, DAT_IB_ATTR_IMMED_DATA)) return unsupported(code, call);
  expect_success(code, call);
  expect_completion(connection.active.requests, 0, "a write with immediate data");
  const std::uint32_t arrived =
      extension_data(expect_received(connection.passive.receives, 0, size)).val.immed.data;
  expect(arrived == immediate, "the immediate data is {}, not {}", text("{:#x}", arrived),
         text("{:#x}", immediate));
  expect_same(target.bytes, source.bytes, "a write with immediate data");
  return pass("the write and its 32 bits arrive");
}

Outcome check_datagrams(Ia& ia) {
  constexpr std::size_t grh_size = 40;
  DAT_EP_ATTR attributes = ia.default_attributes();
  attributes.service_type = static_cast<DAT_SERVICE_TYPE>(DAT_IB_SERVICE_TYPE_UD);
  const std::size_t mtu = std::strtoul(ia.attribute("DAT_IB_TRANSPORT_MTU").c_str(), nullptr, 10);
  attributes.max_message_size = static_cast<DAT_SEG_LENGTH>(mtu);
  if (!advertises(ia, DAT_IB_ATTR_UD)) {
    const DAT_EVD_HANDLE evd = ia.create_evd(1, DAT_EVD_DTO_FLAG);
    DAT_EP_HANDLE endpoint = DAT_HANDLE_NULL;
    return unsupported(dat_ep_create(ia.get(), ia.zone(), evd, evd, DAT_HANDLE_NULL, &attributes, &endpoint),
                       "dat_ep_create");
  }
  expect(mtu > 0, "the attribute DAT_IB_TRANSPORT_MTU is missing");

  const std::array ends{Endpoint(ia, attributes), Endpoint(ia, attributes)};
  const DAT_CR_HANDLE request = Listener(ia).request_from(ends[0], {}, DAT_IB_UD_CONNECTION_REQUEST_EVENT);
  expect_success(dat_cr_accept(request, ends[1].handle, 0, nullptr), "dat_cr_accept");
  std::array<DAT_IB_ADDR_HANDLE, 2> peers{};
  for (const std::size_t end : {0U, 1U})
    peers[end] =
        extension_data(expect_event(ends[end].connections, DAT_IB_UD_CONNECTION_EVENT_ESTABLISHED)).remote_ah;

  for (const std::size_t from : {0U, 1U}) {
    const Buffer source = ia.source(from == 0 ? mtu : 1);
    const Buffer target = ia.target(grh_size + source.bytes.size());
    DAT_LMR_TRIPLET local = source.local();
    ends[1 - from].receive(target);
    expect_success(dat_ib_post_send_ud(ends[from].handle, 1, &local, &peers[from], no_cookie, 0),
                   "dat_ib_post_send_ud");
    expect_completion(ends[from].requests, 0, "a datagram's send");
    expect_received(ends[1 - from].receives, 0, target.bytes.size());
    expect_same(target.bytes.subspan(grh_size), source.bytes, "a datagram");
  }
  return pass("a datagram of {} bytes, and its answer", mtu);
}

Outcome check_counters(Ia& ia) {
  constexpr std::size_t size = 100;
  constexpr const char* call = "dat_ib_query_counters";
  const Connection connection(ia);
  connection.send(ia.source(size), ia.target(size));
  std::array<DAT_UINT64, DCNT_EP_ALL_COUNTERS> counters{};
  const DAT_RETURN code =
      dat_ib_query_counters(connection.active.handle, DCNT_EP_ALL_COUNTERS, counters.data(), 0);
  if (!advertises(ia, DAT_IB_ATTR_COUNTERS)) return unsupported(code, call);
  expect_success(code, call);
  expect(counters[DCNT_EP_POST_SEND_DATA] == size, "the endpoint has counted {} bytes, not {}",
         counters[DCNT_EP_POST_SEND_DATA], size);
  return pass("an endpoint counts the bytes that it sends");
}

}  // namespace

Checks extension_checks() {
  return {{DAT_IB_ATTR_FETCH_AND_ADD, check_fetch_and_add},
          {DAT_IB_ATTR_CMP_AND_SWAP, check_compare_and_swap},
          {DAT_IB_ATTR_IMMED_DATA, check_immediate_data},
          {DAT_IB_ATTR_UD, check_datagrams},
          {DAT_IB_ATTR_COUNTERS, check_counters}};
}

}  // namespace dapl::datinfo::check
