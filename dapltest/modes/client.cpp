#include "dapltest/modes/client.hpp"

#include <algorithm>
#include <memory>
#include <optional>
#include <thread>
#include <utility>

#include "dapltest/console.hpp"
#include "dapltest/exchange/control.hpp"
#include "dapltest/exchange/transaction.hpp"
#include "dapltest/performance/test.hpp"
#include "dapltest/progress.hpp"
#include "dapltest/report.hpp"

namespace dapltest {
namespace {

class Client {
 public:
  Client(const CommonOptions& options, const ClientMode& mode, const Adapter& adapter)
      : options_(options),
        sweep_start_(mode.sweep_start),
        adapter_(adapter),
        settings_{mode.server, adapter.entry(), options.qualifier, options.qos, options.debug},
        server_{Address::resolve(mode.server, adapter.address()), options.qualifier,
                static_cast<DAT_QOS>(options.qos)} {
    print_line("Server Net Address: {}", server_.address.to_string());
    add_to_summary({{"server_address", server_.address.to_string()}});
    if (options_.debug) print_line("Using {} at {}", adapter.entry(), adapter.address().to_string());
  }

  void run(const TransactionPlan& plan) {
    if (options_.debug) {
      for (const Operation& operation : plan.operations) print_line("Operation: {}", describe(operation));
    }
    print_starting();
    print_text(format_report(plan, run_test<TransactionTest>(plan, "Transaction test")));
  }

  void run(const PerformancePlan& plan) {
    print_starting();
    if (sweep_start_) return sweep(plan, *sweep_start_);
    print_text(format_report(plan, measure(plan)));
  }

  void run(const QuitPlan& plan) {
    print_starting();
    request_test(plan);
    print_line("Quit_Cmd.server_name: {}\nQuit_Cmd.device_name: {}", settings_.server_name, adapter_.entry());
  }

 private:
  static void print_starting() { print_line("DT_cs_Client: Starting Test ... "); }

  /// A server that is full rejects the request, and may have room a moment later.
  void connect() {
    constexpr std::chrono::seconds pause{1};
    const auto deadline = Clock::now() + options_.timeout;
    for (control_.reset(); !control_; throw_if_interrupted()) {
      try {
        control_ = std::make_unique<ControlConnection>(adapter_, server_, WaitOptions{options_.timeout});
      } catch (const Rejected&) {
        if (Clock::now() + pause > deadline) throw;
        std::this_thread::sleep_for(pause);
      }
    }
  }

  ServerInfo request_test(const Plan& plan) {
    connect();
    ServerInfo reply = control_->request_test(ClientInfo::for_plan(plan), plan, settings_);
    if (options_.debug) {
      print_line("The server's first test qualifier is {}; it speaks the {} protocol", reply.first_qualifier,
                 reply.dialect.extended ? "extended" : "classic");
    }
    if (!reply.understands(plan)) withdraw(std::get<PerformancePlan>(plan), reply);
    return reply;
  }

  /// Fails a test that the server lacks, and leaves that server ready for its next client.
  [[noreturn]] void withdraw(const PerformancePlan& plan, const ServerInfo& reply) {
    std::string cause =
        text("the server cannot run {}: it is {}, which has only RW and RR, without -b or --ping-pong",
             describe(plan), reply.dialect.extended ? "an earlier release" : "OFA DAPL's dapltest");
    try {
      if (reply.refusal.empty()) {
        PerformanceLink stand_in(adapter_, stand_in_plan, Side::client, options_.timeout);
        stand_in.connect({server_.address, reply.first_qualifier, server_.qos}, reply.dialect);
        stand_in.finish();
      }
    } catch (const Failure& failure) {
      cause += text("; and it may still wait for this client: {}", failure.what());
    }
    throw Failure("DAT_MODEL_NOT_SUPPORTED", cause);
  }

  template <typename Test>
  auto run_test(const auto& plan, const std::string& label) -> decltype(std::declval<Test>().run()) {
    Test test(adapter_, plan, Side::client, options_.timeout);
    const ServerInfo reply = request_test(plan);
    test.connect({server_.address, reply.first_qualifier, server_.qos}, reply.dialect);
    if (options_.debug) print_line("All connections are up");
    const ProgressLine progress(label, [&test] { return test.fraction_done(); });
    auto result = test.run();
    add_result(json_fields(plan, result));
    return result;
  }

  PerformanceResult measure(const PerformancePlan& plan) {
    return run_test<PerformanceTest>(plan,
                                     text("{} of {} bytes", name_of(plan.transfer), plan.segments.bytes()));
  }

  /// Each size is a whole test of its own, so that any server can take part.
  void sweep(PerformancePlan plan, std::uint64_t first_size) {
    const std::uint64_t last_size = plan.segments.size;
    print_text(format_sweep_heading(plan));
    for (std::uint64_t size = first_size;; size *= 2) {
      plan.segments.size = static_cast<std::uint32_t>(std::min(size, last_size));
      print_text(format_sweep_row(plan, measure(plan)));
      if (size >= last_size) return;
    }
  }

  const CommonOptions& options_;
  std::optional<std::uint32_t> sweep_start_;
  const Adapter& adapter_;
  ClientSettings settings_;
  Destination server_;
  std::unique_ptr<ControlConnection> control_;
};

}  // namespace

bool run(const CommonOptions& options, const ClientMode& mode) {
  if (const auto* plan = std::get_if<TransactionPlan>(&mode.plan); plan != nullptr && plan->validate) {
    for (const Operation& added : validation_barrier()) {
      print_line("NOTE: Adding OP \"{} SR\" - for validation", name_of(added.initiator));
    }
  }
  print_line("Server Name: {} ", mode.server);
  add_to_summary({{"mode", text("{}", name_of(mode.plan))}, {"server", mode.server}});
  Adapter adapter = Adapter::open(options.device);
  add_to_summary({{"entry", adapter.entry()}});
  std::visit([&](const auto& plan) { Client(options, mode, adapter).run(plan); }, mode.plan);
  adapter.close();
  print_line("DT_cs_Client: ========== End of Work -- Client Exiting");
  return true;
}

}  // namespace dapltest
