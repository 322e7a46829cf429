#include "dapltest/modes/server.hpp"

#include <atomic>
#include <future>
#include <optional>
#include <system_error>
#include <utility>
#include <vector>

#include "dapltest/console.hpp"
#include "dapltest/exchange/control.hpp"
#include "dapltest/exchange/transaction.hpp"
#include "dapltest/json_output.hpp"
#include "dapltest/performance/test.hpp"

namespace dapltest {
namespace {

constexpr DAT_COUNT max_sessions = 128;
/// A client sends its request at once, so a silent one need not hold a session for the whole time-out.
constexpr std::chrono::seconds max_control_wait{10};

/// What the server shares with its sessions.
struct ServerState {
  const CommonOptions& options;
  const Adapter& adapter;
  QualifierRange qualifiers{options.qualifier};
  std::atomic<bool> quitting = false;
  std::atomic<bool> found_wrong_data = false;

  void print_ready() const { print_line("Dapltest: Service Point Ready - {}", adapter.entry()); }
};

/// Serves one client. Each session has its own thread, so that no client waits for another.
class Session {
 public:
  explicit Session(ServerState& server) : server_(server) {}

  void run(ConnectionRequest request) {
    const std::string context = text("client {}: ", request.peer());
    JsonFields fields{{"peer", request.peer()}};
    JsonFields failure_fields;
    try {
      control_.emplace(server_.adapter, std::move(request),
                       WaitOptions{std::min(server_.options.timeout, max_control_wait)});
      client_ = control_->receive_info();
      const Plan command = control_->receive_command(client_->test);
      fields.emplace_back("mode", text("{}", name_of(command)));
      std::visit([&](const auto& plan) { serve(plan); }, command);
      control_->await_disconnect();
    } catch (const ValidationError& failure) {
      server_.found_wrong_data = true;
      print_failure(failure, context);
      failure_fields = json_fields(failure);
    } catch (const std::exception& failure) {
      print_failure(failure, context);
      failure_fields = json_fields(failure);
      refuse(failure.what());
    }
    control_.reset();
    if (replied_) print_finished();
    print_event("client", JsonFields{{"passed", failure_fields.empty()}} + fields + failure_fields);
  }

 private:
  void serve(const TransactionPlan& plan) {
    if (server_.options.debug) {
      print_line("Transaction test: {} iterations, {} threads, {} endpoints each", plan.iterations,
                 plan.threads, plan.endpoints_per_thread);
      for (const Operation& operation : plan.operations) print_line("Operation: {}", describe(operation));
    }
    serve_test(TransactionTest(server_.adapter, plan, Side::server, server_.options.timeout));
  }

  void serve(const PerformancePlan& plan) {
    if (server_.options.debug) {
      print_line("Performance test: {} iterations of client {} {} {}", plan.iterations, describe(plan),
                 plan.segments.size, plan.segments.count);
    }
    serve_test(PerformanceTest(server_.adapter, plan, Side::server, server_.options.timeout));
  }

  void serve(const QuitPlan& /*plan*/) {
    server_.quitting = true;
    reply(0);
  }

  void serve_test(auto&& test) {
    // The client connects as soon as it has the reply, so the listeners come first.
    TestListeners listeners = server_.qualifiers.listen(server_.adapter.handle(), test.reservations());
    if (server_.options.debug) print_line("Listening from qualifier {}", listeners.first_qualifier());
    reply(listeners.first_qualifier());
    server_.print_ready();
    test.serve(listeners, client_->dialect, [this] { return !control_->is_up(); });
  }

  void reply(std::uint32_t first_qualifier) {
    replied_ = true;
    control_->reply({.dialect = {.extended = client_->dialect.extended}, .first_qualifier = first_qualifier});
  }

  /// Sends the reason to a client that still awaits the reply. A classic client only sees a disconnect.
  void refuse(const std::string& reason) {
    if (replied_ || !client_ || !client_->dialect.extended) return;
    try {
      control_->reply({.refusal = reason});
      control_->await_disconnect();
    } catch (const Failure&) {  // The client is gone, and the first failure is already reported.
    }
  }

  void print_finished() const {
    if (client_->test == TestType::transaction)
      print_line("Server: Transaction Test Finished for this client");
    if (client_->test == TestType::performance) {
      print_line(
          "Server: Finished performance test.  Detaching.\nServer: Finished performance test.  Exiting.");
    }
  }

  ServerState& server_;
  std::optional<ControlConnection> control_;
  std::optional<ClientInfo> client_;
  bool replied_ = false;
};

/// Returns once the listener is closed and every session has ended.
void accept_clients(Adapter& adapter, ServerState& server) {
  std::vector<std::future<void>> sessions;
  Listener listener(adapter.handle(), server.options.qualifier, max_sessions);
  print_line("Server Net Address: {}", adapter.address().to_string());
  server.print_ready();
  print_event("ready", {{"entry", adapter.entry()},
                        {"address", adapter.address().to_string()},
                        {"qualifier", server.options.qualifier}});

  while (!server.quitting && !is_interrupted()) {
    try {
      std::optional<ConnectionRequest> request = listener.try_take();
      std::erase_if(sessions, [](const std::future<void>& session) {
        return session.wait_for(Clock::duration::zero()) == std::future_status::ready;
      });
      // A request that no session takes is rejected, and its client tries again.
      if (request && !server.quitting && std::ssize(sessions) < max_sessions) {
        sessions.push_back(std::async(
            std::launch::async, [&server](ConnectionRequest taken) { Session(server).run(std::move(taken)); },
            std::move(*request)));
      }
    } catch (const std::system_error& no_thread) {
      print_failure(no_thread, "cannot serve a client: ");
    }
    // Drain the asynchronous EVD, or it overflows. An error that harms a test also fails that test.
    while (const auto event = adapter.take_async_event()) {
      if (server.options.debug) print_line("The provider reports that {}", meaning_of(*event));
    }
  }
}

}  // namespace

bool run(const CommonOptions& options, const ServerMode& /*mode*/) {
  add_to_summary({{"mode", "server"}});
  Adapter adapter = Adapter::open(options.device);
  add_to_summary({{"entry", adapter.entry()}});
  ServerState server{options, adapter};
  accept_clients(adapter, server);
  adapter.close();
  print_line("DT_cs_Server ({}):  Exiting.", adapter.entry());
  return !server.found_wrong_data;
}

}  // namespace dapltest
