#include "dapl/verbs/discovery.hpp"

#include <fcntl.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <optional>
#include <span>

#include "common/sys/descriptor.hpp"
#include "common/sys/net/interfaces.hpp"
#include "common/sys/rdma_ports.hpp"
#include "common/util/settings.hpp"
#include "common/util/words.hpp"
#include "dapl/verbs/gid_table.hpp"
#include "dapl/verbs/port_ranking.hpp"

namespace dapl::verbs {
namespace {

/// The reference's code for a device or port that is not there.
constexpr DAT_RETURN no_such_port = failure(DAT_INTERNAL_ERROR);

class DeviceList {
 public:
  DeviceList() {
    require_spare_descriptors();
    list_.reset(ibv_get_device_list(&count_));
    if (!list_ && errno != ENOSYS)
      throw os_error("list the RDMA devices");  // ENOSYS: a kernel without verbs.
  }

  [[nodiscard]] std::span<ibv_device*> devices() const {
    return {list_.get(), list_ ? static_cast<std::size_t>(count_) : 0};
  }

 private:
  int count_ = 0;
  std::unique_ptr<ibv_device*, void (*)(ibv_device**)> list_{nullptr, ibv_free_device_list};
};

std::string devices_present() {
  const std::vector<std::string> names = rdma_device_names();
  return text("this machine has {}", names.empty() ? "no RDMA device" : joined(names, ", "));
}

/// Quiet, because it is the rule in a container that was not given the host's devices.
Error no_driver_for(const std::string& device_name) {
  return Error::quiet(
      no_such_port,
      text("the kernel has {}, but libibverbs lacks its driver or its file in /dev/infiniband", device_name),
      FailureCause::no_driver);
}

Error no_gid(const ActivePort& example, std::optional<std::uint8_t> index) {
  const std::string which = index ? text(" at index {} (see {})", *index, setting::gid_index.name()) : "";
  return {failure(DAT_INVALID_ADDRESS, DAT_INVALID_ADDRESS_UNREACHABLE),
          text("port {} of {} has no GID{}, nor has any other active port", example.number, example.device,
               which),
          index ? FailureCause::bad_setting : FailureCause::no_address};
}

/// For a name that libibverbs does not list.
Error not_listed(const std::string& name) {
  if (std::ranges::count(rdma_device_names(), name) > 0) return no_driver_for(name);
  if (!interface_exists(name)) {
    return Error::quiet(no_such_port, text("there is no RDMA device {}; {}", name, devices_present()),
                        FailureCause::no_device);
  }
  const auto port = rdma_port_of(name);
  const std::string cause =
      text("{} is a network interface, as cma takes; scm and ucm take an RDMA device", name);
  if (!port)
    return Error::quiet(no_such_port, text("{}, and {}", cause, devices_present()),
                        FailureCause::bad_device_string);
  return {no_such_port, text("{}, here \"{} {}\"", cause, port->device, port->number),
          FailureCause::bad_device_string};
}

/// Before Linux 5.12, a store after fork() moves the parent to a copy of the page, and the adapter goes on
/// using the child's. This keeps registered pages out of a child instead.
void init_fork_support() {
  if (ibv_is_fork_initialized() != IBV_FORK_DISABLED) return;
  if (const int error = ibv_fork_init()) {
    log(Log::devices, "a fork may damage registered memory: ibv_fork_init: {}", system_reason(error));
  }
}

OwnedContext open_context(ibv_device* device) {
  require_access(device->dev_name);
  init_fork_support();
  OwnedContext context(ibv_open_device(device));
  if (!context)
    throw os_error(text("open {} through /dev/infiniband/{}", ibv_get_device_name(device), device->dev_name));
  return context;
}

unsigned port_count(ibv_context* context) {
  ibv_device_attr attributes{};
  if (const int error = ibv_query_device(context, &attributes))
    throw os_error("query the RDMA device", error);
  return attributes.phys_port_cnt;
}

bool has_gid(ibv_context* context, std::uint8_t port, const ibv_port_attr& attributes,
             std::optional<std::uint8_t> index) {
  if (index) return query_gid(context, port, attributes, *index).has_value();
  // The table is filled from the start, and a device may have hundreds of ports with an empty one.
  constexpr std::uint8_t longest_gap = 16;
  for (std::uint8_t i = 0; i < longest_gap; ++i) {
    if (query_gid(context, port, attributes, i)) return true;
  }
  return false;
}

std::vector<ActivePort> active_ports(ibv_context* context, std::optional<std::uint8_t> gid_index) {
  const std::string device = ibv_get_device_name(context->device);
  const std::string bus_address = rdma_bus_address(device);
  std::vector<ActivePort> ports;
  for (unsigned next = 1, count = port_count(context); next <= count; ++next) {
    const auto number = static_cast<std::uint8_t>(next);
    ibv_port_attr port{};
    if (ibv_query_port(context, number, &port) != 0 || port.state != IBV_PORT_ACTIVE) continue;
    ports.push_back({.device = device,
                     .number = number,
                     .has_gid = has_gid(context, number, port, gid_index),
                     .is_infiniband = port.link_layer != IBV_LINK_LAYER_ETHERNET,
                     .megabits = megabits_of(port.active_width, port.active_speed),
                     .bus_address = bus_address});
  }
  return ports;
}

}  // namespace

void require_spare_descriptors() {
  std::array<Descriptor, 5> spare;
  for (Descriptor& one : spare)
    one = Descriptor::open("look for RDMA devices", [] { return eventfd(0, EFD_CLOEXEC); });
}

void require_access(const std::string& file_name) {
  const std::string path = "/dev/infiniband/" + file_name;
  if (faccessat(AT_FDCWD, path.c_str(), R_OK | W_OK, AT_EACCESS) != 0 && errno == EACCES)
    throw os_error("open " + path, EACCES);
}

OpenedPort open_port(const std::string& device_name, unsigned number) {
  const DeviceList list;
  for (ibv_device* device : list.devices()) {
    if (device_name != ibv_get_device_name(device)) continue;
    OwnedContext context = open_context(device);
    if (const unsigned count = port_count(context.get()); number < 1 || number > count) {
      throw Error::quiet(no_such_port,
                         text("{} has no port {}; its ports are 1 to {}", device_name, number, count),
                         FailureCause::no_device);
    }
    return {std::move(context), static_cast<std::uint8_t>(number)};
  }
  throw not_listed(device_name);
}

bool has_grh_flag(const std::string& device_name, unsigned number) {
  try {
    const OpenedPort port = open_port(device_name, number);
    ibv_port_attr attributes{};
    return ibv_query_port(port.context.get(), port.number, &attributes) == 0 &&
           (attributes.flags & IBV_QPF_GRH_REQUIRED) != 0;
  } catch (const Error&) {
    return false;
  }
}

OpenedPort open_best_port(unsigned preferred, std::optional<std::uint8_t> gid_index) {
  const DeviceList list;
  std::optional<Error> first_error;
  std::vector<std::string> idle;
  std::vector<ActivePort> ports;
  OwnedContext best_context;
  for (ibv_device* device : list.devices()) {
    if (device->transport_type != IBV_TRANSPORT_IB) continue;
    try {
      OwnedContext context = open_context(device);
      const std::vector<ActivePort> own = active_ports(context.get(), gid_index);
      ports.insert(ports.end(), own.begin(), own.end());
      if (own.empty()) {
        idle.emplace_back(ibv_get_device_name(device));
      } else if (best_port(ports, preferred).port.device == own.front().device) {
        best_context = std::move(context);
      }
    } catch (const Error& error) {
      // A shortage passes, and must not put this process on another network than its peers.
      if (error.failure_cause() == FailureCause::shortage) throw;
      if (!first_error) first_error = error;  // Another device may still do.
    }
  }
  if (!ports.empty()) {
    auto [port, reason] = best_port(ports, preferred);
    if (port.has_gid) return {std::move(best_context), port.number, std::move(reason)};
  }
  if (first_error) throw Error(*first_error);
  if (!ports.empty()) throw no_gid(ports.front(), gid_index);
  if (!idle.empty())
    throw Error(no_such_port, text("no port is active on {}", joined(idle, ", ")), FailureCause::port_down);
  if (const auto names = rdma_device_names(); list.devices().empty() && !names.empty())
    throw no_driver_for(names.front());
  throw Error::quiet(no_such_port, text("there is no InfiniBand or RoCE port; {}", devices_present()),
                     FailureCause::no_device);
}

}  // namespace dapl::verbs
