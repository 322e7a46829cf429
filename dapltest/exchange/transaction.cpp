#include "dapltest/exchange/transaction.hpp"

#include <algorithm>
#include <exception>
#include <thread>
#include <utility>

namespace dapltest {

TransactionTest::TransactionTest(const Adapter& adapter, TransactionPlan plan, Side side, Seconds timeout)
    : plan_(std::move(plan)),
      wait_{timeout, stop_.get_token()},
      memory_(TransactionThread::footprint(plan_)),
      zone_(adapter) {
  for (std::uint32_t thread = 0; thread < plan_.threads; ++thread) {
    throw_if_interrupted();
    threads_.emplace_back(zone_, plan_, side, thread, wait_);
  }
}

void TransactionTest::connect(const Destination& first, Dialect server) {
  in_parallel([&](std::size_t thread) { threads_[thread].connect(first, server); });
}

std::vector<DAT_EP_HANDLE> TransactionTest::reservations() const {
  std::vector<DAT_EP_HANDLE> endpoints;
  for (const TransactionThread& thread : threads_) {
    for (std::size_t i = 0; i < plan_.endpoints_per_thread; ++i) {
      endpoints.push_back(plan_.reserved_service_points ? thread.endpoint(i) : nullptr);
    }
  }
  return endpoints;
}

void TransactionTest::serve(TestListeners& listeners, Dialect client,
                            const std::function<bool()>& client_is_gone) {
  const WaitOptions request_wait{wait_.timeout, wait_.stop, client_is_gone};
  in_parallel([&](std::size_t thread) { threads_[thread].accept(listeners, client, request_wait); });
  run();
}

Seconds TransactionTest::run() {
  std::vector<Seconds> times(threads_.size());
  in_parallel([&](std::size_t thread) { times[thread] = threads_[thread].run(); });
  return *std::max_element(times.begin(), times.end());
}

double TransactionTest::fraction_done() const {
  std::uint64_t slowest = plan_.iterations;
  for (const TransactionThread& thread : threads_) slowest = std::min(slowest, thread.iterations_done());
  return static_cast<double>(slowest) / plan_.iterations;
}

void TransactionTest::in_parallel(const std::function<void(std::size_t)>& phase) {
  std::exception_ptr first_failure;
  const auto guarded = [&](const auto& work) {
    try {
      work();
    } catch (const std::exception&) {
      if (stop_.request_stop()) first_failure = std::current_exception();  // True for one caller only.
    }
  };
  std::vector<std::jthread> workers;
  guarded([&] {
    for (std::size_t thread = 0; thread < threads_.size(); ++thread) {
      workers.emplace_back([&, thread] { guarded([&] { phase(thread); }); });
    }
  });
  workers.clear();
  if (first_failure) std::rethrow_exception(first_failure);
}

}  // namespace dapltest
