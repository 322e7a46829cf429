#pragma once

#include <dlfcn.h>
#include <infiniband/sa.h>
#include <infiniband/umad_sa.h>

#include <array>
#include <atomic>
#include <mutex>
#include <optional>
#include <vector>

#include "dapl/device/fabric_path.hpp"
#include "test/conformance/fixture/descriptor.hpp"

namespace dapl::test {

/// The library's own version of a function that this program interposes on.
template <typename Function>
Function* original(const char* library, const char* name, Function& /*stand_in*/) {
  return reinterpret_cast<Function*>(dlsym(dlopen(library, RTLD_NOW), name));
}

/// How often this process has called umad_send, on any device.
unsigned mads_sent();

/// A query as it was sent. A test turns it into the reply.
struct FakeMad {
  int socket;
  std::uint16_t to_lid;
  std::uint8_t service_level;
  umad_sa_packet packet;
  std::size_t size;
  int kernel_status = 0;
  std::optional<std::array<std::uint8_t, 16>> to_gid{};  ///< From the GRH.

  [[nodiscard]] ibv_path_record record() const;
  [[nodiscard]] std::uint16_t destination() const { return be16toh(record().dlid); }
  void set_record(const ibv_path_record& record);

  [[nodiscard]] FakeMad answered(FabricPath path) const;
  [[nodiscard]] FakeMad refused(std::uint16_t status) const;
  /// The query as the kernel returns it after a time-out.
  [[nodiscard]] FakeMad timed_out() const;
  void send() const;
};

/// A fake subnet administrator (SA). While it exists, every MAD device is a socket connected to it, and it
/// supplies every port's attributes. The test sends each response.
class FakeSa {
 public:
  static constexpr std::uint16_t port_lid = 3;
  static constexpr std::uint8_t service_level = 6;
  static constexpr std::uint16_t first_partition_key = 0x8001;
  static constexpr std::uint64_t subnet_prefix = 0xfec0'0000'0000'0007;

  FakeSa();
  FakeSa(const FakeSa&) = delete;
  FakeSa& operator=(const FakeSa&) = delete;
  ~FakeSa();

  std::optional<FakeMad> take_query();
  FakeMad next_query();
  bool gets_no_query();
  /// Closes every MAD device, as a removed adapter does.
  void unplug();

  /// For umad_open_port.
  int open();

  std::atomic<unsigned> lid{1};    ///< 0 for a subnet without a manager.
  std::atomic<int> open_error{0};  ///< An errno value.
  std::atomic<unsigned> opens{0};
  std::atomic<int> partition_index{-1};  ///< Of the last query.

 private:
  std::mutex mutex_;
  std::vector<Descriptor> sockets_;
};

}  // namespace dapl::test
