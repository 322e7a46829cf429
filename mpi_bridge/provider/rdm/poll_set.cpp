#include "mpi_bridge/provider/rdm/poll_set.hpp"

namespace dapl::bridge::rdm {
namespace {

constinit fi_ops_poll poll_operations = table<fi_ops_poll>([](fi_ops_poll& ops) {
  ops.poll = [](fid_poll* set, void** contexts, int count) {
    return PollSet::of(set).poll({contexts, static_cast<std::size_t>(std::max(count, 0))});
  };
  ops.poll_add = [](fid_poll* set, fid_t member, std::uint64_t) {
    return at_boundary([&] { PollSet::of(set).add(member); });
  };
  ops.poll_del = [](fid_poll* set, fid_t member, std::uint64_t) {
    return at_boundary([&] { PollSet::of(set).remove(member); });
  };
});

}  // namespace

PollSet::PollSet(Domain& domain, const fi_poll_attr& attributes) : Object(nullptr), domain_(&domain) {
  require(attributes.flags == 0, FI_EBADFLAGS, "a poll set takes no flags");
  ops = &poll_operations;
}

void PollSet::add(fid_t member) {
  Member added;
  if (CompletionQueue::is(member) && &CompletionQueue::of(member).domain() == domain_.get())
    added.queue = UseRef(&CompletionQueue::of(member));
  if (Counter::is(member) && &Counter::of(member).domain() == domain_.get())
    added.counter = UseRef(&Counter::of(member));
  require(added.queue || added.counter, FI_EINVAL,
          "a poll set takes its domain's completion queues and counters");
  const std::lock_guard guard(domain_->engine().lock());
  members_.try_emplace(member, std::move(added));
}

void PollSet::remove(fid_t member) {
  const std::lock_guard guard(domain_->engine().lock());
  require(members_.erase(member) == 1, FI_EINVAL, "the object is not in the poll set");
}

int PollSet::poll(std::span<void*> contexts) noexcept {
  const std::lock_guard guard(domain_->engine().lock());
  domain_->engine().progress();
  std::size_t count = 0;
  for (auto& [handle, member] : members_) {
    if (count == contexts.size()) break;
    if (member.queue
            ? member.queue->has_entries()
            : std::exchange(member.last_polled, member.counter->values()) != member.counter->values())
      contexts[count++] = handle->context;
  }
  return static_cast<int>(count);
}

}  // namespace dapl::bridge::rdm
