#pragma once

#include <atomic>
#include <utility>

namespace dapl {

/// Counts an object's dependants.
class UseCounted {
 public:
  [[nodiscard]] bool in_use() const { return uses_ != 0; }

 private:
  template <typename T>
  friend class UseRef;

  std::atomic<int> uses_{0};
};

/// A counted reference to a UseCounted, which refuses to be freed meanwhile. May be null.
template <typename T>
class UseRef {
 public:
  UseRef() = default;
  explicit UseRef(T* object) : object_(object) {
    if (object_ != nullptr) ++object_->uses_;
  }
  UseRef(UseRef&& other) noexcept : object_(std::exchange(other.object_, nullptr)) {}
  UseRef& operator=(UseRef other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~UseRef() {
    if (object_ != nullptr) --object_->uses_;
  }

  explicit operator bool() const { return object_ != nullptr; }
  [[nodiscard]] T* get() const { return object_; }
  T* operator->() const { return object_; }
  T& operator*() const { return *object_; }

 private:
  T* object_ = nullptr;
};

}  // namespace dapl
