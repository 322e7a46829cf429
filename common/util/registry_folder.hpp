#pragma once

#include <dlfcn.h>

#include <filesystem>
#include <system_error>

namespace dapl {

/// For our tools: where the libdat2 that the program has loaded stands. Empty if the loader does not say.
inline std::filesystem::path registry_folder() {
  Dl_info registry{};
  std::error_code unknown;
  if (dladdr(dlsym(RTLD_DEFAULT, "dat_ia_openv"), &registry) == 0) return {};
  return std::filesystem::canonical(registry.dli_fname, unknown).parent_path();
}

}  // namespace dapl
