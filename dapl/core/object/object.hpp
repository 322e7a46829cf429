#pragma once

#include <atomic>

#include "common/util/intrusive_list.hpp"
#include "common/util/non_copyable.hpp"
#include "common/util/use_ref.hpp"
#include "dapl/core/object/handle.hpp"
#include "dapl/core/object/ia_context.hpp"

namespace dapl {

/// What every DAT object has: a handle, its IA, the consumer's context and a count of its dependants.
/// Each kind states its `handle_type`.
class Object : public ListHook, public UseCounted, NonCopyable {
 public:
  virtual ~Object();

  [[nodiscard]] DAT_HANDLE handle() const { return &slot_; }
  [[nodiscard]] DAT_HANDLE_TYPE type() const { return type_; }
  [[nodiscard]] IaContext& ia() const { return ia_; }
  [[nodiscard]] status::Serial serial() const { return serial_; }

  [[nodiscard]] DAT_CONTEXT context() const { return {.as_64 = context_}; }
  void set_context(DAT_CONTEXT context) { context_ = context.as_64; }

  /// Empty for a kind that has none.
  virtual std::span<Counter> counters() { return {}; }

  void set_serial(status::Serial serial) { serial_ = serial; }
  /// Makes the handle valid.
  void publish() noexcept { slot_.tag = HandleSlot::tag_of(type_); }
  /// Makes the handle stale, releases the threads that wait on the object, and returns once they have left.
  void withdraw() noexcept;

 protected:
  Object(DAT_HANDLE_TYPE type, IaContext& ia);

  virtual void release_waiters() noexcept {}

 private:
  HandleSlot& slot_;
  IaContext& ia_;
  DAT_HANDLE_TYPE type_;
  std::atomic<DAT_UINT64> context_{0};
  status::Serial serial_ = 0;
};

/// The live T that `handle` names, or null. The registry has found our table in its slot.
template <typename T>
[[gnu::always_inline]] inline T* find_in_slot(DAT_HANDLE handle) noexcept {
  const auto& slot = *static_cast<const HandleSlot*>(handle);
  if (slot.tag.load(std::memory_order_acquire) != HandleSlot::tag_of(T::handle_type)) return nullptr;
  if (slot.object == nullptr) __builtin_unreachable();
  return static_cast<T*>(slot.object);
}

/// The live T that `handle` names, or null.
template <typename T>
T* find(DAT_HANDLE handle) noexcept {
  return HandlePool::get().slot_of(handle) != nullptr ? find_in_slot<T>(handle) : nullptr;
}

/// Of a pointer or a UseRef, which may be empty.
DAT_HANDLE handle_of(const auto& object) { return object ? object->handle() : DAT_HANDLE_NULL; }

/// Finds an object for a call that waits. A thread that frees the object meanwhile waits for the guard.
template <typename T>
class HandleGuard : NonCopyable {
 public:
  explicit HandleGuard(DAT_HANDLE handle) noexcept : slot_(HandlePool::get().slot_of(handle)) {
    if (slot_ == nullptr) return;
    ++slot_->guards;
    if (slot_->tag == HandleSlot::tag_of(T::handle_type)) object_ = static_cast<T*>(slot_->object);
  }
  ~HandleGuard() {
    if (slot_ != nullptr && --slot_->guards == 0 && slot_->tag == HandleSlot::unused)
      futex::wake(&slot_->guards);
  }

  explicit operator bool() const { return object_ != nullptr; }
  T* operator->() const { return object_; }

 private:
  HandleSlot* slot_;
  T* object_ = nullptr;
};

}  // namespace dapl
