#include "provider_ucm/protocol/options.hpp"

#include "common/util/settings.hpp"

namespace dapl::ucm {
namespace {

bool is_large_job() {
  const std::uint64_t processes = setting::job_processes.raw()
                                      ? setting::job_processes.get()
                                      : std::uint64_t{setting::job_nodes.get()} * setting::job_ppn.get();
  return processes > setting::large_job.get();
}

}  // namespace

Options Options::from_settings() {
  const auto scaled = [is_large = is_large_job()](const NumberSetting& number, std::uint32_t for_large_job) {
    return is_large && !number.raw() ? for_large_job : number.get();
  };
  // No event waits for the DREP, so a connection can afford more tries than a close.
  constexpr unsigned dreq_resends_while_open = 7;
  const unsigned dreq_resends = setting::ucm_dreq_resends.get();
  return {.reply_timeout = Duration(scaled(setting::ucm_reply_timeout, 16000)),
          .rtu_timeout = Duration(scaled(setting::ucm_rtu_timeout, 16000)),
          .drep_timeout = Duration(scaled(setting::ucm_drep_timeout, 400)),
          .time_wait = Duration(setting::ucm_time_wait.get()),
          .tick = Duration(setting::ucm_tick.get()),
          .tries = setting::ucm_tries.get(),
          .dreq_resends = setting::ucm_dreq_resends.raw() ? dreq_resends : dreq_resends_while_open,
          .dreq_resends_at_close = dreq_resends,
          .initial_connections = std::size_t{1} << setting::ucm_initial_bits.get(),
          .max_connections = std::size_t{1} << setting::ucm_max_bits.get(),
          .queue_depth = scaled(setting::ucm_queue_depth, 5000),
          .cq_depth = scaled(setting::ucm_cq_depth, 5000),
          .sends_per_signal = scaled(setting::ucm_tx_burst, 100)};
}

}  // namespace dapl::ucm
