#include "mpi_bridge/launcher/environment.hpp"

#include <unistd.h>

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

/// Open MPI forwards to other hosts only its own variables and those in this list.
std::string names_to_forward(const std::vector<Variable>& variables) {
  std::set<std::string_view> names;
  for (const Variable& variable : variables) names.insert(variable.name);
  for (char** assignment = environ; *assignment != nullptr; ++assignment) {
    const std::string_view whole(*assignment);
    names.insert(whole.substr(0, whole.find('=')));
  }
  std::string list;
  for (const std::string_view name : names) {
    if (name.starts_with("FI_") || name.starts_with("DAPL_") || name.starts_with("DAT_"))
      list += text("{}{}", list.empty() ? "" : ";", name);
  }
  return list;
}

}  // namespace

std::filesystem::path bridge_folder() { return registry_folder() / "libfabric"; }

std::string libfabric_path() { return system_libfabric().value; }

std::vector<Variable> variables_for(const Target& target) {
  std::vector<Variable> variables{
      {"FI_PROVIDER_PATH", bridge_folder(), true},
      {"FI_PROVIDER", provider_name, true},  // Hides libfabric's other transports.
      {setting::bridge_entry.name(), target.entry, true},

      {"OMPI_MCA_pml", "cm", true},
      {"OMPI_MCA_mtl", "ofi", true},
      {"OMPI_MCA_mtl_ofi_provider_include", layered_provider_name, true},
      {"OMPI_MCA_btl", "self", true},
      preset("OMPI_MCA_osc", "pt2pt"),
      preset("OMPI_MCA_coll", "^hcoll,ucc"),  // These have transports of their own.

      {"MPIR_CVAR_CH4_NETMOD", "ofi", true},
      {"MPIR_CVAR_NOLOCAL", "1", true},
      {"HYDRA_ENV", "all", true},  // Otherwise Hydra may not forward the variables.

      {"I_MPI_FABRICS", "ofi", true},
      {"I_MPI_OFI_PROVIDER", provider_name, true},
      {"I_MPI_HYDRA_ENV", "all", true},
      system_libfabric(),
  };
  // Up to this size, ofi_rxm copies a message in pieces of 16 KiB to spare it a registration. The software
  // device pins nothing, so there one read soon costs less than the pieces.
  if (target.is_software) variables.push_back(preset("FI_OFI_RXM_SAR_LIMIT", "32768"));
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
