#pragma once

#include <chrono>

/// How the kernel is asked to notice that a TCP peer's host has gone silent. A `limit` of 0 means never.
namespace dapl {

constexpr const char* host_is_silent = "the peer's host does not answer (see DAPL_SCM_SILENCE_TIMEOUT_S)";

/// The socket fails once nothing has been heard for `limit`, or for 2 s if that is more. This acts only while
/// all that was sent is acknowledged.
void keep_alive(int socket, std::chrono::seconds limit) noexcept;

/// The socket fails once data has been unacknowledged for `limit`. The kernel also counts the time that data
/// waits for a peer that does not read, so this does not suit a socket that can fill the peer's window.
void limit_retransmission(int socket, std::chrono::seconds limit) noexcept;

}  // namespace dapl
