#include "dapl/soft/negotiation.hpp"

#include <algorithm>
#include <bit>

#include "common/util/error.hpp"
#include "dapl/soft/protocol/frame.hpp"

namespace dapl::soft {
namespace {

/// Of the frames and of the shared memory's layout. Both ends must have the same.
constexpr std::uint8_t protocol_version = 4;

struct Parameters {
  std::uint8_t version = protocol_version;
  LinkKind kind = LinkKind::tcp;
  // A direct copy needs both ends to agree on the layout of an iovec, and on the ids of threads.
  std::uint8_t word_size = sizeof(void*);
  std::uint8_t has_srq = 0;
  little_uint32_at pid_namespace = 0;
  little_uint32_at ready_id = 0;
  // In a reply, the ShmChannel::Place:
  little_uint32_at channel = 0;
  little_uint64_at segment = 0;
  little_uint32_at channel_state = 0;
  little_uint32_at unused = 0;
};

QueuePairAddress address_with(const Parameters& parameters, std::vector<SharedDescriptor> files) {
  return {.details = std::bit_cast<QueuePairAddress::Details>(parameters),
          .local = LocalPeer{.files = std::move(files)}};
}

Parameters parameters_of(const QueuePairAddress& address) {
  if (!address.details) throw Error(failure(DAT_INTERNAL_ERROR), "the peer has no software device");
  auto parameters = std::bit_cast<Parameters>(*address.details);
  if (parameters.version != protocol_version) {
    throw Error(failure(DAT_MODEL_NOT_SUPPORTED),
                text("the peer runs another release: its software device has protocol {}, and ours {}",
                     unsigned{parameters.version}, unsigned{protocol_version}));
  }
  if (parameters.kind < LinkKind::tcp)
    throw Error(failure(DAT_MODEL_NOT_SUPPORTED), "the peer's software device names no link");
  return parameters;
}

Parameters own_parameters(const Negotiation::Terms& terms, LinkKind kind) {
  return {.kind = kind,
          .has_srq = static_cast<std::uint8_t>(terms.has_srq),
          .pid_namespace = terms.pid_namespace,
          .ready_id = terms.ready_id};
}

}  // namespace

QueuePairAddress Negotiation::offer() {
  if (kind_ == LinkKind::tcp) return address_with(own_parameters(terms_, kind_), {});
  return address_with(own_parameters(terms_, kind_), offer_.emplace(segments_).files());
}

QueuePairAddress Negotiation::answer(const QueuePairAddress& offer) {
  const Parameters peers = parameters_of(offer);
  peer_has_srq_ = peers.has_srq != 0;
  kind_ = std::min(kind_, peers.kind);
  SegmentTable::Opened opened;
  try {
    if (kind_ != LinkKind::tcp && offer.local)
      opened = segments_.open(*offer.local, {terms_.ready_id, peers.ready_id});
  } catch (const Error& error) {
    // Sandboxes and the limits of batch systems forbid shared memory in many ways.
    log(Log::warnings, "a connection takes its socket in place of shared memory: {}", error.what());
  }
  channel_ = std::move(opened.channel);
  if (!channel_) return address_with(own_parameters(terms_, kind_ = LinkKind::tcp), {});

  Parameters own = own_parameters(terms_, kind_);
  if (peers.word_size != own.word_size || peers.pid_namespace == 0 ||
      peers.pid_namespace != own.pid_namespace || !channel_->segment().can_observe_peer()) {
    own.kind = kind_ = LinkKind::ring;
  }
  const ShmChannel::Place place = channel_->place();
  own.segment = place.segment;
  own.channel = place.channel;
  own.channel_state = place.state;
  return address_with(own, std::move(opened.files));
}

void Negotiation::confirm(const QueuePairAddress& answer) {
  const Parameters peers = parameters_of(answer);
  if (peers.kind > (answer.local ? kind_ : LinkKind::tcp))
    throw Error(failure(DAT_MODEL_NOT_SUPPORTED), "the peer's software device chose what was not on offer");
  peer_has_srq_ = peers.has_srq != 0;
  kind_ = peers.kind;
  if (kind_ != LinkKind::tcp) {
    channel_ = segments_.join(answer.local.value(), {peers.segment, peers.channel, peers.channel_state},
                              {terms_.ready_id, peers.ready_id});
  }
  offer_.reset();
}

std::unique_ptr<ShmChannel> Negotiation::take_channel() {
  if (channel_) segments_.on_joined(*channel_);
  return std::move(channel_);
}

}  // namespace dapl::soft
