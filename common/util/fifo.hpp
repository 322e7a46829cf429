#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <memory>
#include <new>

namespace dapl {

/// A queue of plain values that allocates only when it outgrows what was reserved. Not thread-safe.
template <typename T>
class Fifo {
 public:
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] std::size_t size() const { return size_; }
  T& operator[](std::size_t position) { return items_[(head_ + position) & (capacity_ - 1)]; }

  [[gnu::noinline]] void reserve(std::size_t count) {
    if (count <= capacity_) return;
    const std::size_t capacity = std::bit_ceil(count);
    auto items = std::make_unique_for_overwrite<T[]>(capacity);
    for (std::size_t i = 0; i < size_; ++i) items[i] = (*this)[i];
    items_ = std::move(items);
    capacity_ = capacity;
    head_ = 0;
  }

  /// False if there is no memory for it.
  [[nodiscard]] bool push(const T& item) noexcept {
    if (size_ == capacity_) [[unlikely]] {
      try {
        reserve(size_ + 1);
      } catch (const std::bad_alloc&) {
        return false;
      }
    }
    (*this)[size_++] = item;
    return true;
  }

  T pop() noexcept {
    const T item = items_[head_];
    // Starting over keeps a lightly used queue in the cache, however much was reserved.
    head_ = --size_ == 0 ? 0 : (head_ + 1) & (capacity_ - 1);
    return item;
  }

 private:
  std::unique_ptr<T[]> items_;
  std::size_t capacity_ = 0;
  std::size_t head_ = 0;
  std::size_t size_ = 0;
};

}  // namespace dapl
