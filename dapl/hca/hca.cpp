#include "dapl/hca/hca.hpp"

#include <map>
#include <mutex>

#include "common/sys/fd_creation_guard.hpp"
#include "common/sys/per_process.hpp"
#include "common/util/error.hpp"
#include "common/util/settings.hpp"
#include "common/util/words.hpp"

namespace dapl {
namespace {

/// Each device string has a mutex of its own, so that a slow open delays no other HCA.
struct OpenHcas {
  struct Entry {
    std::mutex opening;
    std::weak_ptr<Hca> hca;
  };

  Entry& entry(const DeviceString& words) {
    const std::lock_guard guard(mutex);
    return entries[words];
  }

  std::mutex mutex;
  std::map<DeviceString, Entry> entries;
};

}  // namespace

std::shared_ptr<Hca> Hca::open(const std::string& device_string) {
  report_bad_settings();
  const DeviceString words = words_of(device_string);
  // A port alone is what a script writes from a variable that was not set.
  if (words.empty() || words[0].find_first_not_of("0123456789") == std::string::npos) {
    throw Error(failure(DAT_INVALID_PARAMETER),
                text("the device string \"{}\" names no device", device_string),
                FailureCause::bad_device_string);
  }

  OpenHcas::Entry& entry = PerProcess<OpenHcas>::get().entry(words);
  const std::lock_guard guard(entry.opening);
  std::shared_ptr<Hca> hca = entry.hca.lock();
  // A device that failed may be back under the same name.
  if (hca && !hca->failed_) return hca;
  const FdCreationGuard creating_fds;  // Asio and rdma-core open descriptors, and the latter and the resolver
                                       // take global locks.
  entry.hca = hca = std::make_shared<Hca>(words);
  return hca;
}

Hca::Hca(const DeviceString& words)
    : report_async_error_(thread_, [this] { report_async_error(); }),
      backend_(open_backend(words, thread_, *this)),
      status_socket_(thread_, [this](status::Answer& answer) {
        for (User& user : users_) user.add_status(answer);
      }) {
  thread_.start(joined(words));
  log(Log::devices, "opened {} at {}", device().info().name, cm().info().address);
}

Hca::~Hca() {
  if (!failed_) thread_.call_until([this] { return cm().drain(); });
  thread_.stop();
  const NoFork no_fork;
  backend_.cm.reset();
  backend_.device.reset();
}

void Hca::on_async_error(Device::AsyncError error, const char* cause) noexcept {
  if (error == Device::AsyncError::fatal) failed_ = true;
  async_error_ = cause;
  report_async_error_.request();
}

void Hca::count(DAT_IA_COUNTERS counter) noexcept {
  for (User& user : users_) user.on_count(counter);
}

void Hca::report_async_error() {
  const char* cause = async_error_.exchange(nullptr);
  if (cause == nullptr || failure_reported_) return;
  failure_reported_ = failed_;
  log(Log::errors, "{}: {}", device().info().name, cause);
  for (User& user : users_)
    user.on_async_error(failure_reported_ ? Device::AsyncError::fatal : Device::AsyncError::transient);
}

}  // namespace dapl
