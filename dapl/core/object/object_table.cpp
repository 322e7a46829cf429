#include "dapl/core/object/object_table.hpp"

namespace dapl {
namespace {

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

void ObjectTable::adopt(Object& object) noexcept {
  count_life(object, &LifeCounters::made);
  const std::lock_guard guard(mutex_);
  by_type_[object.type()].push_back(object);
  object.set_serial(++last_serial_);
  object.publish();
}

void ObjectTable::destroy(Object& object) noexcept {
  count_life(object, &LifeCounters::freed);
  object.withdraw();
  {
    const std::lock_guard guard(mutex_);
    object.unlink();
  }
  delete &object;
}

void ObjectTable::destroy_all(std::initializer_list<DAT_HANDLE_TYPE> types) noexcept {
  for (const auto type : types) {
    while (Object* object = first_of(type)) destroy(*object);
  }
}

Object* ObjectTable::first_of(DAT_HANDLE_TYPE type) noexcept {
  const std::lock_guard guard(mutex_);
  return by_type_[type].empty() ? nullptr : &by_type_[type].front();
}

}  // namespace dapl
