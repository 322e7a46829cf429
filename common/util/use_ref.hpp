#pragma once

#include <atomic>
#include <utility>

namespace dapl {

/// Counts an object's dependants.
class Claimable {
 public:
  [[nodiscard]] bool in_use() const { return claims_ != 0; }

 private:
  template <typename T>
  friend class Claim;

  std::atomic<int> claims_{0};
};

/// A dependant's hold on a Claimable, which refuses to be freed meanwhile. It may be empty.
template <typename T>
class Claim {
 public:
  Claim() = default;
  explicit Claim(T* object) : object_(object) {
    if (object_ != nullptr) ++object_->claims_;
  }
  Claim(Claim&& other) noexcept : object_(std::exchange(other.object_, nullptr)) {}
  Claim& operator=(Claim other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~Claim() {
    if (object_ != nullptr) --object_->claims_;
  }

  explicit operator bool() const { return object_ != nullptr; }
  [[nodiscard]] T* get() const { return object_; }
  T* operator->() const { return object_; }
  T& operator*() const { return *object_; }

 private:
  T* object_ = nullptr;
};

}  // namespace dapl
