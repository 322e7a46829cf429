#pragma once

#include "datinfo/check/ia.hpp"

namespace dapl::datinfo::check {

/// The local segments of a post.
struct Segments : std::vector<DAT_LMR_TRIPLET> {
  Segments() = default;
  Segments(const Buffer& buffer) : vector{buffer.local()} {}
  Segments(std::initializer_list<Buffer> buffers) {
    for (const Buffer& buffer : buffers) push_back(buffer.local());
  }

  [[nodiscard]] DAT_COUNT count() const { return static_cast<DAT_COUNT>(size()); }
};

/// An endpoint with an EVD for each event stream, as long as the matching queue. The IA owns them all.
struct Endpoint {
  /// Without `zone`, the endpoint is in the IA's PZ.
  Endpoint(const Ia& ia, const DAT_EP_ATTR& attributes, DAT_SRQ_HANDLE srq = DAT_HANDLE_NULL,
           DAT_PZ_HANDLE zone = DAT_HANDLE_NULL);

  // These calls post, and do not wait for the completion.
  void receive(Segments into, std::uint64_t cookie = 0) const;
  void send(Segments from, std::uint64_t cookie = 0, unsigned flags = 0) const;
  void write(Segments from, DAT_RMR_TRIPLET to, std::uint64_t cookie = 0, unsigned flags = 0) const;
  void read(Segments into, DAT_RMR_TRIPLET from, std::uint64_t cookie = 0) const;

  DAT_EVD_HANDLE receives;
  DAT_EVD_HANDLE requests;
  DAT_EVD_HANDLE connections;
  DAT_EP_HANDLE handle = DAT_HANDLE_NULL;
};

/// A service point on a free qualifier, at the IA's own address.
struct Listener {
  explicit Listener(const Ia& ia, DAT_PSP_FLAGS flags = DAT_PSP_CONSUMER_FLAG);

  DAT_RETURN connect(const Endpoint& from, Bytes data = {}, DAT_QOS qos = DAT_QOS_BEST_EFFORT,
                     DAT_CONNECT_FLAGS flags = DAT_CONNECT_DEFAULT_FLAG) const;
  /// Connects, and waits for the request to arrive as `event`.
  [[nodiscard]] DAT_CR_HANDLE request_from(const Endpoint& from, Bytes data = {},
                                           unsigned event = DAT_CONNECTION_REQUEST_EVENT) const;

  DAT_IA_ADDRESS_PTR address;
  DAT_EVD_HANDLE requests;
  DAT_CONN_QUAL qualifier = 0;
};

/// Returns once both ends are established. On iWARP, `active` must then be the first to send.
void establish(const Ia& ia, const Endpoint& active, const Endpoint& passive);

/// Two endpoints of one IA, between which the first message has passed.
struct Connection {
  explicit Connection(const Ia& ia) : Connection(ia, ia.default_attributes()) {}
  Connection(const Ia& ia, const DAT_EP_ATTR& attributes) : Connection(ia, attributes, attributes) {}
  Connection(const Ia& ia, const DAT_EP_ATTR& of_active, const DAT_EP_ATTR& of_passive);

  // These calls post on the active side, and return when the data is in place.
  void send(Segments from, Segments into) const;
  void write(Segments from, DAT_RMR_TRIPLET to) const;
  void read(Segments into, DAT_RMR_TRIPLET from) const;
  /// Sends an empty message, whose arrival proves that all earlier transfers have arrived.
  void fence() const { send({}, {}); }

  Endpoint active;
  Endpoint passive;
};

}  // namespace dapl::datinfo::check
