#pragma once

#include <cstring>
#include <memory>
#include <optional>

#include "common/sys/net/liveness_monitor.hpp"
#include "common/sys/net/socket_io.hpp"
#include "common/sys/tsan_ordering.hpp"
#include "dapl/soft/protocol/transport.hpp"
#include "dapl/soft/tcp/linger.hpp"

namespace dapl::soft {

/// The transport over TCP. Small pieces pass through buffers, so that one system call serves many frames;
/// large ones are sent and received in place.
class TcpTransport final : public Transport {
 public:
  TcpTransport(Descriptor socket, Linger& linger, LivenessMonitor& liveness);
  ~TcpTransport() override;

  [[nodiscard]] bool coalesces() const noexcept override { return true; }
  /// Fits any peer's receive window, so its kernel takes it even if its process does not run.
  [[nodiscard]] std::size_t safe_bytes() const noexcept override { return std::size_t{64} << 10; }
  [[nodiscard]] std::size_t queued_bytes() const noexcept override {
    return output_.content().size() + socket_io::queued_bytes(socket_->get());
  }

  bool has_room() noexcept override;
  bool write_frame(const FrameHeader& header, Payload& payload, KeyCache& keys) noexcept override;
  Step write_payload(Payload& payload, KeyCache& keys) noexcept override;
  void must_deliver() noexcept override { socket_->must_deliver(output_.content().size()); }
  bool flush() noexcept override;

  std::optional<Bytes> peek_frame(FrameHeader& header) noexcept override;
  void consume(Bytes bytes) noexcept override { input_.remove(bytes.size()); }
  Step read_payload(Payload& payload, KeyCache& keys) noexcept override;

 private:
  /// The pages of a buffer are touched only as far as it is used.
  class Buffer {
   public:
    /// With room for the header, or a message of this round size would take a second system call.
    static constexpr std::size_t capacity = (std::size_t{16} << 10) + 2 * sizeof(FrameHeader);

    explicit Buffer(std::byte* bytes) : bytes_(bytes) {}

    [[nodiscard]] std::span<std::byte> content() const { return {bytes_ + begin_, end_ - begin_}; }
    [[nodiscard]] std::span<std::byte> room() const { return {bytes_ + end_, capacity - end_}; }
    void add(std::size_t count) { end_ += count; }
    void remove(std::size_t count) {
      begin_ += count;
      if (begin_ == end_) begin_ = end_ = 0;
    }
    void move_to_front() {
      std::memmove(bytes_, bytes_ + begin_, end_ - begin_);
      end_ -= std::exchange(begin_, 0);
    }

   private:
    std::byte* bytes_;
    std::size_t begin_ = 0;
    std::size_t end_ = 0;
  };

  Step write(Bytes header, Payload& payload, KeyCache& keys) noexcept;
  [[nodiscard]] bool is_blocked(bool was_blocked, short event) const noexcept;
  void send_buffered() noexcept;
  bool read_header(FrameHeader& header) const noexcept;
  std::size_t receive(std::span<iovec> parts, std::size_t in_place) noexcept;
  void receive_buffered() noexcept;
  std::size_t sent(long result) noexcept;

  Linger& linger_;
  Linger::OwnedSocket socket_;
  std::optional<LivenessMonitor::Entry> liveness_;  // Until the socket goes.
  // One block, since the allocator touches a page for each.
  std::unique_ptr<std::byte[]> storage_ = std::make_unique_for_overwrite<std::byte[]>(2 * Buffer::capacity);
  Buffer input_{&storage_[0]};
  Buffer output_{&storage_[Buffer::capacity]};
  bool drained_ = false;            // In this progress call, so another recv would only return EAGAIN.
  bool has_sent_in_place_ = false;  // Since the last flush.
  bool is_corked_ = false;
  bool moves_bulk_ = false;
  // At the last system call.
  bool input_was_drained_ = false;
  bool output_was_blocked_ = false;
  int send_error_ = 0;
  [[no_unique_address]] ordering::Medium medium_ = ordering::Medium::of_socket(socket_->get());
};

}  // namespace dapl::soft
