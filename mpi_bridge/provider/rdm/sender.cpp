#include "mpi_bridge/provider/rdm/sender.hpp"

#include "mpi_bridge/provider/offers.hpp"
#include "mpi_bridge/provider/rdm/parts.hpp"

namespace dapl::bridge::rdm {
namespace {

Header header_for(Header::Kind kind, const Transfer& transfer) {
  const bool has_data = transfer.has(FI_REMOTE_CQ_DATA);
  return {.kind = kind,
          .flags = has_data ? Header::has_data : std::uint8_t{0},
          .data = has_data ? transfer.data : 0};
}

template <typename T>
void append(Bytes& bytes, const T& value) {
  const Payload added = std::as_bytes(std::span(&value, 1));
  bytes.insert(bytes.end(), added.begin(), added.end());
}

void append(Bytes& bytes, const Parts& parts) {
  bytes.resize(bytes.size() + parts.length());
  gather(parts.list(), 0, bytes.data() + bytes.size() - parts.length(), parts.length());
}

Parts parts_of(std::span<const fi_ioc> elements, std::size_t size) {
  require(elements.size() <= max_segments, FI_EINVAL, "an atomic has too many parts");
  std::array<iovec, max_segments> parts{};
  std::ranges::transform(elements, parts.begin(), [&](const fi_ioc& part) {
    require(part.count <= max_atomic_bytes / size, FI_EMSGSIZE, "an atomic has too many elements");
    return iovec{part.addr, part.count * size};
  });
  return Parts(parts);
}

}  // namespace

/// What a send, an RMA or an atomic holds until it completes.
class Sender::Transmit final : public Operation {
 public:
  Transmit(Reporter& reporter, const fi_cq_tagged_entry& entry, bool shows_success)
      : reporter_(reporter), entry_(entry), shows_success_(shows_success) {}

  void on_reply(Payload fetched) noexcept override { scatter(fetched, results.list()); }

  std::array<RegistrationCache::Handle, max_segments> registrations;
  std::optional<PooledBuffer> bounce_buffer;
  Parts results;  ///< Gets what an atomic has fetched, or what a read has left in the bounce buffer.

 private:
  void finish(int error) noexcept override {
    if (bounce_buffer && error == 0) scatter({bounce_buffer->bytes, results.length()}, results.list());
    registrations = {};
    reporter_.report({.entry = entry_, .error = error}, shows_success_);
  }

  Reporter& reporter_;
  fi_cq_tagged_entry entry_;
  bool shows_success_;
};

Sender::Sender(Domain& domain, Reporter& reporter, std::uint64_t orders)
    : domain_(domain), entry_(domain.fabric().entry()), reporter_(reporter), orders_(orders) {}

boost::intrusive_ptr<Sender::Transmit> Sender::begin(std::uint64_t flags, const Transfer& transfer,
                                                     std::size_t length) {
  return new Transmit(reporter_, {transfer.context, flags, length, nullptr, 0, 0},
                      reporter_.shows_success(FI_SEND, transfer));
}

inline WorkRequest::Fence Sender::fence_for(const Transfer& transfer, bool is_rma) const {
  if (transfer.has(FI_FENCE)) return WorkRequest::Fence::all;
  if (is_rma && (orders_ & orders_after_atomic) != 0) return WorkRequest::Fence::atomics;
  return (orders_ & orders_after_read) != 0 ? WorkRequest::Fence::reads : WorkRequest::Fence::none;
}

// A program that only injects may never read a CQ.
bool Sender::must_wait(const Connection& connection, bool needs_open_connection,
                       std::size_t buffer_size) noexcept {
  Engine& engine = domain_.engine();
  const bool waits = connection.is_congested() || (needs_open_connection && connection.is_connecting()) ||
                     engine.buffers().is_exhausted(buffer_size);
  if (waits) engine.progress();
  return waits;
}

[[gnu::flatten]] ssize_t Sender::send(Connection& connection, Transfer::Kind kind, const Transfer& transfer,
                                      std::size_t length) {
  Header header = header_for(Header::Kind::eager, transfer);
  header.length = static_cast<std::uint16_t>(length);
  header.tag = transfer.tag;
  if (kind == Transfer::Kind::tagged_send) header.flags |= Header::tagged;
  if (length > max_eager || transfer.has(awaits_arrival | FI_FENCE) ||
      domain_.engine().buffers().is_exhausted(sizeof header + length) ||
      !connection.try_send(header, transfer.parts, fence_for(transfer, false))) [[unlikely]] {
    return queue_send(connection, kind, transfer, header, length);
  }
  reporter_.report({.entry = {transfer.context, static_cast<std::uint64_t>(kind), length, nullptr, 0, 0}},
                   reporter_.shows_success(FI_SEND, transfer));
  return 0;
}

[[gnu::noinline]] ssize_t Sender::queue_send(Connection& connection, Transfer::Kind kind,
                                             const Transfer& transfer, Header header, std::size_t length) {
  // Nothing would make the program come back for an inject that waits here.
  if (transfer.silent) domain_.engine().progress();
  // If the dial fails, a tagged send fails in its post. Open MPI's mtl/ofi shows a CQ entry only to a rank
  // that waits for that send.
  if (transfer.silent || must_wait(connection, kind == Transfer::Kind::tagged_send,
                                   length <= max_eager ? sizeof header + length : 0))
    return -FI_EAGAIN;

  const Parts parts(transfer.parts);
  auto transmit = begin(static_cast<std::uint64_t>(kind), transfer, length);
  Chain chain(1);
  WorkRequest& packet = chain.front();
  if (length <= max_eager) {
    if (transfer.has(FI_INJECT)) {
      append(packet.payload, parts);
    } else {
      packet.borrowed = parts;
    }
    (entry_.is_iwarp ? packet.awaits_reply : packet.is_solicited) = transfer.has(awaits_arrival);
  } else {
    header.kind = Header::Kind::rendezvous;
    packet.awaits_reply = true;
    auto registration = transmit->registrations.begin();
    for (const iovec& part : parts.list()) {
      *registration = domain_.registrations().acquire(part, FI_REMOTE_READ);
      append(packet.payload, fi_rma_iov{address_of(part.iov_base), part.iov_len, (*registration++)->rkey()});
    }
    header.length = static_cast<std::uint16_t>(packet.payload.size());
  }
  packet.header = header;
  packet.fence = fence_for(transfer, false);
  packet.operation = std::move(transmit);
  connection.submit(std::move(chain));
  return 0;
}

[[gnu::noinline]] ssize_t Sender::post_rma(Connection& connection, Transfer::Kind kind,
                                           const Transfer& transfer, std::size_t length) {
  if (transfer.remote_key > UINT32_MAX) return -FI_EINVAL;
  const bool bounces = length <= large_buffer;  // A copy costs less than a registration.
  if (must_wait(connection, transfer.silent, bounces ? length : 0)) return -FI_EAGAIN;
  const bool reads = kind == Transfer::Kind::read;
  const Parts parts(transfer.parts);
  auto transmit = begin(static_cast<std::uint64_t>(kind), transfer, length);
  Chain chain;
  std::uint64_t remote_address = transfer.remote_address;
  const auto append_part = [&](const void* memory, std::size_t size, DAT_LMR_CONTEXT lkey) {
    append_rdma(chain,
                {.opcode = reads ? WorkRequest::Opcode::read : WorkRequest::Opcode::write,
                 .operation = transmit,
                 .local = {address_of(memory), 0, lkey},
                 .remote = {remote_address, 0, static_cast<DAT_RMR_CONTEXT>(transfer.remote_key)}},
                size, entry_.max_transfer);
    remote_address += size;
  };

  if (bounces) {
    const Buffer& buffer = transmit->bounce_buffer.emplace(domain_.engine().buffers(), length);
    if (reads) transmit->results = parts;
    if (!reads) gather(parts.list(), 0, buffer.bytes, length);
    append_part(buffer.bytes, length, buffer.lkey);
  } else {
    auto registration = transmit->registrations.begin();
    for (const iovec& part : parts.list()) {
      *registration = domain_.registrations().acquire(part, reads ? FI_READ : FI_WRITE);
      append_part(part.iov_base, part.iov_len, (*registration++)->lkey());
    }
  }
  chain.front().fence = fence_for(transfer, true);

  // On iWARP, a write's completion does not say that it has landed.
  const bool awaits_reply = entry_.is_iwarp && transfer.has(awaits_arrival);
  if (!reads && (awaits_reply || transfer.has(FI_REMOTE_CQ_DATA))) {
    Header notice = header_for(Header::Kind::write_notice, transfer);
    notice.tag = length;
    chain.push_back({.operation = transmit, .awaits_reply = awaits_reply, .header = notice});
  }
  chain.back().is_injected = transfer.silent;
  connection.submit(std::move(chain));
  Operation::end(std::move(transmit), 0);
  return 0;
}

ssize_t Sender::post_atomic(Connection& connection, const AtomicArguments& atomic, const Transfer& transfer) {
  const std::size_t size = atomic_size(atomic.call, atomic.datatype, atomic.operation);
  if (size == 0) return -FI_EOPNOTSUPP;
  const bool fetches = atomic.call != AtomicCall::plain;
  const Parts results = parts_of(atomic.results, size);
  const Parts compares = parts_of(atomic.compares, size);
  const Parts operands = atomic.operation != FI_ATOMIC_READ ? parts_of(atomic.operands, size) : Parts();
  const std::size_t length = atomic.operation != FI_ATOMIC_READ ? operands.length() : results.length();
  require(length > 0 && results.length() == (fetches ? length : 0) &&
              compares.length() == (atomic.call == AtomicCall::compare ? length : 0),
          FI_EINVAL, "the buffers of an atomic must have the same number of elements, and at least one");
  if (length > (transfer.has(FI_INJECT) ? max_inject : max_atomic_bytes)) return -FI_EMSGSIZE;
  if (must_wait(connection, transfer.silent)) return -FI_EAGAIN;

  auto transmit = begin(FI_ATOMIC | (fetches ? FI_READ : FI_WRITE), transfer, length);
  transmit->results = results;
  Chain chain{{.fence = fence_for(transfer, false),
               .operation = std::move(transmit),
               .is_injected = transfer.silent,
               .awaits_reply = true,
               .header = header_for(Header::Kind::atomic, transfer)}};
  Bytes& payload = chain.front().payload;
  payload.reserve(sizeof(AtomicRequest) + operands.length() + compares.length());
  append(payload,
         AtomicRequest{transfer.remote_address, transfer.remote_key,
                       static_cast<std::uint32_t>(length / size), static_cast<std::uint8_t>(atomic.datatype),
                       static_cast<std::uint8_t>(atomic.operation), static_cast<std::uint16_t>(fetches)});
  append(payload, operands);
  append(payload, compares);
  chain.front().header.length = static_cast<std::uint16_t>(payload.size());
  connection.submit(std::move(chain));
  return 0;
}

}  // namespace dapl::bridge::rdm
