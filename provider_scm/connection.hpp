#pragma once

#include <memory>
#include <optional>

#include "common/util/error.hpp"
#include "dapl/cm/connect_retry.hpp"
#include "provider_scm/stream.hpp"
#include "provider_scm/timed_path_lookup.hpp"

namespace dapl::scm {

/// Base of the active and passive sides. After the handshake, the stream only signals the disconnect.
class SocketConnection : public Connection {
 public:
  ~SocketConnection() override;
  [[nodiscard]] std::uint16_t local_port() const override {
    return stream_ ? stream_->local_address().port() : 0;
  }
  [[nodiscard]] const char* cause_of_delay() const override;
  [[nodiscard]] WaitReason wait_in_handshake() const override;

 protected:
  SocketConnection(const Context& context, Connectable& queue_pair, Observer& observer)
      : context_(context), queue_pair_(queue_pair), observer_(observer) {}

  /// Runs one step of the handshake. If it throws, the connection ends with `event`.
  void attempt(DAT_EVENT_NUMBER event, const auto& step) noexcept {
    try {
      step();
    } catch (const std::exception& error) {
      end(event, cause_of(error));
    }
  }
  /// Runs `step` when the path lookup for `peer` has ended; at once, if paths are not looked up.
  void after_lookup(const QueuePairAddress& peer, CmThread::Action step);
  /// For after_lookup's step: `peer` with its path filled in. Throws PathError.
  QueuePairAddress with_path(QueuePairAddress peer);
  [[nodiscard]] bool awaits_path() const { return lookup_ != nullptr; }
  void establish(PrivateData data) noexcept;
  void end(DAT_EVENT_NUMBER event, std::string_view cause, PrivateData data = {}) noexcept;

  const Context& context_;
  Connectable& queue_pair_;
  std::unique_ptr<Stream> stream_;
  std::optional<CmThread::Timer> timer_;

 private:
  Observer& observer_;
  std::unique_ptr<sa::TimedPathLookup> lookup_;
  bool established_ = false;
};

class ActiveConnection final : public SocketConnection {
 public:
  /// `peer` includes the TCP port.
  ActiveConnection(const Context& context, Connectable& queue_pair, Observer& observer,
                   const SocketAddress& peer, const Extension& extension, PrivateData data);

  [[nodiscard]] const char* cause_of_delay() const override;
  [[nodiscard]] WaitReason wait_in_handshake() const override;

 private:
  void start_connect();
  void connect_again_after(std::chrono::milliseconds delay);
  void on_tcp_connected(int error);
  void send_request();
  void on_response(const Message& answer);
  void confirm(const Message& reply);

  SocketAddress peer_;
  std::unique_ptr<Message> request_;  // Until it is sent.
  DeviceKind device_;
  ConnectRetry retry_;
};

class PassiveConnection final : public SocketConnection {
 public:
  PassiveConnection(const Context& context, Connectable& queue_pair, Observer& observer)
      : SocketConnection(context, queue_pair, observer) {}

  /// Replies to `request`. A failure is reported as the connection's end.
  void accept(std::unique_ptr<Stream> stream, const Message& request, PrivateData data) noexcept;

 private:
  void send_reply(const Message& request, Message reply);
};

/// Sends a provider reject. After a bare close, the reference would connect again.
void send_reject(Stream& stream, DeviceKind own_device, RejectReason reject_reason) noexcept;

/// Why two ends with these devices cannot connect.
std::string device_mismatch(DeviceKind own, DeviceKind peers);

}  // namespace dapl::scm
