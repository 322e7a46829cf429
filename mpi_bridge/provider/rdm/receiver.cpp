#include "mpi_bridge/provider/rdm/receiver.hpp"

#include "mpi_bridge/provider/offers.hpp"

namespace dapl::bridge::rdm {
namespace {

constexpr const char* bad_rendezvous = "the peer has sent a malformed rendezvous";

std::size_t queue_index(std::uint64_t kind) { return kind == FI_TAGGED ? 1 : 0; }

/// The sender's buffer, as a rendezvous names it.
class RemoteParts {
 public:
  explicit RemoteParts(Payload payload) : count_(payload.size() / sizeof(fi_rma_iov)) {
    require(count_ > 0 && count_ <= max_segments && payload.size() % sizeof(fi_rma_iov) == 0, FI_EIO,
            bad_rendezvous);
    std::memcpy(list_.data(), payload.data(), payload.size());
    for (const fi_rma_iov& part : list()) {
      require(part.len <= max_message_size - length_ && part.key <= UINT32_MAX, FI_EIO, bad_rendezvous);
      length_ += part.len;
    }
  }

  [[nodiscard]] std::span<const fi_rma_iov> list() const { return {list_.data(), count_}; }
  [[nodiscard]] std::size_t length() const { return length_; }

 private:
  std::array<fi_rma_iov, max_segments> list_{};
  std::size_t count_;
  std::size_t length_ = 0;
};

std::size_t length_of(const Header& header, Payload payload) {
  return header.kind == Header::Kind::eager ? payload.size() : RemoteParts(payload).length();
}

/// Where a claimed message is kept for the program, in the fi_context of its peek.
void*& claim_in(void* context) { return static_cast<fi_context*>(context)->internal[0]; }

}  // namespace

/// Reads a long message from its sender, and then tells both.
class Receiver::Rendezvous final : public Operation {
 public:
  Rendezvous(Receiver& receiver, Receive&& receive, const Completion& completion, Connection* connection,
             std::uint32_t request)
      : receiver_(receiver),
        receive_(std::move(receive)),
        completion_(completion),
        connection_(connection),
        request_(request) {}

  Chain reads_from(std::span<const fi_rma_iov> sources) {
    Chain chain;
    auto source = sources.begin();
    std::size_t source_offset = 0;
    std::size_t left = completion_.entry.len;
    for (std::size_t index = 0; left > 0; ++index) {
      const iovec& whole = receive_.parts.list()[index];
      const iovec part{whole.iov_base, std::min(whole.iov_len, left)};
      registrations_[index] = receiver_.domain_.registrations().acquire(part, FI_READ);
      for (std::size_t offset = 0; offset < part.iov_len;) {
        while (source_offset == source->len) ++source, source_offset = 0;
        const std::size_t size = std::min(part.iov_len - offset, source->len - source_offset);
        append_rdma(chain,
                    {.opcode = WorkRequest::Opcode::read,
                     .operation = this,
                     .local = {address_of(part.iov_base) + offset, 0, registrations_[index]->lkey()},
                     .remote = {source->addr + source_offset, 0, static_cast<DAT_RMR_CONTEXT>(source->key)}},
                    size, receiver_.domain_.fabric().entry().max_transfer);
        offset += size;
        source_offset += size;
      }
      left -= part.iov_len;
    }
    return chain;
  }

 private:
  void finish(int error) noexcept override {
    if (connection_ != nullptr) connection_->reply(request_, error != 0 ? FI_EREMOTEIO : 0);
    registrations_ = {};
    if (error != 0) completion_.error = error;
    receiver_.complete(receive_, completion_);
  }

  Receiver& receiver_;
  Receive receive_;
  Completion completion_;
  Connection* connection_;  // It ends this operation before it goes.
  std::uint32_t request_;
  std::array<RegistrationCache::Handle, max_segments> registrations_;
};

Receiver::Receiver(Domain& domain, PeerTable& peers, Reporter& reporter, std::uint64_t capabilities)
    : domain_(domain),
      peers_(peers),
      reporter_(reporter),
      is_directed_((capabilities & FI_DIRECTED_RECV) != 0),
      names_sources_((capabilities & FI_SOURCE) != 0) {}

Receiver::~Receiver() {
  for (Queues& queues : queues_) queues.messages.clear_and_dispose(std::default_delete<Message>());
}

inline Completion Receiver::completion_for(const Receive& receive, const Peer& source, const Header& header,
                                           std::size_t length) const {
  const std::uint64_t flags = receive.kind | FI_RECV | (header.has(Header::has_data) ? FI_REMOTE_CQ_DATA : 0);
  return {.entry = {receive.context, flags, length, nullptr, header.data, header.tag},
          .source = names_sources_ ? peers_.address_of(source) : FI_ADDR_NOTAVAIL};
}

inline void Receiver::complete(Receive& receive, Completion completion) noexcept {
  const bool frees_buffer = receive.multi && receive.multi->use_count() == 1;
  if (frees_buffer) completion.entry.flags |= FI_MULTI_RECV;
  receive.multi.reset();
  reporter_.report(completion, receive.shows_success || frees_buffer);
}

/// Returns whether the receive is used up.
[[gnu::always_inline]] inline bool Receiver::place(Receive& receive, const Peer& source,
                                                   Connection* connection, const Header& header,
                                                   Payload payload) {
  if (header.kind != Header::Kind::eager || receive.multi || payload.size() > receive.parts.length())
      [[unlikely]] {
    return place_any(receive, source, connection, header, payload);
  }
  scatter(payload, receive.parts.list());
  reporter_.report(completion_for(receive, source, header, payload.size()), receive.shows_success);
  return true;
}

[[gnu::noinline]] bool Receiver::place_any(Receive& receive, const Peer& source, Connection* connection,
                                           const Header& header, Payload payload) {
  const std::size_t length = length_of(header, payload);
  Completion completion = completion_for(receive, source, header, std::min(length, receive.parts.length()));
  completion.entry.buf = receive.parts.start();
  completion.overflow = length - completion.entry.len;
  if (completion.overflow > 0) completion.error = FI_ETRUNC;

  const auto fill = [&](Receive& target) {
    if (header.kind == Header::Kind::rendezvous)
      return begin_rendezvous(std::move(target), completion, connection, header, payload);
    scatter(payload, target.parts.list());
    complete(target, completion);
  };
  const std::size_t left = receive.parts.length() - completion.entry.len;
  if (!receive.multi || left == 0 || left < min_multi_receive) {
    fill(receive);
    return true;
  }
  Receive front = receive;
  fill(front);
  const iovec rest{static_cast<std::byte*>(receive.parts.start()) + length, left};
  receive.parts = Parts({&rest, 1});
  return false;
}

[[gnu::noinline]] void Receiver::begin_rendezvous(Receive&& receive, const Completion& completion,
                                                  Connection* connection, const Header& header,
                                                  Payload payload) {
  boost::intrusive_ptr rendezvous(
      new Rendezvous(*this, std::move(receive), completion, connection, header.request));
  const int result = translating_errors([&] {
    require(connection != nullptr, FI_ECONNRESET, "the sender of a long message has gone");
    connection->respond(rendezvous->reads_from(RemoteParts(payload).list()));
  });
  Operation::end(std::move(rendezvous), -result);
}

void Receiver::on_message(Connection& connection, const Header& header, Payload payload) {
  Peer& source = connection.peer();
  const std::size_t index = header.has(Header::tagged) ? 1 : 0;
  const auto matches = [&](const Receive& receive) { return receive.matches(header.tag); };
  Receives& directed = source.queues[index].receives;
  Receives& wildcards = queues_[index].receives;
  const auto first_directed = std::ranges::find_if(directed, matches);
  const std::uint64_t limit = first_directed != directed.end() ? first_directed->number : UINT64_MAX;
  const auto first_wildcard = std::ranges::find_if(
      wildcards, [&](const Receive& receive) { return receive.number > limit || matches(receive); });

  const bool takes_wildcard = first_wildcard != wildcards.end() && first_wildcard->number < limit;
  if (takes_wildcard || first_directed != directed.end()) {
    const auto receive = takes_wildcard ? first_wildcard : first_directed;
    if (place(*receive, source, &connection, header, payload))
      spare_.splice(spare_.begin(), takes_wildcard ? wildcards : directed, receive);
  } else {
    std::ignore = length_of(header, payload);  // So that a malformed packet breaks its connection.
    auto* message = new Message{{}, {}, header, {payload.begin(), payload.end()}, &source, &connection};
    queues_[index].messages.push_back(*message);
    source.queues[index].messages.push_back(*message);
  }
  if (header.kind == Header::Kind::eager && header.request != 0) connection.reply(header.request, 0);
}

inline Message* Receiver::find_message(Peer* source, const Receive& receive) {
  const auto first_in = [&](auto& messages) {
    const auto found = std::ranges::find_if(messages, [&](const Message& message) {
      return receive.matches(message.header.tag) && !message.is_claimed;
    });
    return found != messages.end() ? &*found : nullptr;
  };
  const std::size_t index = queue_index(receive.kind);
  return source != nullptr ? first_in(source->queues[index].messages) : first_in(queues_[index].messages);
}

ssize_t Receiver::post(std::uint64_t kind, const Transfer& transfer) {
  std::size_t length = 0;
  if (const int error = measure(transfer.parts, SIZE_MAX, length); error != 0) return error;
  if (spare_.empty()) spare_.emplace_back();
  // It stays out of the spares while an engine's progress may add to those.
  Receives made;
  made.splice(made.begin(), spare_, spare_.begin());
  Receive& receive = made.front();
  receive = {Parts(transfer.parts),
             transfer.context,
             kind,
             transfer.tag,
             transfer.ignore,
             ++posted_,
             reporter_.shows_success(FI_RECV, transfer),
             {}};

  if (transfer.has(FI_CLAIM) && !transfer.has(FI_PEEK)) [[unlikely]] {
    take_claimed(receive, transfer);
    return 0;
  }
  Peer* source = is_directed_ && transfer.peer != FI_ADDR_UNSPEC ? &peers_.at(transfer.peer) : nullptr;
  if (transfer.has(FI_PEEK)) return peek(source, receive, transfer);
  if (transfer.has(FI_MULTI_RECV)) [[unlikely]] {
    require(kind == FI_MSG && transfer.parts.size() == 1, FI_EINVAL,
            "FI_MULTI_RECV takes one untagged buffer");
    receive.multi = new MultiReceive;
  }

  while (Message* message = find_message(source, receive)) {
    const bool is_used_up =
        place(receive, *message->source, message->connection, message->header, message->payload);
    dispose(*message);
    if (is_used_up) {
      spare_.splice(spare_.begin(), made);
      return 0;
    }
  }
  if (source != nullptr && source->error == FI_ECONNRESET) return -std::exchange(source->error, 0);
  Receives& receives =
      source != nullptr ? source->queues[queue_index(kind)].receives : queues_[queue_index(kind)].receives;
  receives.splice(receives.end(), made);
  return 0;
}

[[gnu::noinline]] ssize_t Receiver::peek(Peer* source, const Receive& receive, const Transfer& transfer) {
  require(!transfer.has(FI_CLAIM) || transfer.context != nullptr, FI_EINVAL, "a claim needs an fi_context");
  domain_.engine().progress();
  Message* message = find_message(source, receive);
  if (message == nullptr) {
    reporter_.show(
        {.entry = {receive.context, receive.kind | FI_RECV, 0, nullptr, 0, receive.tag}, .error = FI_ENOMSG});
    return 0;
  }
  reporter_.show(completion_for(receive, *message->source, message->header,
                                length_of(message->header, message->payload)));
  if (transfer.has(FI_DISCARD)) {
    discard(*message);
  } else if (transfer.has(FI_CLAIM)) {
    message->is_claimed = true;
    claim_in(transfer.context) = message;
  }
  return 0;
}

[[gnu::noinline]] void Receiver::take_claimed(Receive& receive, const Transfer& transfer) {
  require(transfer.context != nullptr && claim_in(transfer.context) != nullptr, FI_EINVAL,
          "the context has claimed no message");
  Message& message = *static_cast<Message*>(claim_in(transfer.context));
  if (transfer.has(FI_DISCARD)) {
    reporter_.show(completion_for(receive, *message.source, message.header, 0));
    discard(message);
  } else {
    place(receive, *message.source, message.connection, message.header, message.payload);
    dispose(message);
  }
  claim_in(transfer.context) = nullptr;
}

void Receiver::discard(Message& message) noexcept {
  if (message.header.kind == Header::Kind::rendezvous && message.connection != nullptr)
    message.connection->reply(message.header.request, 0);
  dispose(message);
}

void Receiver::dispose(Message& message) noexcept {
  Peer& source = *message.source;
  delete &message;
  peers_.forget_if_unused(source);
}

void Receiver::fail(Receives& receives, Receives::iterator receive, int error) noexcept {
  complete(*receive, {.entry = {receive->context, receive->kind | FI_RECV, 0, nullptr, 0, receive->tag},
                      .error = error});
  spare_.splice(spare_.begin(), receives, receive);
}

void Receiver::cancel(void* context) noexcept {
  const auto cancel_in = [&](auto& queues) {
    const auto found = std::ranges::find(queues.receives, context, &Receive::context);
    if (found == queues.receives.end()) return false;
    fail(queues.receives, found, FI_ECANCELED);
    return true;
  };
  if (std::ranges::any_of(queues_, cancel_in)) return;
  for (auto& [name, peer] : peers_) {
    if (std::ranges::any_of(peer.queues, cancel_in)) return;
  }
}

void Receiver::drop_receives() noexcept {
  for (Queues& queues : queues_) queues.receives.clear();
  for (auto& [name, peer] : peers_) {
    for (SourceQueues& queues : peer.queues) queues.receives.clear();
  }
}

void Receiver::on_remote_write(const Peer& source, std::uint64_t kind, std::size_t length,
                               std::uint64_t data) noexcept {
  reporter_.show({.entry = {nullptr, kind | FI_REMOTE_WRITE | FI_REMOTE_CQ_DATA, length, nullptr, data, 0},
                  .source = names_sources_ ? peers_.address_of(source) : FI_ADDR_NOTAVAIL});
}

// A receive might wait for ever for a message that was lost. Which one, nobody knows; so those fail that name
// the peer, or else one that takes any source.
bool Receiver::on_connection_end(Connection& connection, int error, bool was_reported) noexcept {
  for (SourceQueues& queues : connection.peer().queues) {
    for (Message& message : queues.messages) {
      if (message.connection == &connection) message.connection = nullptr;
    }
    for (; error != 0 && !queues.receives.empty(); was_reported = true)
      fail(queues.receives, queues.receives.begin(), error);
  }
  for (Queues& queues : queues_) {
    if (error == 0 || was_reported || queues.receives.empty()) continue;
    fail(queues.receives, queues.receives.begin(), error);
    was_reported = true;
  }
  return was_reported;
}

}  // namespace dapl::bridge::rdm
