// dapl_bench: one end of one measurement. test/bench/compare runs both ends and makes the table.

#include <CLI/CLI.hpp>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <thread>

#include "test/bench/echo.hpp"
#include "test/bench/patterns.hpp"
#include "test/bench/time_limit.hpp"

namespace dapl::bench {
namespace {

/// Flushes at once, since the reference may hang when its IA is closed.
void print(double figure, const char* meaning) {
  std::printf("%.5f %s\n", figure, meaning);
  std::fflush(stdout);
}

void run_server(Connection& connection, std::uint16_t port) {
  connection.listen(port);
  const std::string address = connection.ucm_address();
  std::printf("Waiting for connection%s%s\n", address.empty() ? "" : " at ", address.c_str());
  std::fflush(stdout);
  connection.accept();
  connection.accept_idle();
  serve(connection);
  connection.finish_as_server();
}

void add_idle_connections(Connection& connection, const Address& server, bool watch) {
  const std::uint32_t count = connection.plan().idle;
  const double memory = resident_kibibytes();
  const auto start = std::chrono::steady_clock::now();
  connection.make_idle_endpoints();
  const auto made = std::chrono::steady_clock::now();
  connection.connect_idle(server);
  print(Microseconds(std::chrono::steady_clock::now() - made).count() / count, "us a connection");
  print(Microseconds(made - start).count() / count, "us an endpoint");
  print((resident_kibibytes() - memory) / count, "KiB a connection");
  if (connection.plan().pattern == Pattern::busy_once) {
    make_each_busy_once(connection);
    std::this_thread::sleep_for(std::chrono::seconds(2));
    print((resident_kibibytes() - memory) / count, "KiB, 2 s after it was busy");
  }
  if (!watch) return;
  const IdleCost cost = watch_idle_second();
  print(cost.processor_time.count(), "us of processor time in an idle second");
  print(static_cast<double>(cost.wake_ups), "wake-ups in an idle second");
}

int run(int argc, char** argv) {
  const std::map<std::string, Pattern> patterns{
      {"latency", Pattern::latency},       {"write-latency", Pattern::write_latency},
      {"stream", Pattern::stream},         {"rate", Pattern::rate},
      {"quiet-peer", Pattern::quiet_peer}, {"stopped-polling", Pattern::stopped_polling},
      {"busy-once", Pattern::busy_once}};
  std::string entry = "dapl-local";
  std::uint16_t port = 18515;
  unsigned seconds = 100;
  std::string host;
  std::string pattern = "latency";
  Plan plan;
  bool watch_idle = false;
  std::uint32_t registrations = 0;

  CLI::App app("Measures one traffic pattern. Without --host, serves one client.");
  app.option_defaults()->always_capture_default();
  app.add_option("--entry", entry, "Entry of dat.conf");
  app.add_option("--port", port, "The server's connection qualifier");
  app.add_option("--seconds", seconds, "Time limit")->check(CLI::PositiveNumber);
  auto* client = app.add_option("--host", host, "The server's address");
  app.add_option("--pattern", pattern, "Traffic pattern")->check(CLI::IsMember(patterns))->needs(client);
  app.add_option("--size", plan.size, "Bytes in a message")->needs(client);
  app.add_option("--messages", plan.messages, "Timed messages; a tenth as many warm up")->needs(client);
  auto* idle = app.add_option("--idle", plan.idle, "Idle connections on the same EVDs")->needs(client);
  app.add_option("--idle-depth", plan.idle_depth, "The depth of both their queues")->needs(idle);
  app.add_flag("--watch-idle", watch_idle, "Say what they cost while nothing happens")->needs(idle);
  app.add_option("--regions", plan.regions, "Keys that the messages use in turn")->needs(client);
  app.add_flag("--wait", plan.blocks, "Block in dat_evd_wait instead of polling")->needs(client);
  app.add_option("--registrations", registrations, "Only time this many registrations")->excludes(client);
  CLI11_PARSE(app, argc, argv);
  plan.pattern = patterns.at(pattern);
  validate(plan);

  set_time_limit(seconds);
  if (registrations > 0) {
    Adapter adapter(entry);
    print(time_registrations(adapter, registrations).count(), "us a registration");
    return EXIT_SUCCESS;
  }
  Connection connection(entry);
  if (host.empty()) {
    run_server(connection, port);
    return EXIT_SUCCESS;
  }
  const Address server = resolve(host, port);
  connection.connect(server, plan);
  if (plan.idle > 0) add_idle_connections(connection, server, watch_idle);
  const Microseconds time = plan.pattern != Pattern::busy_once ? drive(connection) : Microseconds();
  connection.finish_as_client();
  if (plan.pattern != Pattern::busy_once) print(time.count(), "us a message, data verified");
  return EXIT_SUCCESS;
}

}  // namespace
}  // namespace dapl::bench

int main(int argc, char** argv) {
  try {
    return dapl::bench::run(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "dapl_bench: %s\n", error.what());
    return EXIT_FAILURE;
  }
}
