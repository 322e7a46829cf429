#include "provider_scm/sa/path_resolver.hpp"

#include <algorithm>

#include "common/sys/thread.hpp"
#include "common/util/last_failure.hpp"

namespace dapl::sa {
namespace {

using std::chrono::milliseconds;

constexpr unsigned most_doublings_of_patience = 2;
constexpr unsigned most_doublings_of_pause = 5;

milliseconds doubled(milliseconds first, unsigned times, unsigned most) {
  return first * (1U << std::min(times, most));
}

/// Runs `call` without the lock, and has it back afterwards whatever happens.
auto unlocked(std::unique_lock<std::mutex>& guard, const auto& call) {
  const auto relock = [](std::unique_lock<std::mutex>* released) { released->lock(); };
  guard.unlock();
  const std::unique_ptr<std::unique_lock<std::mutex>, decltype(relock)> until_return(&guard, relock);
  return call();
}

}  // namespace

// Its query stays: one that is under way still counts against the bound, and its answer is worth keeping.
PathResolver::Lookup::~Lookup() {
  const std::lock_guard guard(resolver_.mutex_);
  if (query_ != nullptr) query_->lookups.erase(place_);
}

Record PathResolver::Lookup::result() const {
  const std::lock_guard guard(resolver_.mutex_);
  if (record_) return *record_;
  if (query_ != nullptr) throw PathError(Lacking::administrator, resolver_.describe_wait(*query_));
  const char* cause = cause_.empty() ? out_of_memory : cause_.c_str();
  const char* lead = lacking_ == Lacking::path ? "no path to LID " : "cannot ask for the path to LID ";
  throw PathError(lacking_, text("{}{}: {}", lead, lid_, cause));
}

void PathResolver::Lookup::fail(const std::exception& error) noexcept {
  if (const auto* known = dynamic_cast<const PathError*>(&error)) lacking_ = known->lacking();
  try {
    cause_ = cause_of(error);
  } catch (const std::bad_alloc&) {  // No words stand for that.
  }
}

PidGuarded<PathResolver> PathResolver::create(InfiniBandPort port, std::uint16_t partition_key, Pace pace) {
  return PidGuarded<PathResolver>(new PathResolver(std::move(port), partition_key, pace));
}

PathResolver::PathResolver(InfiniBandPort port, std::uint16_t partition_key, Pace pace)
    : port_(std::move(port)),
      partition_key_(partition_key),
      pace_(pace),
      jitter_(static_cast<std::uint32_t>(Clock::now().time_since_epoch().count())) {}

PathResolver::~PathResolver() {
  if (!thread_.joinable()) return;
  mad_port_->stop();
  thread_.join();
}

PidGuarded<PathResolver::Lookup> PathResolver::find(std::uint16_t lid, std::function<void()> on_end) {
  PidGuarded<Lookup> lookup(new Lookup(*this, lid, std::move(on_end)));
  const std::lock_guard guard(mutex_);
  notice_changes();
  if (const auto found = known_.find(lid); found != known_.end()) {
    lookup->record_ = found->second;
  } else {
    try {
      enlist(*lookup);
      return lookup;
    } catch (const std::exception& error) {
      lookup->fail(error);
    }
  }
  lookup->on_end_();
  return lookup;
}

void PathResolver::enlist(Lookup& lookup) {
  const std::uint16_t lid = lookup.lid_;
  if (lid == 0 || lid > last_unicast_lid) throw PathError(Lacking::path, "no port can have that LID");
  if (!running_) start();
  if (!by_lid_.contains(lid)) {
    Queries newcomer{{.lid = lid}};  // It joins the others once nothing can fail.
    by_lid_.emplace(lid, newcomer.begin());
    line_.splice(line_.end(), newcomer);
    if (line_.size() <= pace_.most_outstanding) mad_port_->cancel();
  }
  Query& query = *by_lid_.at(lid);
  lookup.place_ = query.lookups.insert(query.lookups.end(), &lookup);
  lookup.query_ = &query;
}

void PathResolver::start() {
  if (thread_.joinable()) thread_.join();  // It has failed, and let go of the lock for good.
  mad_port_.emplace(port_);
  standing_is_stale_ = true;
  thread_ = start_thread("dapl-path", [this] { run(); });
  running_ = true;
}

void PathResolver::notice_changes() noexcept {
  const std::uint32_t changes = port_.changes != nullptr ? port_.changes->load() : 0;
  if (std::exchange(changes_seen_, changes) == changes) return;
  standing_is_stale_ = true;
  forget();
}

void PathResolver::forget() noexcept {
  known_.clear();
  for (Query& query : line_) query.outdated = true;
}

std::string PathResolver::describe_wait(const Query& query) const {
  // One that has not had its turn is held up by what holds up the first.
  const bool busy = (query.tries > 0 ? query : line_.front()).last_setback == Setback::busy;
  return text("the subnet administrator{}{} the query for the path to LID {}",
              standing_ ? text(" at LID {}", standing_->administrator.lid) : "",
              busy ? " is too busy to answer" : " does not answer", query.lid);
}

void PathResolver::run() noexcept {
  std::unique_lock guard(mutex_);
  try {
    for (Mad mad;;) {
      const Clock::time_point due = send_what_is_due(guard);
      const MadPort::Outcome outcome = unlocked(guard, [&] { return mad_port_->receive(mad, due); });
      if (outcome == MadPort::Outcome::stopped) return;
      if (outcome == MadPort::Outcome::received) take(mad);
    }
  } catch (const std::exception& error) {
    // This is about the port, and so about every query. The next one starts afresh.
    while (!line_.empty()) finish(line_.front(), [&](Lookup& lookup) { lookup.fail(error); });
    running_ = false;
  }
}

PathResolver::Clock::time_point PathResolver::send_what_is_due(std::unique_lock<std::mutex>& guard) {
  const auto now = Clock::now();
  auto next = Clock::time_point::max();
  std::size_t turns = 0;
  // Others only append to the line, so it stays sound while a send has released the lock.
  for (auto place = line_.begin(); place != line_.end() && turns < pace_.most_outstanding;) {
    Query& query = *place;
    // The kernel would say so too, but a simulator does not.
    if (query.under_way && query.due <= now) put_off(query, Setback::lost);
    if (!query.under_way && query.lookups.empty()) {
      by_lid_.erase(query.lid);
      place = line_.erase(place);
      continue;
    }
    if (query.due <= now) send(query, guard);
    next = std::min(next, query.due);
    ++place;
    ++turns;
  }
  return next;
}

void PathResolver::send(Query& query, std::unique_lock<std::mutex>& guard) {
  for (notice_changes(); std::exchange(standing_is_stale_, false); notice_changes()) {
    const Standing fresh = unlocked(guard, [this] { return standing_of(port_); });
    if (std::exchange(standing_, fresh) != fresh) forget();
  }
  const Standing standing = *standing_;
  const milliseconds patience = doubled(pace_.first_patience, query.tries++, most_doublings_of_patience);
  query.under_way = {.transaction = ++last_transaction_,
                     .source_lid = standing.lid,
                     .destination_lid = query.lid,
                     .partition_key = partition_key_ != 0 ? partition_key_ : standing.first_partition_key};
  query.outdated = false;
  const Mad request = encode(*query.under_way);
  unlocked(guard, [&] { mad_port_->send(request, standing.administrator, patience); });
  query.due = Clock::now() + patience;
}

void PathResolver::take(const Mad& mad) {
  notice_changes();
  std::size_t turns = 0;
  for (Query& query : line_) {
    if (turns++ == pace_.most_outstanding) return;
    const auto answer = query.under_way ? answer_in(mad, *query.under_way) : std::nullopt;
    if (!answer) continue;

    if (const auto* setback = std::get_if<Setback>(&*answer)) return put_off(query, *setback);
    if (query.outdated) return put_off(query, Setback::lost);
    if (const auto* denial = std::get_if<Denial>(&*answer)) {
      const PathError error(Lacking::path, text("{} (from LID {}, partition key {:#x})", describe(*denial),
                                                query.under_way->source_lid, query.under_way->partition_key));
      return finish(query, [&](Lookup& lookup) { lookup.fail(error); });
    }
    const auto& record = std::get<Record>(*answer);
    known_.insert_or_assign(query.lid, record);
    log(Log::connections, "{}: the path to LID {} has service level {} and MTU {}", name_of(port_), query.lid,
        record.path.service_level, bytes_of_mtu(record.path.mtu_code));
    return finish(query, [&](Lookup& lookup) { lookup.record_ = record; });
  }
}

void PathResolver::put_off(Query& query, Setback setback) noexcept {
  query.under_way.reset();
  query.last_setback = setback;
  if (setback == Setback::lost) standing_is_stale_ = true;  // Another subnet manager may have taken over.
  // Up to half as much again, or the processes of a job would all come back at once.
  const milliseconds pause = doubled(pace_.first_pause, query.tries - 1, most_doublings_of_pause);
  std::uniform_int_distribution<milliseconds::rep> extra(0, pause.count() / 2);
  query.due = Clock::now() + pause + milliseconds(extra(jitter_));
}

void PathResolver::finish(Query& query, const std::function<void(Lookup&)>& settle) noexcept {
  for (Lookup* lookup : query.lookups) {
    settle(*lookup);
    lookup->query_ = nullptr;
    lookup->on_end_();
  }
  line_.erase(by_lid_.extract(query.lid).mapped());
}

}  // namespace dapl::sa
