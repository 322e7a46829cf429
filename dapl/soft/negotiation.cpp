#include "dapl/soft/negotiation.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <bit>

#include "common/sys/cross_memory.hpp"
#include "common/util/error.hpp"
#include "dapl/soft/protocol/frame.hpp"

namespace dapl::soft {
namespace {

/// Of the frames and of the shared memory's layout. Both ends must have the same.
constexpr std::uint8_t protocol_version = 2;

struct Terms {
  std::uint8_t version = protocol_version;
  LinkKind kind = LinkKind::tcp;
  // A direct copy needs both ends to agree on the layout of an iovec, and on the ids of threads.
  std::uint8_t word_size = sizeof(void*);
  std::uint8_t has_srq = 0;
  Little<std::uint32_t> pid_namespace{};
  Invitation invitation{};
};

/// 0 if it cannot be told.
std::uint32_t own_pid_namespace() {
  struct stat status {};
  return stat("/proc/self/ns/pid", &status) == 0 ? static_cast<std::uint32_t>(status.st_ino) : 0;
}

QueuePairAddress::Details encoded(const Terms& terms) {
  return std::bit_cast<QueuePairAddress::Details>(terms);
}

Terms decoded(const QueuePairAddress::Details& details) {
  const auto terms = std::bit_cast<Terms>(details);
  if (terms.version != protocol_version) {
    throw Error(failure(DAT_MODEL_NOT_SUPPORTED),
                text("the peer runs another release: its software device has protocol {}, and ours {}",
                     unsigned{terms.version}, unsigned{protocol_version}));
  }
  if (terms.kind < LinkKind::tcp)
    throw Error(failure(DAT_MODEL_NOT_SUPPORTED), "the peer's software device names no link");
  return terms;
}

/// Sandboxes and the limits of batch systems forbid shared memory in many ways, and TCP needs none of it.
template <typename Step>
void unless_forbidden(const Step& step) {
  try {
    step();
  } catch (const Error& error) {
    log(Log::warnings, "a connection takes TCP in place of shared memory: {}", error.what());
  }
}

}  // namespace

QueuePairAddress::Details Negotiation::offer() {
  if (kind_ != LinkKind::tcp) unless_forbidden([this] { rendezvous_.emplace(); });
  if (!rendezvous_) {
    kind_ = LinkKind::tcp;
    return encoded({.has_srq = has_srq_});
  }
  return encoded({.kind = kind_,
                  .has_srq = has_srq_,
                  .pid_namespace = own_pid_namespace(),
                  .invitation = rendezvous_->invitation()});
}

QueuePairAddress::Details Negotiation::answer(const QueuePairAddress::Details& offer) {
  const Terms terms = decoded(offer);
  peer_has_srq_ = terms.has_srq != 0;
  kind_ = std::min(kind_, terms.kind);
  std::optional<LocalChannel> channel;
  if (kind_ != LinkKind::tcp) unless_forbidden([&] { channel = ShmBootstrap::attend(terms.invitation); });
  if (channel) {
    channel_ = std::move(*channel);
    may_grant_ = kind_ == LinkKind::direct && terms.word_size == sizeof(void*) && terms.pid_namespace != 0 &&
                 terms.pid_namespace == own_pid_namespace() && cross_memory::can_observe(channel_.peer);
    if (!may_grant_) kind_ = LinkKind::ring;
  } else {
    kind_ = LinkKind::tcp;
  }
  return encoded({.kind = kind_, .has_srq = has_srq_});
}

void Negotiation::confirm(const QueuePairAddress::Details& answer) {
  const Terms terms = decoded(answer);
  if (terms.kind > kind_)
    throw Error(failure(DAT_MODEL_NOT_SUPPORTED), "the peer's software device chose what was not on offer");
  peer_has_srq_ = terms.has_srq != 0;
  kind_ = terms.kind;
  if (rendezvous_ && kind_ != LinkKind::tcp) channel_ = rendezvous_->meet();
  rendezvous_.reset();
  may_grant_ = kind_ == LinkKind::direct && cross_memory::can_observe(channel_.peer);
}

}  // namespace dapl::soft
