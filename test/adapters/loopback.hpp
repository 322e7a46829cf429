#pragma once

#include <infiniband/verbs.h>

#include <array>
#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <vector>

/// Plain verbs, for the tests of the profiles themselves.
namespace dapl::test {

template <typename T>
using Verbs = std::unique_ptr<T, int (*)(T*)>;

/// A device with a domain, a completion queue and a buffer.
struct VerbsDevice {
  explicit VerbsDevice(const std::string& name = "rxe0", int completions = 64);

  [[nodiscard]] ibv_device_attr attributes() const;
  [[nodiscard]] ibv_port_attr port(std::uint8_t number = 1) const;
  /// A path from the port to itself.
  [[nodiscard]] ibv_ah_attr path(bool is_global = true) const;

  /// The create functions give null if the verb fails. `cap` becomes what is granted.
  Verbs<ibv_qp> create_qp(ibv_qp_cap& cap, ibv_qp_type type = IBV_QPT_RC, ibv_srq* shared = nullptr) const;
  [[nodiscard]] Verbs<ibv_srq> create_srq() const;
  [[nodiscard]] Verbs<ibv_mw> create_window(ibv_mw_type type) const;
  Verbs<ibv_mr> register_buffer(unsigned access);

  ibv_sge segment(std::size_t offset, std::uint32_t length);
  [[nodiscard]] ibv_wc completion() const;
  [[nodiscard]] std::optional<ibv_event_type> async_event(std::chrono::milliseconds limit) const;

  std::array<char, 4096> buffer{};
  Verbs<ibv_context> context;
  Verbs<ibv_pd> domain;
  Verbs<ibv_cq> queue;
  Verbs<ibv_mr> region;  ///< With every right but that to bind.
};

std::vector<std::string> device_names();
void move_qp(ibv_qp* queue_pair, ibv_qp_state state);

/// A queue pair that is connected to itself. Only a failed request completes.
struct Loopback : VerbsDevice {
  explicit Loopback(std::uint32_t max_inline = 0, bool is_global = true, int completions = 64);

  /// The posts return the verb's result. `request` may have more than its opcode and flags.
  int post(ibv_send_wr request, std::vector<ibv_sge> segments) const;
  int send(std::vector<ibv_sge> segments, unsigned flags = 0) const;
  int receive(std::vector<ibv_sge> segments) const;

  ibv_qp_cap granted;
  Verbs<ibv_qp> queue_pair;
};

}  // namespace dapl::test
