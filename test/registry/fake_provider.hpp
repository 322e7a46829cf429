#pragma once

#include <dat2/dat_registry.h>

#include <functional>
#include <list>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "test/support/temporary_folder.hpp"

DAT_PUBLIC void fake_provider_init(const DAT_PROVIDER_INFO* info, const char* device);
DAT_PUBLIC void fake_provider_fini(const DAT_PROVIDER_INFO* info);

namespace dapl::test {

using Calls = std::vector<std::string>;

/// A provider that only records its calls, with its own dat.conf for the registry. One exists at a time. Its
/// init does not register for the device string "refuse".
class FakeProvider {
 public:
  /// What a handle points at.
  struct Object {
    DAT_PROVIDER* table;
  };

  /// In `conf`, FAKE stands for the library.
  explicit FakeProvider(std::string conf);
  FakeProvider(const FakeProvider&) = delete;
  FakeProvider& operator=(const FakeProvider&) = delete;
  ~FakeProvider();

  /// A line of dat.conf for this provider.
  static std::string entry(std::string_view name, std::string_view device = "dev 1");
  static DAT_PROVIDER_INFO info(std::string_view name);
  static bool is_loaded();

  /// Returns and clears the recorded calls, such as "init a dev 1", "open a", "close a" and "fini a".
  Calls take_calls();
  /// A new object of an entry that has been started. Its table has only the slots that the registry needs.
  Object* make_object(const std::string& name);

  /// Runs inside each recorded call, with no lock held. The call returns any failure that this returns.
  std::function<DAT_RETURN(const std::string& call)> on_call;

 private:
  friend void ::fake_provider_init(const DAT_PROVIDER_INFO*, const char*);
  friend void ::fake_provider_fini(const DAT_PROVIDER_INFO*);

  DAT_RETURN record(const std::string& call);
  DAT_PROVIDER* table(const std::string& name);
  static DAT_RETURN open(DAT_NAME_PTR name, DAT_COUNT, DAT_EVD_HANDLE*, DAT_IA_HANDLE* ia);
  static DAT_RETURN close(DAT_IA_HANDLE ia, DAT_CLOSE_FLAGS);
  static DAT_RETURN extension(DAT_HANDLE handle, DAT_EXTENDED_OP operation, va_list arguments);
  static DAT_RETURN related(DAT_IA_HANDLE ia, DAT_NAME_PTR other, DAT_BOOLEAN* answer);

  TemporaryFolder folder_;
  std::mutex mutex_;
  Calls calls_;
  std::map<std::string, DAT_PROVIDER> tables_;
  std::list<Object> objects_;
};

constexpr DAT_RETURN failure(DAT_RETURN_TYPE type, DAT_RETURN_SUBTYPE subtype = DAT_NO_SUBTYPE) {
  return DAT_CLASS_ERROR | static_cast<DAT_RETURN>(type) | static_cast<DAT_RETURN>(subtype);
}

/// An attempt to open an IA. The destructor closes the IA if the open succeeded.
class Adapter {
 public:
  explicit Adapter(std::string name, DAT_UINT32 major = 2, DAT_UINT32 minor = 0,
                   DAT_BOOLEAN thread_safe = DAT_FALSE);
  Adapter(const Adapter&) = delete;
  Adapter& operator=(const Adapter&) = delete;
  ~Adapter();

  [[nodiscard]] DAT_RETURN status() const { return status_; }
  [[nodiscard]] DAT_IA_HANDLE handle() const { return handle_; }
  DAT_RETURN close();

 private:
  DAT_IA_HANDLE handle_ = DAT_HANDLE_NULL;
  DAT_RETURN status_;
};

}  // namespace dapl::test
