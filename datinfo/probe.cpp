#include "datinfo/probe.hpp"

#include <dat2/udat.h>
#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "common/sys/net/interfaces.hpp"
#include "common/util/last_failure.hpp"
#include "common/util/provider_interface.hpp"
#include "common/util/text.hpp"
#include "common/util/ucm_address.hpp"
#include "common/util/words.hpp"
#include "datinfo/attributes.hpp"

namespace dapl::datinfo {
namespace {

/// Less than any MPI job registers, and more than the old default limit of 64 KiB allows.
constexpr std::size_t probe_region_size = std::size_t{1024} * 1024;
constexpr DAT_COUNT evd_length = 64;

/// Describes the call that has just failed. Third-party providers record no cause.
Problem problem_of(DAT_RETURN code, std::string_view action) {
  std::string cause = last_failure();
  if (cause.empty()) cause = text("cannot {}: {}", action, name_of(code));
  return {last_failure_cause(), cause, name_of(code)};
}

/// A provider's handle begins with the address of its table of functions.
std::string library_of(DAT_IA_HANDLE ia) {
  DAT_IA_HANDLE providers_own = nullptr;
  Dl_info found{};
  if (dats_get_ia_handle(ia, &providers_own) != DAT_SUCCESS) return {};
  const DAT_PROVIDER* table = *static_cast<DAT_PROVIDER**>(providers_own);
  return dladdr(reinterpret_cast<void*>(table->ia_open_func), &found) != 0 ? found.dli_fname : "";
}

std::string link_layer_of(const Adapter& adapter, const std::vector<RdmaPort>& ports) {
  if (adapter.device == "soft") return "software";
  const auto port = std::ranges::find_if(
      ports, [&](const RdmaPort& one) { return one.device == adapter.device && one.number == adapter.port; });
  return port != ports.end() ? port->link_layer : "";
}

std::optional<Problem> describe(DAT_IA_HANDLE ia, const std::vector<RdmaPort>& ports, Adapter& adapter) {
  DAT_IA_ATTR of_ia{};
  DAT_PROVIDER_ATTR of_provider{};
  DAT_EVD_HANDLE async_evd = DAT_HANDLE_NULL;
  adapter.library = library_of(ia);
  const DAT_RETURN code =
      dat_ia_query(ia, &async_evd, DAT_IA_FIELD_ALL, &of_ia, DAT_PROVIDER_FIELD_ALL, &of_provider);
  if (code != DAT_SUCCESS) return problem_of(code, "query the adapter");

  const auto named = [&](std::string_view name) { return named_attribute(of_provider, name); };
  adapter.provider = lower_case(named("DAT_IB_PROVIDER_NAME"));
  adapter.device = std::data(of_ia.adapter_name);
  adapter.port = static_cast<unsigned>(std::strtoul(named("DAT_IB_PORT_NUMBER").c_str(), nullptr, 10));
  adapter.port_reason = named("DAPL_IA_PORT_REASON");
  adapter.port_state = named("DAT_IB_PORT_STATUS");
  adapter.link_layer = link_layer_of(adapter, ports);
  adapter.attributes = properties_of(of_ia, of_provider);

  const auto ucm =
      of_ia.ia_address_ptr != nullptr ? UcmAddress::recognise(*of_ia.ia_address_ptr) : std::nullopt;
  if (ucm) adapter.address = ucm->to_string();
  const auto address = ucm ? std::nullopt : SocketAddress::copy_of(of_ia.ia_address_ptr);
  const auto holder = address ? interface_with(*address) : std::nullopt;
  if (address) adapter.address = address->host();
  adapter.address_reason = named("DAPL_IA_ADDRESS_REASON");
  if (holder) adapter.interface = holder->label;

  // An entry opens although its port is down, since the port may well come up before the first connect.
  const std::string& state = adapter.port_state;
  if (!state.empty() && state != "ACTIVE" && state != "DEFER") {
    return Problem{FailureCause::port_down,
                   text("port {} of {} is {}, not active", adapter.port, adapter.device, state), ""};
  }
  if (holder && !holder->interface.up)
    return Problem{FailureCause::port_down, text("the interface {} is down", holder->label), ""};
  return std::nullopt;
}

std::optional<Problem> create_probe_objects(DAT_IA_HANDLE ia, std::vector<char>& memory) {
  DAT_PZ_HANDLE zone = DAT_HANDLE_NULL;
  if (const DAT_RETURN code = dat_pz_create(ia, &zone)) return problem_of(code, "create a protection zone");
  DAT_LMR_HANDLE region = DAT_HANDLE_NULL;
  DAT_LMR_CONTEXT local_key = 0;
  DAT_RMR_CONTEXT remote_key = 0;
  DAT_VLEN size = 0;
  DAT_VADDR address = 0;
  if (const DAT_RETURN code = dat_lmr_create(
          ia, DAT_MEM_TYPE_VIRTUAL, {.for_va = memory.data()}, memory.size(), zone,
          DAT_MEM_PRIV_LOCAL_WRITE_FLAG, DAT_VA_TYPE_VA, &region, &local_key, &remote_key, &size, &address)) {
    return problem_of(code, text("register {} bytes", memory.size()));
  }
  DAT_EVD_HANDLE evd = DAT_HANDLE_NULL;
  if (const DAT_RETURN code = dat_evd_create(ia, evd_length, DAT_HANDLE_NULL, DAT_EVD_DTO_FLAG, &evd))
    return problem_of(code, "create an event dispatcher");
  DAT_EP_HANDLE endpoint = DAT_HANDLE_NULL;
  if (const DAT_RETURN code = dat_ep_create(ia, zone, evd, evd, DAT_HANDLE_NULL, nullptr, &endpoint))
    return problem_of(code, "create an endpoint");
  return std::nullopt;
}

}  // namespace

std::string name_of(DAT_RETURN code) {
  const char* type = "";
  const char* subtype = "";
  if (dat_strerror(code, &type, &subtype) != DAT_SUCCESS) return text("{:#x}", code);
  return DAT_GET_SUBTYPE(code) == DAT_NO_SUBTYPE ? type : text("{} {}", type, subtype);
}

EntryStatus probe_entry(const std::string& name, const std::vector<RdmaPort>& ports) {
  EntryStatus status{.name = name, .line = {}, .adapter = {}, .problem = {}};
  DAT_EVD_HANDLE async_evd = DAT_HANDLE_NULL;
  DAT_IA_HANDLE opened = DAT_HANDLE_NULL;
  if (const DAT_RETURN code = dat_ia_open(status.name.data(), evd_length, &async_evd, &opened)) {
    Problem& problem = status.problem.emplace(problem_of(code, "open it"));
    const std::string preamble = text("cannot open \"{}\": ", name);
    if (problem.cause.starts_with(preamble)) problem.cause.erase(0, preamble.size());
    return status;
  }

  std::vector<char> memory(probe_region_size);  // Must outlive the IA.
  const OpenIa ia(opened);
  status.problem = describe(opened, ports, status.adapter.emplace());
  if (!status.problem) status.problem = create_probe_objects(opened, memory);
  return status;
}

}  // namespace dapl::datinfo
