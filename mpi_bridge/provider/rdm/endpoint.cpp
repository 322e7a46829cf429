#include "mpi_bridge/provider/rdm/endpoint.hpp"

#include <rdma/fi_cm.h>

#include "mpi_bridge/provider/offers.hpp"
#include "mpi_bridge/provider/post_calls.hpp"

namespace dapl::bridge::rdm {
namespace {

constinit fi_ops_ep option_operations = table<fi_ops_ep>([](fi_ops_ep& ops) {
  ops.cancel = [](fid_t endpoint, void* context) { return Endpoint::of(endpoint).cancel(context); };
  ops.getopt = [](fid_t endpoint, int level, int option, void* value, std::size_t* size) {
    return Endpoint::of(endpoint).get_option(level, option, value, size);
  };
  ops.setopt = [](fid_t endpoint, int level, int option, const void* value, std::size_t size) {
    return Endpoint::of(endpoint).set_option(level, option, value, size);
  };
  ops.tx_ctx = unsupported;
  ops.rx_ctx = unsupported;
  ops.rx_size_left = unsupported;
  ops.tx_size_left = unsupported;
});

constinit fi_ops_cm name_operations = table<fi_ops_cm>([](fi_ops_cm& ops) {
  ops.setname = [](fid_t endpoint, void* address, std::size_t size) {
    return at_boundary([&] { Endpoint::of(endpoint).set_name(read_address(address, size)); });
  };
  ops.getname = [](fid_t endpoint, void* address, std::size_t* size) {
    return at_boundary([&] { return copy_address(Endpoint::of(endpoint).name(), address, size); });
  };
  ops.getpeer = unsupported;
  ops.connect = unsupported;
  ops.listen = unsupported;
  ops.accept = unsupported;
  ops.reject = unsupported;
  ops.shutdown = unsupported;
  ops.join = unsupported;
});

}  // namespace

Endpoint::Endpoint(Domain& domain, const fi_info& info, void* context)
    : Object(context),
      domain_(&domain),
      engine_(domain.engine()),
      request_flags_(given(info.tx_attr).op_flags),
      receive_flags_(given(info.rx_attr).op_flags),
      sender_(domain, reporter_, given(info.tx_attr).msg_order),
      receiver_(domain, peers_, reporter_, info.caps) {
  require(given(info.ep_attr).type == FI_EP_RDM, FI_EINVAL,
          "the domain was opened for connectionless endpoints");
  ops = &option_operations;
  cm = &name_operations;
  msg = &message_operations<Endpoint>;
  rma = &rma_operations<Endpoint>;
  tagged = &tagged_operations;
  atomic = &atomic_operations;
  set_name(read_address(info.src_addr, info.src_addrlen));
}

void Endpoint::set_name(const std::optional<SocketAddress>& name) {
  require(!connections_, FI_EOPBADSTATE, "the endpoint has its port already");
  wanted_name_ = domain_->fabric().local_address(name);
}

ConnectionManager& Endpoint::listen() {
  if (!connections_) connections_.emplace(engine_, peers_, static_cast<Observer&>(*this), wanted_name_);
  return *connections_;
}

const SocketAddress& Endpoint::name() { return listen().name(); }

int Endpoint::get_option(int level, int option, void* value, std::size_t* size) {
  if (level != FI_OPT_ENDPOINT || option != FI_OPT_MIN_MULTI_RECV) return -FI_ENOPROTOOPT;
  const std::lock_guard guard(engine_.lock());
  return copy_option(receiver_.min_multi_receive, value, size);
}

int Endpoint::set_option(int level, int option, const void* value, std::size_t size) {
  if (level != FI_OPT_ENDPOINT || option != FI_OPT_MIN_MULTI_RECV) return -FI_ENOPROTOOPT;
  if (size != sizeof(std::size_t)) return -FI_EINVAL;
  const std::lock_guard guard(engine_.lock());
  std::memcpy(&receiver_.min_multi_receive, value, size);
  return 0;
}

int Endpoint::bind(fid_t other, std::uint64_t flags) {
  const std::lock_guard guard(engine_.lock());
  require(!is_enabled_, FI_EOPBADSTATE, "an endpoint is bound before it is enabled");
  const auto of_this_domain = [this](auto& object) -> auto& {
    require(&object.domain() == domain_.get(), FI_EDOMAIN, "the object is of another domain");
    return object;
  };
  if (CompletionQueue::is(other)) {
    reporter_.bind(of_this_domain(CompletionQueue::of(other)), flags);
  } else if (Counter::is(other)) {
    reporter_.bind(of_this_domain(Counter::of(other)), flags);
  } else if (AddressVector::is(other)) {
    require(!peers_.is_bound(), FI_EINVAL, "the endpoint has an address vector already");
    peers_.bind(of_this_domain(AddressVector::of(other)));
  } else {
    events_ = EventQueue::acquire(other, domain_->fabric());
  }
  return 0;
}

int Endpoint::control(int command, void* argument) {
  if (command == FI_ENABLE) {
    enable();
    return 0;
  }
  if (command != FI_GETOPSFLAG && command != FI_SETOPSFLAG) return -FI_ENOSYS;
  std::uint64_t& flags = *static_cast<std::uint64_t*>(argument);
  const std::uint64_t direction = flags & (FI_TRANSMIT | FI_RECV);
  require(direction == FI_TRANSMIT || direction == FI_RECV, FI_EINVAL, "default flags are of one direction");
  std::uint64_t& defaults = direction == FI_TRANSMIT ? request_flags_ : receive_flags_;
  if (command == FI_GETOPSFLAG) flags = defaults;
  if (command == FI_SETOPSFLAG) defaults = flags & ~direction;
  return 0;
}

void Endpoint::enable() {
  if (is_enabled_) return;
  require(peers_.is_bound(), FI_ENOAV, "a connectionless endpoint needs an address vector");
  listen().start();
  const std::lock_guard guard(engine_.lock());
  is_enabled_ = true;
}

void Endpoint::close() {
  const std::unique_ptr<Endpoint> self(this);
  {
    const std::lock_guard guard(engine_.lock());
    is_enabled_ = false;
    reporter_ = {};
    receiver_.drop_receives();
  }
  if (connections_ && !connections_->close()) fail_for_linger(domain_->fabric().entry());
}

template <typename Post>
[[gnu::always_inline]] inline ssize_t Endpoint::post_if_enabled(const Post& post) noexcept {
  const std::lock_guard guard(engine_.lock());
  if (!is_enabled_) return -FI_EOPBADSTATE;
  try {
    return post();
  } catch (const std::exception& failure) {
    return report(failure);
  }
}

/// The counter of an injected RMA follows the endpoint's level of completion, as MPICH's windows expect.
Transfer Endpoint::with_default_completion(Transfer transfer) const {
  if (transfer.silent) transfer.flags |= request_flags_ & awaits_arrival;
  return transfer;
}

[[gnu::flatten]] ssize_t Endpoint::post(Transfer::Kind kind, const Transfer& transfer) noexcept {
  const bool is_inject = kind != Transfer::Kind::read && transfer.has(FI_INJECT);
  std::size_t length = 0;
  if (const int error = measure(transfer.parts, is_inject ? max_inject : max_message_size, length);
      error != 0)
    return error;
  return post_if_enabled([&]() -> ssize_t {
    Peer& peer = peers_.at(transfer.peer);
    if ((static_cast<std::uint64_t>(kind) & FI_SEND) == 0)
      return sender_.post_rma(connections_->connection_to(peer), kind, with_default_completion(transfer),
                              length);
    try {
      return sender_.send(connections_->connection_to(peer), kind, transfer, length);
    } catch (const std::exception& failure) {
      if (kind == Transfer::Kind::tagged_send || transfer.silent) throw;
      // By an entry, since Open MPI's btl/ofi would retry the post for ever.
      reporter_.report(
          {.entry = {transfer.context, FI_MSG | FI_SEND, 0, nullptr, 0, 0}, .error = -report(failure)}, true);
      return 0;
    }
  });
}

ssize_t Endpoint::post_receive(const Transfer& transfer, std::uint64_t kind) noexcept {
  return post_if_enabled([&] { return receiver_.post(kind, transfer); });
}

ssize_t Endpoint::post_atomic(const AtomicArguments& arguments, const Transfer& transfer) noexcept {
  return post_if_enabled([&]() -> ssize_t {
    return sender_.post_atomic(connections_->connection_to(peers_.at(transfer.peer)), arguments, transfer);
  });
}

// A receive that has begun, like any other transfer, completes as usual.
ssize_t Endpoint::cancel(void* context) noexcept {
  const std::lock_guard guard(engine_.lock());
  receiver_.cancel(context);
  return 0;
}

void Endpoint::on_packet(Connection& connection, const Header& header, Payload payload) {
  if (header.kind == Header::Kind::eager || header.kind == Header::Kind::rendezvous) [[likely]] {
    return receiver_.on_message(connection, header, payload);
  }
  const bool is_atomic = header.kind == Header::Kind::atomic;
  require(is_atomic || header.kind == Header::Kind::write_notice, FI_EIO,
          "the peer has sent an unknown packet");
  const AtomicOutcome outcome =
      is_atomic ? execute_atomic(*domain_, payload) : AtomicOutcome{0, header.tag, {}};
  if (outcome.error == 0 && header.has(Header::has_data))
    receiver_.on_remote_write(connection.peer(), is_atomic ? FI_ATOMIC : FI_RMA, outcome.length, header.data);
  connection.reply(header.request, outcome.error, outcome.fetched);
}

}  // namespace dapl::bridge::rdm
