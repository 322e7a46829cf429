#pragma once

#include "common/util/wait_reason.hpp"

/// What a provider's connection can wait for.
namespace dapl::status::waits_for {

// Its beginning and end:
constexpr WaitReason contact{"contact", "the peer's address has not been reached"};
constexpr WaitReason path{"path", "the subnet administrator has not answered the query for the path"};
constexpr WaitReason accept{"accept", "the peer has neither accepted nor rejected the request"};
constexpr WaitReason own_accept{"own_accept", "this program has neither accepted nor rejected the request"};
constexpr WaitReason rtu{"rtu", "the peer has not confirmed the accept"};
constexpr WaitReason drep{"drep", "the peer has not answered the disconnect"};
constexpr WaitReason flush{"flush", "the adapter's flush, or a direct copy of the peer's, has not ended"};

// Its transfers:
constexpr WaitReason receive{"receive", "the peer has posted no receive"};
constexpr WaitReason own_receive{"own_receive",
                                 "the peer has a message, and this program has posted no receive"};
constexpr WaitReason room{"room", "the peer takes no more data"};
constexpr WaitReason ack{"ack", "the peer has not answered a request"};
constexpr WaitReason data{"data", "the peer has not sent the rest of a message"};
/// An adapter does not say which of the two it is.
constexpr WaitReason receive_or_ack{"receive_or_ack", "the peer has posted no receive, or does not answer"};

constexpr WaitReason dequeue{"dequeue", "this program leaves its completions in the EVD"};
constexpr WaitReason call{"call", "a thread of this process keeps it locked, as in a long copy"};

}  // namespace dapl::status::waits_for
