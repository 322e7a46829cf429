#include "mpi_bridge/provider/rdm/engine.hpp"

#include "common/sys/membarrier.hpp"

namespace dapl::bridge::rdm {
namespace {

constexpr unsigned max_batch = 32;

}  // namespace

Engine::Engine(const bridge::Domain& domain)
    : domain_(domain),
      completions_(domain.fabric(), 2048, DAT_EVD_DTO_FLAG, FI_WAIT_FD),
      buffers_(domain),
      large_slabs_(domain) {
  if (membarrier::register_process()) lock_.allow_bias();
}

Engine::Reservation::Reservation(Engine& engine, std::size_t cqes) : engine_(engine), cqes_(cqes) {
  engine.completions_.make_room(engine.reserved_ + cqes);
  engine.reserved_ += cqes;
}

[[gnu::always_inline]] inline Engine::Taken Engine::take() noexcept {
  finish_receive();
  DAT_EVENT event;
  if (!completions_.take(event)) return Taken::nothing;
  const DAT_DTO_COMPLETION_EVENT_DATA& completion = event.event_data.dto_completion_event_data;
  Client& client = *reinterpret_cast<Client*>(completion.user_cookie.as_64 & ~std::uint64_t{1});
  if ((completion.user_cookie.as_64 & 1U) == 0) {
    client.on_request_completion(completion.status);
    return Taken::request;
  }
  client.on_receive_completion(completion.status, completion.transfered_length);
  last_receiver_ = &client;
  return Taken::receive;
}

bool Engine::poll_one() noexcept { return take() != Taken::nothing; }

// Polling for a second message would delay the first, over TCP by a system call. So a call takes more than
// one only while they keep coming.
void Engine::progress() noexcept {
  unsigned receives = 0;
  for (unsigned taken = 0; receives < batch_ && taken < 2 * max_batch; ++taken) {
    const Taken what = take();
    if (what == Taken::nothing) {
      batch_ = 1;
      return;
    }
    if (what == Taken::receive) ++receives;
  }
  batch_ = std::min(2 * batch_, max_batch);
}

bool Engine::arm() {
  const auto has_more = [this] {
    for (unsigned taken = 0; taken < 2 * max_batch; ++taken) {
      if (!poll_one()) return false;
    }
    return true;
  };
  if (completions_.try_wait(has_more) == 0) return true;
  completions_.wake();  // This thread has taken the trigger, and may not come back for the rest.
  return false;
}

}  // namespace dapl::bridge::rdm
