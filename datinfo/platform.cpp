#include "datinfo/platform.hpp"

#include <dlfcn.h>
#include <sys/utsname.h>

#include <filesystem>

#include "common/util/text.hpp"

namespace dapl::datinfo {
namespace {

/// The file's name has rdma-core's version, as in libibverbs.so.1.14.44.0.
std::string verbs_library() {
  Dl_info found{};
  if (dladdr(dlsym(RTLD_NEXT, "ibv_get_sysfs_path"), &found) == 0) return {};
  std::error_code ignored;
  return std::filesystem::canonical(found.dli_fname, ignored).filename();
}

}  // namespace

Platform platform_of(const std::string& device) {
  utsname system{};
  uname(&system);
  return {.adapter = rdma_adapter(device),
          .verbs_library = verbs_library(),
          .kernel = text("{} {}", std::data(system.release), std::data(system.machine)),
          .version = DAPL_VERSION};
}

}  // namespace dapl::datinfo
