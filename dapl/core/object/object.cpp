#include "dapl/core/object/object.hpp"

#include "dapl/core/ia/ia.hpp"

namespace dapl {

Object::Object(DAT_HANDLE_TYPE type, Ia& ia) : Object(type, ia, ia.entry().table) {}

Object::Object(DAT_HANDLE_TYPE type, Ia& ia, const DAT_PROVIDER& provider)
    : slot_(HandlePool::get().take(provider, this)), ia_(ia), type_(type) {}

Object::~Object() { HandlePool::get().give_back(slot_); }

void Object::withdraw() noexcept {
  slot_.tag = HandleSlot::unused;
  release_waiters();
  for (std::uint32_t visitors = 0; (visitors = slot_.visitors) != 0;) futex::wait(slot_.visitors, visitors);
}

}  // namespace dapl
