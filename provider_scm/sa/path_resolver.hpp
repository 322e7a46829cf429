#pragma once

#include <functional>
#include <list>
#include <mutex>
#include <random>
#include <unordered_map>

#include "provider_scm/sa/path_error.hpp"
#include "provider_scm/sa/path_record.hpp"
#include "provider_scm/sa/pid_guard.hpp"

namespace dapl::sa {

/// How long scm and datinfo wait for the SA's response before the first retry.
constexpr std::chrono::milliseconds response_timeout{1000};

/// Looks up the paths from one port at the SA, and caches them until the port changes. Any thread.
///
/// The first query opens the MAD device and starts its reactor, which sends and receives all MADs. A query is
/// retried for as long as a lookup waits for it: the callers set the overall time limit.
class PathResolver : NonCopyable {
  struct Query;

 public:
  /// A request for one path. Destroying it cancels without waiting, and must precede the resolver's
  /// destruction.
  class Lookup : NonCopyable {
   public:
    ~Lookup();
    /// Throws PathError if there is no path, or none so far.
    [[nodiscard]] Record result() const;

   private:
    friend PathResolver;
    Lookup(PathResolver& resolver, std::uint16_t lid, std::function<void()> on_done)
        : resolver_(resolver), lid_(lid), on_done_(std::move(on_done)) {}
    void fail(const std::exception& error) noexcept;

    PathResolver& resolver_;
    std::uint16_t lid_;
    std::function<void()> on_done_;
    Query* query_ = nullptr;  // Null once the lookup has ended.
    std::list<Lookup*>::iterator position_;
    std::optional<Record> record_;
    PathFailure reason_ = PathFailure::no_mad_device;
    std::string cause_;
  };

  /// A `partition_key` of 0 stands for the port's first. The time-out doubles with each retry, up to a limit.
  static PidGuarded<PathResolver> create(InfiniBandPort port, std::uint16_t partition_key,
                                         std::chrono::milliseconds first_timeout);

  /// `on_done` is called once, on any thread and under a lock, so it should only signal. The call may come
  /// before find returns, but never after the lookup is destroyed.
  PidGuarded<Lookup> find(std::uint16_t lid, std::function<void()> on_done);

 private:
  using Clock = std::chrono::steady_clock;

  /// What all lookups of one destination share.
  struct Query {
    std::uint16_t lid;
    std::list<Lookup*> lookups{};
    std::optional<PathQuery> in_flight{};
    bool outdated = false;  // The port has changed since the query was sent.
    unsigned tries = 0;
    std::optional<RetryCause> last_retry_cause{};
    Clock::time_point due{};  // When to send; or the response's deadline, if in flight.
  };
  using Queries = std::list<Query>;

  PathResolver(InfiniBandPort port, std::uint16_t partition_key, std::chrono::milliseconds first_timeout);

  // Under the lock:
  void enqueue(Lookup& lookup, std::unique_lock<std::mutex>& guard);
  void open_mad_port(std::unique_lock<std::mutex>& guard);
  void check_port_changes() noexcept;
  void invalidate_cache() noexcept;
  [[nodiscard]] std::string describe_wait(const Query& query) const;

  // On the reactor's thread, which holds the lock except while it is in the kernel:
  void progress(MadPort& mad_port) noexcept;
  /// Returns the time of the next send or time-out.
  Clock::time_point send_due_queries(MadPort& mad_port, std::unique_lock<std::mutex>& guard);
  void send(MadPort& mad_port, Query& query, std::unique_lock<std::mutex>& guard);
  void handle_response(const Mad& mad);
  void schedule_retry(Query& query, RetryCause cause) noexcept;
  void finish(Query& query, const std::function<void(Lookup&)>& set_result) noexcept;

  const InfiniBandPort port_;
  const std::uint16_t partition_key_;
  const std::chrono::milliseconds first_timeout_;

  std::mutex find_mutex_;  // Taken before `mutex_`, which find releases to open the MAD port.
  std::mutex mutex_;
  std::unordered_map<std::uint16_t, Record> cache_;
  Queries queue_;  // Oldest first. Only those at the front are sent, and they keep their place for a retry.
  std::unordered_map<std::uint16_t, Queries::iterator> by_lid_;
  std::uint32_t changes_seen_ = 0;
  std::optional<PortAttributes> attributes_;
  bool attributes_are_stale_ = true;
  std::uint32_t last_transaction_ = 0;
  std::minstd_rand jitter_;

  bool running_ = false;             // The MAD port is open, and has not failed.
  std::optional<MadPort> mad_port_;  // Destroyed first: its callback uses the other members.
};

}  // namespace dapl::sa
