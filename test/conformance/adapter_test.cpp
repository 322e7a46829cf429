// The IA, protection zones, memory regions, and what all handles have in common.

#include <array>

#include "test/conformance/fixture/connection.hpp"
#include "test/support/catch.hpp"

namespace dapl::test {
namespace {

/// One object of each kind that needs no peer.
struct Objects {
  Side side;
  Cno cno{side.ia};
  Region region{side, 64};
  Rmr rmr{side.pz};
  Srq srq{side.ia, side.pz};
  Psp psp{side.ia, side.requests};
  OptionalCsp csp{side.ia, side.requests};
  SpareQualifier spare;
  Ep reserved{side.new_ep()};
  Rsp rsp{side.ia, side.requests, spare.value(), reserved};

  [[nodiscard]] std::vector<std::pair<DAT_HANDLE_TYPE, DAT_HANDLE>> handles() const {
    std::vector<std::pair<DAT_HANDLE_TYPE, DAT_HANDLE>> all{
        {DAT_HANDLE_TYPE_IA, side.ia},     {DAT_HANDLE_TYPE_PZ, side.pz}, {DAT_HANDLE_TYPE_EP, side.ep},
        {DAT_HANDLE_TYPE_EVD, side.sends}, {DAT_HANDLE_TYPE_CNO, cno},    {DAT_HANDLE_TYPE_LMR, region},
        {DAT_HANDLE_TYPE_RMR, rmr},        {DAT_HANDLE_TYPE_PSP, psp},    {DAT_HANDLE_TYPE_RSP, rsp},
        {DAT_HANDLE_TYPE_SRQ, srq},        {DAT_HANDLE_TYPE_CSP, csp}};
    if (target().is_ucm) all.pop_back();
    return all;
  }
};

struct Kind {
  DAT_HANDLE_TYPE type;
  DAT_RETURN (*free)(DAT_HANDLE);
  Failure refusal;
};

std::vector<Kind> kinds() {
  const auto invalid = [](DAT_RETURN_SUBTYPE subtype) { return error(DAT_INVALID_HANDLE, subtype); };
  return {{DAT_HANDLE_TYPE_IA, close_abruptly, invalid(DAT_INVALID_HANDLE_IA)},
          {DAT_HANDLE_TYPE_PZ, dat_pz_free, invalid(DAT_INVALID_HANDLE_PZ)},
          {DAT_HANDLE_TYPE_EP, dat_ep_free, invalid(DAT_INVALID_HANDLE_EP)},
          {DAT_HANDLE_TYPE_EVD, dat_evd_free, error(DAT_INVALID_HANDLE)},
          {DAT_HANDLE_TYPE_CNO, dat_cno_free, invalid(DAT_INVALID_HANDLE_CNO)},
          {DAT_HANDLE_TYPE_LMR, dat_lmr_free, invalid(DAT_INVALID_HANDLE_LMR)},
          {DAT_HANDLE_TYPE_RMR, dat_rmr_free, invalid(DAT_INVALID_HANDLE_RMR)},
          {DAT_HANDLE_TYPE_PSP, dat_psp_free, invalid(DAT_INVALID_HANDLE_PSP)},
          {DAT_HANDLE_TYPE_RSP, dat_rsp_free, invalid(DAT_INVALID_HANDLE_RSP)},
          {DAT_HANDLE_TYPE_SRQ, dat_srq_free, invalid(DAT_INVALID_HANDLE_SRQ)},
          {DAT_HANDLE_TYPE_CSP, dat_csp_free, invalid(DAT_INVALID_HANDLE_CSP)},
          {DAT_HANDLE_TYPE_CR, [](DAT_HANDLE cr) { return dat_cr_reject(cr, 0, nullptr); },
           invalid(DAT_INVALID_HANDLE_CR)}};
}

TEST_CASE("each open is an IA of its own, with an async EVD", "[ia]") {
  Ia first;
  const Ia second;
  CHECK(first.handle() != second.handle());
  CHECK(first.async_evd() != second.async_evd());

  DAT_EVD_HANDLE async_evd = DAT_HANDLE_NULL;
  must(dat_ia_query(second, &async_evd, 0, nullptr, 0, nullptr));
  CHECK(async_evd == second.async_evd());
  DAT_EVD_PARAM evd{};
  must(dat_evd_query(async_evd, DAT_EVD_FIELD_ALL, &evd));
  CHECK(evd.ia_handle == second.handle());
  CHECK(evd.evd_qlen >= 8);
  CHECK((evd.evd_flags & DAT_EVD_ASYNC_FLAG) != 0);
  CHECK(dat_evd_free(async_evd) == error(DAT_INVALID_STATE, DAT_INVALID_STATE_EVD_IN_USE));

  CHECK(first.close(DAT_CLOSE_GRACEFUL_FLAG) == DAT_SUCCESS);
  CHECK_NOTHROW(Pz(second));
}

TEST_CASE("an IA may share another's async EVD, which survives its close", "[ia]") {
  const Ia owner;
  std::string entry = target().entry;
  DAT_EVD_HANDLE async_evd = owner.async_evd();
  DAT_IA_HANDLE sharer = DAT_HANDLE_NULL;
  must(dat_ia_open(entry.data(), 8, &async_evd, &sharer));
  CHECK(async_evd == owner.async_evd());
  must(close_abruptly(sharer));
  DAT_EVENT event{};
  CHECK(dat_evd_dequeue(async_evd, &event) == of_type(DAT_QUEUE_EMPTY));
}

TEST_CASE("open, query and close check their arguments", "[ia]") {
  Ia ia;
  std::string entry = target().entry;
  DAT_EVD_HANDLE async_evd = DAT_HANDLE_NULL;
  DAT_IA_HANDLE opened = DAT_HANDLE_NULL;
  CHECK(dat_ia_open(entry.data(), 0, &async_evd, &opened) == error(DAT_INVALID_PARAMETER, DAT_INVALID_ARG2));
  CHECK(dat_ia_open(entry.data(), 8, nullptr, &opened) == error(DAT_INVALID_PARAMETER, DAT_INVALID_ARG3));
  const Evd unsuitable(ia, DAT_EVD_DTO_FLAG);
  async_evd = unsuitable;
  CHECK(dat_ia_open(entry.data(), 8, &async_evd, &opened) ==
        error(DAT_INVALID_HANDLE, DAT_INVALID_HANDLE_EVD_ASYNC));

  DAT_IA_ATTR attributes{};
  CHECK(dat_ia_query(ia, nullptr, DAT_IA_FIELD_ALL + 1, &attributes, 0, nullptr) ==
        error(DAT_INVALID_PARAMETER, DAT_INVALID_ARG3));
  CHECK(dat_ia_query(ia, nullptr, DAT_IA_FIELD_ALL, nullptr, 0, nullptr) ==
        error(DAT_INVALID_PARAMETER, DAT_INVALID_ARG4));
  CHECK(dat_ia_query(ia, nullptr, 0, nullptr, DAT_PROVIDER_FIELD_ALL, nullptr) ==
        error(DAT_INVALID_PARAMETER, DAT_INVALID_ARG6));

  CHECK(ia.close(undefined<DAT_CLOSE_FLAGS>()) == error(DAT_INVALID_PARAMETER, DAT_INVALID_ARG2));
  CHECK(dat_extension_op(ia, 999) == bare(DAT_NOT_IMPLEMENTED));
}

TEST_CASE("a graceful close is refused, to no effect, while any object remains", "[ia]") {
  Ia ia;
  const auto refused_until_freed = [&](auto&& object) {
    CHECK(ia.close(DAT_CLOSE_GRACEFUL_FLAG) == error(DAT_INVALID_STATE, DAT_INVALID_STATE_IA_IN_USE));
    CHECK(object.free() == DAT_SUCCESS);
  };
  refused_until_freed(Pz(ia));
  refused_until_freed(Evd(ia, DAT_EVD_DTO_FLAG));
  refused_until_freed(Cno(ia));
  CHECK(ia.close(DAT_CLOSE_GRACEFUL_FLAG) == DAT_SUCCESS);
}

TEST_CASE("an abrupt close destroys every object and leaves its handle stale", "[ia][rmr][srq]") {
  const bool is_last_ia = GENERATE(true, false);
  std::optional<Ia> other;
  if (!is_last_ia) other.emplace();
  Objects objects;
  REQUIRE(objects.side.ia.close(DAT_CLOSE_ABRUPT_FLAG) == DAT_SUCCESS);

  for (const auto& kind : kinds()) {
    for (const auto& object : objects.handles()) {
      CAPTURE(kind.type, object.first);
      CHECK(kind.free(object.second) == error(DAT_INVALID_HANDLE));
    }
  }
}

TEST_CASE("a protection zone cannot be freed while it is used", "[pz]") {
  const Side side;
  Pz pz(side.ia);
  DAT_PZ_PARAM parameters{};
  must(dat_pz_query(pz, DAT_PZ_FIELD_ALL, &parameters));
  CHECK(parameters.ia_handle == side.ia.handle());
  CHECK(dat_pz_query(pz, DAT_PZ_FIELD_ALL, nullptr) == error(DAT_INVALID_PARAMETER, DAT_INVALID_ARG3));
  CHECK(dat_pz_create(side.ia, nullptr) == error(DAT_INVALID_PARAMETER, DAT_INVALID_ARG2));

  const auto refused_until_freed = [&](auto&& user) {
    CHECK(pz.free() == error(DAT_INVALID_STATE, DAT_INVALID_STATE_PZ_IN_USE));
    CHECK(user.free() == DAT_SUCCESS);
  };
  std::array<std::uint8_t, 64> memory{};
  refused_until_freed(Lmr(side.ia, pz, memory));
  refused_until_freed(Ep(side.ia, pz, side.dispatchers()));
  if (features().zone_rmrs) refused_until_freed(Rmr(pz));
  CHECK(pz.free() == DAT_SUCCESS);
}

TEST_CASE("an LMR reports how it was made", "[lmr]") {
  const Side side;
  const Region region(side, 1000, DAT_MEM_PRIV_READ_FLAG);
  const DAT_LMR_TRIPLET whole = region.local();

  DAT_LMR_PARAM lmr{};
  must(dat_lmr_query(region, DAT_LMR_FIELD_ALL, &lmr));
  CHECK(lmr.ia_handle == side.ia.handle());
  CHECK(lmr.pz_handle == side.pz.handle());
  CHECK(lmr.mem_type == DAT_MEM_TYPE_VIRTUAL);
  CHECK(lmr.va_type == DAT_VA_TYPE_VA);
  CHECK(lmr.region_desc.for_va == static_cast<void*>(region.memory().data()));
  CHECK(lmr.length == 1000);
  CHECK(lmr.mem_priv == static_cast<DAT_MEM_PRIV_FLAGS>(DAT_MEM_PRIV_READ_FLAG));
  CHECK(lmr.lmr_context == whole.lmr_context);
  CHECK(lmr.rmr_context == region.remote().rmr_context);
  CHECK(lmr.registered_address <= whole.virtual_address);
  CHECK(lmr.registered_address + lmr.registered_size >= whole.virtual_address + 1000);
  CHECK(dat_lmr_query(region, DAT_LMR_FIELD_ALL, nullptr) == error(DAT_INVALID_PARAMETER, DAT_INVALID_ARG3));
}

TEST_CASE("registration checks its arguments, and its last four outputs are optional", "[lmr]") {
  const Side side;
  const Side foreign;
  std::array<std::uint8_t, 64> memory{};
  DAT_LMR_HANDLE lmr = DAT_HANDLE_NULL;
  const auto create = [&](DAT_MEM_TYPE type, DAT_PZ_HANDLE pz, DAT_LMR_HANDLE* out) {
    return dat_lmr_create(side.ia, type, {.for_va = memory.data()}, memory.size(), pz, DAT_MEM_PRIV_ALL_FLAG,
                          DAT_VA_TYPE_VA, out, nullptr, nullptr, nullptr, nullptr);
  };
  const auto bad_zone = error(DAT_INVALID_HANDLE, DAT_INVALID_HANDLE_PZ);
  CHECK(create(undefined<DAT_MEM_TYPE>(), side.pz, &lmr) == error(DAT_INVALID_PARAMETER, DAT_INVALID_ARG2));
  CHECK(create(DAT_MEM_TYPE_VIRTUAL, DAT_HANDLE_NULL, &lmr) == bad_zone);
  CHECK(create(DAT_MEM_TYPE_VIRTUAL, side.ep, &lmr) == bad_zone);
  CHECK(create(DAT_MEM_TYPE_VIRTUAL, foreign.pz, &lmr) == bad_zone);
  CHECK(create(DAT_MEM_TYPE_VIRTUAL, side.pz, nullptr) == error(DAT_INVALID_PARAMETER, DAT_INVALID_ARG8));
  CHECK(lmr == nullptr);

  CHECK(create(DAT_MEM_TYPE_VIRTUAL, side.pz, &lmr) == DAT_SUCCESS);
  CHECK(dat_lmr_free(lmr) == DAT_SUCCESS);
}

TEST_CASE("every object knows its kind and keeps a consumer context", "[handle][rmr][srq]") {
  const Objects objects;
  const auto value_for = [](DAT_HANDLE_TYPE type) { return 0xfedcba9800000000 + type; };
  for (const auto& object : objects.handles()) {
    CAPTURE(object.first);
    DAT_HANDLE_TYPE type{};
    must(dat_get_handle_type(object.second, &type));
    CHECK(type == object.first);
    DAT_CONTEXT context{.as_64 = 1};
    must(dat_get_consumer_context(object.second, &context));
    CHECK(context.as_64 == 0);
    must(dat_set_consumer_context(object.second, {.as_64 = value_for(type)}));
  }
  for (const auto& object : objects.handles()) {
    DAT_CONTEXT context{};
    must(dat_get_consumer_context(object.second, &context));
    CHECK(context.as_64 == value_for(object.first));
  }
  CHECK(dat_get_handle_type(objects.cno, nullptr) == error(DAT_INVALID_PARAMETER, DAT_INVALID_ARG2));
  CHECK(dat_get_consumer_context(objects.cno, nullptr) == error(DAT_INVALID_PARAMETER, DAT_INVALID_ARG2));
}

TEST_CASE("a null handle, or one of the wrong kind, is refused and harms nothing", "[handle][rmr][srq]") {
  const Objects objects;
  for (const auto& kind : kinds()) {
    CAPTURE(kind.type);
    CHECK(kind.free(DAT_HANDLE_NULL) == kind.refusal);
    for (const auto& object : objects.handles()) {
      CAPTURE(object.first);
      if (object.first != kind.type) CHECK(kind.free(object.second) == kind.refusal);
    }
  }
  for (const auto& object : objects.handles()) {
    DAT_HANDLE_TYPE type{};
    CHECK(dat_get_handle_type(object.second, &type) == DAT_SUCCESS);
  }
}

TEST_CASE("a freed handle stays stale while new objects are made", "[handle][rmr][srq]") {
  Objects objects;
  Side& side = objects.side;
  for (const DAT_RETURN result :
       {objects.rsp.free(), objects.csp.free(), objects.srq.free(), objects.psp.free(),
        objects.reserved.free(), objects.rmr.free(), objects.region.free(), objects.cno.free(),
        side.ep.free(), side.sends.free(), side.pz.free()}) {
    must(result);
  }
  const Objects newer;

  for (const auto& object : objects.handles()) {
    if (object.first == DAT_HANDLE_TYPE_IA) continue;
    CAPTURE(object.first);
    DAT_HANDLE_TYPE type{};
    CHECK(dat_get_handle_type(object.second, &type) == error(DAT_INVALID_HANDLE));
    for (const auto& kind : kinds()) CHECK(kind.free(object.second) == kind.refusal);
  }
  CHECK(side.ep.try_receive({}) == error(DAT_INVALID_HANDLE, DAT_INVALID_HANDLE_EP));
  CHECK(side.ep.try_send({}) == error(DAT_INVALID_HANDLE, DAT_INVALID_HANDLE_EP));
  CHECK(side.sends.try_dequeue() == error(DAT_INVALID_HANDLE));
  CHECK(side.sends.try_wait(0) == error(DAT_INVALID_HANDLE));
}

}  // namespace
}  // namespace dapl::test
