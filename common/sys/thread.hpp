#pragma once

#include <functional>
#include <string>
#include <thread>

namespace dapl {

/// Starts a thread that has all signals blocked, so that the consumer's handlers never run on it.
/// The kernel keeps the first 15 bytes of `name`.
std::thread start_thread(const std::string& name, std::function<void()> body);

}  // namespace dapl
