#pragma once

#include <chrono>
#include <list>
#include <map>
#include <mutex>
#include <optional>

#include "mpi_bridge/provider/dispatcher.hpp"
#include "mpi_bridge/provider/fabric.hpp"
#include "mpi_bridge/provider/info.hpp"

namespace dapl::bridge {

/// A libfabric EQ: an EVD of connection events, and the events of fi_eq_write. Any thread may call it.
class EventQueue : public Object<EventQueue, fid_eq, FI_CLASS_EQ> {
 public:
  struct Event {
    std::uint32_t type = 0;
    fid_t owner = nullptr;  ///< Null for an event of the program's, whose `data` is the whole entry.
    Bytes data{};
    Info info{};
    int error = 0;
    DAT_EVENT_NUMBER reason{};
  };

  /// An active or passive endpoint. Called with the queue's lock held.
  class Source {
   public:
    virtual std::optional<Event> translate(const DAT_EVENT& event) = 0;

   protected:
    ~Source() = default;
  };

  EventQueue(Fabric& fabric, const fi_eq_attr& attributes, void* context);

  /// For fi_ep_bind and fi_pep_bind. Throws unless `queue` is an event queue of that fabric.
  static UseRef<EventQueue> acquire(fid_t queue, const Fabric& fabric);

  /// Gives `source` the events of the DAT object that `create` makes to feed this EVD.
  void attach(Source& source, const std::function<DAT_HANDLE(DAT_EVD_HANDLE)>& create);
  /// Frees an attached object. No event names `owner` afterwards, and its unread requests are rejected.
  void detach(fid_t owner, DAT_HANDLE object, DAT_RETURN (*free)(DAT_HANDLE));
  /// Dispatches events until `condition`, which is called with the queue's lock held, is true. False if that
  /// takes longer than `limit`.
  bool await(const std::function<bool()>& condition, std::chrono::milliseconds limit);

  ssize_t read(std::uint32_t& type, void* entry, std::size_t size, std::uint64_t flags);
  ssize_t read_error(fi_eq_err_entry& entry, std::uint64_t flags);
  ssize_t wait_and_read(std::uint32_t& type, void* entry, std::size_t size, int milliseconds,
                        std::uint64_t flags);
  void write(std::uint32_t type, Bytes entry);
  int try_wait();
  int control(int command, void* argument) { return dispatcher_.control(command, argument); }

 private:
  void fetch();
  bool pending();

  UseRef<Fabric> fabric_;
  Dispatcher dispatcher_;
  std::mutex mutex_;
  std::map<DAT_HANDLE, Source*> sources_;
  std::list<Event> events_;
  Bytes last_error_data_;
};

}  // namespace dapl::bridge
