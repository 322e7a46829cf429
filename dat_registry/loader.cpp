#include "dat_registry/loader.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdlib>
#include <filesystem>

#include "common/util/private_exports.hpp"
#include "dat_registry/failure.hpp"

namespace dapl::registry {
namespace {

constinit std::array<char, PATH_MAX> own_path{};
constinit const char* own_loaded_name = nullptr;

// Runs at load time, because libdat2's path may be relative to a working directory that the program then
// changes.
[[gnu::constructor]] void locate_self() {
  Dl_info self{};
  if (dladdr(&own_path, &self) == 0) return;
  own_loaded_name = self.dli_fname;
  if (realpath(self.dli_fname, own_path.data()) == nullptr) own_path[0] = '\0';
}

/// OFA DAPL's providers do not link libdat2, and MPI libraries load it with RTLD_LOCAL.
void make_own_symbols_global() {
  if (void* self = dlopen(own_loaded_name, RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL)) dlclose(self);
}

std::string locate(const std::string& name) {
  const std::string folder = own_folder();
  if (folder.empty() || name.find('/') != std::string::npos) return name;
  const std::string beside = text("{}/{}", folder, name);
  return access(beside.c_str(), F_OK) == 0 ? beside : name;
}

Failure load_failure(const std::string& path, std::string_view reason) {
  constexpr DAT_RETURN not_found = error(DAT_PROVIDER_NOT_FOUND, DAT_NAME_NOT_REGISTERED);
  // dlerror gives only text: the file at fault, which may be a dependency, and then the system's reason.
  if (reason.starts_with(path + ": ") && reason.ends_with(system_reason(ENOENT))) {
    return {not_found, Failure::routine, FailureCause::no_library,
            text("the library {} is not installed", path)};
  }
  if (reason.ends_with(system_reason(EMFILE))) {
    return {error(DAT_INSUFFICIENT_RESOURCES), Failure::notable, FailureCause::shortage,
            text("no descriptor is left to load {}; raise ulimit -n", path)};
  }
  return {not_found, Failure::notable, FailureCause::bad_library,
          text("the library {} does not load: {}", path, reason)};
}

}  // namespace

std::string own_folder() { return std::filesystem::path(own_path.data()).parent_path(); }

ProviderLibrary::ProviderLibrary(const std::string& name) {
  make_own_symbols_global();
  const std::string path = locate(name);
  // RTLD_GLOBAL, because old verbs drivers expect libibverbs in the global scope.
  handle_.reset(dlopen(path.c_str(), RTLD_NOW | RTLD_GLOBAL));
  if (!handle_) throw load_failure(path, std::string(dlerror()));

  init_ = reinterpret_cast<DAT_PROVIDER_INIT_FUNC>(dlsym(handle_.get(), DAT_PROVIDER_INIT_FUNC_STR));
  fini_ = reinterpret_cast<DAT_PROVIDER_FINI_FUNC>(dlsym(handle_.get(), DAT_PROVIDER_FINI_FUNC_STR));
  if (init_ == nullptr) throw load_failure(path, "it has no function " DAT_PROVIDER_INIT_FUNC_STR);
  is_thread_safe_ = dlvsym(handle_.get(), "dapl_provider_is_thread_safe", private_version) != nullptr;
}

void ProviderLibrary::Unload::operator()(void* handle) const { dlclose(handle); }

bool is_own_thread_safe_library(const std::string& name) {
  const std::filesystem::path path = locate(name);
  std::error_code ignored;
  if (!path.filename().string().starts_with("libdaplo") ||
      !std::filesystem::equivalent(path.parent_path(), own_folder(), ignored)) {
    return false;
  }
  try {
    return ProviderLibrary(name).is_thread_safe();
  } catch (const Failure&) {
    return false;  // An open will report why.
  }
}

}  // namespace dapl::registry
