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
constexpr std::uint8_t protocol_version = 3;

struct Parameters {
  std::uint8_t version = protocol_version;
  LinkKind kind = LinkKind::tcp;
  // A direct copy needs both ends to agree on the layout of an iovec, and on the ids of threads.
  std::uint8_t word_size = sizeof(void*);
  std::uint8_t has_srq = 0;
  little_uint32_at pid_namespace{};
  BootstrapToken token{};
};

/// 0 if /proc does not show the namespace.
std::uint32_t own_pid_namespace() {
  struct stat status {};
  return stat("/proc/self/ns/pid", &status) == 0 ? static_cast<std::uint32_t>(status.st_ino) : 0;
}

QueuePairAddress::Details encoded(const Parameters& parameters) {
  return std::bit_cast<QueuePairAddress::Details>(parameters);
}

Parameters decoded(const QueuePairAddress::Details& details) {
  const auto parameters = std::bit_cast<Parameters>(details);
  if (parameters.version != protocol_version) {
    throw Error(failure(DAT_MODEL_NOT_SUPPORTED),
                text("the peer runs another release: its software device has protocol {}, and ours {}",
                     unsigned{parameters.version}, unsigned{protocol_version}));
  }
  if (parameters.kind < LinkKind::tcp)
    throw Error(failure(DAT_MODEL_NOT_SUPPORTED), "the peer's software device names no link");
  return parameters;
}

/// Sandboxes and the limits of batch systems forbid shared memory in many ways, and TCP needs none of it.
template <typename Step>
void try_shared_memory(const Step& step) {
  try {
    step();
  } catch (const Error& error) {
    log(Log::warnings, "a connection takes TCP in place of shared memory: {}", error.what());
  }
}

}  // namespace

QueuePairAddress::Details Negotiation::offer() {
  if (kind_ != LinkKind::tcp) try_shared_memory([this] { bootstrap_.emplace(); });
  if (!bootstrap_) {
    kind_ = LinkKind::tcp;
    return encoded({.has_srq = static_cast<std::uint8_t>(has_srq_)});
  }
  return encoded({.kind = kind_,
                  .has_srq = static_cast<std::uint8_t>(has_srq_),
                  .pid_namespace = own_pid_namespace(),
                  .token = bootstrap_->token()});
}

QueuePairAddress::Details Negotiation::answer(const QueuePairAddress::Details& offer) {
  const Parameters parameters = decoded(offer);
  peer_has_srq_ = parameters.has_srq != 0;
  kind_ = std::min(kind_, parameters.kind);
  std::optional<LocalChannel> channel;
  if (kind_ != LinkKind::tcp) try_shared_memory([&] { channel = ShmBootstrap::connect(parameters.token); });
  if (channel) {
    channel_ = std::move(*channel);
    may_grant_ = kind_ == LinkKind::direct && parameters.word_size == sizeof(void*) &&
                 parameters.pid_namespace != 0 && parameters.pid_namespace == own_pid_namespace() &&
                 cross_memory::can_observe(channel_.peer);
    if (!may_grant_) kind_ = LinkKind::ring;
  } else {
    kind_ = LinkKind::tcp;
  }
  return encoded({.kind = kind_, .has_srq = static_cast<std::uint8_t>(has_srq_)});
}

void Negotiation::confirm(const QueuePairAddress::Details& answer) {
  const Parameters parameters = decoded(answer);
  if (parameters.kind > kind_)
    throw Error(failure(DAT_MODEL_NOT_SUPPORTED), "the peer's software device chose what was not on offer");
  peer_has_srq_ = parameters.has_srq != 0;
  kind_ = parameters.kind;
  if (bootstrap_ && kind_ != LinkKind::tcp) channel_ = bootstrap_->accept();
  bootstrap_.reset();
  may_grant_ = kind_ == LinkKind::direct && cross_memory::can_observe(channel_.peer);
}

}  // namespace dapl::soft
