#include "dapl/soft/shm/shared_memory.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/util/error.hpp"

namespace dapl::soft {
namespace {

constexpr std::size_t file_size = 2 * sizeof(Ring);

Ring* map_rings(int file) {
  // If the peer could shrink the file, reading a ring would raise SIGBUS.
  struct stat status {};
  const int seals = fcntl(file, F_GET_SEALS);
  if (seals < 0 || (seals & F_SEAL_SHRINK) == 0 || fstat(file, &status) != 0 || status.st_size != file_size) {
    throw Error(failure(DAT_INTERNAL_ERROR), "the peer's shared memory is not sealed, or has the wrong size");
  }
  void* memory = mmap(nullptr, file_size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (memory == MAP_FAILED)
    throw os_error("map shared memory (see vm.max_map_count)", errno, DAT_RESOURCE_MEMORY);
  madvise(memory, file_size, MADV_DONTFORK);
  return static_cast<Ring*>(memory);
}

}  // namespace

Descriptor SharedMemory::create_file() {
  // Asked first, since ftruncate would raise SIGXFSZ.
  if (rlimit most{}; getrlimit(RLIMIT_FSIZE, &most) == 0 && most.rlim_cur < file_size)
    throw os_error("size shared memory (see ulimit -f)", EFBIG, DAT_RESOURCE_MEMORY);
  Descriptor file = Descriptor::open(
      "create shared memory", [] { return memfd_create("dapl-rings", MFD_CLOEXEC | MFD_ALLOW_SEALING); });
  if (ftruncate(file.get(), file_size) != 0 ||
      fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0) {
    throw os_error("size shared memory", errno, DAT_RESOURCE_MEMORY);
  }
  return file;
}

SharedMemory::SharedMemory(const Descriptor& file, Side side)
    : rings_(map_rings(file.get())), side_(side), medium_(ordering::Medium::of_file(file.get())) {}

SharedMemory::~SharedMemory() { munmap(rings_, file_size); }

}  // namespace dapl::soft
