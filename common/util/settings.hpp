#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

/// Every environment variable that dapl reads. A set-uid program sees none of them.
namespace dapl {

/// What all settings have; by itself, one that takes any text. An empty value counts as unset.
class Setting {
 public:
  /// In words, for people. What does not apply is empty.
  struct Description {
    std::string fallback;
    std::string range;
    std::string used;
    bool is_bad;  ///< The variable is set, but not to what is used.
  };

  constexpr Setting(const char* name, const char* help) : name_(name), help_(help) {}

  [[nodiscard]] const char* name() const { return name_; }
  [[nodiscard]] const char* help() const { return help_; }
  [[nodiscard]] std::optional<std::string_view> raw() const noexcept;
  [[nodiscard]] virtual Description describe() const;
  /// What is wrong with the present value, and what is used instead.
  [[nodiscard]] std::optional<std::string> complaint() const;

 private:
  const char* name_;
  const char* help_;
};

/// A number in C syntax. One out of range is clamped; other text gives the default.
class NumberSetting : public Setting {
 public:
  struct Range {
    std::uint32_t min;
    std::uint32_t max;
    bool is_bits = false;  ///< A mask or a key, which has no nearest value: out of range gives the default.
  };
  constexpr NumberSetting(const char* name, Range range, std::uint32_t fallback, const char* help)
      : Setting(name, help), range_(range), fallback_(fallback) {}

  [[nodiscard]] std::uint32_t get() const noexcept;
  [[nodiscard]] Description describe() const override;

 private:
  [[nodiscard]] std::optional<long long> parsed() const noexcept;

  Range range_;
  std::uint32_t fallback_;
};

/// A number without which the code decides for itself.
class OptionalSetting : public NumberSetting {
 public:
  using NumberSetting::NumberSetting;

  [[nodiscard]] Description describe() const override;
};

/// A number; or "auto", in any letter case, for which `get` gives the default.
class NumberOrAutoSetting : public NumberSetting {
 public:
  using NumberSetting::NumberSetting;

  [[nodiscard]] bool is_auto() const noexcept;
  [[nodiscard]] Description describe() const override;
};

/// One of the words in `choices`, written "a|b|c", in any letter case. The first is the default.
class ChoiceSetting : public Setting {
 public:
  constexpr ChoiceSetting(const char* name, std::string_view choices, const char* help)
      : Setting(name, help), choices_(choices) {}

  [[nodiscard]] std::string_view get() const { return chosen().value_or(fallback()); }
  [[nodiscard]] Description describe() const override;

 private:
  [[nodiscard]] std::string_view fallback() const { return choices_.substr(0, choices_.find('|')); }
  [[nodiscard]] std::optional<std::string_view> chosen() const;

  std::string_view choices_;
};

/// Ports, written "FIRST-LAST" in decimal, or a single one. Other text counts as unset.
class PortRangeSetting : public Setting {
 public:
  struct Ports {
    std::uint16_t first;
    std::uint16_t last;
  };
  using Setting::Setting;

  /// The kernel writes ranges of ports alike.
  static std::optional<Ports> parse(std::string_view text) noexcept;
  [[nodiscard]] std::optional<Ports> get() const noexcept;
  [[nodiscard]] Description describe() const override;
};

/// Logs each setting's complaint, once in the life of the process. libdat2 keeps track for all providers.
void report_bad_settings();
/// As report_bad_settings, keeping track in the caller's own library.
void report_bad_settings_here();

namespace setting {

constexpr NumberSetting::Range any{0, UINT32_MAX};
constexpr NumberSetting::Range mask{0, UINT32_MAX, true};

// clang-format off
inline constinit const Setting       conf_path                {"DAT_OVERRIDE", "Path of dat.conf"};
inline constinit const NumberSetting registry_log_kinds       {"DAT_DBG_TYPE", mask, 0x1, "What the registry logs: 0x1 faults, 0x2 absent entries, 0x4 each step"};
inline constinit const NumberSetting registry_log_destinations{"DAT_DBG_DEST", mask, 0x1, "Where the registry logs: 0x1 standard error, 0x2 syslog"};
inline constinit const NumberSetting log_kinds                {"DAPL_DBG_TYPE", mask, 0x3, "What the providers log: 0x1 errors, 0x2 warnings, 0x8 connections, 0x20 devices"};
inline constinit const NumberSetting more_log_kinds           {"DAPL_DBG_LEVEL", mask, 0, "Bits added to DAPL_DBG_TYPE"};
inline constinit const NumberSetting log_destinations         {"DAPL_DBG_DEST", mask, 0x1, "Where the providers log: 0x1 standard error, 0x2 syslog"};

constexpr std::uint32_t greatest_inline = 1024;
inline constinit const NumberSetting max_inline    {"DAPL_MAX_INLINE", {0, greatest_inline}, 200, "Largest send or write whose buffer is free once it is posted"};
inline constinit const NumberSetting max_depth     {"DAPL_WR_MAX", {1, 32768}, 32768, "Most requests or receives on an endpoint"};
inline constinit const ChoiceSetting soft_link     {"DAPL_SOFT_LINK", "auto|ring|tcp", "How the software device moves data"};
inline constinit const Setting       scm_netdev    {"DAPL_SCM_NETDEV", "Interfaces, addresses or subnets, with commas: an scm adapter takes its address from the first that is live"};
inline constinit const PortRangeSetting port_range {"DAPL_PORT_RANGE", "Ports of datagram endpoints on the software device, and of listeners whose qualifier the provider picks"};
inline constinit const NumberSetting handshake_timeout{"DAPL_SCM_HANDSHAKE_TIMEOUT_MS", {1, 3600000}, 30000, "Time that a listener gives a caller for each message"};
inline constinit const NumberSetting silence_timeout  {"DAPL_SCM_SILENCE_TIMEOUT_S", {0, 36000}, 120, "Silence of a peer's host that breaks a connection; 0 is endless"};

inline constinit const NumberSetting mtu           {"DAPL_IB_MTU", {256, 4096}, 4096, "Upper bound of the path MTU, in bytes"};
inline constinit const NumberSetting ack_timer     {"DAPL_ACK_TIMER", {0, 31}, 20, "Acknowledgement time-out: 4.096 us times 2 to this power; unset, cma takes the route's"};
inline constinit const NumberSetting ack_retry     {"DAPL_ACK_RETRY", {0, 7}, 7, "Retransmissions before a connection breaks; unset, 6 on Soft-RoCE"};
inline constinit const NumberSetting rnr_timer     {"DAPL_RNR_TIMER", {0, 31}, 12, "Code of the delay after a send finds no receive"};
inline constinit const NumberSetting rnr_retry     {"DAPL_RNR_RETRY", {0, 7}, 7, "Retries of a send that finds no receive; 7 is endless"};
inline constinit const NumberSetting global_routing{"DAPL_GLOBAL_ROUTING", any, 0, "Non-zero: use a routing header on InfiniBand too"};
inline constinit const NumberSetting hop_limit     {"DAPL_HOP_LIMIT", {0, 255}, 255, "Hop limit in the routing header"};
inline constinit const NumberSetting traffic_class {"DAPL_TCLASS", {0, 255}, 0, "Traffic class in the routing header"};
inline constinit const NumberSetting partition_key {"DAPL_IB_PKEY", {0, 0xffff, true}, 0, "Partition key; 0 takes the port's first"};
inline constinit const NumberOrAutoSetting service_level{"DAPL_IB_SL", {0, 15}, 0, "Service level; with auto, scm asks the subnet administrator for the path"};
inline constinit const OptionalSetting gid_index   {"DAPL_GID_INDEX", {0, 255}, 0, "Source GID; unset, it is chosen by the adapter's address"};

inline constinit const NumberSetting address_timeout{"DAPL_CM_ARP_TIMEOUT_MS", {1, 3600000}, 4000, "Time for one try to resolve a peer's address"};
inline constinit const NumberSetting address_tries  {"DAPL_CM_ARP_RETRY_COUNT", {1, 1000}, 15, "Tries to resolve a peer's address"};
inline constinit const NumberSetting route_timeout  {"DAPL_CM_ROUTE_TIMEOUT_MS", {1, 3600000}, 4000, "Time for one try to resolve a route"};
inline constinit const NumberSetting route_tries    {"DAPL_CM_ROUTE_RETRY_COUNT", {1, 1000}, 15, "Tries to resolve a route"};
inline constinit const NumberSetting type_of_service{"DAPL_CM_TOS", {0, 255}, 0, "Type of service of the connections that this side makes"};

constexpr std::uint32_t most_ucm_tries = 24;
constexpr NumberSetting::Range ucm_time{1, 3600000};
inline constinit const NumberSetting ucm_reply_timeout{"DAPL_UCM_REP_TIME", ucm_time, 800, "Milliseconds before a request is first resent; 16000 in a large job"};
inline constinit const NumberSetting ucm_rtu_timeout  {"DAPL_UCM_RTU_TIME", ucm_time, 800, "Likewise for a reply"};
inline constinit const NumberSetting ucm_tries        {"DAPL_UCM_RETRY", {1, most_ucm_tries}, 10, "Sends of a request or a reply; each wait doubles the total"};
inline constinit const NumberSetting ucm_drep_timeout {"DAPL_UCM_DREP_TIME", ucm_time, 200, "Milliseconds before a disconnect is first resent; 400 in a large job"};
inline constinit const NumberSetting ucm_dreq_resends {"DAPL_UCM_DREQ_RETRY", {0, most_ucm_tries}, 4, "Resends of a disconnect; unset, 7 while the adapter stays open"};
inline constinit const NumberSetting ucm_time_wait    {"DAPL_UCM_WAIT_TIME", ucm_time, 60000, "Milliseconds that an ended connection is remembered"};
inline constinit const NumberSetting ucm_tick         {"DAPL_UCM_TIMER", ucm_time, 200, "Granularity of those times"};
inline constinit const NumberSetting ucm_queue_depth  {"DAPL_UCM_QP_SIZE", {1, 1000000}, 500, "Depth of the handshakes' queue pair; 5000 in a large job"};
inline constinit const NumberSetting ucm_cq_depth     {"DAPL_UCM_CQ_SIZE", {1, 1000000}, 500, "Least depth of its CQ; likewise"};
inline constinit const NumberSetting ucm_tx_burst     {"DAPL_UCM_TX_BURST", {1, 1000000}, 50, "Sends for each signalled one; 100 in a large job"};
inline constinit const NumberSetting ucm_initial_bits {"DAPL_UCM_ENTRY_BITS", {0, 24}, 11, "Log2 of the connection table's first size"};
inline constinit const NumberSetting ucm_max_bits     {"DAPL_UCM_ARRAY_BITS", {1, 30}, 18, "Log2 of its limit"};
inline constinit const OptionalSetting job_processes  {"DAPL_NETWORK_PROCESS_NUM", any, 0, "Processes of the job; unset, the product of the next two"};
inline constinit const NumberSetting job_nodes        {"DAPL_NETWORK_NODES", any, 32, "Nodes of the job"};
inline constinit const NumberSetting job_ppn          {"DAPL_NETWORK_PPN", any, 32, "Processes on each"};
inline constinit const NumberSetting large_job        {"DAPL_NETWORK_TRESHOLD", any, 1024, "Processes above which a job is large"};

inline constinit const Setting       bridge_entry {"FI_DAPL_IA", "The entry of dat.conf that the MPI bridge offers; unset, each one that opens"};
inline constinit const NumberSetting bridge_linger{"FI_DAPL_LINGER_S", {0, 1000000}, 600, "Time that closing an endpoint waits for a busy peer to take its injected messages"};

inline constexpr auto all = std::to_array<const Setting*>({
    &conf_path, &registry_log_kinds, &registry_log_destinations, &log_kinds, &more_log_kinds, &log_destinations,
    &max_inline, &max_depth, &soft_link, &scm_netdev, &port_range, &handshake_timeout, &silence_timeout,
    &mtu, &ack_timer, &ack_retry, &rnr_timer, &rnr_retry, &global_routing, &hop_limit, &traffic_class,
    &partition_key, &service_level, &gid_index,
    &address_timeout, &address_tries, &route_timeout, &route_tries, &type_of_service,
    &ucm_reply_timeout, &ucm_rtu_timeout, &ucm_tries, &ucm_drep_timeout, &ucm_dreq_resends, &ucm_time_wait, &ucm_tick,
    &ucm_queue_depth, &ucm_cq_depth, &ucm_tx_burst, &ucm_initial_bits, &ucm_max_bits,
    &job_processes, &job_nodes, &job_ppn, &large_job,
    &bridge_entry, &bridge_linger,
});
// clang-format on

}  // namespace setting
}  // namespace dapl
