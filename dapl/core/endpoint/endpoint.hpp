#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <vector>

#include "dapl/cm/connection_manager.hpp"
#include "dapl/core/endpoint/private_data_buffer.hpp"
#include "dapl/core/endpoint/srq.hpp"
#include "dapl/core/endpoint/ud_resolver.hpp"
#include "dapl/core/endpoint/watermarks.hpp"
#include "dapl/core/event/evd.hpp"
#include "dapl/core/event/work_queue.hpp"

namespace dapl {

/// What a connection is asked for.
struct ServiceId {
  DAT_CONN_QUAL qualifier;
  /// What the consumer calls it: the qualifier, or the port of a common service point.
  DAT_CONN_QUAL name;
};

/// A DAT endpoint. Any thread may create it, post on it and query it. Its state and its parts change, and it
/// is freed, on the CM thread alone.
///
/// Its lock comes before an EVD's. A device that is polled under an EVD's lock only tries for it.
class Endpoint final : public Object, CqeTranslator::Owner, QueuePair::Observer, Connection::Observer {
 public:
  static constexpr DAT_HANDLE_TYPE handle_type = DAT_HANDLE_TYPE_EP;

  /// Any may be null.
  struct Parts {
    Pz* zone;
    Evd* receive_evd;
    Evd* request_evd;
    Evd* connection_evd;
  };

  Endpoint(Ia& ia, Parts parts, const DAT_EP_ATTR& attributes, Srq* srq = nullptr);
  ~Endpoint() override;

  // Any thread:

  /// `work` has what is particular to its opcode.
  DAT_RETURN post_request(WorkRequest& work, const PostArguments& arguments);
  DAT_RETURN post_datagram(const DAT_IB_ADDR_HANDLE& destination, const PostArguments& arguments);
  DAT_RETURN post_receive(const PostArguments& arguments);

  /// The usual send or receive has one segment and no flag. If nothing else is special about it, the first of
  /// these takes the lock and returns true; the second must follow. Otherwise it goes the long way, errors
  /// included.
  bool begin_usual_post(Opcode opcode, const Sge& segment) noexcept;
  DAT_RETURN finish_usual_post(Opcode opcode, const Sge& segment, DAT_DTO_COOKIE cookie) noexcept;

  struct Bind {
    DAT_RMR_HANDLE rmr;
    const Pz& zone;
    MemoryWindow& window;
    const MemoryRegion* region;  // Null to unbind.
    const MrAttr& mr_attr;
    bool unbind_first;
    DAT_RMR_COOKIE cookie;
    DAT_COMPLETION_FLAGS flags;
  };
  struct PostedBind {
    DAT_RMR_CONTEXT key;
    std::uint32_t serial;
  };
  /// Empty if the connection has ended, and so the bind is only flushed.
  std::optional<PostedBind> post_bind(const Bind& bind);
  /// For a bind of the present connection.
  bool bind_has_succeeded(std::uint32_t serial) noexcept;

  DAT_EP_PARAM query();
  struct Activity {
    DAT_EP_STATE state;
    bool receives_idle;
    bool requests_idle;
  };
  Activity activity();
  /// How many receives it holds, or DAT_VALUE_UNKNOWN.
  DAT_COUNT receives_held();
  std::span<Counter> counters() override { return counters_; }
  [[nodiscard]] bool is_datagram() const { return translator_.is_for_datagrams(); }

  // On the CM thread:

  [[nodiscard]] Parts parts() const;
  [[nodiscard]] const DAT_EP_ATTR& attributes() const { return attributes_; }
  /// `changed` says which of the parts and attributes the consumer has set.
  void modify(DAT_EP_PARAM_MASK changed, Parts parts, const DAT_EP_ATTR& attributes);
  void set_watermarks(DAT_COUNT soft, std::optional<DAT_COUNT> hard);

  /// The port in `host` plays no part.
  void connect(const SocketAddress& host, ServiceId service, DAT_TIMEOUT timeout, PrivateData data);
  /// Connects to where `model` is connected.
  void connect_like(const Endpoint& model, DAT_TIMEOUT timeout, PrivateData data);
  void accept(IncomingRequest& request, ServiceId service, PrivateData data);
  void disconnect(DAT_CLOSE_FLAGS how);
  /// Goes on with the end of its queue pair, if that has begun. True if it is over: no memory is touched any
  /// more, and all work has been reported. It never waits.
  bool drain() noexcept;
  /// Ends all that it does, ahead of its destruction. To be called until it returns true, as `drain`.
  bool shut_down() noexcept;
  void reset();
  void on_device_lost() noexcept { end_soon(DAT_CONNECTION_EVENT_BROKEN); }
  /// Throws unless it is a datagram endpoint.
  UdResolver& exchanges();

  /// Throws the error that names the present state, unless it is one of `allowed`.
  void require_state(std::initializer_list<DAT_EP_STATE> allowed) const;
  /// Throws unless it has what a connection needs.
  void require_connectable() const;
  /// For the moves that a service point makes: those between UNCONNECTED and the states that await an accept.
  void set_state(DAT_EP_STATE state) noexcept;
  /// Whether the provider has made it for a request that is still unanswered.
  [[nodiscard]] bool is_tentative() const { return state_ == DAT_EP_STATE_TENTATIVE_CONNECTION_PENDING; }

 private:
  /// One direction's work, and where its completions go.
  struct Stream {
    Stream(Endpoint& endpoint, Evd* consumers_evd, DAT_COUNT depth, DAT_COUNT shared_depth,
           Evd::NotifyMode waking);
    [[nodiscard]] Evd* consumers_evd() const { return unread_evd ? nullptr : evd.operator->(); }

    std::unique_ptr<Evd> unread_evd;  // In place of the consumer's, if it has no interest.
    Evd::Feed evd;
    WorkQueue work;
    std::uint32_t refused = 0;  // The last of the work, which a stopped queue pair would not take.
  };

  struct Streams {
    Streams(Endpoint& endpoint, Parts parts, const DAT_EP_ATTR& attributes);

    Stream receives;
    Stream requests;
  };

  /// A queue pair, and its place in the SRQ; which outlasts it, until its last completions have retired.
  struct Attached {
    Srq::Membership membership;
    std::unique_ptr<QueuePair> queue_pair;
  };

  /// A queue pair that has been stopped, until the device is done with it.
  struct Draining {
    Attached attached;
    std::shared_ptr<const AddressHandle> markers_route;
    std::uint32_t to_flush;  // The count of requests up to the last that the device will complete.
    Clock::time_point overdue;
  };
  /// What is to be said of a connection once it has drained.
  struct Ending {
    bool chosen;  // By this side's consumer.
    bool could_receive;
  };

  /// A receive as it was posted.
  struct EarlyReceive {
    std::vector<Sge> segments;
    DAT_DTO_COOKIE cookie;
    unsigned flags;
  };

  // From any thread:
  void on_failed_transfer(Opcode opcode, Status status) noexcept override;
  void on_invalidated(DAT_RMR_CONTEXT key) noexcept override { ia().rkeys().on_invalidated(key); }
  void on_shared_receive() noexcept override { check_watermarks(1, true); }
  void on_peer_closed() noexcept override { end_soon(DAT_CONNECTION_EVENT_DISCONNECTED); }
  void on_broken(const char* cause) noexcept override;
  void end_soon(DAT_EVENT_NUMBER event) noexcept;
  void check_watermarks(std::uint32_t held, bool connected) noexcept;

  // On the CM thread:
  void on_established(PrivateData data) noexcept override;
  void on_ended(DAT_EVENT_NUMBER event, std::string_view cause, PrivateData data) noexcept override;
  void begin_connection(DAT_EP_STATE state, const SocketAddress& peer, ServiceId service,
                        const std::function<std::unique_ptr<Connection>(Connectable&)>& start);
  void begin_exchange(const std::function<void(UdResolver::Parts)>& start);
  void advance();
  void end_connection(DAT_EVENT_NUMBER event) noexcept;
  void end_datagrams() noexcept;
  void begin_drain() noexcept;
  bool connection_is_closed() noexcept;
  bool device_is_done() noexcept;
  void finish_drain() noexcept;
  DAT_EVENT_NUMBER account_for(Ending ending) noexcept;
  void replace_queues(Parts parts, const DAT_EP_ATTR& attributes);
  void report_soft_watermark() noexcept;
  void log_end(std::string_view cause) const noexcept;
  [[nodiscard]] bool has_connection() const { return connection_ != nullptr; }

  // Under lock_:
  DAT_RETURN submit_request(WorkRequest& work, const PostArguments& arguments);
  [[nodiscard]] DAT_RETURN reason_not_to_request(Opcode opcode) const noexcept;
  DAT_RETURN post_early_receive(WorkRequest& work, const PostArguments& arguments) noexcept;
  using DevicePost = bool (QueuePair::*)(const WorkRequest&);
  DAT_RETURN post(Stream& stream, DevicePost device_post, WorkRequest& work, const PostArguments& arguments);
  DAT_RETURN post_to_device(Stream& stream, DevicePost device_post, const WorkRequest& work);
  DAT_RETURN post_without_device(Stream& stream) noexcept;
  void post_marker(Opcode opcode) noexcept;
  void check_own_receives() noexcept;
  void flush_streams() noexcept;

  Attached attach(const Pz* zone, const Streams& streams, const DAT_EP_ATTR& attributes);
  static DAT_RETURN wrong_state(DAT_EP_STATE state) noexcept;

  const std::uint32_t max_message_size_;
  const UseRef<Srq> srq_;
  EndpointCounters counters_;
  CqeTranslator translator_;
  Watermarks watermarks_;
  std::atomic<bool> soft_watermark_tripped_{false};

  /// The first report of the connection's end. advance_ acts on it.
  static constexpr DAT_EVENT_NUMBER not_ended = DAT_CONNECTION_EVENT_ESTABLISHED;
  std::atomic<DAT_EVENT_NUMBER> ended_by_{not_ended};
  std::atomic<const char*> broken_by_{nullptr};
  CmThread::Task advance_;

  // Changed on the CM thread under the lock; so that thread may read them without it.
  Lock lock_;
  DAT_EP_STATE state_ = DAT_EP_STATE_UNCONNECTED;
  DAT_EP_ATTR attributes_;
  UseRef<Pz> zone_;
  UseRef<Evd> connection_evd_;
  std::unique_ptr<Streams> streams_;
  SocketAddress peer_;
  DAT_PORT_QUAL peer_port_ = 0;
  DAT_PORT_QUAL local_port_ = 0;
  Attached attached_;  // Empty without a zone, and from a connection's end until reset.

  // Under the lock.
  /// Kept until the queue pair first has a peer, since until then a modify may replace it.
  std::optional<std::vector<EarlyReceive>> early_receives_{std::in_place};
  std::uint32_t binds_posted_ = 0;
  std::uint32_t earlier_requests_ = 0;               // Those of earlier connections.
  std::shared_ptr<const AddressHandle> last_route_;  // For a marker.

  // The CM thread's own.
  ServiceId service_{};
  bool active_ = false;
  PrivateDataBuffer private_data_;
  Evd::PrivateDataEvents private_data_events_;
  std::optional<CmThread::Timer> timer_;  // The connect's time-out, the delay of the end, or the next drain.
  Backoff drain_backoff_;
  std::optional<Draining> draining_;
  std::optional<Ending> ending_;
  std::unique_ptr<Connection> connection_;
  std::optional<UdResolver> exchanges_;  // In place of a connection, for datagrams.
};

}  // namespace dapl
