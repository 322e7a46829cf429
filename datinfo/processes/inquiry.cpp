#include "datinfo/processes/inquiry.hpp"

#include <poll.h>

#include "common/sys/net/unix_socket.hpp"
#include "common/util/error.hpp"
#include "dapl/status/wire.hpp"
#include "datinfo/processes/namespaces.hpp"

namespace dapl::datinfo {

Inquiry::Inquiry(const ProcessFacts& process, std::string socket_name, std::chrono::seconds timeout)
    : process_(process.id),
      socket_name_(std::move(socket_name)),
      timeout_(timeout),
      socket_(socket_beside(process)) {}

void Inquiry::run(std::span<Inquiry> inquiries) {
  constexpr int tick_ms = 50;  // Nothing tells that a process has exited, or has room for a request again.
  std::vector<char> buffer(status::max_answer_size);
  std::vector<pollfd> awaited;
  do {
    const bool all_are_silent = !awaited.empty() && poll(awaited.data(), awaited.size(), tick_ms) == 0;
    awaited.clear();
    for (Inquiry& inquiry : inquiries) {
      if (inquiry.is_under_way()) inquiry.advance(buffer, all_are_silent);
      if (inquiry.is_under_way())
        awaited.push_back({.fd = inquiry.socket_.get(), .events = POLLIN, .revents = 0});
    }
  } while (!awaited.empty());
}

void Inquiry::advance(std::span<char> buffer, bool all_are_silent) {
  const Clock::time_point now =
      Clock::now();  // First, so that a pause of ours does not make the answer late.
  const std::optional<unix_socket::Datagram> answer = unix_socket::receive_datagram(socket_, buffer);
  if (answer && answer->process == process_) {
    state_ = take_answer(answer->bytes);
    deadline_.reset();
  }
  if (state_ == State::unsent) state_ = send_request();
  if (is_under_way() && all_are_silent && !facts_of(process_)) state_ = State::closed;
  if (!deadline_) deadline_ = now + timeout_;
  if (is_under_way() && now >= *deadline_) state_ = State::timed_out;
}

Inquiry::State Inquiry::send_request() {
  const status::Record record = cursor_;
  const std::string request = status::encode({&record, 1});
  if (unix_socket::send_datagram(socket_, request, unix_socket::AbstractAddress(socket_name_)) >= 0)
    return State::unanswered;
  if (errno == EAGAIN) return State::unsent;
  return errno == ECONNREFUSED ? State::closed : fail(os_error("ask it").what());
}

Inquiry::State Inquiry::fail(std::string cause) {
  failure_ = std::move(cause);
  return State::failed;
}

Inquiry::State Inquiry::take_answer(std::string_view datagram) {
  constexpr std::size_t most_objects = std::size_t{1} << 20;
  constexpr const char* malformed = "its answer is malformed";
  auto records = status::decode(datagram);
  if (!records) return fail(malformed);
  for (status::Record& record : *records) {
    if (auto* ia = std::get_if<status::Ia>(&record)) {
      ias_.push_back({socket_name_, std::move(*ia)});
    } else if (ias_.empty() || ++answered_objects_ > most_objects) {
      return fail(malformed);
    } else if (auto* listener = std::get_if<status::Listener>(&record)) {
      ias_.back().listeners.push_back(std::move(*listener));
    } else if (auto* connection = std::get_if<status::Connection>(&record)) {
      ias_.back().connections.push_back({std::move(*connection), Clock::now()});
    } else {
      cursor_ = std::get<status::Cursor>(record);
      return State::unsent;
    }
  }
  return State::answered;
}

}  // namespace dapl::datinfo
