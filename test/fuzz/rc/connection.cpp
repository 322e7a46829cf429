#include "test/fuzz/rc/connection.hpp"

namespace dapl::fuzz {
namespace {

using RecvLimit = soft::RcProtocol::RecvLimit;
using Ends = std::array<End, 2>;

/// Returns whether anything moved.
bool take_round(Medium& medium, Ends& ends) {
  bool moved = false;
  for (End& end : ends) {
    moved = medium.deliver() || moved;
    moved = end.progress(RecvLimit::all) || moved;
  }
  return moved;
}

/// Returns whether the step was an honest one.
bool take_step(Medium& medium, Ends& ends, Input& input) {
  const std::uint32_t choice = input.up_to(31);
  const std::size_t number = choice % 2;
  End& end = ends.at(number);
  switch (choice / 2) {
    case 0:
      medium.damage(number, input);
      return false;
    case 1:
      end.forge_frame(input);
      return false;
    case 2:
      end.deregister_any(input);
      break;
    case 3:
      end.progress(input.flag() ? RecvLimit::one : RecvLimit::few);
      break;
    case 4:
      end.progress(RecvLimit::all);
      break;
    case 5:
      end.post_roomy_receives();
      break;
    case 6:
      end.post_any_receive(input);
      break;
    case 7:
    case 8:
      medium.stir(number, input);
      break;
    case 9:
    case 10:
      take_round(medium, ends);
      break;
    case 11:
      end.lose_shared_receives();
      break;
    default:
      end.post_any_request(input);
  }
  return true;
}

void settle(Medium& medium, Ends& ends) {
  constexpr int most_rounds = 10'000;
  for (End& end : ends) end.post_marker();
  // What is written in one round may be read only in the next.
  for (int round = 0, idle_rounds = 0; idle_rounds < 2; ++round) {
    expect(round < most_rounds, "two ends fall silent");
    for (End& end : ends) end.post_roomy_receives();
    idle_rounds = take_round(medium, ends) ? 0 : idle_rounds + 1;
  }
}

void check_delivery(const End& end, const End& peer) {
  expect(end.cause().find("protocol") == std::string_view::npos &&
             end.cause().find("damaged") == std::string_view::npos,
         "an honest peer is not taken for a broken one");
  expect(!end.running() || !peer.running() || !end.has_requests(), "no request is stuck");
  expect(std::ranges::mismatch(end.received(), peer.sent()).in1 == end.received().end(),
         "messages arrive in order, with their lengths");
}

}  // namespace

void run_connection(Medium& medium, Input& input) {
  Ends ends{End(1, input), End(2, input)};
  medium.connect(0, ends[0], ends[1]);
  medium.connect(1, ends[1], ends[0]);

  bool honest = true;
  while (!input.empty() && (ends[0].running() || ends[1].running()))
    honest = take_step(medium, ends, input) && honest;
  settle(medium, ends);
  if (honest) {
    check_delivery(ends[0], ends[1]);
    check_delivery(ends[1], ends[0]);
  }
  for (End& end : ends) end.stop();
}

}  // namespace dapl::fuzz
