#include "dapl/core/ia/ia.hpp"

#include "common/util/error.hpp"
#include "common/util/provider_interface.hpp"
#include "dapl/core/endpoint/endpoint.hpp"
#include "dapl/core/event/cno.hpp"
#include "dapl/core/event/evd.hpp"

namespace dapl {
namespace {

/// Only an EVD of the same HCA will do: it is freed on the thread that reports to it.
Evd* find_async_evd(DAT_EVD_HANDLE handle, const Ia& ia) {
  const HandleGuard<Evd> evd(handle);
  return evd && evd->ia().hca() == ia.hca() && evd->accepts(DAT_EVD_ASYNC_FLAG) ? find<Evd>(handle) : nullptr;
}

struct LifeCounters {
  DAT_HANDLE_TYPE kind;
  DAT_IA_COUNTERS made;
  DAT_IA_COUNTERS freed;
};

constexpr std::array life_counters{LifeCounters{DAT_HANDLE_TYPE_PZ, DCNT_IA_PZ_CREATE, DCNT_IA_PZ_FREE},
                                   LifeCounters{DAT_HANDLE_TYPE_LMR, DCNT_IA_LMR_CREATE, DCNT_IA_LMR_FREE},
                                   LifeCounters{DAT_HANDLE_TYPE_RMR, DCNT_IA_RMR_CREATE, DCNT_IA_RMR_FREE},
                                   LifeCounters{DAT_HANDLE_TYPE_PSP, DCNT_IA_PSP_CREATE, DCNT_IA_PSP_FREE},
                                   LifeCounters{DAT_HANDLE_TYPE_RSP, DCNT_IA_RSP_CREATE, DCNT_IA_RSP_FREE},
                                   LifeCounters{DAT_HANDLE_TYPE_EVD, DCNT_IA_EVD_CREATE, DCNT_IA_EVD_FREE},
                                   LifeCounters{DAT_HANDLE_TYPE_EP, DCNT_IA_EP_CREATE, DCNT_IA_EP_FREE},
                                   LifeCounters{DAT_HANDLE_TYPE_SRQ, DCNT_IA_SRQ_CREATE, DCNT_IA_SRQ_FREE}};

void count_life(const Object& object, DAT_IA_COUNTERS LifeCounters::*step) noexcept {
  const auto* counters = std::ranges::find(life_counters, object.type(), &LifeCounters::kind);
  if (counters != life_counters.end()) object.ia().count(counters->*step);
}

}  // namespace

Ia::Ia(const ProviderEntry& entry, std::shared_ptr<Hca> hca, DAT_COUNT async_length, DAT_EVD_HANDLE async_evd)
    : Object(handle_type, *this, entry.table),
      entry_(entry),
      hca_(std::move(hca)),
      attributes_(entry.info, *hca_),
      async_evd_(async_evd) {
  if (async_evd == DAT_HANDLE_NULL) {
    require(async_length > 0, bad_argument(2), "the asynchronous EVD's length must be positive");
    const DAT_COUNT length = std::min(async_length, device().info().max_completions);
    own_async_evd_ = UseRef(&create<Evd>(length, DAT_EVD_ASYNC_FLAG));
    async_evd_ = handle_of(own_async_evd_);
  } else if (async_evd == DAT_EVD_ASYNC_EXISTS) {
    async_evd_ = DAT_EVD_OUT_OF_SCOPE;
  } else {
    require(find_async_evd(async_evd, *this) != nullptr,
            failure(DAT_INVALID_HANDLE, DAT_INVALID_HANDLE_EVD_ASYNC),
            "the asynchronous EVD must be null, or one of the same device");
  }
  hca_->add_user(*this);
}

void Ia::begin_close() noexcept {
  withdraw();
  own_async_evd_ = UseRef<Evd>();
  {
    // Waiters go first, or they would take the end of the connections for the peers' doing.
    const std::lock_guard guard(objects_mutex_);
    for (const auto type : {DAT_HANDLE_TYPE_CNO, DAT_HANDLE_TYPE_EVD}) {
      for (Object& object : objects_.at(type)) object.withdraw();
    }
  }
  destroy_all({DAT_HANDLE_TYPE_CR, DAT_HANDLE_TYPE_RSP, DAT_HANDLE_TYPE_PSP, DAT_HANDLE_TYPE_CSP});
}

bool Ia::shut_down() noexcept {
  bool drained = true;
  for_each<Endpoint>([&](Endpoint& endpoint) { drained = endpoint.shut_down() && drained; });
  return drained;
}

Ia::~Ia() {
  // Dependants before what they depend on.
  destroy_all({DAT_HANDLE_TYPE_RMR, DAT_HANDLE_TYPE_EP, DAT_HANDLE_TYPE_SRQ, DAT_HANDLE_TYPE_LMR,
               DAT_HANDLE_TYPE_PZ, DAT_HANDLE_TYPE_EVD});
  while (auto* cno = static_cast<Cno*>(first_of(DAT_HANDLE_TYPE_CNO))) {
    cno->dismiss_agent();
    destroy(*cno);
  }
  log_counters(entry_.info.ia_name, handle_type, counters_);
}

DAT_IA_HANDLE Ia::consumer_handle() const {
  DAT_IA_HANDLE index = DAT_HANDLE_NULL;
  dats_get_ia_handle(handle(), &index);
  return index;
}

void Ia::adopt(Object& object) noexcept {
  count_life(object, &LifeCounters::made);
  const std::lock_guard guard(objects_mutex_);
  objects_[object.type()].push_back(object);
  object.publish();
}

void Ia::destroy(Object& object) noexcept {
  count_life(object, &LifeCounters::freed);
  object.withdraw();
  {
    const std::lock_guard guard(objects_mutex_);
    object.unlink();
  }
  delete &object;
}

void Ia::destroy_all(std::initializer_list<DAT_HANDLE_TYPE> types) noexcept {
  for (const auto type : types) {
    while (Object* object = first_of(type)) destroy(*object);
  }
}

Object* Ia::first_of(DAT_HANDLE_TYPE type) noexcept {
  const std::lock_guard guard(objects_mutex_);
  return objects_[type].empty() ? nullptr : &objects_[type].front();
}

bool Ia::has_consumer_objects() {
  const std::lock_guard guard(objects_mutex_);
  for (const auto& objects : objects_) {
    for (const Object& object : objects) {
      // Requests are not the consumer's making: one may have come a moment before its service point was
      // freed.
      const bool of_request =
          object.type() == DAT_HANDLE_TYPE_CR ||
          (object.type() == DAT_HANDLE_TYPE_EP && static_cast<const Endpoint&>(object).is_tentative());
      if (object.handle() != async_evd_ && !of_request) return true;
    }
  }
  return false;
}

void Ia::start_sample(DAT_IA_COUNTER_TYPE group) { samples_.at(group) = device().port_counters(group); }

void Ia::stop_sample(DAT_IA_COUNTER_TYPE group) {
  const PortCounters now = device().port_counters(group);
  for (const auto& [counter, before] : std::exchange(samples_.at(group), {})) {
    const auto after = std::ranges::find(now, counter, &PortCounters::value_type::first);
    // An operator may have reset it meanwhile.
    if (after != now.end() && after->second > before) counters_[counter].add(after->second - before);
  }
}

void Ia::report(DAT_EVENT_NUMBER event, DAT_HANDLE subject, DAT_COUNT reason) noexcept {
  count(DCNT_IA_ASYNC_ERROR);
  if (event == DAT_ASYNC_ERROR_EP_BROKEN) count(DCNT_IA_ASYNC_QP_ERROR);
  if (event == DAT_ASYNC_ERROR_EVD_OVERFLOW) count(DCNT_IA_ASYNC_CQ_ERROR);
  if (Evd* evd = find_async_evd(async_evd_, *this)) {
    evd->post(event, {.asynch_error_event_data = {.dat_handle = subject, .reason = reason}});
  }
}

void Ia::on_async_error(Device::AsyncError error) {
  const bool fatal = error == Device::AsyncError::fatal;
  report(DAT_ASYNC_ERROR_IA_CATASTROPHIC, consumer_handle(),
         fatal ? DAT_IA_CATASTROPHIC_ERROR : DAT_IA_OTHER_ERROR);
  if (fatal) for_each<Endpoint>([](Endpoint& endpoint) { endpoint.on_device_lost(); });
}

}  // namespace dapl
