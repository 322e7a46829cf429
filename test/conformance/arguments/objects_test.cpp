// Bad arguments to the calls on IAs, memory, EVDs, CNOs and SRQs.

#include "test/conformance/arguments/call.hpp"
#include "test/support/catch.hpp"

namespace dapl::test {
namespace {

TEST_CASE("the calls on any handle, and every query, check their arguments", "[arguments][rmr][srq]") {
  SampleObjects s;
  auto& to = s.out.query;
  const auto no_object = bad_handle(DAT_INVALID_HANDLE1);
  CALL(dat_get_handle_type, s.srq, &s.out.type).handle<1>(kind::any, no_object).needs<2>().succeeds();
  CHECK(s.out.type == DAT_HANDLE_TYPE_SRQ);
  CALL(dat_set_consumer_context, s.psp, {.as_64 = 7}).handle<1>(kind::any, no_object).succeeds();
  CALL(dat_get_consumer_context, s.psp, &s.out.context).handle<1>(kind::any, no_object).succeeds();
  CHECK(s.out.context.as_64 == 7);

  CALL(dat_ia_query, s.own.ia, &s.out.handle, DAT_IA_FIELD_ALL, &to.ia, 0, nullptr)
      .handle<1>(kind::ia)
      .succeeds();
#define CHECK_QUERY(object, mask)                                    \
  CALL(dat_##object##_query, s.live(kind::object), mask, &to.object) \
      .handle<1>(kind::object)                                       \
      .needs<3>()                                                    \
      .succeeds()
  CHECK_QUERY(pz, DAT_PZ_FIELD_ALL);
  CHECK_QUERY(lmr, DAT_LMR_FIELD_ALL);
  CHECK_QUERY(rmr, DAT_RMR_FIELD_ALL);
  CHECK_QUERY(evd, DAT_EVD_FIELD_ALL);
  CHECK_QUERY(cno, DAT_CNO_FIELD_ALL);
  CHECK_QUERY(ep, DAT_EP_FIELD_ALL);
  CHECK_QUERY(srq, DAT_SRQ_FIELD_ALL);
  CHECK_QUERY(psp, DAT_PSP_FIELD_ALL);
  CHECK_QUERY(rsp, DAT_RSP_FIELD_ALL);
  if (!target().is_ucm) CHECK_QUERY(csp, DAT_CSP_FIELD_ALL);
  CHECK_QUERY(cr, DAT_CR_FIELD_ALL);
}

TEST_CASE("the calls that register memory check their arguments", "[arguments][rmr][srq]") {
  SampleObjects s;
  const Ia& ia = s.own.ia;
  void* const start = s.memory.memory().data();
  DAT_HANDLE* const made = &s.out.handle;
  const auto create = [&](DAT_MEM_TYPE type, DAT_REGION_DESCRIPTION region) {
    return CALL(dat_lmr_create, ia, type, region, 64, s.own.pz, DAT_MEM_PRIV_ALL_FLAG, DAT_VA_TYPE_VA, made,
                &s.out.key, nullptr, nullptr, nullptr);
  };
  CALL(dat_pz_create, ia, made).handle<1>(kind::ia).succeeds();

  create(DAT_MEM_TYPE_VIRTUAL, {.for_va = start})
      .handle<1>(kind::ia)
      .refuses<3>({{.for_va = nullptr}})
      .refuses<4>({0}, error(DAT_LENGTH_ERROR))
      .refuses<4>({UINT64_MAX})
      .handle<5>(kind::pz)
      .refuses<6>({unknown<DAT_MEM_PRIV_FLAGS>()})
      .refuses<7>({unknown<DAT_VA_TYPE>()})
      .succeeds();

  char cookie[DAT_LMR_COOKIE_SIZE] = {};
  create(DAT_MEM_TYPE_SHARED_VIRTUAL, {.for_shared_memory = {start, &cookie}})
      .refuses<3>({{.for_shared_memory = {start, nullptr}}, {.for_shared_memory = {nullptr, &cookie}}})
      .succeeds();

  auto from_lmr = create(DAT_MEM_TYPE_LMR, {.for_lmr_handle = s.memory});
  for (const auto& invalid : s.invalid_handles(kind::lmr, true)) {
    INFO(invalid.first);
    static_cast<void>(from_lmr.refuses<3>({{.for_lmr_handle = invalid.second}}, not_a(kind::lmr)));
  }
  from_lmr.refuses<3>({{.for_lmr_handle = DAT_HANDLE_NULL}}, not_a(kind::lmr)).succeeds();

  const DAT_LMR_TRIPLET segment = s.memory.local();
  CALL(dat_lmr_sync_rdma_read, ia, &segment, 1).handle<1>(kind::ia).needs<2>().succeeds();
  CALL(dat_lmr_sync_rdma_write, ia, &segment, 1).handle<1>(kind::ia).needs<2>().succeeds();
}

TEST_CASE("the calls on RMRs check their arguments", "[arguments][rmr][srq][ep_rmr]") {
  SampleObjects s;
  CALL(dat_rmr_create, s.own.pz, &s.out.handle).handle<1>(kind::pz).succeeds();
  CALL(dat_rmr_create_for_ep, s.own.pz, &s.out.handle).handle<1>(kind::pz).needs<2>().succeeds();

  const std::size_t size = s.memory.memory().size();
  const DAT_LMR_TRIPLET whole = s.memory.local();
  const DAT_LMR_TRIPLET too_long = s.memory.local(0, size + 1);
  const DAT_LMR_TRIPLET beyond = s.memory.local(size, 1);
  const DAT_LMR_TRIPLET early{whole.virtual_address - 1, 2, whole.lmr_context};
  const DAT_LMR_TRIPLET wrapping{UINT64_MAX, 2, whole.lmr_context};
  const DAT_LMR_TRIPLET other_key{whole.virtual_address, 8, whole.lmr_context + 1};
  CALL(dat_rmr_bind, s.rmr, s.memory, &whole, DAT_MEM_PRIV_REMOTE_READ_FLAG, DAT_VA_TYPE_VA, s.own.ep, {}, {},
       &s.out.key)
      .handle<1>(kind::rmr)
      .handle<2>(kind::lmr)
      .refuses<3>({nullptr, &too_long, &beyond, &early, &wrapping, &other_key})
      .refuses<4>({unknown<DAT_MEM_PRIV_FLAGS>()})
      .refuses<5>({unknown<DAT_VA_TYPE>()})
      .handle<6>(kind::ep)
      .refuses<8>({unknown<DAT_COMPLETION_FLAGS>(), DAT_COMPLETION_UNSIGNALLED_FLAG})
      .needs<9>()
      .succeeds();
  CHECK(s.own.sends.bind_completion() == done(0, 0));
}

TEST_CASE("the calls on EVDs and CNOs check their handles", "[arguments][rmr][srq]") {
  SampleObjects s;
  CALL(dat_evd_create, s.own.ia, 4, s.cno, DAT_EVD_DTO_FLAG, &s.out.handle)
      .handle<1>(kind::ia)
      .refuses<2>({-1})
      .handle<3>(kind::cno, Null::allowed)
      .refuses<4>({unknown<DAT_EVD_FLAGS>()})
      .succeeds();
  CALL(dat_evd_resize, s.evd, 16).handle<1>(kind::evd).refuses<2>({-1}).succeeds();
  CALL(dat_evd_set_unwaitable, s.evd).handle<1>(kind::evd).succeeds();
  CALL(dat_evd_clear_unwaitable, s.evd).handle<1>(kind::evd).succeeds();
  CALL(dat_evd_disable, s.evd).handle<1>(kind::evd).succeeds();
  CALL(dat_evd_enable, s.evd).handle<1>(kind::evd).succeeds();

  // The refused calls must leave this EVD's events and its CNO's trigger to the good ones.
  const Cno cno(s.own.ia);
  Evd evd(s.own.ia, DAT_EVD_SOFTWARE_FLAG);
  CALL(dat_evd_modify_cno, s.evd, cno).handle<1>(kind::evd).handle<2>(kind::cno, Null::allowed).succeeds();
  must(dat_evd_modify_cno(s.evd, s.cno));
  must(dat_evd_modify_cno(evd, cno));
  DAT_EVENT event{};
  event.event_number = DAT_SOFTWARE_EVENT;
  CALL(dat_evd_post_se, evd, &event).handle<1>(kind::evd).succeeds();
  CALL(dat_evd_dequeue, evd, &s.out.event).handle<1>(kind::evd).needs<2>().succeeds();
  CALL(dat_cno_trigger, cno, &s.out.handle).handle<1>(kind::cno).needs<2>().succeeds();
  must(evd.try_post());
  CALL(dat_evd_wait, evd, 0, 1, &s.out.event, &s.out.count)
      .handle<1>(kind::evd)
      .refuses<3>({-1})
      .needs<4>()
      .needs<5>()
      .succeeds();
  CALL(dat_cno_wait, cno, 0, &s.out.handle).handle<1>(kind::cno).needs<3>().succeeds();

  CALL(dat_cno_create, s.own.ia, {}, &s.out.handle).handle<1>(kind::ia).needs<3>().succeeds();
  CALL(dat_cno_fd_create, s.own.ia, &s.out.count, &s.out.handle)
      .handle<1>(kind::ia)
      .needs<2>()
      .needs<3>()
      .succeeds();
  CALL(dat_cno_modify_agent, s.cno, {}).handle<1>(kind::cno).succeeds();
}

TEST_CASE("the calls on SRQs check their arguments", "[arguments][rmr][srq]") {
  SampleObjects s;
  DAT_SRQ_ATTR good{8, 2, 0};
  DAT_SRQ_ATTR bad[] = {{0, 2, 0}, {-1, 2, 0}, {8, -1, 0}, {8, 2, -1}, {8, 2, 9}};
  CALL(dat_srq_create, s.own.ia, s.own.pz, &good, &s.out.handle)
      .handle<1>(kind::ia)
      .handle<2>(kind::pz)
      .refuses<3>({nullptr, &bad[0], &bad[1], &bad[2], &bad[3], &bad[4]})
      .needs<4>()
      .succeeds();
  CALL(dat_srq_free, s.out.handle).handle<1>(kind::srq).succeeds();

  const DAT_SRQ_PARAM made = s.srq.query();
  Segments segments(static_cast<std::size_t>(made.max_recv_iov) + 1, s.memory.local(0, 1));
  CALL(dat_srq_post_recv, s.srq, made.max_recv_iov, segments.data(), {})
      .handle<1>(kind::srq)
      .refuses<2>({-1, made.max_recv_iov + 1})
      .needs<3>()
      .succeeds();
  CALL(dat_srq_set_lw, s.srq, 1).handle<1>(kind::srq).refuses<2>({-1, made.max_recv_dtos + 1}).succeeds();
  CALL(dat_srq_resize, s.srq, 4).handle<1>(kind::srq).refuses<2>({-1, 0}).succeeds();
}

}  // namespace
}  // namespace dapl::test
