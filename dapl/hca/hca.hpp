#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "dapl/cm/connection_manager.hpp"
#include "dapl/device/device.hpp"
#include "dapl/hca/cm_thread.hpp"
#include "dapl/hca/status_socket.hpp"

namespace dapl {

/// What a provider makes of an entry's device string.
struct Backend {
  std::unique_ptr<Device> device;
  std::unique_ptr<ConnectionManager> cm;
};

class BackendObserver : public Device::Observer, public ConnectionManager::Observer {
 protected:
  ~BackendObserver() = default;
};

/// The words of a dat.conf entry's device string, such as "mlx5_0 1".
using DeviceString = std::vector<std::string>;

/// The one function that each provider defines. `thread` starts afterwards.
Backend open_backend(const DeviceString& words, CmThread& thread, BackendObserver& observer);

/// An opened device with its connection manager and its thread, shared by the IAs that name it.
class Hca final : BackendObserver, NonCopyable {
 public:
  /// Receives the device's asynchronous errors, the connection manager's counts and datinfo's requests, on
  /// the CM thread.
  class User : public ListHook {
   public:
    virtual void on_async_error(Device::AsyncError error) = 0;
    virtual void on_count(DAT_IA_COUNTERS counter) noexcept = 0;
    virtual void add_status(status::Answer& answer) = 0;

   protected:
    ~User() = default;
  };

  /// The HCA that this process has open under `device_string`, or a new one.
  static std::shared_ptr<Hca> open(const std::string& device_string);

  explicit Hca(const DeviceString& words);
  ~Hca();

  CmThread& thread() { return thread_; }
  [[nodiscard]] Device& device() const { return *backend_.device; }
  [[nodiscard]] ConnectionManager& cm() const { return *backend_.cm; }

  [[nodiscard]] bool has_failed() const { return failed_; }

  /// On the CM thread, where `user` is destroyed too. Returns its serial.
  status::Serial add_user(User& user) {
    users_.push_back(user);
    return ++last_user_;
  }

 private:
  void on_async_error(Device::AsyncError error, const char* cause) noexcept override;
  void count(DAT_IA_COUNTERS counter) noexcept override;
  void report_async_error();

  CmThread thread_;
  IntrusiveList<User> users_;
  status::Serial last_user_ = 0;
  std::atomic<const char*> async_error_{nullptr};
  std::atomic<bool> failed_{false};
  bool failure_reported_ = false;
  CmThread::Task report_async_error_;
  Backend backend_;
  StatusSocket status_socket_;
};

}  // namespace dapl
