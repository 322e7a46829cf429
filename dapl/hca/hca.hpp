#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "dapl/cm/connection_manager.hpp"
#include "dapl/device/device.hpp"
#include "dapl/hca/cm_thread.hpp"

namespace dapl {

/// What a provider makes of an entry's device string.
struct Transport {
  std::unique_ptr<Device> device;
  std::unique_ptr<ConnectionManager> connections;
};

/// The words of a dat.conf entry's device string, such as "mlx5_0 1".
using DeviceString = std::vector<std::string>;

/// The one function that each provider defines. `thread` starts afterwards.
Transport open_transport(const DeviceString& words, HcaThread& thread, Device::Observer& observer);

/// An opened device with its connection manager and its thread, shared by the IAs that name it.
class Hca final : Device::Observer, Pinned {
 public:
  /// Hears of the device's trouble, on the HCA's thread.
  class User : public ListHook {
   public:
    virtual void on_trouble(Device::Trouble trouble) = 0;

   protected:
    ~User() = default;
  };

  /// The HCA that this process has open under `device_string`, or a new one.
  static std::shared_ptr<Hca> open(const std::string& device_string);

  explicit Hca(const DeviceString& words);
  ~Hca();

  HcaThread& thread() { return thread_; }
  [[nodiscard]] Device& device() const { return *transport_.device; }
  [[nodiscard]] ConnectionManager& connections() const { return *transport_.connections; }

  [[nodiscard]] bool has_failed() const { return failed_; }

  /// On the HCA's thread, where `user` is destroyed too.
  void add_user(User& user) { users_.push_back(user); }

 private:
  void on_trouble(Device::Trouble trouble, const char* cause) noexcept override;
  void report_trouble();

  HcaThread thread_;
  IntrusiveList<User> users_;
  std::atomic<const char*> trouble_{nullptr};
  std::atomic<bool> failed_{false};
  bool failure_reported_ = false;
  HcaThread::Errand report_trouble_;
  Transport transport_;
};

}  // namespace dapl
