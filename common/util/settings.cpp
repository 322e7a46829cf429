#include "common/util/settings.hpp"

#include <strings.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>

#include "common/util/log.hpp"
#include "common/util/number.hpp"
#include "common/util/private_exports.hpp"

namespace dapl {
namespace {

const auto report_in_registry = private_export<void()>("dapl_report_bad_settings");

}  // namespace

std::optional<std::string_view> Setting::raw() const noexcept {
  const char* value = secure_getenv(name_);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

Setting::Description Setting::describe() const {
  return {.fallback = {}, .range = {}, .used = std::string(raw().value_or("")), .is_bad = false};
}

std::optional<std::string> Setting::complaint() const {
  if (!raw()) return std::nullopt;
  const Description now = describe();
  if (!now.is_bad) return std::nullopt;
  return text("{} is \"{}\" but should be {}; using {}", name_, raw().value_or(""), now.range, now.used);
}

std::optional<long long> NumberSetting::parsed() const noexcept {
  const auto value = raw();
  if (!value) return std::nullopt;
  char* end = nullptr;
  const long long number = std::strtoll(value->data(), &end, 0);
  const bool only_blanks_follow =
      std::string_view(end).find_first_not_of(" \t\r\n") == std::string_view::npos;
  if (end == value->data() || !only_blanks_follow) return std::nullopt;
  return number;
}

std::uint32_t NumberSetting::get() const noexcept {
  const long long wanted = parsed().value_or(fallback_);
  const auto nearest = static_cast<std::uint32_t>(std::clamp<long long>(wanted, range_.min, range_.max));
  return range_.is_bits && nearest != wanted ? fallback_ : nearest;
}

Setting::Description NumberSetting::describe() const {
  const auto written = [this](std::uint32_t number) {
    return range_.is_bits ? text("{:#x}", number) : text("{}", number);
  };
  return {.fallback = written(fallback_),
          .range = text("{} to {}", written(range_.min), written(range_.max)),
          .used = written(get()),
          .is_bad = raw() && parsed() != get()};
}

Setting::Description OptionalSetting::describe() const {
  Description description = NumberSetting::describe();
  description.fallback.clear();
  if (!raw()) description.used.clear();
  return description;
}

bool NumberOrAutoSetting::is_auto() const noexcept {
  return strcasecmp(raw().value_or("").data(), "auto") == 0;
}

Setting::Description NumberOrAutoSetting::describe() const {
  Description description = NumberSetting::describe();
  description.range += ", or auto";
  if (is_auto()) {
    description.used = "auto";
    description.is_bad = false;
  }
  return description;
}

std::optional<std::string_view> ChoiceSetting::chosen() const {
  const std::string_view value = raw().value_or("");
  for (std::size_t start = 0; start < choices_.size();) {
    const std::string_view choice = choices_.substr(start, choices_.find('|', start) - start);
    if (choice.size() == value.size() && strncasecmp(choice.data(), value.data(), choice.size()) == 0) {
      return choice;
    }
    start += choice.size() + 1;
  }
  return std::nullopt;
}

Setting::Description ChoiceSetting::describe() const {
  return {.fallback = std::string(fallback()),
          .range = std::string(choices_),
          .used = std::string(get()),
          .is_bad = raw() && !chosen()};
}

std::optional<PortRangeSetting::Ports> PortRangeSetting::parse(std::string_view text) noexcept {
  const auto port_in = [](std::string_view digits) { return number_in<std::uint16_t>(digits).value_or(0); };
  text = text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
  const std::size_t dash = text.find('-');
  const std::uint16_t first = port_in(text.substr(0, dash));
  const std::uint16_t last = dash == std::string_view::npos ? first : port_in(text.substr(dash + 1));
  if (first == 0 || first > last) return std::nullopt;
  return Ports{first, last};
}

std::optional<PortRangeSetting::Ports> PortRangeSetting::get() const noexcept {
  constexpr std::uint16_t first_unprivileged = 1024;
  const auto ports = parse(raw().value_or(""));
  return ports && ports->first >= first_unprivileged ? ports : std::nullopt;
}

Setting::Description PortRangeSetting::describe() const {
  const auto ports = get();
  constexpr const char* fallback = "ip_local_port_range";
  return {.fallback = fallback,
          .range = "FIRST-LAST within 1024-65535",
          .used = ports ? text("{}-{}", ports->first, ports->last) : fallback,
          .is_bad = raw() && !ports};
}

void report_bad_settings_here() {
  static constinit std::array<std::atomic<bool>, setting::all.size()> reported{};
  for (std::size_t i = 0; i < setting::all.size(); ++i) {
    const auto complaint = setting::all.at(i)->complaint();
    if (complaint && !reported.at(i).exchange(true))
      Log::for_provider().write(Log::warnings, "{}", *complaint);
  }
}

void report_bad_settings() {
  report_in_registry != nullptr ? report_in_registry() : report_bad_settings_here();
}

}  // namespace dapl
