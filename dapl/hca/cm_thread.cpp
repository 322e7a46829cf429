#include "dapl/hca/cm_thread.hpp"

// Boost 1.74's Asio uses std::exchange without including its header.
#include <utility>
//
#include <array>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/version.hpp>
#include <exception>

#include "common/sys/clock.hpp"
#include "common/sys/net/socket_io.hpp"
#include "common/sys/thread.hpp"
#include "common/util/error.hpp"

namespace dapl {
namespace {

namespace asio = boost::asio;

/// Room for Asio's record of one pending wait. A second one at the same time goes to the heap.
struct WaitMemory {
  alignas(std::max_align_t) std::array<std::byte, 256> bytes{};
  bool taken = false;
};

template <typename T>
struct WaitAllocator {
  using value_type = T;

  explicit WaitAllocator(WaitMemory* place) : memory(place) {}
  template <typename Other>
  explicit WaitAllocator(const WaitAllocator<Other>& other) : memory(other.memory) {}

  T* allocate(std::size_t count) {
    if (count * sizeof(T) > memory->bytes.size() || std::exchange(memory->taken, true))
      return std::allocator<T>().allocate(count);
    return reinterpret_cast<T*>(memory->bytes.data());
  }

  void deallocate(T* block, std::size_t count) {
    if (static_cast<void*>(block) != memory->bytes.data())
      return std::allocator<T>().deallocate(block, count);
    memory->taken = false;
  }

  bool operator==(const WaitAllocator&) const = default;

  WaitMemory* memory;
};

/// A completion handler that has Asio use `memory`, and keeps that alive.
template <typename Body>
struct Handler {
  using allocator_type = WaitAllocator<std::byte>;

  [[nodiscard]] allocator_type get_allocator() const noexcept { return allocator_type(memory.get()); }
  void operator()(const boost::system::error_code& error) { body(error); }

  const std::shared_ptr<WaitMemory>
      memory;  // Not moved: Asio may free through a handler that it has moved from.
  Body body;
};
template <typename Body>
Handler(std::shared_ptr<WaitMemory>, Body) -> Handler<Body>;

void run_logging_failure(const CmThread::Action& action) noexcept {
  try {
    action();
  } catch (const std::exception& error) {
    log(Log::errors, "connection thread: {}", cause_of(error));
  }
}

}  // namespace

struct CmThread::Loop {
#if BOOST_VERSION >= 108700
  // Not a concurrency hint, which takes memory in a constructor that leaks if there is none.
  struct NoServices : asio::execution_context::service_maker {
    void make(asio::execution_context& /*context*/) const override {}
  };
  asio::io_context context{NoServices()};
#else
  asio::io_context context{1};
#endif
  asio::steady_timer alarm{context};  // For the earliest Timer. One wait on it is always pending.
  std::shared_ptr<WaitMemory> alarm_memory = std::make_shared<WaitMemory>();
};

struct CmThread::Watch::State {
  /// Asio cannot recall a handler whose wait has already ended, so each asks whether its watch still exists.
  static void wait(const std::shared_ptr<State>& state, asio::posix::descriptor_base::wait_type what,
                   Action action) {
    auto unless_gone = [owner = std::weak_ptr(state), action = std::move(action)](const auto& /*error*/) {
      if (!owner.expired()) action();
    };
    state->descriptor.async_wait(what, Handler{state->memory, std::move(unless_gone)});
  }

  State(asio::io_context& context, int fd) : descriptor(context, fd) {}

  std::shared_ptr<WaitMemory> memory = std::make_shared<WaitMemory>();
  asio::posix::stream_descriptor
      descriptor;  // Last: it would close the descriptor if anything failed after it.
};

CmThread::Task::~Task() {
  const std::lock_guard guard(thread_.tasks_lock_);
  unlink();
}

void CmThread::Task::request() noexcept {
  CmThread& thread = thread_;  // The task may be gone as soon as the lock is released.
  {
    const std::lock_guard guard(thread.tasks_lock_);
    if (is_linked()) return;
    const bool wake_is_pending = !thread.tasks_.empty();
    thread.tasks_.push_back(*this);
    if (wake_is_pending) return;
  }
  socket_io::ring_doorbell(thread.wake_pipe_.second.get());
}

CmThread::Timer::Timer(CmThread& thread, std::chrono::microseconds delay, Action action)
    : due_(Clock::now() + delay), action_(std::move(action)) {
  thread.timers_.insert(*this);
  asio::steady_timer& alarm = thread.loop_->alarm;
  if (due_ < alarm.expiry()) alarm.cancel();
}

CmThread::Watch::Watch(CmThread& thread, int fd) try
    : state_(std::make_shared<State>(thread.loop_->context, fd)) {
} catch (const boost::system::system_error& error) {
  throw os_error("watch a socket", error.code().value());
}

CmThread::Watch::~Watch() { state_->descriptor.release(); }

void CmThread::Watch::when_readable(Action action) {
  State::wait(state_, asio::posix::descriptor_base::wait_read, std::move(action));
}

void CmThread::Watch::when_writable(Action action) {
  State::wait(state_, asio::posix::descriptor_base::wait_write, std::move(action));
}

CmThread::CmThread() try
    : wake_pipe_(Descriptor::socket_pair()),
      loop_(std::make_unique<Loop>()),
      wake_watch_(*this, wake_pipe_.first.get()),
      stop_(*this, [this] { loop_->context.stop(); }) {
  await_timers();
  await_tasks();
} catch (const boost::system::system_error& error) {
  throw os_error("create an event loop", error.code().value());
}

CmThread::~CmThread() { stop(); }

void CmThread::start(const std::string& device_string) {
  thread_ = start_thread("dapl-cr:" + device_string, [this] { run(); });
}

void CmThread::stop() noexcept {
  if (!thread_.joinable()) return;
  stop_.request();
  thread_.join();
}

void CmThread::run() noexcept {
  while (!loop_->context.stopped()) run_logging_failure([this] { loop_->context.run(); });
}

void CmThread::await_timers() {
  // A timer that starts later waits for the next alarm, and so for another poll of the descriptors.
  const auto moment =
      timers_.empty() ? Clock::time_point::max() : std::max(timers_.begin()->due_, Clock::now());
  const auto on_alarm = [this, moment](const boost::system::error_code& cancelled) {
    if (!cancelled) run_timers_due_by(moment);
    await_timers();
  };
  loop_->alarm.expires_at(moment);
  loop_->alarm.async_wait(Handler{loop_->alarm_memory, on_alarm});
}

void CmThread::run_timers_due_by(Clock::time_point moment) noexcept {
  while (!timers_.empty() && timers_.begin()->due_ <= moment) {
    const Action action = std::move(timers_.begin()->action_);
    timers_.erase(timers_.begin());
    run_logging_failure(action);
  }
}

void CmThread::await_tasks() {
  wake_watch_.when_readable([this] {
    socket_io::drain_doorbell(wake_pipe_.first.get());
    run_tasks();
    await_tasks();
  });
}

void CmThread::run_tasks() noexcept {
  // The sockets are polled between batches, however fast tasks come.
  constexpr int batch = 64;
  for (int count = 0; count < batch; ++count) {
    Task* task = next_task();
    if (task == nullptr) return;
    run_logging_failure(task->action_);
  }
  socket_io::ring_doorbell(wake_pipe_.second.get());
}

bool CmThread::has_tasks() noexcept {
  const std::lock_guard guard(tasks_lock_);
  return !tasks_.empty();
}

CmThread::Task* CmThread::next_task() noexcept {
  const std::lock_guard guard(tasks_lock_);
  if (tasks_.empty()) return nullptr;
  Task* task = &tasks_.front();
  tasks_.pop_front();
  return task;
}

void CmThread::run_and_wait(const Action& action) {
  if (std::this_thread::get_id() == thread_.get_id()) return action();

  struct Outcome {
    futex::Word done{0};
    std::exception_ptr thrown;
  } outcome;
  Task task(*this, [&action, &outcome] {
    futex::Word* done = &outcome.done;
    try {
      action();
    } catch (...) {
      outcome.thrown = std::current_exception();
    }
    done->store(1);
    futex::wake(done);
  });
  task.request();
  while (outcome.done.load() == 0) futex::wait(outcome.done, 0);
  if (outcome.thrown) std::rethrow_exception(outcome.thrown);
}

}  // namespace dapl
