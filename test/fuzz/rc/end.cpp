#include "test/fuzz/rc/end.hpp"

#include "dapl/soft/device.hpp"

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

/// With an SRQ, a queue pair has no receives of its own.
QueuePairSpec as_the_core_gives_it(QueuePairSpec spec) {
  if (spec.srq != nullptr) spec.receives.depth = spec.receives.segments = 0;
  return spec;
}

std::uint32_t length_of(std::span<const Sge> segments) {
  std::uint32_t length = 0;
  for (const Sge& segment : segments) length += segment.segment_length;
  return length;
}

}  // namespace

End::End(std::uint8_t number, Input& input)
    : completions_(2 * depth, queue_lock_, *this),
      member_(completions_, *this, std::size_t{2} * depth),
      spec_{.domain = domain(true),
            .requests = {completions_, depth, most_segments},
            .receives = {completions_, depth, most_segments},
            .srq = input.flag() ? &srq_.emplace(domain(true), depth, most_segments,
                                                static_cast<SharedReceiveQueue::Observer&>(*this))
                                : nullptr,
            .reads_in = static_cast<std::uint8_t>(1 + input.up_to(3)),
            .reads_out = static_cast<std::uint8_t>(1 + input.up_to(3)),
            .lock = lock_,
            .observer = *this},
      keys_(regions_, spec_.domain, soft::srq_domain_of(spec_), lock_, [this] { protocol_.progress(); }),
      device_receives_(as_the_core_gives_it(spec_), number, keys_, [] {}),
      protocol_(spec_, max_inline, device_receives_, keys_) {
  make_areas(number, input);
}

End::~End() { keys_.evict_all(); }

void End::make_areas(std::uint8_t number, Input& input) {
  constexpr unsigned all = remote_rights | DAT_MEM_PRIV_LOCAL_WRITE_FLAG;
  constexpr std::uint32_t small_size = 256;
  constexpr std::uint32_t large_size = 136 << 10;  // Enough for a direct copy to a peer that polls.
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

void End::connect(const End& peer, soft::Transport& transport, soft::Grantor* grantor,
                  soft::DirectCopier* copier) {
  peer_ = &peer;
  transport_ = &transport;
  keys_.set_grantor(grantor);
  protocol_.connect(transport, {.reads_in = peer.spec_.reads_in, .has_srq = peer.srq_.has_value()}, copier);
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

void End::aim(WorkRequest& wr, Input& input) const {
  const std::uint32_t choice = input.up_to(15);
  const Area& area = peer_->areas_[choice < kinds ? choice : large];
  const std::uint64_t gap =
      input.up_to(15) == 15 ? input.any<std::uint64_t>() : input.up_to(3) * std::uint64_t{atomic_size};
  wr.remote_address = area.remote_address() + (input.flag() ? area.size() - wr.length - gap : gap);
  wr.rkey = area.key() ^ (choice == 15 ? input.any<std::uint32_t>() : 0);
}

void End::post_any_request(Input& input) {
  if (requests_.size() + 1 >= depth) return;  // The last place is the marker's.
  constexpr std::array opcodes{Opcode::send,      Opcode::write,          Opcode::read,
                               Opcode::fetch_add, Opcode::compare_swap,   Opcode::write_immediate,
                               Opcode::bind,      Opcode::send_invalidate};
  WorkRequest wr{.opcode = opcodes.at(input.up_to(opcodes.size() - 1))};
  std::vector<Sge> segments = any_segments(input);
  if (is_atomic(wr.opcode)) {
    segments.resize(1);
    segments.front().segment_length = atomic_size;
  }
  const ExtendedOperands operands{input.any<std::uint8_t>(), input.any<std::uint8_t>(),
                                  input.any<std::uint8_t>()};
  const auto flags = input.any<std::uint8_t>();
  wr.segments = segments;
  wr.length = length_of(segments);
  wr.signalled = (flags & 1U) == 0;
  wr.solicited = (flags & 2U) != 0;
  wr.fenced = (flags & 4U) != 0;
  wr.operands = &operands;
  aim(wr, input);
  post(wr);
}

void End::post_any_receive(Input& input) {
  if (receives_.size() == depth) return;
  const std::vector<Sge> segments = any_segments(input);
  post({.segments = segments, .length = length_of(segments), .opcode = Opcode::receive});
}

void End::post_marker() { post({.opcode = Opcode::write}); }

void End::post_roomy_receives() {
  const Area& area = areas_[large];
  const Sge whole{
      .virtual_address = area.address(), .segment_length = area.size(), .lmr_context = area.key()};
  for (auto count = receives_.size(); count < depth; ++count)
    post({.segments = {&whole, 1}, .length = area.size(), .opcode = Opcode::receive});
}

void End::post(WorkRequest wr) {
  const bool is_receive = wr.opcode == Opcode::receive;
  const Posted posted{
      .id = ++posts_ * 2 + (is_receive ? 1 : 0), .length = wr.length, .signalled = wr.signalled};
  wr.id = reinterpret_cast<void*>(posted.id);
  (is_receive ? receives_ : requests_).push_back(posted);
  if (wr.opcode == Opcode::send || wr.opcode == Opcode::send_invalidate ||
      wr.opcode == Opcode::write_immediate) {
    sent_.push_back(wr.length);
  }

  if (!is_receive) {
    protocol_.post_request(wr);
  } else if (srq_) {
    srq_->post(wr);
  } else {
    protocol_.post_receive(wr);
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
  WorkRequest wr{.length = header.length, .opcode = Opcode::write};
  aim(wr, input);
  header.address = wr.remote_address;
  header.key = wr.rkey;

  std::array<std::byte, 15> payload{};
  const std::array parts{iovec{&header, header.size()}, iovec{payload.data(), input.up_to(payload.size())}};
  transport_->write(std::span(parts).first(parts[1].iov_len > 0 ? 2 : 1));
  transport_->flush();
}

void End::deregister_any(Input& input) {
  areas_[input.up_to(kinds - 1)].deregister();
  collect();
}

void End::lose_shared_receives() {
  if (!srq_) return;
  soft::SoftSrq::Client other([] {});
  const soft::WqeRing<soft::RecvWqe> place(1, most_segments);
  while (srq_->take(other, place)) receives_.pop_back();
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
  Completion completion{};
  while (completions_.poll_one(completion)) {
    const bool is_receive = reinterpret_cast<std::uintptr_t>(completion.id) % 2 == 1;
    is_receive ? check_receive(completion) : check_request(completion);
  }
}

void End::check_request(const Completion& completion) {
  const auto id = reinterpret_cast<std::uintptr_t>(completion.id);
  while (!requests_.empty() && requests_.front().id != id) {
    expect(!requests_.front().signalled && !request_has_failed_,
           "only an unsignalled success goes unreported");
    requests_.pop_front();
  }
  expect(!requests_.empty(), "a request completes once, and in order");
  if (completion.status == DAT_DTO_SUCCESS) {
    expect(requests_.front().signalled && !request_has_failed_,
           "a success is signalled, and follows no failure");
  } else {
    request_has_failed_ = true;
  }
  requests_.pop_front();
}

// Those that no message has reached are left, for the core to flush.
void End::check_receive(const Completion& completion) {
  expect(!receives_.empty() && receives_.front().id == reinterpret_cast<std::uintptr_t>(completion.id),
         "a receive completes once, and in order");
  const std::uint32_t room = receives_.front().length;
  receives_.pop_front();
  if (completion.status != DAT_DTO_SUCCESS) return;

  received_.push_back(completion.received);
  expect(completion.recv_kind == Completion::RecvKind::written_immediate || completion.received <= room,
         "a message fits its receive");
  if (completion.recv_kind == Completion::RecvKind::invalidated_key) {
    expect(completion.imm_or_rkey == areas_[window].key(), "only a window can be invalidated");
    areas_[window].seal();
  }
}

}  // namespace dapl::fuzz
