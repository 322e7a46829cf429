#pragma once

#include "test/bench/connection.hpp"
#include "test/bench/costs.hpp"

/// The patterns in which the server answers each message on the connection that has brought it, and the
/// client uses the idle connections too.
namespace dapl::bench {

/// Until the client's signal.
void serve_echoes(Connection& connection);

/// Chats on the first connection for 300 us, and then makes one round trip on the next of the others. The
/// median of those, one way.
Microseconds time_quiet_peers(Connection& connection);
/// Chats for 30 ms, and then watches its memory for the last answer, with no call. The median of that wait.
Microseconds time_stopped_polling(Connection& connection);
/// Puts bursts of small and large messages through each idle connection in turn.
void make_each_busy_once(Connection& connection);

}  // namespace dapl::bench
