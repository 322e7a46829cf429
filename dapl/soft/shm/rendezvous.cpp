#include "dapl/soft/shm/rendezvous.hpp"

#include <cstring>

namespace dapl::soft {
namespace {

using Direction = DirectCopier::Direction;
using Outcome = DirectCopier::Outcome;

/// In a stream the two copies of the ring overlap, and one rendezvous must end before the next begins.
constexpr std::uint32_t min_size_in_stream = std::uint32_t{24} << 10;
/// From this size on, a second system call in parallel is worth the exchange that it takes.
constexpr std::uint32_t min_shared_size = std::uint32_t{24} << 10;
/// The reader copies about this much while its offer and the answer cross.
constexpr std::uint32_t readers_lead = std::uint32_t{8} << 10;

constexpr auto max_size = static_cast<std::uint32_t>(progress_budget / 2);

/// Of one SGE.
std::uint32_t next_size(const Payload& payload) {
  return payload.fragment_size(std::min(payload.segment->segment_length - payload.offset, max_size));
}

std::uint64_t address_of(const Payload& payload) { return payload.segment->virtual_address + payload.offset; }

std::uint32_t body_size_of(std::uint32_t size, const Payload& payload) {
  return size == payload.left ? size - tail_size : size;
}

}  // namespace

RendezvousWriter::RendezvousWriter(const ShmChannel& channel, RingWriter& ring, DirectCopier* copier)
    : channel_(channel), ring_(ring), state_(channel.outgoing().head.rendezvous), copier_(copier) {}

bool RendezvousWriter::suits(const Payload& payload, KeyCache& keys) noexcept {
  if (payload.left < min_size || copier_ == nullptr || owed_to_ring_ > 0 || payload.right == Payload::no_key)
    return false;
  const std::uint32_t least = is_one_way_ ? min_size_in_stream : min_size;
  // A send that fits the ring need not wait for a reader to wake.
  return next_size(payload) >= (channel_.segment().peer_polls() ? least : RingBody::bulk_size) &&
         keys.admits(*payload.segment, payload.right) && keys.grant_local(payload.segment->lmr_context);
}

[[gnu::noinline]] bool RendezvousWriter::suits_frame(Payload payload, KeyCache& keys,
                                                     std::uint32_t peers_requests) noexcept {
  is_one_way_ = std::exchange(peers_requests_, peers_requests) == peers_requests;
  return suits(payload, keys);
}

[[gnu::noinline]] void RendezvousWriter::begin(Payload payload) noexcept {
  size_ = next_size(payload);
  RendezvousSource source{address_of(payload), payload.segment->lmr_context, size_, {}};
  std::memcpy(source.tail.data(), bytes_at(source.address + size_ - tail_size), tail_size);
  ring_.write_source(source);
}

bool RendezvousWriter::is_due() const {
  const std::uint32_t stage = state_.stage.load();
  return stage >= RendezvousState::finished || (stage == RendezvousState::offered && copier_->usable());
}

Transport::Step RendezvousWriter::resume(Payload& payload, KeyCache& keys) noexcept {
  std::uint32_t stage = state_.stage.load(std::memory_order_acquire);
  if (stage == RendezvousState::offered && copier_->usable() &&
      state_.stage.compare_exchange_strong(stage, RendezvousState::claimed)) {
    push(payload, keys);
  }
  if (stage < RendezvousState::finished) return Transport::Step::blocked;

  channel_.medium().after_receiving();
  const std::uint32_t placed =
      payload.fragment_size(std::min(state_.offset.load(std::memory_order_relaxed), size_));
  state_.stage.store(RendezvousState::idle, std::memory_order_relaxed);
  if (stage != RendezvousState::finished) copier_ = nullptr;
  owed_to_ring_ = std::exchange(size_, 0) - placed;
  payload.skip(placed);
  return Transport::Step::moved;
}

// Whatever goes wrong, the reader tries for itself.
void RendezvousWriter::push(Payload payload, KeyCache& keys) noexcept {
  channel_.medium().after_receiving();
  const std::uint32_t end = body_size_of(size_, payload);
  const std::uint32_t begin = std::min(state_.offset.load(std::memory_order_relaxed), end);
  const iovec part{bytes_at(address_of(payload) + begin), end - begin};
  const DirectCopier::Target target{state_.key.load(std::memory_order_relaxed),
                                    state_.address.load(std::memory_order_relaxed), part.iov_len};
  const bool copied =
      keys.admits(*payload.segment, payload.right) &&
      copier_->copy(Direction::push, {{&part, 1}, part.iov_len}, target, 0) == Outcome::copied;
  channel_.medium().before_sending();
  state_.stage.store(copied ? RendezvousState::pushed : RendezvousState::idle, std::memory_order_release);
  ring_.note_change();
}

RendezvousReader::RendezvousReader(const ShmChannel& channel, RingReader& ring, DirectCopier* copier)
    : channel_(channel), ring_(ring), state_(channel.incoming().head.rendezvous), copier_(copier) {}

bool RendezvousReader::awaits_writer() const {
  return has_offered_ && state_.stage.load() == RendezvousState::claimed;
}

RendezvousReader::Step RendezvousReader::read(const RingSlot& slot, Payload& payload,
                                              KeyCache& keys) noexcept {
  if (!has_offered_) {
    std::memcpy(&source_, slot.bytes.data(), sizeof source_);
    if (copier_ == nullptr || source_.size < RendezvousWriter::min_size || source_.size > max_size ||
        payload.fragment_size(source_.size) != source_.size || placed_ > 0) {
      return Step::damaged;
    }
    front_ = begin(payload, keys);
    if (!has_offered_) return finish(payload, keys, front_);
  }

  // Not even a failure is reported while the writer may be storing.
  std::uint32_t stage = state_.stage.load(std::memory_order_acquire);
  if (stage == RendezvousState::offered) state_.stage.compare_exchange_strong(stage, RendezvousState::idle);
  if (stage == RendezvousState::claimed) return Step::blocked;
  has_offered_ = false;
  channel_.medium().after_receiving();
  if (stage == RendezvousState::pushed) return finish(payload, keys, Part::copied);
  return finish(payload, keys,
                front_ == Part::copied ? pull(payload, keys, front_size_, body_size_) : front_);
}

RendezvousReader::Part RendezvousReader::begin(const Payload& payload, KeyCache& keys) noexcept {
  body_size_ = body_size_of(source_.size, payload);
  // The halves meet at a page boundary, so that no page is pinned twice and no line is stored by both.
  constexpr std::uint32_t page = 4096;
  front_size_ = (body_size_ + readers_lead + page) / 2;
  if (!payload.is_dropped())
    front_size_ -= static_cast<std::uint32_t>((address_of(payload) + front_size_) % page);
  has_offered_ = offer(payload, keys);
  if (!has_offered_) front_size_ = body_size_;
  return pull(payload, keys, 0, front_size_);
}

bool RendezvousReader::offer(const Payload& payload, KeyCache& keys) noexcept {
  if (source_.size < min_shared_size || payload.is_dropped() || !channel_.segment().peer_polls())
    return false;
  Payload back = payload;
  back.skip(front_size_);
  const Sge& sge = *back.segment;
  if (sge.segment_length - back.offset < body_size_ - front_size_ || !keys.admits(sge, back.right) ||
      !keys.grant_local(sge.lmr_context)) {
    return false;
  }
  state_.offset.store(front_size_, std::memory_order_relaxed);
  state_.key.store(sge.lmr_context, std::memory_order_relaxed);
  state_.address.store(address_of(back), std::memory_order_relaxed);
  channel_.medium().before_sending();
  state_.stage.store(RendezvousState::offered, std::memory_order_release);
  ring_.try_wake_writer();
  return true;
}

RendezvousReader::Part RendezvousReader::pull(Payload payload, KeyCache& keys, std::uint32_t begin,
                                              std::uint32_t end) noexcept {
  if (payload.is_dropped()) return Part::copied;
  payload.skip(begin);
  const std::uint32_t size = end - begin;
  Payload::Parts parts;
  const auto count = payload.locate(keys, size, parts);
  if (!count) return Part::denied;
  const Outcome outcome = copier_->copy(Direction::pull, {std::span(parts).first(*count), size},
                                        {source_.key, source_.address + begin, size}, 0);
  if (outcome == Outcome::not_granted) return Part::missing;
  return outcome == Outcome::copied ? Part::copied : Part::faulted;
}

RendezvousReader::Step RendezvousReader::finish(Payload& payload, KeyCache& keys, Part back) noexcept {
  if (front_ == Part::faulted || back == Part::faulted) return Step::faulted;
  bool allowed = front_ != Part::denied && back != Part::denied;
  std::uint32_t placed = source_.size;
  if (!allowed || payload.is_dropped()) {
    payload.left -= placed;
  } else if (front_ == Part::copied && back == Part::copied) {
    payload.skip(body_size_);
    allowed = payload.scatter(keys, std::span(source_.tail).first(placed - body_size_));
  } else {
    placed = front_ == Part::copied ? front_size_ : 0;
    payload.skip(placed);
    if (back == Part::copied) std::tie(gap_, placed_) = std::pair(front_size_, body_size_ - front_size_);
  }

  ring_.consume();
  state_.offset.store(placed, std::memory_order_relaxed);
  channel_.medium().before_sending();
  state_.stage.store(copier_->usable() ? RendezvousState::finished : RendezvousState::refused,
                     std::memory_order_release);
  owes_wake_ = true;
  if (!allowed) return Step::denied;
  return placed > 0 ? Step::moved : Step::blocked;  // The writer has yet to learn of that.
}

bool RendezvousReader::scatter(Payload& payload, KeyCache& keys, std::span<const std::byte> bytes) noexcept {
  if (placed_ == 0) return payload.scatter(keys, bytes);
  const auto before = static_cast<std::uint32_t>(std::min<std::size_t>(gap_, bytes.size()));
  const auto skipped = static_cast<std::uint32_t>(std::min<std::size_t>(placed_, bytes.size() - before));
  gap_ -= before;
  placed_ -= skipped;
  const bool allowed = payload.scatter(keys, bytes.first(before));
  if (!allowed || payload.is_dropped()) {
    payload.left -= static_cast<std::uint32_t>(bytes.size() - before);
    return allowed;
  }
  payload.skip(skipped);
  return payload.scatter(keys, bytes.subspan(before + skipped));
}

}  // namespace dapl::soft
