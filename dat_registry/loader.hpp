#pragma once

#include <dat2/dat_registry.h>

#include <memory>
#include <string>

namespace dapl::registry {

/// The absolute path of the folder that libdat2 was loaded from; empty if unknown.
std::string own_folder();

/// One reference to a loaded provider library.
class ProviderLibrary {
 public:
  /// A name without a slash is looked for beside libdat2 first. Throws Failure.
  explicit ProviderLibrary(const std::string& name);

  void init(const DAT_PROVIDER_INFO& info, const std::string& device) const { init_(&info, device.c_str()); }
  void fini(const DAT_PROVIDER_INFO& info) const {
    if (fini_ != nullptr) fini_(&info);
  }
  /// Whether the library declares that every call is thread-safe, whatever its entries are marked. Ours do.
  [[nodiscard]] bool is_thread_safe() const { return is_thread_safe_; }

 private:
  struct Unload {
    void operator()(void* handle) const;
  };

  std::unique_ptr<void, Unload> handle_;
  DAT_PROVIDER_INIT_FUNC init_ = nullptr;
  DAT_PROVIDER_FINI_FUNC fini_ = nullptr;
  bool is_thread_safe_ = false;
};

/// Whether `name` is a provider of this install that loads and is thread-safe. Loads no library from
/// elsewhere.
bool is_own_thread_safe_library(const std::string& name);

}  // namespace dapl::registry
