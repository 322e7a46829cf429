#include "test/traffic/transfers.hpp"

#include <algorithm>
#include <cstring>

namespace dapl::test::traffic {
namespace {

constexpr std::size_t word_size = sizeof(std::uint64_t);

/// Cut from one pool, since making every byte anew would take longer than moving it.
Data draw_payload(Random& random, std::size_t length) {
  static const Data pool = [] {
    Random noise(1);
    Data bytes(1'000'003);
    for (auto& byte : bytes) byte = static_cast<std::uint8_t>(poison + 1 + noise.below(255));
    return bytes;
  }();
  Data payload(length);
  for (std::size_t filled = 0; filled < length;) {
    const std::size_t start = random.below(pool.size());
    const std::size_t part = std::min(length - filled, pool.size() - start);
    std::memcpy(&payload[filled], &pool[start], part);
    filled += part;
  }
  return payload;
}

Data bytes_of(std::uint64_t word) {
  Data bytes(word_size);
  std::memcpy(bytes.data(), &word, word_size);
  return bytes;
}

std::size_t take(Random& random, std::size_t& area, std::size_t length, std::size_t alignment) {
  area += random.between(1, 24);
  const std::size_t offset = (area + alignment - 1) / alignment * alignment;
  area = offset + length;
  return offset;
}

std::size_t draw_alignment(Random& random) { return random.one_of<std::size_t>({1, 1, 8, 64}); }

}  // namespace

SgList draw_segments(Random& random, const Mix& mix, std::size_t length, std::size_t& area) {
  if (length == 0 && random.percent(70)) return {};
  SgList segments(random.percent(30) ? 1 : random.between(1, mix.segments));
  for (Sge& segment : segments) {
    segment.length = length;
    if (&segment != &segments.back()) {
      segment.length = random.percent(50) ? random.between(0, length) : random.log_uniform(length + 1) - 1;
    }
    length -= segment.length;
    segment.offset = take(random, area, segment.length, draw_alignment(random));
    segment.key = random.below(mix.keys);
  }
  for (std::size_t i = segments.size(); i > 1; --i) std::swap(segments[i - 1], segments[random.below(i)]);
  return segments;
}

TransferModel::TransferModel(Random& random, const Mix& mix, EndpointPlan& initiator, EndpointPlan& target)
    : random_(random), mix_(mix), initiator_(initiator), target_(target) {
  // Little more than the longest transfer, so that they overlap.
  const std::size_t longest = std::min(mix.longest, mix.bytes / mix.connections);
  memory_ = draw_payload(random, (longest + 256) / word_size * word_size);
  target.initial_target = memory_;
  target.target_area = memory_.size();
}

WorkRequest TransferModel::make(Opcode opcode, std::size_t length, const std::optional<Window>& window) {
  WorkRequest request = begin(opcode, window);
  if (request.is_atomic()) {
    make_atomic(request);
  } else {
    if (!request.is_send()) {
      place(request, length);
      length = request.remote.length;
    }
    if (request.is_read()) {
      const auto* first = memory_.data() + request.remote.offset;
      request.data.assign(first, first + length);
    } else {
      request.data = draw_payload(random_, length);
    }
    if (opcode == Opcode::read_to_rmr) {
      request.local = {
          {{take(random_, initiator_.request_area, length, 1), length}, random_.below(mix_.keys)}};
    } else {
      request.local = draw_segments(random_, mix_, length, initiator_.request_area);
    }
  }
  apply_to_model(request);
  return request;
}

WorkRequest TransferModel::forward(Opcode opcode, const WorkRequest& read) {
  WorkRequest request = begin(opcode, std::nullopt);
  request.flags |= DAT_COMPLETION_BARRIER_FENCE_FLAG;
  request.forwards = true;
  request.local = read.local;
  request.data = read.data;
  // What was read may hold any byte, so the target could not tell its arrival from poison.
  if (request.is_write()) place(request, read.data.size());
  apply_to_model(request);
  return request;
}

Window TransferModel::draw_window() {
  const std::size_t words = memory_.size() / word_size;
  const std::size_t length = random_.percent(50) ? words : random_.between(1, words);
  const std::size_t offset = random_.between(0, words - length);
  const bool can_count_from_zero = mix_.soft_device || target_.rmr_scope == DAT_RMR_SCOPE_EP;
  return {{offset * word_size, length * word_size}, can_count_from_zero && random_.percent(30)};
}

WorkRequest TransferModel::begin(Opcode opcode, const std::optional<Window>& window) {
  WorkRequest request;
  request.opcode = opcode;
  if (!request.is_send()) request.window = window;
  request.remote.key = random_.below(mix_.keys);
  if (opcode == Opcode::write_immediate) request.operand = random_.word() >> 32U;
  if (random_.percent(mix_.fence)) request.flags |= DAT_COMPLETION_BARRIER_FENCE_FLAG;
  if (request.is_send() && random_.percent(mix_.solicited))
    request.flags |= DAT_COMPLETION_SOLICITED_WAIT_FLAG;
  return request;
}

void TransferModel::place(WorkRequest& request, std::size_t length) {
  Sge& remote = request.remote;
  if (request.is_write() && !request.window && !request.forwards && length != 0 && random_.percent(50)) {
    request.exclusive = true;
    remote.length = length;
    remote.offset = take(random_, target_.target_area, length, draw_alignment(random_));
    return;
  }
  const Range reach = request.window ? Range(*request.window) : Range{0, memory_.size()};
  remote.length = std::min(length, reach.length);
  const std::size_t highest = reach.end() - remote.length;
  // Order shows only where one request meets another, and errors of bounds only at the ends.
  const auto wanted = random_.one_of<std::size_t>(
      {last_.offset, last_.end() - std::min(last_.end(), remote.length), random_.between(0, last_.end()),
       random_.between(reach.offset, highest), random_.one_of({reach.offset, highest})});
  remote.offset = std::clamp(wanted, reach.offset, highest);
  if (request.is_atomic()) remote.offset -= remote.offset % word_size;
  last_ = remote;
}

void TransferModel::make_atomic(WorkRequest& request) {
  place(request, word_size);
  std::uint64_t old = 0;
  std::memcpy(&old, &memory_[request.remote.offset], word_size);
  request.operand = random_.word();
  std::uint64_t result = old + request.operand;
  if (request.opcode == Opcode::compare_swap) {
    request.compare = random_.percent(70) ? old : old ^ (std::uint64_t{1} << random_.below(64));
    result = request.compare == old ? request.operand : old;
  }
  request.data = bytes_of(old);
  request.new_word = bytes_of(result);
  request.local = {
      {{take(random_, initiator_.request_area, word_size, word_size), word_size}, random_.below(mix_.keys)}};
}

void TransferModel::apply_to_model(WorkRequest& request) {
  const Range remote = request.remote;
  const bool stores = request.is_write() || request.is_atomic();
  // Without the fence, the read could see this store.
  if (stores && std::ranges::any_of(unfenced_reads_, [&](Range read) { return read.overlaps(remote); })) {
    request.flags |= DAT_COMPLETION_BARRIER_FENCE_FLAG;
  }
  if (request.has(DAT_COMPLETION_BARRIER_FENCE_FLAG)) unfenced_reads_.clear();
  if (request.is_read()) unfenced_reads_.push_back(remote);
  if (stores && !request.exclusive) {
    std::ranges::copy(request.is_atomic() ? request.new_word : request.data, memory_.data() + remote.offset);
  }
}

}  // namespace dapl::test::traffic
