#include "dapl/core/endpoint/ud_resolver.hpp"

#include <cstring>
#include <optional>

#include "common/util/error.hpp"
#include "dapl/core/endpoint/private_data_buffer.hpp"
#include "dapl/core/event/extension_event.hpp"

namespace dapl {
namespace {

/// For the whole process, so that no IA knows another's handles.
std::uintptr_t next_serial() {
  static std::atomic<std::uintptr_t> last{0};
  return ++last;
}

}  // namespace

class UdResolver::Resolution final : public Connectable, public Connection::Observer {
 public:
  Resolution(UdResolver& owner, std::uintptr_t serial, Resources resources, const IaAddress& peer,
             bool active)
      : owner_(owner),
        serial_(serial),
        resources_(resources),
        peer_(peer),
        active_(active),
        finish_(owner.ia_.thread(), [this] {
          finish();
          owner_.drop_if_unused(serial_);  // Last, since the drop may destroy this task.
        }) {}

  void connect(DAT_CONN_QUAL qualifier, DAT_TIMEOUT timeout, PrivateData data) {
    if (timeout != DAT_TIMEOUT_INFINITE) {
      timer_.emplace(owner_.ia_.thread(), std::chrono::microseconds(timeout), [this] {
        const char* known = connection_->cause_of_delay();
        on_ended(DAT_CONNECTION_EVENT_TIMED_OUT, known ? known : "timed out", {});
      });
    }
    connection_ = owner_.ia_.cm().connect(*this, peer_, qualifier, data, *this);
  }

  void accept(IncomingRequest& request, PrivateData data) {
    data_.assign(request.private_data());  // The acceptor's event repeats the requester's.
    connection_ = request.accept(*this, data, *this);
  }

  /// Ends the handshake, if there still is one, and posts its event. No outcome so far means a failure.
  void finish() noexcept {
    if (!connection_) return;
    timer_.reset();
    connection_.reset();
    const bool established = outcome_ == DAT_CONNECTION_EVENT_ESTABLISHED;
    has_context_ = established || outcome_ == DAT_CONNECTION_EVENT_PEER_REJECTED;
    if (!established) address_.reset();
    if (!has_context_)
      return owner_.post(DAT_IB_UD_CONNECTION_ERROR_EVENT,
                         extension_of(DAT_IB_UD_CONNECT_ERROR, DAT_IB_OP_ERR), {});

    auto extension = extension_of(DAT_IB_UD_CONNECT_REJECT, DAT_IB_OP_ERR);
    if (established) {
      extension = extension_of(active_ ? DAT_IB_UD_REMOTE_AH : DAT_IB_UD_PASSIVE_REMOTE_AH, DAT_OP_SUCCESS);
      extension.remote_ah.ah = reinterpret_cast<ibv_ah*>(serial_);
      extension.remote_ah.qpn = peer_qpn_;
      std::memcpy(&extension.remote_ah.ia_addr, peer_.with_port(0).get(), peer_.size());
      owner_.ia_.count(DCNT_IA_CM_AH_RESOLVED);
    }
    extension.context.as_64 = serial_;
    owner_.post(established ? DAT_IB_UD_CONNECTION_EVENT_ESTABLISHED : DAT_IB_UD_CONNECTION_REJECT_EVENT,
                extension, data_.bytes());
  }

  // Each returns whether the consumer held what it frees.
  bool free_context() { return std::exchange(has_context_, false); }
  bool free_address() {
    if (connection_ || !address_) return false;
    address_.reset();
    return true;
  }
  [[nodiscard]] bool is_unused() const { return !connection_ && !has_context_ && !address_; }

 private:
  QueuePairAddress offer() override { return resources_.queue_pair.activate(); }
  QueuePairAddress answer(const QueuePairAddress& offer) override {
    QueuePairAddress own = resources_.queue_pair.activate();
    confirm(offer);
    return own;
  }
  void confirm(const QueuePairAddress& answer) override {
    peer_qpn_ = answer.number;
    address_.emplace(resources_.zone.ah_table(), serial_,
                     resources_.queue_pair.create_address_handle(answer));
  }
  void start(Descriptor& stream) override { stream = {}; }

  void on_established(PrivateData data) noexcept override {
    set_outcome(DAT_CONNECTION_EVENT_ESTABLISHED, data);
  }
  void on_ended(DAT_EVENT_NUMBER event, std::string_view cause, PrivateData data) noexcept override {
    if (!outcome_ && !cause.empty()) {
      log(Log::warnings, "{}: address resolution with {} port {}: {}", owner_.ia_.name(), peer_, peer_.port(),
          cause);
    }
    set_outcome(event, data);
  }
  void set_outcome(DAT_EVENT_NUMBER outcome, PrivateData data) noexcept {
    if (outcome_) return;
    outcome_ = outcome;
    if (active_) data_.assign(data);
    finish_.request();
  }

  UdResolver& owner_;
  std::uintptr_t serial_;
  Resources resources_;
  IaAddress peer_;
  bool active_;

  std::optional<DAT_EVENT_NUMBER> outcome_;
  std::uint32_t peer_qpn_ = 0;
  std::optional<AhTable::Entry> address_;
  bool has_context_ = false;
  PrivateDataBuffer data_;

  CmThread::Task finish_;
  std::optional<CmThread::Timer> timer_;
  std::unique_ptr<Connection> connection_;
};

UdResolver::UdResolver(const EndpointContext& endpoint, EventQueue::PrivateDataEvents& events)
    : ia_(endpoint.ia), endpoint_(endpoint), events_(events) {}

UdResolver::~UdResolver() = default;

void UdResolver::connect(Resources resources, const IaAddress& peer, DAT_CONN_QUAL qualifier,
                         DAT_TIMEOUT timeout, PrivateData data) {
  begin(resources, peer, true, [&](Resolution& resolution) { resolution.connect(qualifier, timeout, data); });
  ia_.count(DCNT_IA_CM_AH_REQ_TX);
}

void UdResolver::accept(Resources resources, IncomingRequest& request, PrivateData data) {
  begin(resources, request.peer(), false, [&](Resolution& resolution) { resolution.accept(request, data); });
}

void UdResolver::begin(Resources resources, const IaAddress& peer, bool active,
                       const std::function<void(Resolution&)>& start) {
  const std::uintptr_t serial = next_serial();
  const auto place =
      resolutions_.emplace(serial, std::make_unique<Resolution>(*this, serial, resources, peer, active))
          .first;
  try {
    start(*place->second);
  } catch (...) {
    resolutions_.erase(place);
    throw;
  }
}

void UdResolver::cancel() noexcept {
  for (const auto& [serial, resolution] : resolutions_) resolution->finish();
  std::erase_if(resolutions_, [](const auto& entry) { return entry.second->is_unused(); });
  if (endpoint_.connection_evd)
    post(DAT_IB_UD_CONNECTION_ERROR_EVENT, extension_of(DAT_IB_UD_CONNECT_ERROR, DAT_IB_OP_ERR), {});
}

void UdResolver::free_context(DAT_CONTEXT context) {
  const auto found = resolutions_.find(static_cast<std::uintptr_t>(context.as_64));
  require(found != resolutions_.end() && found->second->free_context(), bad_argument(2),
          "the context is freed, or is not this endpoint's");
  drop_if_unused(found->first);
}

void UdResolver::free_address(const DAT_IB_ADDR_HANDLE& handle) {
  const auto found = resolutions_.find(reinterpret_cast<std::uintptr_t>(handle.ah));
  require(found != resolutions_.end() && found->second->free_address(), bad_argument(2),
          "the address handle is freed, or is not this endpoint's");
  drop_if_unused(found->first);
}

void UdResolver::post(DAT_IB_EVENT_NUMBER number, const DAT_IB_EXTENSION_EVENT_DATA& extension,
                      std::span<std::byte> data) noexcept {
  DAT_EVENT event = connection_event(static_cast<DAT_EVENT_NUMBER>(number), endpoint_.handle, data);
  set_extension(event, extension);
  endpoint_.connection_evd->post(event, events_);
}

void UdResolver::drop_if_unused(std::uintptr_t serial) noexcept {
  if (const auto found = resolutions_.find(serial); found->second->is_unused()) resolutions_.erase(found);
}

}  // namespace dapl
