#include "test/fuzz/rc/end.hpp"

#include "dapl/soft/device.hpp"
#include "test/fuzz/rc/hca.hpp"

namespace dapl::fuzz {
namespace {

constexpr std::uint32_t depth = 16;
constexpr std::uint32_t most_segments = 3;
constexpr std::uint32_t max_inline = 64;

/// Local segments lie in those before `local_only`, and a peer aims at all.
enum Kind : std::uint32_t { large, zero_based, read_only, foreign, window, local_only, kinds };

ProtectionDomain& domain(bool own) {
  static const auto device = soft::open_device({});
  static const std::array domains{device->create_domain(), device->create_domain()};
  return *domains.at(own ? 0 : 1);
}

/// Mostly within the area, and now and then a little outside.
Sge any_range(Input& input, const Area& area, std::uint64_t start) {
  const std::uint32_t length = input.up_to(15) == 15 ? input.up_to(area.size()) : input.up_to(63);
  const std::uint32_t step = input.up_to(63);
  // The steps count from either end, and the last is one too far.
  const std::int64_t gap = step == 63 ? -1 : std::min(step, area.size() - length);
  const std::int64_t offset = input.flag() ? area.size() - length - gap : gap;
  return {.virtual_address = start + static_cast<std::uint64_t>(offset),
          .segment_length = length,
          .lmr_context = area.key()};
}

}  // namespace

End::End(std::uint8_t number, Input& input)
    : send_queue_(nullptr,
                  {depth, std::max(most_segments, soft::Requester::segments_for_inline(max_inline))}),
      recv_queue_(nullptr, {depth, most_segments}),
      srq_slabs_(nullptr, most_segments),
      completions_(Hca::instance().engine, 2 * depth, queue_lock_, *this),
      spec_{.domain = domain(true),
            .requests = {send_queue_, completions_},
            .receives = {recv_queue_, completions_},
            .srq = input.flag() ? &srq_.emplace(domain(true), srq_lock_,
                                                static_cast<SharedReceiveQueue::Observer&>(*this))
                                : nullptr,
            .request_segments = most_segments,
            .reads_in = static_cast<std::uint8_t>(1 + input.up_to(3)),
            .reads_out = static_cast<std::uint8_t>(1 + input.up_to(3)),
            .lock = lock_,
            .observer = *this},
      keys_(regions_, spec_, soft::srq_domain_of(spec_), [this] { protocol_.progress(); }),
      device_receives_(spec_, number, keys_, [] {}),
      protocol_(spec_, max_inline, device_receives_, keys_) {
  make_areas(number, input);
}

End::~End() { keys_.evict_all(); }

void End::make_areas(std::uint8_t number, Input& input) {
  constexpr unsigned all = remote_rights | DAT_MEM_PRIV_LOCAL_WRITE_FLAG;
  constexpr std::uint32_t small_size = 256;
  constexpr std::uint32_t large_size = 136 << 10;  // Enough for a rendezvous, in which both ends copy.
  const auto add = [&](Kind kind, Area::Terms terms) -> Area& {
    terms.number = static_cast<std::uint8_t>(number * kinds + kind);
    return areas_.emplace_back(regions_, domain(kind != foreign), terms);
  };
  add(large, {.size = large_size, .rights = all});
  add(zero_based, {.size = small_size, .rights = all, .zero_based = true});
  add(read_only, {.size = small_size, .rights = DAT_MEM_PRIV_REMOTE_READ_FLAG}).freeze();
  add(foreign, {.size = small_size, .rights = all}).seal();
  add(window, {.size = small_size, .rights = all, .window = {{input.flag() ? &keys_ : nullptr}}});
  add(local_only, {.size = small_size, .rights = DAT_MEM_PRIV_LOCAL_WRITE_FLAG}).seal();
}

void End::connect(const End& peer, soft::Transport& transport) {
  peer_ = &peer;
  transport_ = &transport;
  protocol_.connect(transport, {.reads_in = peer.spec_.reads_in, .has_srq = peer.srq_.has_value()});
}

std::vector<Sge> End::any_segments(Input& input) const {
  std::vector<Sge> segments((1 + input.up_to(most_segments)) % (most_segments + 1));
  for (Sge& segment : segments) {
    const std::uint32_t choice = input.up_to(31);
    const Area& area = areas_[choice < local_only ? choice : large];
    segment = any_range(input, area, area.address());
  }
  return segments;
}

void End::aim(Wqe& wqe, Input& input) const {
  const std::uint32_t choice = input.up_to(15);
  const Area& area = peer_->areas_[choice < kinds ? choice : large];
  const std::uint64_t gap =
      input.up_to(15) == 15 ? input.any<std::uint64_t>() : input.up_to(3) * std::uint64_t{atomic_size};
  wqe.remote_address = area.remote_address() + (input.flag() ? area.size() - wqe.length - gap : gap);
  wqe.rkey = area.key() ^ (choice == 15 ? input.any<std::uint32_t>() : 0);
}

void End::post_any_request(Input& input) {
  if (requests_.size() + 1 >= depth) return;  // The last place is the marker's.
  constexpr std::array opcodes{Opcode::send,      Opcode::write,          Opcode::read,
                               Opcode::fetch_add, Opcode::compare_swap,   Opcode::write_immediate,
                               Opcode::bind,      Opcode::send_invalidate};
  const Opcode opcode = opcodes.at(input.up_to(opcodes.size() - 1));
  std::vector<Sge> segments = any_segments(input);
  if (is_atomic(opcode)) {
    segments.resize(1);
    segments.front().segment_length = atomic_size;
  }
  Wqe& wqe = fill(opcode, segments);
  wqe.atomic = {input.any<std::uint8_t>(), input.any<std::uint8_t>()};  // Or the immediate data.
  wqe.flags = input.any<std::uint8_t>() & (DAT_COMPLETION_SUPPRESS_FLAG | DAT_COMPLETION_SOLICITED_WAIT_FLAG |
                                           DAT_COMPLETION_BARRIER_FENCE_FLAG);
  aim(wqe, input);
  post(wqe);
}

void End::post_any_receive(Input& input) {
  if (receives_.size() < depth) post(fill(Opcode::receive, any_segments(input)));
}

void End::post_marker() { post(fill(Opcode::write, {})); }

void End::post_roomy_receives() {
  const Area& area = areas_[large];
  const Sge whole{
      .virtual_address = area.address(), .segment_length = area.size(), .lmr_context = area.key()};
  for (auto count = receives_.size(); count < depth; ++count) post(fill(Opcode::receive, {&whole, 1}));
}

Wqe& End::fill(Opcode opcode, std::span<const Sge> segments) {
  WorkQueue& queue = opcode == Opcode::receive ? recv_queue_ : send_queue_;
  Wqe* wqe = &queue.tail();
  if (opcode == Opcode::receive && srq_) {
    expect(free_srq_wqes_ != nullptr || srq_slabs_.grow(depth, free_srq_wqes_), "there is memory");
    wqe = std::exchange(free_srq_wqes_, free_srq_wqes_->next);
  } else {
    expect(queue.make_room(), "a queue takes its depth");
    queue.post(*wqe);
  }
  wqe->cookie.as_64 = ++posts_ * 2 + (opcode == Opcode::receive ? 1 : 0);
  wqe->opcode = opcode;
  wqe->status = DAT_DTO_SUCCESS;
  wqe->flags = 0;
  wqe->length = wqe->segment_count = wqe->rkey = 0;
  wqe->remote_address = 0;
  for (const Sge& segment : segments) {
    if (segment.segment_length > 0) wqe->first_segment()[wqe->segment_count++] = segment;
    wqe->length += segment.segment_length;
  }
  return *wqe;
}

void End::post(Wqe& wqe) {
  const bool is_receive = wqe.opcode == Opcode::receive;
  (is_receive ? receives_ : requests_).push_back({wqe.cookie.as_64, wqe.length, wqe.is_signalled()});
  if (wqe.opcode == Opcode::send || wqe.opcode == Opcode::send_invalidate ||
      wqe.opcode == Opcode::write_immediate) {
    sent_.push_back(wqe.length);
  }

  if (!is_receive) {
    if (!protocol_.post_request(wqe)) {
      if (protocol_.should_look_for_credit()) protocol_.progress();
      protocol_.finish_post(wqe);
    }
  } else if (srq_) {
    srq_->post(wqe);
  } else {
    protocol_.post_receive(wqe);
  }
  collect();
}

void End::forge_frame(Input& input) {
  const auto count = [&] { return input.up_to(15) == 15 ? input.any<std::uint32_t>() : input.up_to(15); };
  soft::FrameHeader header{.kind = static_cast<soft::FrameKind>(input.up_to(15)),
                           .flags = input.any<std::uint8_t>(),
                           .status = input.any<std::uint8_t>(),
                           .length = count(),
                           .receives = count(),
                           .executed = count()};
  Wqe aimed{};
  aimed.length = header.length;
  aim(aimed, input);
  header.address = aimed.remote_address;
  header.key = aimed.rkey;

  std::array<std::byte, 15> bytes{};
  const Sge source{reinterpret_cast<std::uintptr_t>(bytes.data()), input.up_to(bytes.size()), 0};
  soft::Payload payload{.segment = &source, .left = source.segment_length};
  if (transport_->has_room()) transport_->write_frame(header, payload, keys_);
  transport_->flush();
}

void End::deregister_any(Input& input) {
  areas_[input.up_to(kinds - 1)].deregister();
  collect();
}

void End::lose_shared_receives() {
  if (!srq_) return;
  std::atomic<std::uint32_t> credit{0};
  soft::SoftSrq::Client other(credit, [] {});
  while (Wqe* wqe = srq_->take(other, 0)) {
    wqe->next = std::exchange(free_srq_wqes_, wqe);
    receives_.pop_back();
  }
}

bool End::progress(soft::RcProtocol::RecvLimit limit) {
  if (!protocol_.running()) return false;
  const bool arrived = protocol_.progress(limit);
  collect();
  return arrived || protocol_.has_more();
}

void End::stop() {
  protocol_.stop();
  expect(protocol_.drain(), "no copy is under way");
  collect();
  expect(requests_.empty(), "every request completes");
}

void End::on_broken(const char* cause) noexcept {
  expect(!std::exchange(has_ended_, true), "a connection ends once");
  cause_ = cause;
}

void End::collect() {
  while (Wqe* wqe = completions_.poll_one())
    wqe->cookie.as_64 % 2 == 1 ? check_receive(*wqe) : check_request(*wqe);
}

void End::check_request(const Wqe& wqe) {
  const std::uint64_t id = wqe.cookie.as_64;
  send_queue_.retire(wqe);
  while (!requests_.empty() && requests_.front().id != id) {
    expect(!requests_.front().signalled && !request_has_failed_,
           "only an unsignalled success goes unreported");
    requests_.pop_front();
  }
  expect(!requests_.empty(), "a request completes once, and in order");
  if (!wqe.has_failed()) {
    expect(requests_.front().signalled && !request_has_failed_,
           "a success is signalled, and follows no failure");
  } else {
    request_has_failed_ = true;
  }
  requests_.pop_front();
}

// Those that no message has reached are left, for the core to flush.
void End::check_receive(Wqe& wqe) {
  expect(!receives_.empty() && receives_.front().id == wqe.cookie.as_64,
         "a receive completes once, and in order");
  const std::uint32_t room = receives_.front().length;
  receives_.pop_front();
  if (srq_) {
    wqe.next = std::exchange(free_srq_wqes_, &wqe);
  } else {
    recv_queue_.retire(wqe);
  }
  if (wqe.has_failed()) return;

  received_.push_back(wqe.length);
  expect(wqe.opcode == Opcode::received_write_immediate || wqe.length <= room, "a message fits its receive");
  if (wqe.opcode == Opcode::received_invalidate) {
    expect(wqe.rkey == areas_[window].key(), "only a window can be invalidated");
    areas_[window].seal();
  }
}

}  // namespace dapl::fuzz
