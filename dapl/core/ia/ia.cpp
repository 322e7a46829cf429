#include "dapl/core/ia/ia.hpp"

#include "common/util/error.hpp"
#include "common/util/provider_interface.hpp"

namespace dapl {
namespace {

/// Only an EVD of the same HCA will do, since the thread that frees the EVD must be the one that posts to it.
Evd* find_async_evd(DAT_EVD_HANDLE handle, const IaContext& ia) {
  const HandleGuard<Evd> evd(handle);
  return evd && evd->ia().hca() == ia.hca() && evd->accepts(DAT_EVD_ASYNC_FLAG) ? find<Evd>(handle) : nullptr;
}

}  // namespace

Ia::Ia(const ProviderEntry& entry, std::shared_ptr<Hca> hca, DAT_COUNT async_length, DAT_EVD_HANDLE async_evd)
    : IaContext(entry, std::move(hca)),
      Object(handle_type, *this),
      attributes_(entry.info, *IaContext::hca()),
      async_evd_(async_evd) {
  if (async_evd == DAT_HANDLE_NULL) {
    require(async_length > 0, bad_argument(2), "the asynchronous EVD's length must be positive");
    const DAT_COUNT length = std::min(async_length, device().info().max_completions);
    own_async_evd_ = UseRef(&objects_.create<Evd>(length, DAT_EVD_ASYNC_FLAG));
    async_evd_ = handle_of(own_async_evd_);
  } else if (async_evd == DAT_EVD_ASYNC_EXISTS) {
    async_evd_ = DAT_EVD_OUT_OF_SCOPE;
  } else {
    require(find_async_evd(async_evd, *this) != nullptr,
            failure(DAT_INVALID_HANDLE, DAT_INVALID_HANDLE_EVD_ASYNC),
            "the asynchronous EVD must be null, or one of the same device");
  }
  set_serial(IaContext::hca()->add_user(*this));
}

void Ia::begin_close() noexcept {
  withdraw();
  own_async_evd_ = UseRef<Evd>();
  // Waiters go first, or they would take the end of the connections for the peers' doing.
  objects_.for_each<Cno>([](Cno& cno) { cno.withdraw(); });
  objects_.for_each<Evd>([](Evd& evd) { evd.withdraw(); });
  objects_.destroy_all({DAT_HANDLE_TYPE_CR, DAT_HANDLE_TYPE_RSP, DAT_HANDLE_TYPE_PSP, DAT_HANDLE_TYPE_CSP});
}

bool Ia::shut_down() noexcept {
  bool drained = true;
  objects_.for_each<Endpoint>(
      [&](Endpoint& endpoint) { drained = endpoint.connection().shut_down() && drained; });
  return drained;
}

Ia::~Ia() {
  // Dependants before what they depend on.
  objects_.destroy_all({DAT_HANDLE_TYPE_RMR, DAT_HANDLE_TYPE_EP, DAT_HANDLE_TYPE_SRQ, DAT_HANDLE_TYPE_LMR,
                        DAT_HANDLE_TYPE_PZ, DAT_HANDLE_TYPE_EVD});
  while (auto* cno = static_cast<Cno*>(objects_.first_of(DAT_HANDLE_TYPE_CNO))) {
    cno->dismiss_agent();
    objects_.destroy(*cno);
  }
  log_counters(name(), handle_type, ia_counters());
}

DAT_IA_HANDLE Ia::consumer_handle() const {
  DAT_IA_HANDLE index = DAT_HANDLE_NULL;
  dats_get_ia_handle(handle(), &index);
  return index;
}

bool Ia::has_consumer_objects() {
  return objects_.any_of([this](const Object& object) {
    // Requests are not the consumer's making: one may have come a moment before its service point was freed.
    const bool of_request =
        object.type() == DAT_HANDLE_TYPE_CR ||
        (object.type() == DAT_HANDLE_TYPE_EP && static_cast<const Endpoint&>(object).is_tentative());
    return object.handle() != async_evd_ && !of_request;
  });
}

void Ia::start_sample(DAT_IA_COUNTER_TYPE group) { samples_.at(group) = device().port_counters(group); }

void Ia::stop_sample(DAT_IA_COUNTER_TYPE group) {
  const PortCounters now = device().port_counters(group);
  for (const auto& [counter, before] : std::exchange(samples_.at(group), {})) {
    const auto after = std::ranges::find(now, counter, &PortCounters::value_type::first);
    // An operator may have reset the port's counter meanwhile.
    if (after != now.end() && after->second > before) ia_counters()[counter].add(after->second - before);
  }
}

void Ia::report_async(DAT_EVENT_NUMBER event, DAT_HANDLE subject, DAT_COUNT reason) noexcept {
  count(DCNT_IA_ASYNC_ERROR);
  if (event == DAT_ASYNC_ERROR_EP_BROKEN) count(DCNT_IA_ASYNC_QP_ERROR);
  if (event == DAT_ASYNC_ERROR_EVD_OVERFLOW) count(DCNT_IA_ASYNC_CQ_ERROR);
  if (Evd* evd = find_async_evd(async_evd_, *this))
    evd->post({event, nullptr, {.asynch_error_event_data = {.dat_handle = subject, .reason = reason}}, {}});
}

void Ia::on_async_error(Device::AsyncError error) {
  const bool fatal = error == Device::AsyncError::fatal;
  report_async(DAT_ASYNC_ERROR_IA_CATASTROPHIC, consumer_handle(),
               fatal ? DAT_IA_CATASTROPHIC_ERROR : DAT_IA_OTHER_ERROR);
  if (!fatal) return;
  objects_.for_each<Endpoint>(
      [](Endpoint& endpoint) { endpoint.connection().schedule_end(DAT_CONNECTION_EVENT_BROKEN); });
}

}  // namespace dapl
