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
  for (std::uint32_t guards = 0; (guards = slot_.guards) != 0;) futex::wait(slot_.guards, guards);
}

}  // namespace dapl
