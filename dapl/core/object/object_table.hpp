#pragma once

#include <algorithm>
#include <array>
#include <mutex>

#include "dapl/core/object/object.hpp"

namespace dapl {

/// Owns the objects of one IA. Any thread, unless an object's kind says otherwise.
class ObjectTable : NonCopyable {
 public:
  explicit ObjectTable(IaContext& ia) : ia_(ia) {}

  template <typename T, typename... Arguments>
  T& create(Arguments&&... arguments) {
    T* object = new T(ia_, std::forward<Arguments>(arguments)...);
    adopt(*object);
    return *object;
  }
  void destroy(Object& object) noexcept;
  void destroy_all(std::initializer_list<DAT_HANDLE_TYPE> types) noexcept;

  /// Null if there is no object of that kind.
  Object* first_of(DAT_HANDLE_TYPE type) noexcept;

  /// `visit` must neither create nor destroy an object.
  template <typename T, typename Visitor>
  void for_each(const Visitor& visit) {
    const std::lock_guard guard(mutex_);
    for (Object& object : by_type_[T::handle_type]) visit(static_cast<T&>(object));
  }

  template <typename Predicate>
  bool any_of(const Predicate& holds) {
    const std::lock_guard guard(mutex_);
    return std::ranges::any_of(
        by_type_, [&](const auto& objects) { return std::any_of(objects.begin(), objects.end(), holds); });
  }

 private:
  void adopt(Object& object) noexcept;

  IaContext& ia_;
  std::mutex mutex_;
  status::Serial last_serial_ = 0;
  std::array<IntrusiveList<Object>, DAT_HANDLE_TYPE_EXTENSION_BASE> by_type_;
};

}  // namespace dapl
