// An IA and its objects, as `datinfo --pid` shows them.

#include "dapl/core/connection/connection_request.hpp"
#include "dapl/core/ia/ia.hpp"
#include "dapl/core/memory/lmr.hpp"

namespace dapl {
namespace {

/// Only the CM thread frees objects of these kinds, so it may use them without the table's mutex.
template <typename... Kinds>
std::vector<Object*> objects_of(ObjectTable& table) {
  std::vector<Object*> objects;
  (table.for_each<Kinds>([&](Object& object) { objects.push_back(&object); }), ...);
  return objects;
}

status::Record record_of(Object& object, Clock::time_point deadline) {
  if (object.type() == DAT_HANDLE_TYPE_EP) return static_cast<Endpoint&>(object).status(deadline);
  if (object.type() == DAT_HANDLE_TYPE_CR) return static_cast<ConnectionRequest&>(object).status();
  return static_cast<ServicePoint&>(object).status();
}

}  // namespace

status::Ia Ia::status(Clock::time_point deadline) {
  status::Ia record{.id = serial(),
                    .entry = name(),
                    .provider = cm().info().name,
                    .device = device().info().name,
                    .port = device().info().port,
                    .address = cm().info().address.host()};
  objects_.for_each<Lmr>([&](const Lmr& lmr) {
    ++record.regions;
    record.registered_bytes += lmr.mr_attr().memory.size();
  });
  record.events = 0;
  for (Object* object : objects_of<Evd>(objects_)) {
    if (object->handle() == async_evd_ || !record.events) continue;
    const std::optional<Evd::Pending> pending = static_cast<Evd*>(object)->count_events(deadline);
    record.events = pending ? std::optional(*record.events + pending->events) : std::nullopt;
  }
  return record;
}

void Ia::add_status(status::Answer& answer) {
  if (answer.room() > 0 && answer.lacks({serial(), 0})) answer.add({serial(), 0}, status(answer.deadline()));
  if (answer.room() == 0 || !answer.lacks({serial() + 1, 0})) return;

  std::vector<Object*> objects = objects_of<Psp, Rsp, Csp, ConnectionRequest, Endpoint>(objects_);
  std::erase_if(objects, [&](const Object* object) { return !answer.lacks({serial(), object->serial()}); });
  const std::span first = std::span(objects).first(std::min(objects.size(), answer.room()));
  std::ranges::partial_sort(objects, objects.begin() + std::ssize(first), {}, &Object::serial);
  for (Object* object : first)
    answer.add({serial(), object->serial()}, record_of(*object, answer.deadline()));
}

}  // namespace dapl
