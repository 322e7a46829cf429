#include "provider_scm/ia_address.hpp"

#include "common/util/error.hpp"
#include "common/util/settings.hpp"
#include "common/util/words.hpp"
#include "provider_scm/reachable_address.hpp"

namespace dapl::scm {
namespace {

/// The best of `list`, where `automatic` resolves the item "auto".
AddressChoice choose(std::string_view list, std::string_view origin,
                     const std::function<AddressChoice()>& automatic) {
  const auto match = [&](const AddressPattern& pattern) {
    if (lower_case(pattern.text) == "auto") return AddressChoices{automatic()};
    if (pattern.address && pattern.address->is_link_local()) {
      throw Error(failure(DAT_INVALID_PARAMETER),
                  text("scm cannot take the link-local {}, whose zone means nothing to a peer", pattern.text),
                  FailureCause::bad_device_string);
    }
    return addresses_matching(pattern, origin);
  };
  return addresses_in_list(list, match).front();
}

AddressChoice by_routes(Preference preference) {
  if (auto choice = reachable_address(preference)) return std::move(*choice);
  constexpr DAT_RETURN code = failure(DAT_INVALID_ADDRESS);
  constexpr const char* cause = "no network interface but the loopback has an address";
  // On verbs the device is there, so the failure is logged.
  if (preference == Preference::first_interface) throw Error(code, cause, FailureCause::no_address);
  throw Error::quiet(code, cause, FailureCause::no_address);
}

AddressChoice main_address(Preference preference) {
  const auto list = setting::scm_netdev.raw();
  if (!list) return by_routes(preference);
  try {
    return choose(*list, setting::scm_netdev.name(), [&] { return by_routes(preference); });
  } catch (const Error& error) {
    if (error.failure_cause() == FailureCause::shortage) throw;
    throw Error(error.code(), text("{}: {}", setting::scm_netdev.name(), error.what()),
                FailureCause::bad_setting);
  }
}

}  // namespace

AddressChoice address_for_verbs() { return main_address(Preference::first_interface); }

AddressChoice address_for_soft(const std::string& list) {
  return choose(list, "the device string", [] { return main_address(Preference::default_route); });
}

}  // namespace dapl::scm
