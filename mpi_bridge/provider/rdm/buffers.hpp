#pragma once

#include <memory>
#include <vector>

#include "mpi_bridge/provider/domain.hpp"
#include "mpi_bridge/provider/rdm/packet.hpp"

namespace dapl::bridge::rdm {

/// How much may stay registered only because that is faster: where registration pins, a quarter of `ulimit
/// -l`.
std::size_t pinning_budget(const bridge::Domain& domain);

/// Registered memory, as an SGE names it.
struct Buffer {
  [[nodiscard]] DAT_LMR_TRIPLET first(std::size_t size) const {
    return {address_of(bytes), static_cast<DAT_SEG_LENGTH>(size), lkey};
  }

  std::byte* bytes = nullptr;
  DAT_LMR_CONTEXT lkey = 0;
  std::uint32_t size = 0;
};

/// `receive_depth` buffers of one size, in one registration.
class Slab {
 public:
  Slab(const bridge::Domain& domain, std::size_t buffer_size, std::uint64_t access);

  Buffer operator[](std::size_t index) const {
    return {first_ + index * buffer_size_, registration_.lkey(), buffer_size_};
  }

 private:
  std::uint32_t buffer_size_;
  std::unique_ptr<std::byte[]> memory_;
  std::byte* first_;  // On a cache line.
  Registration registration_;
};

/// The buffers that sends and small RMAs are copied through. It grows as needed. Under the engine's lock.
class BufferPool : NonCopyable {
 public:
  explicit BufferPool(const bridge::Domain& domain);

  /// Whether a new transfer of the program's should wait until such a buffer comes back. `take` still works.
  [[nodiscard]] bool is_exhausted(std::size_t size) const {
    const SizeClass& buffers = size <= small_buffer ? small_ : large_;
    return buffers.spare.empty() && buffers.bytes > budget_;
  }

  /// Of at least `size` bytes, which is at most large_buffer.
  Buffer take(std::size_t size) {
    std::vector<Buffer>& spare = class_of(size).spare;
    if (spare.empty()) [[unlikely]] {
      grow(size);
    }
    const Buffer buffer = spare.back();
    spare.pop_back();
    return buffer;
  }

  void give_back(const Buffer& buffer) noexcept { class_of(buffer.size).spare.push_back(buffer); }

 private:
  struct SizeClass {
    std::vector<Buffer> spare;  // It has room for all.
    std::size_t bytes = 0;
  };

  SizeClass& class_of(std::size_t size) { return size <= small_buffer ? small_ : large_; }
  void grow(std::size_t size);

  const bridge::Domain& domain_;
  std::vector<Slab> slabs_;
  std::size_t budget_;  // For each class.
  SizeClass small_;
  SizeClass large_;
};

/// A buffer that goes back to its pool.
class PooledBuffer : public Buffer, NonCopyable {
 public:
  PooledBuffer(BufferPool& pool, std::size_t wanted) : Buffer(pool.take(wanted)), pool_(pool) {}
  ~PooledBuffer() { pool_.give_back(*this); }

 private:
  BufferPool& pool_;
};

}  // namespace dapl::bridge::rdm
