#include "dapl/soft/shm/shared_memory.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <limits>

#include "common/util/error.hpp"

namespace dapl::soft {

SharedFile SharedFile::create(const char* name, std::uint64_t least, std::uint64_t most) {
  // Asked first, since ftruncate would raise SIGXFSZ.
  rlimit limit{.rlim_cur = RLIM_INFINITY, .rlim_max = RLIM_INFINITY};
  getrlimit(RLIMIT_FSIZE, &limit);
  const auto size = std::min<std::uint64_t>({most, limit.rlim_cur, std::numeric_limits<off_t>::max()});
  if (size < least) throw os_error("size shared memory (see ulimit -f)", EFBIG, DAT_RESOURCE_MEMORY);

  Descriptor file = Descriptor::open("create shared memory",
                                     [name] { return memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING); });
  if (ftruncate(file.get(), static_cast<off_t>(size)) != 0 ||
      fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0) {
    throw os_error("size shared memory", errno, DAT_RESOURCE_MEMORY);
  }
  return {std::make_shared<const Descriptor>(std::move(file)), least};
}

SharedFile::SharedFile(SharedDescriptor descriptor, std::uint64_t least)
    : descriptor_(std::move(descriptor)) {
  // If the peer could shrink the file, reading it would raise SIGBUS.
  struct stat status {};
  const int seals = fcntl(descriptor_->get(), F_GET_SEALS);
  if (seals < 0 || (seals & F_SEAL_SHRINK) == 0 || fstat(descriptor_->get(), &status) != 0 ||
      static_cast<std::uint64_t>(status.st_size) < least) {
    throw Error(failure(DAT_INTERNAL_ERROR), "the peer's shared memory is not sealed, or is too small");
  }
  size_ = static_cast<std::uint64_t>(status.st_size);
  inode_ = status.st_ino;
}

bool SharedFile::discard(std::uint64_t offset, std::size_t size) const noexcept {
  return fallocate(descriptor_->get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(offset),
                   static_cast<off_t>(size)) == 0;
}

void* SharedFile::map(const SharedFile* file, std::uint64_t offset, std::size_t size) {
  void* memory =
      mmap(nullptr, size, PROT_READ | PROT_WRITE, file != nullptr ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS,
           file != nullptr ? file->descriptor_->get() : -1, static_cast<off_t>(offset));
  if (memory == MAP_FAILED)
    throw os_error("map shared memory (see ulimit -v and vm.max_map_count)", errno, DAT_RESOURCE_MEMORY);
  // A core dump or a huge page would fill what has never been touched.
  for (const int advice : {MADV_DONTFORK, MADV_DONTDUMP, MADV_NOHUGEPAGE}) madvise(memory, size, advice);
  return memory;
}

void SharedFile::unmap(void* memory, std::size_t size) noexcept { munmap(memory, size); }

}  // namespace dapl::soft
