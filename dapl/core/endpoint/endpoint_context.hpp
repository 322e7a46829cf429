#pragma once

#include <memory>

#include "dapl/core/endpoint/srq.hpp"
#include "dapl/core/event/evd.hpp"

namespace dapl {

/// A queue pair, and its place in the SRQ, which outlasts it until its last CQEs have retired.
struct AttachedQp {
  Srq::Membership membership;
  std::unique_ptr<QueuePair> queue_pair;
};

/// What an endpoint's send queue, receive queue and connection state share.
struct EndpointContext : NonCopyable {
  EndpointContext(const Object& endpoint, CqeTranslator::Owner& owner, const DAT_EP_ATTR& attributes,
                  Srq* srq);

  [[nodiscard]] bool is_datagram() const { return serves_datagrams; }
  /// Null without a zone, and from a connection's end until a reset.
  [[nodiscard]] QueuePair* queue_pair() const { return attached.queue_pair.get(); }

  /// The error that names the present state.
  [[nodiscard]] DAT_RETURN wrong_state() const noexcept;
  /// Throws that error, unless the state is one of `allowed`.
  void require_state(std::initializer_list<DAT_EP_STATE> allowed) const;

  IaContext& ia;
  DAT_EP_HANDLE handle;
  const UseRef<Srq> srq;
  EndpointCounters counters;
  CqeTranslator::Owner& owner;
  const bool serves_datagrams;

  // The CM thread changes the rest under the lock, and so may read without the lock.
  BiasedLock lock;
  DAT_EP_STATE state = DAT_EP_STATE_UNCONNECTED;
  DAT_EP_ATTR attributes;
  UseRef<Pz> zone;
  UseRef<Evd> connection_evd;
  AttachedQp attached;
  bool has_had_peer = false;  // Until the queue pair first has one, a modify may replace the queue pair.
};

}  // namespace dapl
