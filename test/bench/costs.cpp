#include "test/bench/costs.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <fstream>
#include <stdexcept>
#include <thread>
#include <vector>

namespace dapl::bench {
namespace {

IdleCost used_by(int who) {
  rusage usage{};
  getrusage(who, &usage);
  const auto span = [](timeval time) {
    return std::chrono::seconds(time.tv_sec) + std::chrono::microseconds(time.tv_usec);
  };
  return {span(usage.ru_utime) + span(usage.ru_stime), usage.ru_nvcsw};
}

IdleCost used_by_other_threads() {
  const IdleCost own = used_by(RUSAGE_THREAD);
  const IdleCost all = used_by(RUSAGE_SELF);
  return {all.processor_time - own.processor_time, all.wake_ups - own.wake_ups};
}

}  // namespace

Microseconds time_registrations(Adapter& adapter, std::uint32_t count) {
  constexpr std::size_t size = 4096;
  std::vector<std::byte> memory(count * size);
  std::vector<DAT_LMR_HANDLE> regions(count);
  const auto start = std::chrono::steady_clock::now();
  for (std::size_t i = 0; i < count; ++i)
    regions[i] = adapter.register_memory(Bytes(memory).subspan(i * size, size)).handle;
  for (DAT_LMR_HANDLE region : regions) check(dat_lmr_free(region), "dat_lmr_free");
  return Microseconds(std::chrono::steady_clock::now() - start) / count;
}

double resident_kibibytes() {
  double size = 0;
  double resident = 0;
  if (!(std::ifstream("/proc/self/statm") >> size >> resident))
    throw std::runtime_error("cannot read /proc/self/statm");
  return resident * getpagesize() / 1024;
}

IdleCost watch_idle_second() {
  using namespace std::chrono_literals;
  std::this_thread::sleep_for(1500ms);  // A socket is checked once more, 1 s after its last send.
  const IdleCost before = used_by_other_threads();
  std::this_thread::sleep_for(1s);
  const IdleCost after = used_by_other_threads();
  return {std::max(after.processor_time - before.processor_time, Microseconds(0)),
          after.wake_ups - before.wake_ups};
}

}  // namespace dapl::bench
