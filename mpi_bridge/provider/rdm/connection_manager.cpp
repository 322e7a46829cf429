#include "mpi_bridge/provider/rdm/connection_manager.hpp"

#include <sys/epoll.h>

#include "common/sys/random.hpp"
#include "common/util/no_cancellation.hpp"
#include "common/util/settings.hpp"

namespace dapl::bridge::rdm {
namespace {

/// Empty if the peer is no connectionless endpoint of this release.
std::optional<ConnectData> decode_connect_data(const void* bytes, DAT_COUNT size) {
  ConnectData data;
  if (size < static_cast<DAT_COUNT>(sizeof data)) return std::nullopt;
  std::memcpy(static_cast<void*>(&data), bytes, sizeof data);
  return data.magic == ConnectData{}.magic ? std::optional(data) : std::nullopt;
}

}  // namespace

ConnectionManager::ConnectionManager(Engine& engine, PeerTable& peers, Observer& observer,
                                     const SocketAddress& name)
    : engine_(engine),
      peers_(peers),
      observer_(observer),
      fabric_(engine.domain().fabric()),
      name_(name),
      events_(fabric_, min_backlog, DAT_EVD_CR_FLAG | DAT_EVD_CONNECTION_FLAG, FI_WAIT_FD),
      listener_(fabric_.listen(name_, events_.handle())),
      closer_(engine, FI_WAIT_NONE) {}

void ConnectionManager::start() {
  thread_.emplace("dapl-fi-connect");
  watch_.emplace(*thread_, static_cast<Handler&>(*this), events_.descriptor(), EPOLLIN);
  on_ready();
}

bool ConnectionManager::close() {
  listener_.reset();
  {
    const std::lock_guard guard(engine_.lock());
    is_closing_ = true;
    for (auto& [handle, link] : links_) link.connection->close();
  }
  const int seconds = static_cast<int>(setting::bridge_linger.get());
  const bool finished =
      translating_errors([&] {
        return closer_.wait_for([this] { return links_.empty(); }, seconds * 1000) ? 0 : -FI_ETIMEDOUT;
      }) == 0;
  watch_.reset();
  on_ready();  // Rejects the last requests.
  const std::lock_guard guard(engine_.lock());
  while (!links_.empty()) remove(*links_.begin()->second.connection, 0);
  return finished;
}

ConnectData ConnectionManager::connect_data(std::uint64_t dial) const {
  return {.dial = dial, .port = name_.port()};
}

Connection& ConnectionManager::add(Peer& peer, std::uint64_t dial,
                                   const std::function<void(DAT_EP_HANDLE)>& begin) {
  auto made = std::make_unique<Connection>(engine_, observer_, peer,
                                           dial != 0 ? Connection::Role::active : Connection::Role::passive,
                                           events_.handle());
  Connection& connection = *made;
  links_[connection.handle()] = {std::move(made), dial};
  try {
    begin(connection.handle());
  } catch (const std::exception&) {
    links_.erase(connection.handle());
    throw;
  }
  ++peer.connections;
  return connection;
}

[[gnu::noinline]] void ConnectionManager::dial_or_fail(Peer& peer) {
  if (const int error = std::exchange(peer.error, 0); error != 0)
    throw Failure(error, text("there is no connection to {}", peer.name.describe()));
  dial(peer);
}

Connection& ConnectionManager::dial(Peer& peer) {
  const NoCancellation no_cancellation;
  const std::uint64_t number = random_value<std::uint64_t>() | 1U;
  try {
    peer.connection = &add(peer, number, [&](DAT_EP_HANDLE endpoint) {
      ConnectData data = connect_data(number);
      // No time limit, since a peer may be stopped in a debugger. The provider notices a silent host.
      check(dat_ep_common_connect(endpoint, peer.name.get(), DAT_TIMEOUT_INFINITE, sizeof data, &data),
            "connect");
    });
    return *peer.connection;
  } catch (const std::exception& failure) {
    report_unreachable(peer, failure.what());
    throw;
  }
}

void ConnectionManager::on_ready() noexcept {
  const auto take_events = [this] {
    for (DAT_EVENT event; events_.take(event);) {
      const std::lock_guard guard(engine_.lock());
      translating_errors([&] {
        if (event.event_number == DAT_CONNECTION_REQUEST_EVENT)
          return on_request(event.event_data.cr_arrival_event_data.cr_handle);
        on_event(event.event_number, event.event_data.connect_event_data);
      });
    }
    return false;
  };
  const std::lock_guard in_order(taking_events_);
  while (events_.try_wait(take_events) != 0) {
  }
}

void ConnectionManager::on_request(DAT_CR_HANDLE request) {
  struct Refuse {
    void operator()(DAT_CR_HANDLE handle) const noexcept { dat_cr_reject(handle, 0, nullptr); }
  };
  std::unique_ptr<void, Refuse> unanswered(request);
  DAT_CR_PARAM parameters{};
  check(dat_cr_query(request, DAT_CR_FIELD_ALL, &parameters), "read a connection request");
  const auto host = SocketAddress::copy_of(parameters.remote_ia_address_ptr);
  const auto data = decode_connect_data(parameters.private_data, parameters.private_data_size);
  if (is_closing_) return;
  if (!host || !data)
    return log_info("rejected a program that is no connectionless endpoint of this release");

  Peer& peer = peers_.named(host->with_port(data->port));
  const bool is_self = key_of(peer.name) == key_of(name_);
  Connection* const present = is_self ? nullptr : peer.connection;
  const std::uint64_t own_dial =
      present != nullptr && !present->was_established() ? links_.at(present->handle()).dial : 0;
  // Of two dials that cross, that of the lower name stays.
  if (data->dial == peer.abandoned_dial || (own_dial != 0 && key_of(name_) < key_of(peer.name))) {
    ConnectData crossed = connect_data(0);
    dat_cr_reject(unanswered.release(), sizeof crossed, &crossed);
    return;
  }

  try {
    Connection& accepted = add(peer, 0, [&](DAT_EP_HANDLE endpoint) {
      ConnectData answer = connect_data(own_dial);
      check(dat_cr_accept(request, endpoint, sizeof answer, &answer), "accept");
      std::ignore = unanswered.release();
    });
    if (!is_self) peer.connection = &accepted;
    if (own_dial != 0) accepted.take_backlog_of(*present);
  } catch (const std::exception& failure) {
    log(Log::errors, "{}: refusing {}: {}", fabric_.entry().name, peer.name.describe(), failure.what());
    return peers_.forget_if_unused(peer);
  }
  // A peer that dials again has lost the connection. A dial of ours is left to be rejected.
  if (present != nullptr && own_dial == 0) dat_ep_disconnect(present->handle(), DAT_CLOSE_ABRUPT_FLAG);
}

void ConnectionManager::on_event(DAT_EVENT_NUMBER event, const DAT_CONNECTION_EVENT_DATA& data) {
  const auto found = links_.find(data.ep_handle);
  if (found == links_.end()) return;
  Connection& connection = *found->second.connection;
  Peer& peer = connection.peer();
  const bool has_dialled = found->second.dial != 0;
  const bool is_current = peer.connection == &connection;
  const auto answer = decode_connect_data(data.private_data, data.private_data_size);

  if (event == DAT_CONNECTION_EVENT_ESTABLISHED) {
    if (has_dialled && !(is_current && answer))
      return connection.abort("it is no connectionless endpoint of this release");
    if (has_dialled) peer.abandoned_dial = answer->dial;
    return connection.on_established();
  }

  if (!connection.was_established() && has_dialled && is_current && !is_closing_) {
    if (event != DAT_CONNECTION_EVENT_PEER_REJECTED || !answer) return on_failed_dial(connection, event);
    // The peer's own dial is under way. If that fails, the new one of ours is accepted.
    translating_errors([&] { dial(peer).take_backlog_of(connection); });
  }

  const bool has_failure = connection.was_established() && !connection.failure().empty();
  // The provider has logged why a connection broke, unless this end broke it.
  if (has_failure) {
    log(Log::errors, "{}: the connection to {} has broken: {}", fabric_.entry().name, peer.name.describe(),
        connection.failure());
  }
  const bool has_broken = connection.was_established() && event != DAT_CONNECTION_EVENT_DISCONNECTED;
  remove(connection, has_failure || has_broken ? FI_ECONNRESET : 0);
}

// The provider has logged why a dial has failed, unless one of the two bridges has ended it.
void ConnectionManager::on_failed_dial(Connection& connection, DAT_EVENT_NUMBER event) {
  Peer& peer = connection.peer();
  if (!connection.failure().empty()) {
    report_unreachable(peer, connection.failure().c_str());
  } else if (event == DAT_CONNECTION_EVENT_PEER_REJECTED) {
    report_unreachable(
        peer, "it is closing, is no connectionless endpoint of this release, or has logged another cause");
  } else if (fabric_.entry().address.is_loopback()) {
    report_unreachable(peer, "this entry is loopback only, so a job on several hosts needs another");
  }
  remove(connection, error_for(event));
}

// MPIs say only that something has failed, so this goes to our own log. Once is enough: a rank that goes on
// would say the same of each peer.
void ConnectionManager::report_unreachable(const Peer& peer, const char* cause) const {
  static std::atomic_flag has_reported;
  log(has_reported.test_and_set() ? Log::connections : Log::errors, "{}: cannot reach the peer at {}: {}",
      fabric_.entry().name, peer.name.describe(), cause);
}

void ConnectionManager::remove(Connection& connection, int error) noexcept {
  const auto node = links_.extract(connection.handle());
  Peer& peer = connection.peer();
  if (peer.connection == &connection) peer.connection = nullptr;
  bool was_reported = connection.flush(error != 0 ? error : FI_ECONNRESET);
  was_reported =
      observer_.on_connection_end(connection, connection.was_established() ? error : 0, was_reported);
  if (!was_reported && (error != 0 || connection.has_lost_message()))
    peer.error = error != 0 ? error : FI_ECONNRESET;
  --peer.connections;
  peers_.forget_if_unused(peer);
  closer_.notify();
}

}  // namespace dapl::bridge::rdm
