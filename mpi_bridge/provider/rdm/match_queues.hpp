#pragma once

// Receives that wait for a message, and messages that wait for a receive.

#include <list>

#include "common/util/intrusive_list.hpp"
#include "mpi_bridge/provider/cm_data.hpp"
#include "mpi_bridge/provider/rdm/operation.hpp"
#include "mpi_bridge/provider/rdm/parts.hpp"

namespace dapl::bridge::rdm {

class Connection;
struct Peer;

/// A buffer with FI_MULTI_RECV. Its receive holds it, and each message that is being placed in it; the last
/// of those to complete gives the buffer back to the program.
struct MultiReceive : Counted<MultiReceive> {};

struct Receive {
  [[nodiscard]] bool matches(std::uint64_t other) const { return ((tag ^ other) & ~ignore) == 0; }

  Parts parts;
  void* context;
  std::uint64_t kind;  ///< FI_MSG or FI_TAGGED.
  std::uint64_t tag;
  std::uint64_t ignore;
  std::uint64_t number;  ///< In the order of posting.
  bool shows_success;
  boost::intrusive_ptr<MultiReceive> multi;
};

struct FromOneSource;
using SourceHook =
    boost::intrusive::list_base_hook<boost::intrusive::tag<FromOneSource>,
                                     boost::intrusive::link_mode<boost::intrusive::auto_unlink>>;

/// An unexpected message. It is in its endpoint's list, which owns it, and in its source's.
struct Message : ListHook, SourceHook {
  Header header;
  Bytes payload;
  Peer* source;
  Connection* connection;  ///< Null once it has ended.
  bool is_claimed = false;
};

/// With queues for each source, a search does not pass over the other sources' traffic.
struct SourceQueues {
  [[nodiscard]] bool empty() const { return receives.empty() && messages.empty(); }

  std::list<Receive> receives;
  boost::intrusive::list<Message, boost::intrusive::base_hook<SourceHook>,
                         boost::intrusive::constant_time_size<false>>
      messages;
};

}  // namespace dapl::bridge::rdm
