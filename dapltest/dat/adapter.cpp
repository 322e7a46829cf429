#include "dapltest/dat/adapter.hpp"

#include <algorithm>
#include <iterator>
#include <span>
#include <utility>
#include <vector>

namespace dapltest {
namespace {

std::vector<DAT_PROVIDER_INFO> list_entries() {
  constexpr std::string_view action = "list the entries of dat.conf";
  DAT_COUNT count = 0;
  // A capacity of 0 gives DAT_INVALID_PARAMETER, but sets the count.
  const DAT_RETURN counted = dat_registry_list_providers(0, &count, nullptr);
  if (DAT_GET_TYPE(counted) != DAT_INVALID_PARAMETER) check(counted, action);
  if (count <= 0) return {};

  std::vector<DAT_PROVIDER_INFO> entries(static_cast<std::size_t>(count));
  std::vector<DAT_PROVIDER_INFO*> slots;
  slots.reserve(entries.size());
  for (DAT_PROVIDER_INFO& entry : entries) slots.push_back(&entry);
  check(dat_registry_list_providers(count, &count, slots.data()), action);
  entries.resize(static_cast<std::size_t>(count));
  return entries;
}

}  // namespace

Adapter::Adapter(std::string entry) : entry_(std::move(entry)), ia_(open_ia(entry_)) {
  check(dat_ia_query(handle(), &async_events_, DAT_IA_FIELD_ALL, &attributes_, 0, nullptr),
        text("query {}", entry_));
}

Adapter Adapter::open(const std::string& entry) {
  if (!entry.empty()) return Adapter(entry);

  std::optional<CallFailure> first_failure;
  for (const DAT_PROVIDER_INFO& candidate : list_entries()) {
    try {
      return Adapter(std::data(candidate.ia_name));
    } catch (const CallFailure& failure) {
      if (!first_failure) first_failure = failure;
    }
  }
  if (!first_failure) throw Failure("DAT_PROVIDER_NOT_FOUND", "dat.conf is missing or has no entries");
  throw Failure(name_of_return(first_failure->code()),
                text("no entry of dat.conf opens; for the first one, {}", first_failure->what()));
}

bool Adapter::has_extension(std::string_view attribute) const {
  DAT_EVD_HANDLE async_events = nullptr;
  DAT_PROVIDER_ATTR provider{};
  check(dat_ia_query(handle(), &async_events, 0, nullptr, DAT_PROVIDER_FIELD_ALL, &provider),
        text("query {}", entry_));
  const std::span named(provider.provider_specific_attr,
                        static_cast<std::size_t>(provider.num_provider_specific_attr));
  return std::any_of(named.begin(), named.end(), [attribute](const DAT_NAMED_ATTR& each) {
    return each.name == attribute && std::string_view(each.value) == "TRUE";
  });
}

std::optional<DAT_EVENT_NUMBER> Adapter::take_async_event() {
  DAT_EVENT event{};
  if (dat_evd_dequeue(async_events_, &event) != DAT_SUCCESS) return std::nullopt;
  return event.event_number;
}

void Adapter::close() {
  check(dat_ia_close(handle(), DAT_CLOSE_GRACEFUL_FLAG), text("close {}", entry_));
  static_cast<void>(ia_.release());
}

}  // namespace dapltest
