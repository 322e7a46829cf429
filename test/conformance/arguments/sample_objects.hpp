#pragma once

#include <deque>
#include <map>

#include "test/conformance/fixture/connection.hpp"

namespace dapl::test {

using HandlesByKind = std::map<DAT_HANDLE_TYPE, DAT_HANDLE>;

/// Places for the results of calls.
struct Outputs {
  DAT_HANDLE handle;
  DAT_HANDLE_TYPE type;
  DAT_CONTEXT context;
  DAT_CONN_QUAL qualifier;
  DAT_COUNT count;
  DAT_UINT32 key;
  DAT_EP_STATE state;
  DAT_EVENT event;
  std::array<DAT_UINT64, DCNT_IA_ALL_COUNTERS> counters;
  union {
    DAT_IA_ATTR ia;
    DAT_PZ_PARAM pz;
    DAT_LMR_PARAM lmr;
    DAT_RMR_PARAM rmr;
    DAT_EVD_PARAM evd;
    DAT_CNO_PARAM cno;
    DAT_EP_PARAM ep;
    DAT_SRQ_PARAM srq;
    DAT_PSP_PARAM psp;
    DAT_RSP_PARAM rsp;
    DAT_CSP_PARAM csp;
    DAT_CR_PARAM cr;
  } query;
};

/// An IA with an object of every kind, connected to another. Closing the IA frees what a test adds.
class SampleObjects {
 public:
  SampleObjects();

  /// An endpoint of `own` that snapshot() includes.
  Ep& new_ep(const DAT_EP_ATTR& attributes = ep_attributes());
  /// Connects a new endpoint of `peer` to `psp`, and returns the connection request.
  Request new_request();
  [[nodiscard]] DAT_HANDLE live(DAT_HANDLE_TYPE kind) const { return live_.at(kind); }
  /// Every handle that an argument of this kind must refuse, with a description. nullopt accepts any kind.
  [[nodiscard]] std::vector<std::pair<std::string, DAT_HANDLE>> invalid_handles(
      std::optional<DAT_HANDLE_TYPE> kind, bool or_of_another_ia) const;
  /// All that a refused call must leave as it was: objects, queues, memory, and `out`.
  std::string snapshot();

  Side own;
  Side peer;
  Psp listener{peer.ia, peer.requests};  ///< Connects the two sides' own endpoints.
  Region memory{own, 256, all_rights_and_atomics};
  Region peers_memory{peer, 256, all_rights_and_atomics};
  Cno cno{own.ia};
  Evd evd{own.ia, DAT_EVD_SOFTWARE_FLAG, 8, cno};
  Rmr rmr{own.pz};
  Srq srq{own.ia, own.pz};
  Psp psp{own.ia, own.requests};
  OptionalCsp csp{own.ia, own.requests};
  Outputs out{};

 private:
  void make_freed_handles();

  std::deque<Ep> endpoints_;
  std::deque<Ep> requesters_;
  SpareQualifier rsp_qualifier_;
  Rsp rsp_{own.ia, own.requests, rsp_qualifier_.value(), new_ep()};
  Cno peers_cno_{peer.ia};
  Srq peers_srq_{peer.ia, peer.pz};
  Evd peers_evd_{peer.ia, DAT_EVD_DEFAULT_FLAG};
  HandlesByKind freed_;
  HandlesByKind live_;
};

}  // namespace dapl::test
