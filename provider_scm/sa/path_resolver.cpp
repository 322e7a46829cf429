#include "provider_scm/sa/path_resolver.hpp"

#include <algorithm>

#include "common/util/last_failure.hpp"

namespace dapl::sa {
namespace {

using std::chrono::milliseconds;

constexpr std::size_t max_outstanding = 16;
constexpr milliseconds first_backoff{50};
constexpr unsigned max_timeout_doublings = 2;
constexpr unsigned max_backoff_doublings = 5;

milliseconds doubled(milliseconds first, unsigned times, unsigned max_times) {
  return first * (1U << std::min(times, max_times));
}

/// Runs `call` without the lock, and relocks even if it throws.
auto unlocked(std::unique_lock<std::mutex>& guard, const auto& call) {
  const auto relock = [](std::unique_lock<std::mutex>* released) { released->lock(); };
  guard.unlock();
  const std::unique_ptr<std::unique_lock<std::mutex>, decltype(relock)> until_return(&guard, relock);
  return call();
}

}  // namespace

// The query stays: while in flight it counts against the limit, and its response is worth caching.
PathResolver::Lookup::~Lookup() {
  const std::lock_guard guard(resolver_.mutex_);
  if (query_ != nullptr) query_->lookups.erase(position_);
}

Record PathResolver::Lookup::result() const {
  const std::lock_guard guard(resolver_.mutex_);
  if (record_) return *record_;
  if (query_ != nullptr) throw PathError(PathFailure::no_sa, resolver_.describe_wait(*query_));
  const char* cause = cause_.empty() ? out_of_memory : cause_.c_str();
  const char* prefix =
      reason_ == PathFailure::no_path ? "no path to LID " : "cannot ask for the path to LID ";
  throw PathError(reason_, text("{}{}: {}", prefix, lid_, cause));
}

void PathResolver::Lookup::fail(const std::exception& error) noexcept {
  if (const auto* known = dynamic_cast<const PathError*>(&error)) reason_ = known->reason();
  try {
    cause_ = cause_of(error);
  } catch (const std::bad_alloc&) {  // result() reports an empty cause as a lack of memory.
  }
}

PidGuarded<PathResolver> PathResolver::create(InfiniBandPort port, std::uint16_t partition_key,
                                              milliseconds first_timeout) {
  return PidGuarded<PathResolver>(new PathResolver(std::move(port), partition_key, first_timeout));
}

PathResolver::PathResolver(InfiniBandPort port, std::uint16_t partition_key, milliseconds first_timeout)
    : port_(std::move(port)),
      partition_key_(partition_key),
      first_timeout_(first_timeout),
      jitter_(static_cast<std::uint32_t>(Clock::now().time_since_epoch().count())) {}

PidGuarded<PathResolver::Lookup> PathResolver::find(std::uint16_t lid, std::function<void()> on_done) {
  PidGuarded<Lookup> lookup(new Lookup(*this, lid, std::move(on_done)));
  const std::lock_guard one_at_a_time(find_mutex_);
  std::unique_lock guard(mutex_);
  check_port_changes();
  if (const auto found = cache_.find(lid); found != cache_.end()) {
    lookup->record_ = found->second;
  } else {
    try {
      enqueue(*lookup, guard);
      return lookup;
    } catch (const std::exception& error) {
      lookup->fail(error);
    }
  }
  lookup->on_done_();
  return lookup;
}

void PathResolver::enqueue(Lookup& lookup, std::unique_lock<std::mutex>& guard) {
  const std::uint16_t lid = lookup.lid_;
  if (lid == 0 || lid > last_unicast_lid) throw PathError(PathFailure::no_path, "no port can have that LID");
  if (!running_) open_mad_port(guard);
  if (!by_lid_.contains(lid)) {
    Queries node{{.lid = lid}};  // Spliced into `queue_` once nothing can throw.
    by_lid_.emplace(lid, node.begin());
    queue_.splice(queue_.end(), node);
    if (queue_.size() <= max_outstanding) mad_port_->arm(Clock::now());
  }
  Query& query = *by_lid_.at(lid);
  lookup.position_ = query.lookups.insert(query.lookups.end(), &lookup);
  lookup.query_ = &query;
}

void PathResolver::open_mad_port(std::unique_lock<std::mutex>& guard) {
  // Unlocked, since opening and closing a MAD port wait for its callback.
  unlocked(guard, [this] { mad_port_.emplace(port_, [this](MadPort& mad_port) { progress(mad_port); }); });
  attributes_are_stale_ = true;
  running_ = true;
}

void PathResolver::check_port_changes() noexcept {
  const std::uint32_t changes = port_.changes != nullptr ? port_.changes->load() : 0;
  if (std::exchange(changes_seen_, changes) == changes) return;
  attributes_are_stale_ = true;
  invalidate_cache();
}

void PathResolver::invalidate_cache() noexcept {
  cache_.clear();
  for (Query& query : queue_) query.outdated = true;
}

std::string PathResolver::describe_wait(const Query& query) const {
  // A query that has not been sent yet is blocked by the one at the front.
  const bool busy = (query.tries > 0 ? query : queue_.front()).last_retry_cause == RetryCause::busy;
  return text("the subnet administrator{}{} the query for the path to LID {}",
              attributes_ ? text(" at LID {}", attributes_->sa_address.lid) : "",
              busy ? " is too busy to answer" : " does not answer", query.lid);
}

void PathResolver::progress(MadPort& mad_port) noexcept {
  std::unique_lock guard(mutex_);
  if (!running_) return;
  try {
    // Bounded, so that a flood of MADs delays neither retries nor a close.
    for (std::size_t count = 0; count < max_outstanding; ++count) {
      const std::optional<Mad> mad = unlocked(guard, [&] { return mad_port.try_receive(); });
      if (!mad) break;
      handle_response(*mad);
    }
    mad_port.arm(send_due_queries(mad_port, guard));
  } catch (const std::exception& error) {
    // A failure of the port fails every query. The next lookup reopens the port.
    while (!queue_.empty()) finish(queue_.front(), [&](Lookup& lookup) { lookup.fail(error); });
    running_ = false;
  }
}

PathResolver::Clock::time_point PathResolver::send_due_queries(MadPort& mad_port,
                                                               std::unique_lock<std::mutex>& guard) {
  const auto now = Clock::now();
  auto next = Clock::time_point::max();
  std::size_t active = 0;
  // Other threads only append to the queue, so `position` stays valid while a send has released the lock.
  for (auto position = queue_.begin(); position != queue_.end() && active < max_outstanding;) {
    Query& query = *position;
    // The kernel reports no time-out after a malformed response, and ibsim none for a stopped SA.
    if (query.in_flight && query.due <= now) schedule_retry(query, RetryCause::timeout);
    if (!query.in_flight && query.lookups.empty()) {
      by_lid_.erase(query.lid);
      position = queue_.erase(position);
      continue;
    }
    if (query.due <= now) send(mad_port, query, guard);
    next = std::min(next, query.due);
    ++position;
    ++active;
  }
  return next;
}

void PathResolver::send(MadPort& mad_port, Query& query, std::unique_lock<std::mutex>& guard) {
  for (check_port_changes(); std::exchange(attributes_are_stale_, false); check_port_changes()) {
    const PortAttributes fresh = unlocked(guard, [this] { return attributes_of(port_); });
    if (std::exchange(attributes_, fresh) != fresh) invalidate_cache();
  }
  const PortAttributes attributes = *attributes_;
  const milliseconds timeout = doubled(first_timeout_, query.tries++, max_timeout_doublings);
  query.in_flight = {.transaction = ++last_transaction_,
                     .source_lid = attributes.lid,
                     .destination_lid = query.lid,
                     .partition_key = partition_key_ != 0 ? partition_key_ : attributes.first_partition_key};
  query.outdated = false;
  const Mad request = encode(*query.in_flight);
  unlocked(guard, [&] { mad_port.send(request, attributes.sa_address, timeout); });
  query.due = Clock::now() + timeout;
}

void PathResolver::handle_response(const Mad& mad) {
  check_port_changes();
  std::size_t active = 0;
  for (Query& query : queue_) {
    if (active++ == max_outstanding) return;
    const auto response = query.in_flight ? decode_response(mad, *query.in_flight) : std::nullopt;
    if (!response) continue;

    if (const auto* cause = std::get_if<RetryCause>(&*response)) return schedule_retry(query, *cause);
    if (query.outdated) return schedule_retry(query, RetryCause::timeout);
    if (const auto* error_status = std::get_if<ErrorStatus>(&*response)) {
      const PathError error(PathFailure::no_path,
                            text("{} (from LID {}, partition key {:#x})", describe(*error_status),
                                 query.in_flight->source_lid, query.in_flight->partition_key));
      return finish(query, [&](Lookup& lookup) { lookup.fail(error); });
    }
    const auto& record = std::get<Record>(*response);
    cache_.insert_or_assign(query.lid, record);
    log(Log::connections, "{}: the path to LID {} has service level {} and MTU {}", name_of(port_), query.lid,
        record.path.service_level, bytes_of_mtu(record.path.mtu_code));
    return finish(query, [&](Lookup& lookup) { lookup.record_ = record; });
  }
}

void PathResolver::schedule_retry(Query& query, RetryCause cause) noexcept {
  query.in_flight.reset();
  query.last_retry_cause = cause;
  if (cause == RetryCause::timeout)
    attributes_are_stale_ = true;  // Another subnet manager may have taken over.
  // Up to 50% of jitter, so that the processes of a job do not all retry at once.
  const milliseconds backoff = doubled(first_backoff, query.tries - 1, max_backoff_doublings);
  std::uniform_int_distribution<milliseconds::rep> extra(0, backoff.count() / 2);
  query.due = Clock::now() + backoff + milliseconds(extra(jitter_));
}

void PathResolver::finish(Query& query, const std::function<void(Lookup&)>& set_result) noexcept {
  for (Lookup* lookup : query.lookups) {
    set_result(*lookup);
    lookup->query_ = nullptr;
    lookup->on_done_();
  }
  queue_.erase(by_lid_.extract(query.lid).mapped());
}

}  // namespace dapl::sa
