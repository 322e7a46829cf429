// <dat2/dapl_diagnostics.h>: events, statuses and the last failure in words.

#include <dat2/dapl_diagnostics.h>

#include <regex>
#include <set>

#include "common/util/provider_interface.hpp"
#include "test/registry/fake_provider.hpp"
#include "test/support/catch.hpp"
#include "test/support/paths.hpp"

namespace dapl::test {
namespace {

using Spellings = std::set<std::string>;

/// The members of `enum tag`, less those that only mark where an extension's numbers begin.
Spellings enumerators_of(const std::string& header, const std::string& tag) {
  const std::string source = read_file(paths::source() / "dat_registry/include/dat2" / header);
  const std::size_t begin = source.find("enum " + tag + " {");
  const std::string body = source.substr(begin, source.find('}', begin) - begin);
  const std::regex enumerator("\n  (DAT_\\w+)");
  Spellings names(std::sregex_token_iterator(body.begin(), body.end(), enumerator, 1), {});
  std::erase_if(names, [](const std::string& name) { return name.ends_with("_RANGE_BASE"); });
  return names;
}

Spellings described_by(DAPL_DESCRIPTION (*describe)(DAT_UINT32)) {
  Spellings names;
  for (DAT_UINT32 value = 0; value <= DAT_IW_EXTENSION_RANGE_BASE; ++value) {
    if (const char* name = describe(value).name; *name == 'D') names.insert(name);
  }
  return names;
}

TEST_CASE("every event number and every DTO status has its name", "[diagnostics]") {
  Spellings events = enumerators_of("dat_event.h", "dat_event_number");
  events.merge(enumerators_of("dat_ib_extensions.h", "dat_ib_event_number"));
  CHECK(described_by(dapl_describe_event) == events);
  CHECK(described_by(dapl_describe_dto_status) == enumerators_of("dat_event.h", "dat_dto_completion_status"));
  CHECK(std::string(dapl_describe_event(0).name) == "an unknown event");
  CHECK(std::string(dapl_describe_dto_status(99).name) == "an unknown status");
}

TEST_CASE("each failure replaces the cause, on the data path too, and no routine outcome does",
          "[diagnostics]") {
  const FakeProvider conf("ours u2.0 nonthreadsafe default libdaploscm.so.2 dapl.2.0 \"soft lo\"\n");
  const Adapter ia("ours");
  DAT_PZ_HANDLE pz = nullptr;
  DAT_EVD_HANDLE evd = nullptr;
  DAT_EP_HANDLE ep = nullptr;
  DAT_SRQ_HANDLE srq = nullptr;
  DAT_CNO_HANDLE cno = nullptr;
  DAT_SRQ_ATTR one_receive{1, 1, 0};
  REQUIRE(dat_pz_create(ia.handle(), &pz) == DAT_SUCCESS);
  REQUIRE(dat_evd_create(ia.handle(), 64, nullptr, DAT_EVD_DEFAULT_FLAG, &evd) == DAT_SUCCESS);
  REQUIRE(dat_ep_create(ia.handle(), pz, evd, evd, evd, nullptr, &ep) == DAT_SUCCESS);
  REQUIRE(dat_srq_create(ia.handle(), pz, &one_receive, &srq) == DAT_SUCCESS);
  REQUIRE(dat_srq_post_recv(srq, 0, nullptr, {}) == DAT_SUCCESS);
  REQUIRE(dat_cno_create(ia.handle(), {}, &cno) == DAT_SUCCESS);

  const auto cause_of = [](DAT_RETURN status) {
    return std::string(status == 0 ? "none" : dapl_last_failure());
  };
  constexpr auto flags = DAT_COMPLETION_DEFAULT_FLAG;
  const DAT_DTO_COOKIE cookie{};
  DAT_EVENT event{};
  DAT_COUNT remaining = 0;
  CHECK_THAT(cause_of(dat_pz_free(pz)), contains("other objects still use it"));
  CHECK_THAT(cause_of(dat_ep_post_send(ep, 0, nullptr, cookie, flags)), contains("endpoint's state"));
  CHECK_THAT(cause_of(dat_ep_post_recv(ep, 1, nullptr, cookie, flags)), contains("argument 3 "));
  CHECK_THAT(cause_of(dat_ep_post_rdma_write(ep, 0, nullptr, cookie, nullptr, flags)),
             contains("argument 5 "));
  CHECK_THAT(cause_of(dat_ib_post_fetch_and_add(ep, 1, nullptr, cookie, nullptr, 0)),
             contains("argument 3 "));
  CHECK_THAT(cause_of(dat_srq_post_recv(srq, 0, nullptr, cookie)), contains("the queue is full"));
  CHECK_THAT(cause_of(dat_evd_dequeue(pz, &event)), contains("of another kind"));
  CHECK_THAT(cause_of(dat_evd_post_se(evd, &event)), contains("argument 1 "));
  CHECK_THAT(cause_of(dat_get_handle_type(evd, nullptr)), contains("argument 2 "));
  CHECK_THAT(cause_of(dat_cno_wait(cno, 0, nullptr)), contains("argument 3 "));
  CHECK_THAT(cause_of(dats_get_ia_handle(nullptr, &cno)), contains("no open IA"));

  REQUIRE(dat_evd_set_unwaitable(evd) == DAT_SUCCESS);
  CHECK_THAT(cause_of(dat_evd_wait(evd, 0, 1, &event, &remaining)), contains("unwaitable"));
  REQUIRE(dat_evd_clear_unwaitable(evd) == DAT_SUCCESS);
  CHECK(DAT_GET_TYPE(dat_evd_wait(evd, 0, 1, &event, &remaining)) == DAT_TIMEOUT_EXPIRED);
  CHECK(DAT_GET_TYPE(dat_evd_dequeue(evd, &event)) == DAT_QUEUE_EMPTY);
  CHECK_THAT(dapl_last_failure(), contains("unwaitable"));
}

}  // namespace
}  // namespace dapl::test
