#include "mpi_bridge/provider/rdm/unmap_monitor.hpp"

#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/util/error.hpp"

namespace dapl::bridge::rdm {
namespace {

const auto page_size = static_cast<std::uintptr_t>(getpagesize());

uffdio_range uffdio_range_of(UnmapMonitor::Range pages) { return {pages.begin, pages.end - pages.begin}; }

}  // namespace

void UnmapMonitor::UnmapPage::operator()(void* page) const noexcept { munmap(page, page_size); }

UnmapMonitor::Range UnmapMonitor::pages_of(const void* memory, std::size_t size) {
  const auto begin = reinterpret_cast<std::uintptr_t>(memory);
  return {begin & -page_size, (begin + size + page_size - 1) & -page_size};
}

// No fault is ever handled, so any user may have this kind.
UnmapMonitor::UnmapMonitor()
    : userfaultfd_(Descriptor::open("create a userfaultfd", [] {
        return static_cast<int>(syscall(SYS_userfaultfd, O_CLOEXEC | O_NONBLOCK | UFFD_USER_MODE_ONLY));
      })) {
  uffdio_api api{.api = UFFD_API,
                 .features = UFFD_FEATURE_EVENT_UNMAP | UFFD_FEATURE_EVENT_REMOVE | UFFD_FEATURE_EVENT_REMAP,
                 .ioctls = 0};
  if (ioctl(userfaultfd_.get(), UFFDIO_API, &api) != 0) throw os_error("get a userfaultfd's events");
  void* page = mmap(nullptr, page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (page == MAP_FAILED) throw os_error("map a page");
  probe_.reset(page);
  if (!watch(pages_of(page, 1))) throw os_error("watch a page with a userfaultfd");
  watch_.emplace(thread_, static_cast<Handler&>(*this), userfaultfd_.get(), EPOLLIN);
}

// For write protection, which is never switched on. The other mode would have us serve each missing page.
bool UnmapMonitor::watch(Range pages) noexcept {
  uffdio_register request{.range = uffdio_range_of(pages), .mode = UFFDIO_REGISTER_MODE_WP, .ioctls = 0};
  return ioctl(userfaultfd_.get(), UFFDIO_REGISTER, &request) == 0;
}

void UnmapMonitor::unwatch(Range pages) noexcept {
  uffdio_range range = uffdio_range_of(pages);
  ioctl(userfaultfd_.get(), UFFDIO_UNREGISTER, &range);
}

// The kernel tells of an munmap only afterwards. But from before it until the event has been read, it refuses
// this request.
bool UnmapMonitor::is_settled() const noexcept {
  uffdio_writeprotect request{.range = uffdio_range_of(pages_of(probe_.get(), 1)),
                              .mode = UFFDIO_WRITEPROTECT_MODE_DONTWAKE};
  return ioctl(userfaultfd_.get(), UFFDIO_WRITEPROTECT, &request) == 0;
}

std::optional<UnmapMonitor::Range> UnmapMonitor::take() noexcept {
  const std::lock_guard guard(mutex_);
  return count_ > 0 ? std::optional(departed_[--count_]) : std::nullopt;
}

// The read lets the unmapping thread go on. So it happens under the mutex, which that thread's next look
// takes.
void UnmapMonitor::on_ready() noexcept {
  const std::lock_guard guard(mutex_);
  uffd_msg event{};
  if (read(userfaultfd_.get(), &event, sizeof event) != sizeof event) return;
  Range pages = event.event == UFFD_EVENT_REMAP
                    ? Range{event.arg.remap.from, event.arg.remap.from + event.arg.remap.len}
                    : Range{event.arg.remove.start, event.arg.remove.end};
  if (count_ == departed_.size()) {
    count_ = 0;
    pages = {0, UINTPTR_MAX};
  }
  departed_[count_++] = pages;
}

}  // namespace dapl::bridge::rdm
