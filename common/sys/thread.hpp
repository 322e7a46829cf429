#pragma once

#include <functional>
#include <string>
#include <thread>

namespace dapl {

/// Starts a thread that has all signals blocked, so that the consumer's handlers never run on it.
/// The kernel keeps the first 15 bytes of `name`.
std::thread start_thread(const std::string& name, std::function<void()> body);

/// For a thread that works briefly after each wake-up. From Linux 6.12 on it then preempts a thread that
/// spins on its core, where it would otherwise wait for the scheduler's tick. Its share stays the same.
void request_short_time_slices() noexcept;

}  // namespace dapl
