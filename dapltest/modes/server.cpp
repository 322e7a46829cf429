#include "dapltest/modes/server.hpp"

#include <atomic>
#include <future>
#include <optional>
#include <system_error>
#include <utility>
#include <vector>

#include "dapltest/console.hpp"
#include "dapltest/exchange/control.hpp"
#include "dapltest/exchange/performance.hpp"
#include "dapltest/exchange/transaction.hpp"
#include "dapltest/json_output.hpp"

namespace dapltest {
namespace {

constexpr DAT_COUNT max_sessions = 128;
/// A client sends its order at once, so a silent one need not hold its place for a whole timeout.
constexpr std::chrono::seconds longest_control_wait{10};

/// What the server shares with its sessions.
struct Shared {
  const CommonOptions& options;
  const Adapter& adapter;
  QualifierRange qualifiers{options.qualifier};
  std::atomic<bool> quitting = false;
  std::atomic<bool> found_wrong_data = false;

  void say_ready() const { say("Dapltest: Service Point Ready - {}", adapter.entry()); }
};

/// One client's visit, on a thread of its own, so that no client waits for another.
class Session {
 public:
  explicit Session(Shared& server) : server_(server) {}

  void run(Request request) {
    const std::string context = text("client {}: ", request.peer());
    Facts facts{{"peer", request.peer()}};
    Facts failure_facts;
    try {
      control_.emplace(server_.adapter, std::move(request),
                       Patience{std::min(server_.options.timeout, longest_control_wait)});
      client_ = control_->receive_info();
      const Plan command = control_->receive_command(client_->test);
      facts.emplace_back("mode", text("{}", name_of(command)));
      std::visit([&](const auto& plan) { serve(plan); }, command);
      control_->await_hang_up();
    } catch (const ValidationError& failure) {
      server_.found_wrong_data = true;
      print_failure(failure, context);
      failure_facts = facts_of(failure);
    } catch (const std::exception& failure) {
      print_failure(failure, context);
      failure_facts = facts_of(failure);
      refuse(failure.what());
    }
    control_.reset();
    if (answered_) say_finished();
    print_event("client", Facts{{"passed", failure_facts.empty()}} + facts + failure_facts);
  }

 private:
  void serve(const TransactionPlan& plan) {
    if (server_.options.debug) {
      say("Transaction test: {} iterations, {} threads, {} endpoints each", plan.iterations, plan.threads,
          plan.endpoints_per_thread);
      for (const Operation& operation : plan.operations) say("Operation: {}", describe(operation));
    }
    host(TransactionTest(server_.adapter, plan, Side::server, server_.options.timeout));
  }

  void serve(const PerformancePlan& plan) {
    if (server_.options.debug) {
      say("Performance test: {} iterations of {}", plan.iterations,
          describe({Side::client, plan.transfer, plan.segments}));
    }
    host(PerformanceTest(server_.adapter, plan, Side::server, server_.options.timeout));
  }

  void serve(const QuitPlan& /*plan*/) {
    server_.quitting = true;
    answer(0);
  }

  void host(auto&& test) {
    // The client connects as soon as it has the answer, so the listeners come first.
    TestListeners listeners = server_.qualifiers.listen(server_.adapter.handle(), test.reservations());
    if (server_.options.debug) say("Listening from qualifier {}", listeners.first_qualifier());
    answer(listeners.first_qualifier());
    server_.say_ready();
    test.serve(listeners, client_->dialect, [this] { return !control_->is_up(); });
  }

  void answer(std::uint32_t first_qualifier) {
    answered_ = true;
    control_->answer(
        {.dialect = {.extended = client_->dialect.extended}, .first_qualifier = first_qualifier});
  }

  /// Tells a client that still waits for an answer why none comes. Classic clients just see a disconnect.
  void refuse(const std::string& reason) {
    if (answered_ || !client_ || !client_->dialect.extended) return;
    try {
      control_->answer({.refusal = reason});
      control_->await_hang_up();
    } catch (const Failure&) {  // The client is gone, and the first failure is already reported.
    }
  }

  void say_finished() const {
    if (client_->test == TestType::transaction) say("Server: Transaction Test Finished for this client");
    if (client_->test == TestType::performance) {
      say("Server: Finished performance test.  Detaching.\nServer: Finished performance test.  Exiting.");
    }
  }

  Shared& server_;
  std::optional<ControlConnection> control_;
  std::optional<ClientInfo> client_;
  bool answered_ = false;
};

/// Returns once the listener is closed and every session has ended.
void admit_clients(Adapter& adapter, Shared& shared) {
  std::vector<std::future<void>> sessions;
  Listener listener(adapter.handle(), shared.options.qualifier, max_sessions);
  say("Server Net Address: {}", adapter.address().to_string());
  shared.say_ready();
  print_event("ready", {{"entry", adapter.entry()},
                        {"address", adapter.address().to_string()},
                        {"qualifier", shared.options.qualifier}});

  while (!shared.quitting && !is_interrupted()) {
    try {
      std::optional<Request> request = listener.take_soon();
      std::erase_if(sessions, [](const std::future<void>& session) {
        return session.wait_for(Clock::duration::zero()) == std::future_status::ready;
      });
      // A request that no session takes is rejected, and its client tries again.
      if (request && !shared.quitting && std::ssize(sessions) < max_sessions) {
        sessions.push_back(std::async(
            std::launch::async, [&shared](Request taken) { Session(shared).run(std::move(taken)); },
            std::move(*request)));
      }
    } catch (const std::system_error& no_thread) {
      print_failure(no_thread, "cannot serve a client: ");
    }
    // These must be taken, or the queue overflows. One that harms a test shows there too.
    while (const auto event = adapter.take_async_event()) {
      if (shared.options.debug) say("The provider reports that {}", meaning_of(*event));
    }
  }
}

}  // namespace

bool run(const CommonOptions& options, const ServerMode& /*mode*/) {
  add_to_summary({{"mode", "server"}});
  Adapter adapter = Adapter::open(options.device);
  add_to_summary({{"entry", adapter.entry()}});
  Shared shared{options, adapter};
  admit_clients(adapter, shared);
  adapter.close();
  say("DT_cs_Server ({}):  Exiting.", adapter.entry());
  return !shared.found_wrong_data;
}

}  // namespace dapltest
