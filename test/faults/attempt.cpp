#include "test/faults/attempt.hpp"

#include <array>
#include <optional>

#include "test/conformance/fixture/endpoint.hpp"

namespace dapl::test {
namespace {

class AttemptRunner {
 public:
  Attempt run(DAT_TIMEOUT connect_limit) {
    attempt_.transferred = open(client_) && open(server_) && connect(connect_limit) && transfer();
    if (attempt_.transferred && works(dat_ep_disconnect(client_.ep, DAT_CLOSE_GRACEFUL_FLAG))) {
      await([&] { return next(client_.connections).has_value(); });
      await([&] { return next(server_.connections).has_value(); });
    }
    for (const End* end : {&client_, &server_}) {
      if (end->ia != DAT_HANDLE_NULL && close_abruptly(end->ia) != DAT_SUCCESS) attempt_.closed = false;
    }
    return attempt_;
  }

 private:
  struct End {
    DAT_IA_HANDLE ia = DAT_HANDLE_NULL;
    DAT_EVD_HANDLE requests = DAT_HANDLE_NULL;
    DAT_EVD_HANDLE connections = DAT_HANDLE_NULL;
    DAT_EVD_HANDLE completions = DAT_HANDLE_NULL;
    DAT_EP_HANDLE ep = DAT_HANDLE_NULL;
    DAT_LMR_TRIPLET segment{};
    std::array<char, 64> memory{};
  };

  static std::optional<DAT_EVENT> next(DAT_EVD_HANDLE evd) {
    DAT_EVENT event{};
    return dat_evd_dequeue(evd, &event) == DAT_SUCCESS ? std::optional(event) : std::nullopt;
  }

  bool works(DAT_RETURN result) {
    if (result != DAT_SUCCESS) attempt_.refusal = result;
    return result == DAT_SUCCESS;
  }

  void await(const auto& holds) {
    if (!spin_until(std::cref(holds))) attempt_.hung = true;
  }

  bool open(End& end) {
    constexpr DAT_COUNT length = 8;
    std::array<char, DAT_NAME_MAX_LENGTH> name{};
    target().entry.copy(name.data(), name.size() - 1);
    DAT_EVD_HANDLE async_evd = DAT_HANDLE_NULL;
    DAT_PZ_HANDLE pz = DAT_HANDLE_NULL;
    DAT_CNO_HANDLE cno = DAT_HANDLE_NULL;
    DAT_LMR_HANDLE lmr = DAT_HANDLE_NULL;
    DAT_RMR_HANDLE rmr = DAT_HANDLE_NULL;
    DAT_SRQ_HANDLE srq = DAT_HANDLE_NULL;
    DAT_SRQ_ATTR shared{.max_recv_dtos = length, .max_recv_iov = 1, .low_watermark = DAT_SRQ_LW_DEFAULT};
    DAT_EP_ATTR attributes = ep_attributes(2);
    end.segment.virtual_address = reinterpret_cast<DAT_VADDR>(end.memory.data());
    end.segment.segment_length = static_cast<DAT_SEG_LENGTH>(end.memory.size());
    return works(dat_ia_open(name.data(), length, &async_evd, &end.ia)) &&
           works(dat_pz_create(end.ia, &pz)) && works(dat_cno_create(end.ia, {}, &cno)) &&
           works(dat_rmr_create(pz, &rmr)) && works(dat_srq_create(end.ia, pz, &shared, &srq)) &&
           works(dat_evd_create(end.ia, length, nullptr, DAT_EVD_CR_FLAG, &end.requests)) &&
           works(dat_evd_create(end.ia, length, nullptr, DAT_EVD_CONNECTION_FLAG, &end.connections)) &&
           works(dat_evd_create(end.ia, length, cno, DAT_EVD_DTO_FLAG, &end.completions)) &&
           works(dat_lmr_create(end.ia, DAT_MEM_TYPE_VIRTUAL, {.for_va = end.memory.data()},
                                end.memory.size(), pz, DAT_MEM_PRIV_ALL_FLAG, DAT_VA_TYPE_VA, &lmr,
                                &end.segment.lmr_context, nullptr, nullptr, nullptr)) &&
           works(dat_ep_create(end.ia, pz, end.completions, end.completions, end.connections, &attributes,
                               &end.ep));
  }

  bool connect(DAT_TIMEOUT limit) {
    DAT_IA_ATTR server{};
    DAT_CONN_QUAL qualifier = 0;
    DAT_PSP_HANDLE psp = DAT_HANDLE_NULL;
    std::array<char, 32> data{};
    if (!works(dat_ia_query(server_.ia, nullptr, DAT_IA_FIELD_ALL, &server, 0, nullptr)) ||
        !works(dat_psp_create_any(server_.ia, &qualifier, server_.requests, DAT_PSP_CONSUMER_FLAG, &psp)) ||
        !works(dat_ep_connect(client_.ep, server.ia_address_ptr, qualifier, limit, data.size(), data.data(),
                              DAT_QOS_BEST_EFFORT, DAT_CONNECT_DEFAULT_FLAG))) {
      return false;
    }

    bool accepted = false;
    std::optional<DAT_EVENT> active;
    await([&] {
      if (const auto request = next(server_.requests)) {
        accepted = works(dat_cr_accept(request->event_data.cr_arrival_event_data.cr_handle, server_.ep,
                                       data.size(), data.data()));
        if (!accepted) return true;
      }
      return (active = next(client_.connections)).has_value();
    });
    std::optional<DAT_EVENT> passive;
    if (accepted) await([&] { return (passive = next(server_.connections)).has_value(); });
    attempt_.timed_out = active && active->event_number == DAT_CONNECTION_EVENT_TIMED_OUT;
    return active && active->event_number == DAT_CONNECTION_EVENT_ESTABLISHED && passive &&
           passive->event_number == DAT_CONNECTION_EVENT_ESTABLISHED;
  }

  bool transfer() {
    client_.memory.fill('x');
    if (!works(dat_ep_post_recv(server_.ep, 1, &server_.segment, {}, {})) ||
        !works(dat_ep_post_send(client_.ep, 1, &client_.segment, {}, {}))) {
      return false;
    }
    for (const End* end : {&client_, &server_}) await([&] { return next(end->completions).has_value(); });
    return server_.memory == client_.memory;
  }

  Attempt attempt_;
  End client_;
  End server_;
};

}  // namespace

Attempt attempt_transfer(DAT_TIMEOUT connect_limit) { return AttemptRunner().run(connect_limit); }

}  // namespace dapl::test
