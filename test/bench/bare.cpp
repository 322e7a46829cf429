// dapl_bare: what the machine allows with no library at all, between this process and a child.
//
//   dapl_bare line|memcpy|vm-write|tcp|tcp-stream SIZE MESSAGES SERVER_CPU CLIENT_CPU

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <functional>
#include <string>
#include <vector>

#include "test/bench/payload.hpp"
#include "test/bench/time_limit.hpp"
#include "test/support/checked.hpp"

namespace dapl::bench {
namespace {

using test::checked;

constexpr unsigned time_limit = 100;

struct Job {
  std::size_t size;
  std::uint64_t messages;
  std::array<unsigned, 2> cpus;  // By side.
};

/// 0 is the child, which is the server.
using Side = std::size_t;

void move_to(unsigned cpu) {
  cpu_set_t set;
  CPU_ZERO(&set);
  CPU_SET(cpu, &set);
  checked(sched_setaffinity(0, sizeof set, &set), "sched_setaffinity");
}

/// Microseconds for each step, after a tenth as many to warm up.
template <typename Step>
double time_steps(std::uint64_t count, const Step& step) {
  const std::uint64_t warm_up = count / 10 + 1;
  for (std::uint64_t number = 1; number <= warm_up; ++number) step(number);
  const auto start = std::chrono::steady_clock::now();
  for (std::uint64_t number = warm_up + 1; number <= warm_up + count; ++number) step(number);
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() /
         static_cast<double>(count);
}

/// The time one way.
template <typename Send, typename Await>
double ping_pong(const Job& job, const Send& send, const Await& await) {
  const pid_t parent = getpid();
  const pid_t child = checked(fork(), "fork");
  const Side side = child == 0 ? 0 : 1;
  const pid_t peer = side == 0 ? parent : child;
  if (side == 0) prctl(PR_SET_PDEATHSIG, SIGKILL);
  set_time_limit(time_limit);
  move_to(job.cpus.at(side));
  const double round_trip = time_steps(job.messages, [&](std::uint64_t number) {
    if (side == 0) await(side, number);
    send(side, peer, number);
    if (side == 1) await(side, number);
  });
  if (side == 0) _exit(EXIT_SUCCESS);
  int status = 0;
  if (waitpid(child, &status, 0) != child || status != 0) throw std::runtime_error("the child failed");
  return round_trip / 2;
}

void await_word(std::uint64_t& word, std::uint64_t number) {
  while (std::atomic_ref(word).load(std::memory_order_acquire) != number) {
  }
}

double shared_line(const Job& job) {
  constexpr std::size_t apart = 64;  // Words, so that each side has a line of its own.
  void* memory = mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  checked(memory == MAP_FAILED ? -1 : 0, "mmap");
  auto* words = static_cast<std::uint64_t*>(memory);
  return ping_pong(
      job,
      [&](Side side, pid_t /*peer*/, std::uint64_t number) {
        std::atomic_ref(words[(1 - side) * apart]).store(number, std::memory_order_release);
      },
      [&](Side side, std::uint64_t number) { await_word(words[side * apart], number); });
}

double one_copy(const Job& job) {
  move_to(job.cpus[1]);
  std::vector<std::byte> source(job.size);
  std::vector<std::byte> copy(job.size);
  return time_steps(job.messages, [&](std::uint64_t number) {
    stamp(source, number);
    std::memcpy(copy.data(), source.data(), job.size);
    std::atomic_signal_fence(std::memory_order_seq_cst);  // Else the compiler could drop the copy.
    check_stamp(copy, number);
  });
}

double direct_write(const Job& job) {
  alignas(64) static std::uint64_t inbox = 0;  // At the same address in both.
  return ping_pong(
      job,
      [&](Side /*side*/, pid_t peer, std::uint64_t number) {
        const iovec from{&number, sizeof number};
        const iovec to{&inbox, sizeof inbox};
        checked(process_vm_writev(peer, &from, 1, &to, 1, 0), "process_vm_writev");
      },
      [&](Side /*side*/, std::uint64_t number) { await_word(inbox, number); });
}

std::array<int, 2> loopback_sockets() {
  sockaddr_in address{
      .sin_family = AF_INET, .sin_port = 0, .sin_addr = {htonl(INADDR_LOOPBACK)}, .sin_zero = {}};
  auto* any = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  const int listener = checked(socket(AF_INET, SOCK_STREAM, 0), "socket");
  checked(bind(listener, any, size), "bind");
  checked(listen(listener, 1), "listen");
  checked(getsockname(listener, any, &size), "getsockname");
  const int client = checked(socket(AF_INET, SOCK_STREAM, 0), "socket");
  checked(connect(client, any, size), "connect");
  const std::array sockets{checked(accept(listener, nullptr, nullptr), "accept"), client};
  const int on = 1;
  for (const int one : sockets)
    checked(setsockopt(one, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on), "setsockopt");
  return sockets;
}

void receive_all(int socket, std::span<std::byte> message) {
  for (std::size_t have = 0; have < message.size();) {
    const ssize_t count = recv(socket, &message[have], message.size() - have, MSG_DONTWAIT);
    if (count >= 0 || errno != EAGAIN) have += static_cast<std::size_t>(checked(count, "recv"));
  }
}

/// In a stream, the server sends nothing and the client waits for nothing.
double plain_tcp(const Job& job, bool is_stream) {
  const std::array sockets = loopback_sockets();
  std::vector<std::byte> outgoing(job.size);
  std::vector<std::byte> incoming(job.size);
  const double half_step = ping_pong(
      job,
      [&](Side side, pid_t /*peer*/, std::uint64_t number) {
        if (is_stream && side == 0) return;
        stamp(outgoing, number);
        checked(send(sockets[side], outgoing.data(), job.size, 0), "send");
      },
      [&](Side side, std::uint64_t number) {
        if (is_stream && side == 1) return;
        receive_all(sockets[side], incoming);
        check_stamp(incoming, number);
      });
  return is_stream ? 2 * half_step : half_step;
}

double measure(const std::vector<std::string>& words) {
  if (words.size() != 5)
    throw std::runtime_error(
        "usage: line|memcpy|vm-write|tcp|tcp-stream SIZE MESSAGES SERVER_CPU CLIENT_CPU");
  const auto cpu = [&](std::size_t position) { return static_cast<unsigned>(std::stoul(words[position])); };
  const Job job{std::stoul(words[1]), std::stoul(words[2]), {cpu(3), cpu(4)}};
  if (job.size == 0 || job.messages == 0) throw std::runtime_error("size and messages must be positive");
  if (words[0] == "line") return shared_line(job);
  if (words[0] == "memcpy") return one_copy(job);
  if (words[0] == "vm-write") return direct_write(job);
  if (words[0] == "tcp" || words[0] == "tcp-stream") return plain_tcp(job, words[0] != "tcp");
  throw std::runtime_error("unknown limit: " + words[0]);
}

}  // namespace
}  // namespace dapl::bench

int main(int argc, char** argv) {
  try {
    std::printf("%.5f us a message\n", dapl::bench::measure({argv + 1, argv + argc}));
    return EXIT_SUCCESS;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "dapl_bare: %s\n", error.what());
    return EXIT_FAILURE;
  }
}
