// Threads, and programs that sleep.

#include <poll.h>

#include <future>

#include "test/mpi/rdm/node.hpp"

namespace dapl::test {
namespace {

NodeOptions with_automatic_progress() {
  NodeOptions options;
  options.hints->domain_attr->data_progress = FI_PROGRESS_AUTO;
  return options;
}

ssize_t sleep_for_entry(const Node& node, int milliseconds = wait_limit_ms) {
  fi_cq_tagged_entry entry{};
  return fi_cq_sread(node.completions.get(), &entry, 1, nullptr, milliseconds);
}

}  // namespace

TEST_CASE("an offer has the kind of progress that was asked for") {
  const Info hints = GENERATE(true, false) ? rdm_hints() : good_hints();
  for (const fi_progress progress : {FI_PROGRESS_MANUAL, FI_PROGRESS_AUTO}) {
    hints->domain_attr->control_progress = hints->domain_attr->data_progress = progress;
    const Info offer = offer_for(*hints);
    REQUIRE(offer);
    CHECK(std::string(offer->fabric_attr->prov_name) == "dapl");
    CHECK(
        (offer->domain_attr->control_progress == progress && offer->domain_attr->data_progress == progress));
  }
}

TEST_CASE("with automatic progress, a long message reaches a peer that makes no call", "[rdm]") {
  const Node sender;
  const Node receiver(with_automatic_progress());
  const std::string sent = pattern_of(100'000);
  std::string taken(sent.size(), '\0');
  receiver.receive(taken);
  sender.send(receiver, sent);
  REQUIRE(sleep_for_entry(sender) == 1);
  REQUIRE(sleep_for_entry(receiver) == 1);
  CHECK((taken == sent));
}

TEST_CASE("a connectionless queue's descriptor is quiet after fi_trywait, and readable for a message",
          "[rdm]") {
  Node sender;
  Node receiver;
  sender.synchronise_with(receiver);
  pollfd watched{-1, POLLIN, 0};
  fid_t queue = &receiver.completions->fid;
  REQUIRE(fi_control(queue, FI_GETWAIT, &watched.fd) == 0);
  std::string taken;
  receiver.receive(taken);
  progress_until(
      [&] { return fi_trywait(receiver.fabric.get(), &queue, 1) == 0 && poll(&watched, 1, 0) == 0; });
  sender.send(receiver, taken);
  CHECK(poll(&watched, 1, wait_limit_ms) == 1);
  CHECK(receiver.next_success().op_context == &taken);
}

TEST_CASE("a poll set names the queue that has an entry, and a counter once for each change", "[rdm]") {
  Node node({.counted = FI_RECV});
  fi_poll_attr attributes{};
  const auto set = opened<fid_poll>(
      [&](auto made) { return node.domain->ops->poll_open(node.domain.get(), &attributes, made); });
  for (fid_t member : {&node.completions->fid, &node.counter->fid})
    REQUIRE(set->ops->poll_add(set.get(), member, 0) == 0);
  CHECK(set->ops->poll_add(set.get(), &node.addresses->fid, 0) == -FI_EINVAL);
  std::array<void*, 3> contexts{};
  const auto count_ready = [&] { return set->ops->poll(set.get(), contexts.data(), contexts.size()); };
  CHECK(count_ready() == 0);
  std::string taken;
  node.receive(taken);
  REQUIRE(fi_cancel(&node.endpoint->fid, &taken) == 0);
  CHECK(count_ready() == 2);
  CHECK(count_ready() == 1);
  REQUIRE(set->ops->poll_del(set.get(), &node.completions->fid, 0) == 0);
  CHECK(count_ready() == 0);
}

TEST_CASE("a signal, or another thread's cancel, ends a wait that has no time limit", "[rdm]") {
  const Node node;
  std::string taken;
  auto waiter = std::async(std::launch::async, [&] { return sleep_for_entry(node, -1); });
  REQUIRE(fi_cq_signal(node.completions.get()) == 0);
  CHECK(waiter.get() == -FI_EAGAIN);
  node.receive(taken);
  waiter = std::async(std::launch::async, [&] { return sleep_for_entry(node, -1); });
  REQUIRE(fi_cancel(&node.endpoint->fid, &taken) == 0);
  CHECK(waiter.get() == -FI_EAVAIL);
}

TEST_CASE("several threads post on one connectionless endpoint, and sleep on its queue", "[rdm]") {
  constexpr std::size_t threads = 3;
  constexpr std::size_t messages = 40;
  Node node;
  node.synchronise_with(node);
  const fi_addr_t self = node.address_of(node);
  std::vector<std::string> sent;
  std::vector<std::string> taken;
  for (std::size_t number = 0; number < threads * messages; ++number) {
    sent.push_back(pattern_of(number * 200, number));
    taken.emplace_back(number * 200, '\0');
  }
  const auto work = [&](std::size_t first) {
    for (std::size_t tag = first; tag < first + messages; ++tag) {
      if (fi_tsend(node.ep(), sent[tag].data(), sent[tag].size(), nullptr, self, tag, nullptr) != 0 ||
          fi_trecv(node.ep(), taken[tag].data(), taken[tag].size(), nullptr, self, tag, 0, nullptr) != 0 ||
          sleep_for_entry(node) != 1 || sleep_for_entry(node) != 1)
        return false;
    }
    return true;
  };
  std::vector<std::future<bool>> workers;
  for (std::size_t thread = 0; thread < threads; ++thread)
    workers.push_back(std::async(std::launch::async, work, thread * messages));
  for (auto& worker : workers) CHECK(worker.get());
  CHECK((taken == sent));
}

}  // namespace dapl::test
