#include "common/sys/net/address_list.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <iterator>
#include <tuple>

#include "common/util/error.hpp"
#include "common/util/number.hpp"
#include "common/util/words.hpp"

namespace dapl {
namespace {

constexpr DAT_RETURN no_match = failure(DAT_INVALID_ADDRESS);

Error malformed(std::string_view value, std::string_view fault) {
  return {failure(DAT_INVALID_PARAMETER), text("\"{}\" {}", printable(std::string(value)), fault),
          FailureCause::bad_device_string};
}

/// The resolver alone would take "10.1" for 10.0.0.1, and "010" for 8.
std::optional<SocketAddress> strict_address(const std::string& word) {
  in_addr ipv4{};
  if (word.find(':') == std::string::npos && inet_pton(AF_INET, word.c_str(), &ipv4) != 1)
    return std::nullopt;
  return SocketAddress::parse(word);
}

Subnet parse_subnet(const std::string& word) {
  const std::size_t slash = word.find('/');
  const auto address = strict_address(word.substr(0, slash));
  if (!address) throw malformed(word, "is no subnet: one is written as 10.1.0.0/16 or 2001:db8::/64");
  const unsigned longest = address->family() == AF_INET ? 32 : 128;
  const auto length = number_in<unsigned>(word.substr(slash + 1));
  if (!length || *length > longest)
    throw malformed(word, text("is no subnet: its prefix length must be from 0 to {}", longest));
  return {*address, *length};
}

AddressPattern parse_pattern(const std::string& word) {
  if (word.find('/') != std::string::npos) return {.text = word, .subnet = parse_subnet(word)};
  if (const auto address = strict_address(word)) return {.text = word, .address = address};
  // An alias such as "ib0:1" has one colon.
  if (word.find_first_not_of("0123456789.") == std::string::npos || std::ranges::count(word, ':') > 1)
    throw malformed(word, "is neither an IPv4 nor an IPv6 address");
  return {.text = word};
}

std::vector<AddressPattern> parse_list(std::string_view list) {
  std::vector<AddressPattern> patterns;
  for (std::size_t start = 0; start <= list.size();) {
    const std::size_t end = std::min(list.find(',', start), list.size());
    const auto words = words_of(list.substr(start, end - start));
    if (words.empty()) throw malformed(list, "has an empty item");
    if (words.size() > 1) throw malformed(list, "needs commas between its items");
    patterns.push_back(parse_pattern(words.front()));
    start = end + 1;
  }
  return patterns;
}

bool matches(const AddressPattern& pattern, const InterfaceAddress& own) {
  if (pattern.subnet) return pattern.subnet->contains(own.address);
  if (!pattern.address) return own.label == pattern.text;
  // All of an IPv4 subnet on the loopback is this host's.
  if (own.interface.loopback && own.address.family() == AF_INET)
    return own.subnet().contains(*pattern.address);
  return own.address.as_ipv6() == pattern.address->as_ipv6();
}

/// `unusable` are the addresses that match.
Error why_no_match(const AddressPattern& pattern, const std::vector<InterfaceAddress>& unusable) {
  const auto tentative = std::ranges::find_if(
      unusable, [](const InterfaceAddress& one) { return one.tentative && !one.address.is_link_local(); });
  if (tentative != unusable.end()) {
    return {no_match,
            text("{} of the interface {} is tentative: duplicate address detection has not passed it",
                 tentative->address, tentative->label),
            FailureCause::no_address};
  }
  const std::string_view exception = unusable.empty() ? "" : " but a link-local one";
  if (pattern.is_name() && interface_exists(pattern.text))
    return {no_match, text("the interface {} has no address{}", pattern.text, exception),
            FailureCause::no_address};
  return Error::quiet(no_match,
                      pattern.address  ? text("{} is not an address of this host", pattern.text)
                      : pattern.subnet ? text("this host has no address in {}{}", pattern.text, exception)
                                       : text("the interface {} does not exist", pattern.text),
                      FailureCause::no_interface);
}

}  // namespace

AddressChoices addresses_matching(const AddressPattern& pattern, std::string_view origin) {
  std::vector<InterfaceAddress> usable;
  std::vector<InterfaceAddress> unusable;
  for (InterfaceAddress& own : interface_addresses()) {
    if (!matches(pattern, own)) continue;
    // Every interface has a link-local address, which tells nothing of whether it is set up.
    const bool counts = !own.tentative && (pattern.address || !own.address.is_link_local());
    (counts ? usable : unusable).push_back(std::move(own));
  }
  if (usable.empty()) throw why_no_match(pattern, unusable);
  std::ranges::stable_sort(usable, {}, [](const InterfaceAddress& own) {
    return std::tuple(own.interface.loopback, own.interface.host_only, own.address.family() != AF_INET,
                      own.secondary);
  });

  AddressChoices choices;
  for (const InterfaceAddress& own : usable) {
    choices.push_back(
        {pattern.address.value_or(own.address), own.interface, text("{} names {}", origin, pattern.text)});
  }
  return choices;
}

AddressChoices addresses_in_list(std::string_view list,
                                 const std::function<AddressChoices(const AddressPattern&)>& match) {
  AddressChoices choices;
  std::vector<Error> failures;
  for (const AddressPattern& pattern : parse_list(list)) {
    try {
      std::ranges::move(match(pattern), std::back_inserter(choices));
    } catch (const Error& error) {
      if (error.code() != no_match || error.failure_cause() == FailureCause::bad_setting) throw;
      failures.push_back(error);
    }
  }
  if (choices.empty()) {
    std::vector<std::string> causes;
    causes.reserve(failures.size());
    for (const Error& error : failures) causes.emplace_back(error.what());
    // An item that is absent says less than one that is there and does not work.
    const auto logged = std::ranges::find(failures, Log::errors, &Error::log_kind);
    if (logged != failures.end()) throw Error(no_match, joined(causes, "; "), logged->failure_cause());
    throw Error::quiet(no_match, joined(causes, "; "), failures.front().failure_cause());
  }

  const std::string first = choices.front().interface.name;
  const auto fault = [](const AddressChoice& choice) {
    return choice.interface.has_carrier ? 0 : choice.interface.up ? 1 : 2;
  };
  const int fault_of_first = fault(choices.front());
  for (AddressChoice& choice : choices) {
    if (fault(choice) < fault_of_first)
      choice.reason += text("; {}{}", first, fault_of_first == 1 ? " has no carrier" : " is down");
  }
  std::ranges::stable_sort(choices, {}, fault);
  return choices;
}

}  // namespace dapl
