#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "common/sys/descriptor.hpp"

namespace dapl::soft {

/// A memfd whose size is sealed. It takes memory only where it is touched, and nothing is left behind when
/// the processes that have it are gone.
class SharedFile {
 public:
  /// As large as `ulimit -f` allows, from `least` to `most`.
  static SharedFile create(const char* name, std::uint64_t least, std::uint64_t most);
  /// A peer's. Throws unless it is sealed, and has `least` bytes.
  SharedFile(SharedDescriptor descriptor, std::uint64_t least);

  [[nodiscard]] const SharedDescriptor& descriptor() const { return descriptor_; }
  [[nodiscard]] std::uint64_t size() const { return size_; }
  /// The same in every process that has the file.
  [[nodiscard]] std::uint64_t inode() const { return inode_; }

  /// Zeroes a range and frees its pages, for all who map it. False if the kernel refuses.
  [[nodiscard]] bool discard(std::uint64_t offset, std::size_t size) const noexcept;
  /// Private zeros, without a file.
  static void* map(const SharedFile* file, std::uint64_t offset, std::size_t size);
  static void unmap(void* memory, std::size_t size) noexcept;

 private:
  SharedDescriptor descriptor_;
  std::uint64_t size_;
  std::uint64_t inode_;
};

/// A T in a SharedFile, which may be closed meanwhile. All zeros is a T's first state.
template <typename T>
class Mapping : NonCopyable {
 public:
  Mapping(const SharedFile* file, std::uint64_t offset)
      : memory_(static_cast<T*>(SharedFile::map(file, offset, sizeof(T)))) {}
  ~Mapping() { SharedFile::unmap(memory_, sizeof(T)); }

  T& operator*() const { return *memory_; }
  T* operator->() const { return memory_; }

 private:
  T* memory_;
};

}  // namespace dapl::soft
