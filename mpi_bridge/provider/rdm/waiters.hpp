#pragma once

#include <optional>

#include "common/sys/descriptor.hpp"
#include "mpi_bridge/provider/rdm/engine.hpp"

namespace dapl::bridge::rdm {

/// The threads that sleep until an object changes, such as a CQ. Each wakes for the engine's completions, and
/// when another thread has changed the object.
class Waiters : NonCopyable {
 public:
  Waiters(Engine& engine, fi_wait_obj wait_object);

  /// Under the engine's lock. The other calls take it.
  void notify() noexcept {
    if (!armed_.empty()) [[unlikely]] {
      wake_all();
    }
  }

  /// FI_GETWAIT and FI_GETWAITOBJ.
  int control(int command, void* argument) const {
    return control_wait_object(command, argument, epoll_.get());
  }
  /// fi_trywait. `pending` says, under the lock, whether there is something for the program.
  int try_wait(const std::function<bool()>& pending);
  /// Makes progress until `ready` holds, under the lock, or for `milliseconds` unless that is negative. False
  /// on a time-out.
  bool wait_for(const std::function<bool()>& ready, int milliseconds);

 private:
  class Sleeper : public ListHook {
   public:
    explicit Sleeper(Engine& engine);
    ~Sleeper();

    [[nodiscard]] int descriptor() const { return eventfd_.get(); }

   private:
    Engine& engine_;
    Descriptor eventfd_;
  };

  bool arm(Sleeper& sleeper, const std::function<bool()>& ready);
  void wake_all() noexcept;

  Engine& engine_;
  IntrusiveList<Sleeper> armed_;
  // For a program that sleeps by itself: an epoll set of its sleeper and the engine's descriptor.
  std::optional<Sleeper> program_;
  Descriptor epoll_;
};

}  // namespace dapl::bridge::rdm
