#include "mpi_bridge/launcher/environment.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <set>
#include <string_view>

#include "common/util/registry_folder.hpp"
#include "common/util/settings.hpp"
#include "common/util/text.hpp"
#include "mpi_bridge/entries.hpp"

namespace dapl::bridge {
namespace {

/// A default, which the user's environment overrides.
Variable preset(const char* name, const char* value) {
  const char* chosen = std::getenv(name);
  return {name, chosen != nullptr && *chosen != '\0' ? chosen : value, false};
}

/// Named by its path, since Intel MPI's scripts put first a libfabric that loads no external provider.
Variable system_libfabric() {
  return preset("I_MPI_OFI_LIBRARY",
                std::filesystem::exists(DAPL_LIBFABRIC) ? DAPL_LIBFABRIC : "libfabric.so.1");
}

constexpr std::array forwarded_prefixes{"FI_", "DAPL_", "DAT_"};

/// Open MPI 4 forwards to other hosts only its own variables and those in this list.
std::string names_to_forward(const std::vector<Variable>& variables) {
  std::set<std::string_view> names;
  for (const Variable& variable : variables) names.insert(variable.name);
  for (char** assignment = environ; *assignment != nullptr; ++assignment) {
    const std::string_view whole(*assignment);
    names.insert(whole.substr(0, whole.find('=')));
  }
  std::string list;
  for (const std::string_view name : names) {
    if (std::ranges::any_of(forwarded_prefixes, [&](const char* prefix) { return name.starts_with(prefix); }))
      list += text("{}{}", list.empty() ? "" : ";", name);
  }
  return list;
}

/// Open MPI 5 forwards the variables that match these patterns. The first two are its default.
std::string patterns_to_forward() {
  std::string list = "OMPI_*,OPAL_*";
  for (const char* prefix : forwarded_prefixes) list += text(",{}*", prefix);
  return list;
}

}  // namespace

std::filesystem::path bridge_folder() { return registry_folder() / "libfabric"; }

std::string libfabric_path() { return system_libfabric().value; }

std::vector<Variable> variables_for(const Target& target) {
  const bool all = target.takes_all_traffic;
  std::vector<Variable> variables{
      {"FI_PROVIDER_PATH", bridge_folder(), true},
      {"FI_PROVIDER", provider_name, true},  // Hides libfabric's other transports.
      {setting::bridge_entry.name(), target.entry, true},

      // Only ob1 can mix shared memory with a network. Windows take a BTL under either.
      {"OMPI_MCA_pml", all ? "cm" : "ob1", true},
      {"OMPI_MCA_mtl", "ofi", true},
      {"OMPI_MCA_mtl_ofi_provider_include", provider_name, true},
      {"OMPI_MCA_btl", all ? "self,ofi" : "self,vader,ofi", true},
      {"OMPI_MCA_btl_ofi_mode", all ? "0" : "2", true},  // One-sided, or two-sided as well.
      preset("OMPI_MCA_osc", "rdma,sm"),
      preset("OMPI_MCA_osc_rdma_btls", "ofi"),
      preset("OMPI_MCA_coll", "^hcoll,ucc"),  // These have transports of their own.
      {"PMIX_MCA_pmdl_ompi_include_envars", patterns_to_forward(), false},

      {"MPIR_CVAR_CH4_NETMOD", "ofi", true},
      {"MPIR_CVAR_NOLOCAL", all ? "1" : "0", all},

      {"I_MPI_FABRICS", all ? "ofi" : "shm:ofi", true},
      {"I_MPI_OFI_PROVIDER", provider_name, true},
      system_libfabric(),
  };
  // The list that mpirun's -tune option fills. With the public mca_base_env_list, mpirun would refuse every
  // -x.
  variables.push_back({"OMPI_MCA_mca_base_env_list_internal", names_to_forward(variables), false});
  return variables;
}

std::string export_command(const Variable& variable) {
  std::string command = text("export {}='", variable.name);
  for (const char letter : variable.value) command += letter == '\'' ? "'\\''" : text("{}", letter);
  return command + '\'';
}

}  // namespace dapl::bridge
