#include "dapltest/performance/credits.hpp"

#include "test/support/catch.hpp"

namespace dapltest {
namespace {

/// Whether the rules hold once `received` messages have come, and every credit that is due has been returned.
bool is_sound(std::uint32_t messages, std::uint32_t window, std::uint32_t received) {
  const Credits credits(messages, window);
  const std::uint64_t due = credits.due_after(received);
  const std::uint64_t allowed = credits.sends_allowed_by(due);
  const bool is_over = received == messages;

  const bool every_send_finds_a_receive = allowed <= received + window && allowed <= messages;
  const bool sender_can_go_on = is_over || allowed > received;
  const bool last_credit_proves_delivery = (due == credits.total()) == is_over;
  const bool credits_fit_their_queue = credits.due_after(allowed) - due <= Credits::max_in_flight;
  return every_send_finds_a_receive && sender_can_go_on && last_credit_proves_delivery &&
         credits_fit_their_queue;
}

}  // namespace

TEST_CASE("credits neither overrun the receiver nor starve the sender, and the last means delivery") {
  for (std::uint32_t messages = 1; messages <= 30; ++messages) {
    for (std::uint32_t window = 1; window <= messages; ++window) {
      for (std::uint32_t received = 0; received <= messages; ++received) {
        if (!is_sound(messages, window, received))
          FAIL(received << " of " << messages << " messages, with a window of " << window);
      }
    }
  }
  CHECK(Credits(0xffffffff, 1024).sends_allowed_by(1U << 24U) == 0xffffffff);
}

}  // namespace dapltest
