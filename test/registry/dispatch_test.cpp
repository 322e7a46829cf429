// How calls reach the provider, and which never do.

#include <array>
#include <cstring>
#include <tuple>
#include <utility>

#include "common/util/last_failure.hpp"
#include "common/util/provider_interface.hpp"
#include "test/registry/fake_provider.hpp"
#include "test/support/catch.hpp"

namespace dapl::test {
namespace {

using Bytes = std::string;

Bytes bytes_of(const auto&... values) {
  Bytes bytes;
  (bytes.append(reinterpret_cast<const char*>(&values), reinterpret_cast<const char*>(&values + 1)), ...);
  return bytes;
}

Bytes received;
constexpr DAT_RETURN answer = 0x1234;

DAT_RETURN spy(DAT_HANDLE handle, auto... arguments) {
  received = bytes_of(handle, arguments...);
  return answer;
}

/// One function of the API, to be called with arguments that all differ.
struct Call {
  const char* name;
  DAT_RETURN_SUBTYPE kind;
  std::function<DAT_RETURN(DAT_HANDLE)> make;
  std::function<void(DAT_PROVIDER&)> install_spy;
  Bytes arguments;
};

template <typename T>
T distinct_value(std::size_t position) {
  T value{};
  if constexpr (std::is_enum_v<T>) {
    value = static_cast<T>(1);  // The only value besides 0 that every enumeration can hold.
  } else {
    const Bytes pattern(sizeof(T[1]), static_cast<char>(position));
    std::memcpy(&value, pattern.data(), pattern.size());
  }
  return value;
}

template <typename... Types, std::size_t... Positions>
std::tuple<Types...> distinct_values(std::index_sequence<Positions...>) {
  return {distinct_value<Types>(Positions + 2)...};
}

template <typename... Arguments>
Call describe(const char* name, DAT_RETURN_SUBTYPE kind, DAT_RETURN (*function)(DAT_HANDLE, Arguments...),
              DAT_RETURN (*DAT_PROVIDER::*slot)(DAT_HANDLE, Arguments...)) {
  const auto arguments = distinct_values<Arguments...>(std::index_sequence_for<Arguments...>());
  return {name, kind,
          [=](DAT_HANDLE handle) {
            return std::apply([&](auto... each) { return function(handle, each...); }, arguments);
          },
          [=](DAT_PROVIDER& table) { table.*slot = spy<Arguments...>; },
          std::apply([](auto... each) { return bytes_of(each...); }, arguments)};
}

#define CALL(name, kind) describe(#name, DAT_INVALID_##kind, dat_##name, &DAT_PROVIDER::name##_func)

std::vector<Call> forwarded_calls() {
  return {
      CALL(get_handle_type, HANDLE1),
      CALL(set_consumer_context, HANDLE1),
      CALL(get_consumer_context, HANDLE1),
      CALL(ia_query, HANDLE_IA),
      CALL(pz_create, HANDLE_IA),
      CALL(lmr_create, HANDLE_IA),
      CALL(evd_create, HANDLE_IA),
      CALL(cno_create, HANDLE_IA),
      CALL(cno_fd_create, HANDLE_IA),
      CALL(ep_create, HANDLE_IA),
      CALL(ep_create_with_srq, HANDLE_IA),
      CALL(srq_create, HANDLE_IA),
      CALL(psp_create, HANDLE_IA),
      CALL(psp_create_any, HANDLE_IA),
      CALL(rsp_create, HANDLE_IA),
      CALL(csp_create, HANDLE_IA),
      CALL(lmr_sync_rdma_read, HANDLE_IA),
      CALL(lmr_sync_rdma_write, HANDLE_IA),
      CALL(pz_query, HANDLE_PZ),
      CALL(pz_free, HANDLE_PZ),
      CALL(rmr_create, HANDLE_PZ),
      CALL(rmr_create_for_ep, HANDLE_PZ),
      CALL(lmr_query, HANDLE_LMR),
      CALL(lmr_free, HANDLE_LMR),
      CALL(rmr_query, HANDLE_RMR),
      CALL(rmr_free, HANDLE_RMR),
      CALL(rmr_bind, HANDLE_RMR),
      CALL(evd_query, HANDLE_EVD_REQUEST),
      CALL(evd_resize, HANDLE_EVD_REQUEST),
      CALL(evd_free, HANDLE_EVD_REQUEST),
      CALL(evd_set_unwaitable, HANDLE_EVD_REQUEST),
      CALL(evd_clear_unwaitable, HANDLE_EVD_REQUEST),
      CALL(evd_enable, HANDLE_EVD_REQUEST),
      CALL(evd_disable, HANDLE_EVD_REQUEST),
      CALL(evd_modify_cno, HANDLE_EVD_REQUEST),
      CALL(evd_dequeue, HANDLE_EVD_REQUEST),
      CALL(evd_wait, HANDLE_EVD_REQUEST),
      CALL(evd_post_se, HANDLE_EVD_REQUEST),
      CALL(cno_query, HANDLE_CNO),
      CALL(cno_modify_agent, HANDLE_CNO),
      CALL(cno_free, HANDLE_CNO),
      CALL(cno_trigger, HANDLE_CNO),
      CALL(cno_wait, HANDLE_CNO),
      CALL(ep_query, HANDLE_EP),
      CALL(ep_modify, HANDLE_EP),
      CALL(ep_get_status, HANDLE_EP),
      CALL(ep_recv_query, HANDLE_EP),
      CALL(ep_set_watermark, HANDLE_EP),
      CALL(ep_reset, HANDLE_EP),
      CALL(ep_free, HANDLE_EP),
      CALL(ep_connect, HANDLE_EP),
      CALL(ep_dup_connect, HANDLE_EP),
      CALL(ep_common_connect, HANDLE_EP),
      CALL(ep_disconnect, HANDLE_EP),
      CALL(ep_post_recv, HANDLE_EP),
      CALL(ep_post_send, HANDLE_EP),
      CALL(ep_post_send_with_invalidate, HANDLE_EP),
      CALL(ep_post_rdma_write, HANDLE_EP),
      CALL(ep_post_rdma_read, HANDLE_EP),
      CALL(ep_post_rdma_read_to_rmr, HANDLE_EP),
      CALL(srq_query, HANDLE_SRQ),
      CALL(srq_resize, HANDLE_SRQ),
      CALL(srq_set_lw, HANDLE_SRQ),
      CALL(srq_free, HANDLE_SRQ),
      CALL(srq_post_recv, HANDLE_SRQ),
      CALL(psp_query, HANDLE_PSP),
      CALL(psp_free, HANDLE_PSP),
      CALL(rsp_query, HANDLE_RSP),
      CALL(rsp_free, HANDLE_RSP),
      CALL(csp_query, HANDLE_CSP),
      CALL(csp_free, HANDLE_CSP),
      CALL(cr_query, HANDLE_CR),
      CALL(cr_accept, HANDLE_CR),
      CALL(cr_reject, HANDLE_CR),
      CALL(cr_handoff, HANDLE_CR),
  };
}

TEST_CASE("every call reaches its own slot, with the provider's handle and its arguments", "[dispatch]") {
  FakeProvider fake(FakeProvider::entry("a"));
  const Adapter adapter("a");
  DAT_HANDLE own_adapter = nullptr;
  REQUIRE(dats_get_ia_handle(adapter.handle(), &own_adapter) == DAT_SUCCESS);
  FakeProvider::Object* object = fake.make_object("a");
  const DAT_PROVIDER bare = *object->table;

  const std::vector<Call> calls = forwarded_calls();
  // All slots but those for open, close, relations and extensions, and the two words before them.
  CHECK(calls.size() == sizeof(DAT_PROVIDER) / sizeof(void*) - 6);
  for (const Call& call : calls) {
    CAPTURE(call.name);
    const bool takes_adapter = call.kind == DAT_INVALID_HANDLE_IA || call.kind == DAT_INVALID_HANDLE1;
    CHECK(call.make(takes_adapter ? adapter.handle() : object) == failure(DAT_NOT_IMPLEMENTED));
    call.install_spy(*object->table);
    if (takes_adapter) {
      CHECK(call.make(adapter.handle()) == answer);
      CHECK(received == bytes_of(own_adapter) + call.arguments);
    } else {
      CHECK(call.make(adapter.handle()) == failure(DAT_INVALID_HANDLE, call.kind));
    }
    if (call.kind != DAT_INVALID_HANDLE_IA) {
      CHECK(call.make(object) == answer);
      CHECK(received == bytes_of(object) + call.arguments);
    } else {
      CHECK(call.make(object) == failure(DAT_INVALID_HANDLE, call.kind));
    }
    *object->table = bare;
  }
}

TEST_CASE("no call takes a bad handle to a provider", "[dispatch]") {
  FakeProvider fake(FakeProvider::entry("a") + FakeProvider::entry("closed"));
  const Adapter adapter("a");
  Adapter closed("closed");
  DAT_HANDLE stale_number = closed.handle();
  DAT_HANDLE stale_object = fake.make_object("closed");
  REQUIRE(closed.close() == DAT_SUCCESS);

  DAT_PROVIDER* table = fake.make_object("a")->table;
  alignas(void*) std::array<char, 16> shifted{};
  std::memcpy(&shifted[1], &table, sizeof(void*));
  void* zero = nullptr;
  void* not_a_table = &zero;
  void* wild = DAT_UL_TO_IA_HANDLE(0xdead0);
  const std::vector<DAT_HANDLE> handles{nullptr,
                                        stale_number,
                                        DAT_UL_TO_IA_HANDLE(4096),
                                        DAT_UL_TO_IA_HANDLE(0xfff8),
                                        DAT_UL_TO_IA_HANDLE(~0UL),
                                        stale_object,
                                        &shifted[1],
                                        &zero,
                                        &not_a_table,
                                        &wild};

  for (DAT_HANDLE handle : handles) {
    for (const Call& call : forwarded_calls()) {
      CAPTURE(call.name, handle);
      CHECK(call.make(handle) == failure(DAT_INVALID_HANDLE, call.kind));
    }
    CHECK(dat_ia_close(handle, DAT_CLOSE_ABRUPT_FLAG) == failure(DAT_INVALID_HANDLE, DAT_INVALID_HANDLE_IA));
    CHECK(dat_extension_op(handle, 0) == failure(DAT_INVALID_HANDLE, DAT_INVALID_HANDLE1));
  }
  CHECK_THAT(last_failure(), contains("handle"));
}

TEST_CASE("an extension takes any kind of handle, and passes on its arguments", "[dispatch]") {
  FakeProvider fake(FakeProvider::entry("a"));
  const Adapter adapter("a");
  fake.take_calls();
  CHECK(dat_extension_op(adapter.handle(), 4, 41) == DAT_SUCCESS);
  CHECK(dat_extension_op(fake.make_object("a"), 5, 42) == DAT_SUCCESS);
  CHECK(fake.take_calls() == Calls{"extension a 4 41", "extension a 5 42"});
}

}  // namespace
}  // namespace dapl::test
