// EVDs, CNOs and shared receive queues.

#include "datinfo/check/queues.hpp"

#include <algorithm>

namespace dapl::datinfo::check {
namespace {

constexpr std::size_t srq_message_size = 8;
constexpr DAT_COUNT srq_depth = 8;

Outcome check_cno(Ia& ia) {
  const Connection connection(ia);
  DAT_CNO_HANDLE cno = DAT_HANDLE_NULL;
  expect_success(dat_cno_create(ia.get(), {nullptr, nullptr}, &cno), "dat_cno_create");
  expect_success(dat_evd_modify_cno(connection.passive.receives, cno), "dat_evd_modify_cno");
  // The second round needs the CQ to have been rearmed.
  for (const std::uint64_t cookie : {1U, 2U}) {
    connection.passive.receive({}, cookie);
    connection.active.send({});
    DAT_EVD_HANDLE triggered = DAT_HANDLE_NULL;
    expect_success(dat_cno_wait(cno, event_timeout, &triggered), "dat_cno_wait");
    expect(triggered == connection.passive.receives, "the CNO names another EVD");
    expect_received(triggered, cookie, 0);
  }
  return pass("a completion wakes its waiter");
}

/// No attribute says whether a queue can grow.
bool cannot_grow(DAT_RETURN code) { return DAT_GET_TYPE(code) == DAT_MODEL_NOT_SUPPORTED; }

Outcome check_evd_resize(Ia& ia) {
  const DAT_COUNT length = std::min({512, ia.limits().max_dto_per_ep, ia.limits().max_evd_qlen});
  const auto count = static_cast<std::uint64_t>(length);
  DAT_EP_ATTR deep = ia.default_attributes();
  deep.max_recv_dtos = length;
  const Endpoint active(ia, ia.default_attributes());
  Endpoint passive(ia, deep);
  DAT_EP_PARAM parts{};
  parts.recv_evd_handle = passive.receives = ia.create_evd(2, DAT_EVD_DTO_FLAG);
  expect_success(dat_ep_modify(passive.handle, DAT_EP_FIELD_RECV_EVD_HANDLE, &parts), "dat_ep_modify");
  establish(ia, active, passive);

  for (std::uint64_t cookie = 0; cookie < count; ++cookie) {
    passive.receive({}, cookie);
    active.send({}, cookie, cookie == 0 ? DAT_COMPLETION_SOLICITED_WAIT_FLAG : DAT_COMPLETION_DEFAULT_FLAG);
    expect_completion(active.requests, cookie, "a send");
    if (cookie > 0) continue;
    const DAT_RETURN code = dat_evd_resize(passive.receives, length);
    if (cannot_grow(code)) return unsupported(code, "dat_evd_resize");
    expect_success(code, "dat_evd_resize");
  }
  for (std::uint64_t cookie = 0; cookie < count; ++cookie) expect_received(passive.receives, cookie, 0);
  return pass("from 2 to {}, with a completion in it", length);
}

/// Runs `use` on a new SRQ, if the provider has them.
Check with_srq(const char* name, Outcome (*use)(Ia&, DAT_SRQ_HANDLE)) {
  return {name, [use](Ia& ia) {
            DAT_SRQ_HANDLE srq = DAT_HANDLE_NULL;
            const DAT_RETURN code = create_srq(ia, srq_depth, srq);
            if (ia.provider().srq_supported == DAT_FALSE) return unsupported(code, "dat_srq_create");
            expect_success(code, "dat_srq_create");
            return use(ia, srq);
          }};
}

Outcome check_srq(Ia& ia, DAT_SRQ_HANDLE srq) {
  for (int endpoint = 0; endpoint < 2; ++endpoint) {
    SrqConnection connection(ia, srq, srq_depth);
    connection.post_receives(srq_depth);
    connection.send(srq_depth);
  }
  return pass("two endpoints receive from it");
}

Outcome check_low_watermark(Ia& ia, DAT_SRQ_HANDLE srq) {
  constexpr DAT_COUNT low_watermark_digit = 0x1;
  SrqConnection connection(ia, srq, srq_depth);
  connection.post_receives(srq_depth);
  const DAT_RETURN code = dat_srq_set_lw(srq, srq_depth / 2);
  if ((ia.provider().srq_watermarks_supported & low_watermark_digit) == 0)
    return unsupported(code, "dat_srq_set_lw");
  expect_success(code, "dat_srq_set_lw");
  connection.send(srq_depth);
  const auto warning =
      expect_event(ia.async_evd(), DAT_ASYNC_ERROR_EP_BROKEN).event_data.asynch_error_event_data;
  expect(warning.dat_handle == srq && warning.reason == DAT_SRQ_LOW_WATERMARK_EVENT,
         "the asynchronous event is not the SRQ's low watermark");
  return pass("the low watermark gives its event");
}

Outcome check_srq_resize(Ia& ia, DAT_SRQ_HANDLE srq) {
  const DAT_COUNT depth = std::min(64, ia.limits().max_recv_per_srq);
  SrqConnection connection(ia, srq, depth);
  connection.post_receives(srq_depth);
  const DAT_RETURN code = dat_srq_resize(srq, depth);
  if (cannot_grow(code)) return unsupported(code, "dat_srq_resize");
  expect_success(code, "dat_srq_resize");
  connection.post_receives(depth - srq_depth);
  connection.send(depth);
  return pass("from {} to {}, with receives in it", srq_depth, depth);
}

Outcome check_srq_zones(Ia& ia, DAT_SRQ_HANDLE srq) {
  if (ia.provider().srq_ep_pz_difference_supported == DAT_FALSE) {
    const DAT_EVD_HANDLE evd = ia.create_evd(srq_depth, DAT_EVD_DTO_FLAG);
    const DAT_EP_ATTR attributes = ia.default_attributes();
    DAT_EP_HANDLE endpoint = DAT_HANDLE_NULL;
    return unsupported(dat_ep_create_with_srq(ia.get(), ia.create_zone(), evd, evd, DAT_HANDLE_NULL, srq,
                                              &attributes, &endpoint),
                       "dat_ep_create_with_srq");
  }
  SrqConnection connection(ia, srq, 1, ia.create_zone());
  connection.post_receives(1);
  connection.send(1);
  return pass("an endpoint of another zone receives from it");
}

}  // namespace

DAT_RETURN create_srq(const Ia& ia, DAT_COUNT depth, DAT_SRQ_HANDLE& srq) {
  DAT_SRQ_ATTR attributes{.max_recv_dtos = depth, .max_recv_iov = 1, .low_watermark = 0};
  return dat_srq_create(ia.get(), ia.zone(), &attributes, &srq);
}

SrqConnection::SrqConnection(Ia& ia, DAT_SRQ_HANDLE srq, DAT_COUNT messages, DAT_PZ_HANDLE passive_zone)
    : srq_(srq),
      source_(ia.source(static_cast<std::size_t>(messages) * srq_message_size)),
      target_(ia.target(source_.bytes.size())),
      active_(ia, ia.default_attributes()),
      passive_(ia, ia.default_attributes(), srq, passive_zone) {
  establish(ia, active_, passive_);
}

void SrqConnection::post_receives(DAT_COUNT count) {
  for (; count > 0; --count, ++posted_) {
    DAT_LMR_TRIPLET segment = target_.part(posted_ * srq_message_size, srq_message_size).local();
    expect_success(dat_srq_post_recv(srq_, 1, &segment, {.as_64 = posted_}), "dat_srq_post_recv");
  }
}

void SrqConnection::send(DAT_COUNT count) {
  for (; count > 0; --count, ++sent_) {
    const Buffer message = source_.part(sent_ * srq_message_size, srq_message_size);
    active_.send(message);
    expect_completion(active_.requests, 0, "a send");
    expect_received(passive_.receives, sent_, srq_message_size);
    expect_same(target_.part(sent_ * srq_message_size, srq_message_size).bytes, message.bytes, "a message");
  }
}

Checks queue_checks() {
  return {{"cno", check_cno},
          {"evd_resize", check_evd_resize},
          with_srq("srq_supported", check_srq),
          with_srq("srq_watermarks_supported", check_low_watermark),
          with_srq("srq_resize", check_srq_resize),
          with_srq("srq_ep_pz_difference_supported", check_srq_zones)};
}

}  // namespace dapl::datinfo::check
