#include "dapl/core/object/object.hpp"

namespace dapl {

Object::Object(DAT_HANDLE_TYPE type, IaContext& ia)
    : slot_(HandlePool::get().take(ia.entry().table, this)), ia_(ia), type_(type) {}

Object::~Object() { HandlePool::get().give_back(slot_); }

void Object::withdraw() noexcept {
  slot_.tag = HandleSlot::unused;
  release_waiters();
  for (std::uint32_t guards = 0; (guards = slot_.guards) != 0;) futex::wait(slot_.guards, guards);
}

}  // namespace dapl
