#pragma once

#include "dapl/soft/progress/poll_lease.hpp"
#include "dapl/soft/progress/ready_map.hpp"
#include "dapl/soft/progress/trimmer.hpp"
#include "dapl/soft/shm/shared_memory.hpp"

namespace dapl::soft {

/// An HCA's progress engine: finds the queue pairs that have something to do, at a cost that does not depend
/// on how many there are. A thread that polls any CQ runs it, and otherwise the progress thread.
class Engine final : PollLease::Observer, Reactor::Handler, NonCopyable {
 public:
  /// Makes a source known to the engine. Made and destroyed with no lock held; once it is gone, no call to
  /// the source is under way.
  class Attachment : NonCopyable {
   public:
    enum class Activity { when_busy, never };
    /// `memory` is the queue pair's.
    Attachment(Engine& engine, Source& source, std::span<const std::byte> memory, PollSet& requests,
               PollSet& receives, Activity activity);
    ~Attachment();

    /// In the ready map.
    [[nodiscard]] std::uint32_t id() const { return source_.id_; }
    void prefetch_entry() const noexcept { prefetch(memory_of(*engine_.table_.find(id()))); }

    // These have the source visited. Any thread.

    /// Soon, by a poller or else the progress thread.
    void wake() const noexcept { engine_.wake(id()); }
    /// By the next poll, or else within the PollLease's term.
    void wake_later() const noexcept;
    /// By the next poll, if one comes.
    void mark() const noexcept { engine_.mark(id()); }
    /// With calls of `trim`, until one returns false.
    void request_trim() const noexcept { engine_.trimmer_.add(*engine_.table_.find(id())); }

    // Under the queue pair's lock:

    /// The socket must outlive the attachment.
    void add_socket(int socket);
    /// Has the source visited for as long as its socket has one of these epoll events.
    void expect(std::uint32_t events) noexcept;

   private:
    Engine& engine_;
    Source& source_;
    int socket_ = -1;
    std::uint32_t events_ = 0;
  };

  /// With `shares_memory`, it tries to make a ready map that peers can use.
  Engine(Reactor& reactor, bool shares_memory);

  [[nodiscard]] Reactor& reactor() const { return reactor_; }
  /// Null if peers cannot map it.
  [[nodiscard]] const SharedFile* ready_map_file() const { return ready_file_ ? &*ready_file_ : nullptr; }

  /// One poll of a CQ, with no lock held.
  void poll(PollSet& set) noexcept;
  /// A thread that may have polled the CQ goes to sleep. With no lock held.
  void stop_polling(PollSet& set) noexcept;

  /// As the Attachment's.
  void mark(std::uint32_t id) noexcept { ready_->set(id); }
  void wake(std::uint32_t id) noexcept;
  /// For a doorbell's handler: visits what the ready map names, and clears `rung` so that none is missed.
  void answer_doorbell(std::atomic<std::uint32_t>& rung) noexcept;

 private:
  using Caller = Source::Caller;

  /// Lets the progress thread serve the sockets.
  struct SocketHandler final : Reactor::Handler {
    explicit SocketHandler(Engine& owner) : engine(owner) {}
    void on_ready() noexcept override { engine.visit_sockets(Caller::thread); }
    Engine& engine;
  };

  void on_polling_changed(bool polling) noexcept override;
  bool serve() noexcept override;
  void on_ready() noexcept override { visit_ready(Caller::thread); }
  void wake_thread() noexcept;

  void poll_quiet_sources(PollSet& set, bool arrived) noexcept;
  void read_clock(PollSet& set) noexcept;
  // These return whether somebody had been waiting for a visit.
  bool visit_ready(Caller caller) noexcept;
  bool visit_sockets(Caller caller) noexcept;
  bool visit(std::uint32_t id, Caller caller) noexcept;

  Reactor& reactor_;
  std::optional<SharedFile> ready_file_;
  Mapping<ReadyMap> ready_;
  std::atomic<std::uint32_t> expecting_sockets_{0};
  ActiveSources active_;
  SourceTable table_;
  Descriptor sockets_;   // An epoll set.
  Descriptor doorbell_;  // An eventfd, for this process's own threads.
  SocketHandler socket_handler_{*this};

  // Last, so that the progress thread is detached before the other members are destroyed.
  Reactor::Watch socket_watch_;
  Reactor::Watch doorbell_watch_;
  Trimmer trimmer_;
  PollLease lease_;
};

}  // namespace dapl::soft
