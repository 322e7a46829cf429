#include "dapltest/exchange/transaction_thread.hpp"

#include <algorithm>
#include <string>
#include <utility>

namespace dapltest {
namespace {

constexpr std::size_t barrier_length = 3;

/// True if `side` is the passive target of an RDMA operation.
bool is_target(const Operation& operation, Side side) {
  return operation.initiator != side && operation.transfer != Transfer::send;
}

bool is_receiver(const Operation& operation, Side side) {
  return operation.initiator != side && operation.transfer == Transfer::send;
}

Endpoints::Config config_for(const TransactionPlan& plan, Side side) {
  // Beside the operations there is room for a memory table or a sync message, and for one more sync.
  Endpoints::Config config{
      .count = plan.endpoints_per_thread, .receives = 2, .requests = 2, .through_cno = plan.use_cno};
  for (const Operation& operation : plan.operations) {
    if (is_receiver(operation, side)) ++config.receives;
    if (operation.initiator == side) ++config.requests;
    if (operation.initiator == side && operation.transfer == Transfer::rdma_read)
      config.read_segments = std::max(config.read_segments, operation.segments.count);
    // A target's segments count too, so that a client fails early on what the server's device would refuse.
    config.segments = std::max(config.segments, operation.segments.count);
  }
  return config;
}

}  // namespace

TransactionThread::TransactionThread(const ProtectionZone& zone, const TransactionPlan& plan, Side side,
                                     std::uint32_t thread, const WaitOptions& wait)
    : plan_(plan),
      side_(side),
      first_connection_(thread * plan.endpoints_per_thread),
      wait_(wait),
      buffers_(allocate_buffers(zone)),
      endpoints_(zone, config_for(plan, side), wait) {
  for (std::size_t ep = 0; ep < buffers_.size(); ++ep) {
    endpoints_.post_receive(ep, buffers_[ep].peer_table);
    endpoints_.post_receive(ep, buffers_[ep].sync_in);
  }
}

std::uint64_t TransactionThread::footprint(const TransactionPlan& plan) {
  std::uint64_t bytes =
      2 * Buffer::footprint({memory_table_size, 1}) + 2 * Buffer::footprint({sync_message_size, 1});
  for (const Operation& operation : plan.operations) bytes += Buffer::footprint(operation.segments);
  return bytes * plan.connections();
}

std::vector<TransactionThread::EndpointBuffers> TransactionThread::allocate_buffers(
    const ProtectionZone& zone) const {
  std::vector<EndpointBuffers> all;
  all.reserve(plan_.endpoints_per_thread);
  while (all.size() < plan_.endpoints_per_thread) {
    std::vector<Buffer> payloads;
    payloads.reserve(plan_.operations.size());
    for (const Operation& operation : plan_.operations) {
      // The remote side of an RDMA operation is one contiguous range.
      payloads.push_back(is_target(operation, side_) ? Buffer(zone, operation.segments.bytes())
                                                     : Buffer(zone, operation.segments));
    }
    all.push_back({std::move(payloads), Buffer(zone, memory_table_size), Buffer(zone, memory_table_size),
                   Buffer(zone, sync_message_size), Buffer(zone, sync_message_size)});
  }
  return all;
}

void TransactionThread::connect(const Destination& first, Dialect server) {
  peer_ = server;
  first_qualifier_ = first.qualifier + first_connection_;
  for (std::size_t ep = 0; ep < buffers_.size(); ++ep) {
    endpoints_.connect(ep, {first.address, first_qualifier_ + ep, first.qos},
                       std::string(transaction_private_data));
    exchange_memory_tables(ep);
  }
  prepare_first_iteration();
  await_sync();
}

void TransactionThread::accept(TestListeners& listeners, Dialect client, const WaitOptions& request_wait) {
  peer_ = client;
  first_qualifier_ = listeners.first_qualifier() + first_connection_;
  for (std::size_t ep = 0; ep < buffers_.size(); ++ep) {
    ConnectionRequest request = listeners.take(first_connection_ + ep, request_wait);
    if (!request.private_data().starts_with(transaction_private_data)) {
      throw ProtocolError("a connection request has the wrong private data");
    }
    endpoints_.accept(ep, std::move(request));
    listeners.close(first_connection_ + ep);
    exchange_memory_tables(ep);
  }
  prepare_first_iteration();
  send_sync();
}

void TransactionThread::exchange_memory_tables(std::size_t ep) {
  EndpointBuffers& buffers = buffers_[ep];
  std::vector<MemoryRecord> records(plan_.operations.size());
  for (std::size_t i = 0; i < records.size(); ++i) {
    if (is_target(plan_.operations[i], side_)) records[i] = buffers.payloads[i].record();
  }
  // A table is sent in its receiver's byte order.
  encode_memory_records(records, peer_.byte_order, buffers.own_table.bytes());

  if (side_ == Side::client) endpoints_.post_send(ep, buffers.own_table);
  endpoints_.await_receive(ep);
  if (side_ == Side::server) endpoints_.post_send(ep, buffers.own_table);
  endpoints_.await_requests(ep);
  buffers.peer_memory = decode_memory_records(buffers.peer_table.bytes(), std::endian::native);
}

void TransactionThread::prepare_first_iteration() {
  for (std::size_t ep = 0; ep < buffers_.size(); ++ep) {
    for (std::size_t i = 0; i < plan_.operations.size(); ++i) {
      const Operation& operation = plan_.operations[i];
      Buffer& buffer = buffers_[ep].payloads[i];
      if (i < validated_operations()) {
        pattern_for(ep, i).fill(buffer.segments(), operation.source() == side_ ? 1 : 0);
      }
      if (is_receiver(operation, side_)) endpoints_.post_receive(ep, buffer);
    }
  }
  // From here on, one wait may span a whole iteration of every connection.
  const double connections = plan_.connections();
  endpoints_.set_wait_options(
      wait_.extended_for(connections, connections * static_cast<double>(plan_.bytes_per_iteration())));
}

void TransactionThread::send_sync() {
  for (std::size_t ep = 0; ep < buffers_.size(); ++ep) endpoints_.post_send(ep, buffers_[ep].sync_out);
}

void TransactionThread::await_sync() {
  for (std::size_t ep = 0; ep < buffers_.size(); ++ep) endpoints_.await_receive(ep);
}

void TransactionThread::await_requests() {
  for (std::size_t ep = 0; ep < buffers_.size(); ++ep) endpoints_.await_requests(ep);
}

Seconds TransactionThread::run() {
  if (side_ == Side::client) {
    send_sync();
  } else {
    await_sync();
  }
  await_requests();

  endpoints_.set_polling(plan_.poll);
  const auto start = Clock::now();
  for (std::uint32_t iteration = 0; iteration < plan_.iterations; ++iteration) iterate(iteration);
  const Seconds elapsed = Clock::now() - start;
  endpoints_.set_polling(false);

  // After this exchange each side knows that the other has finished with its memory.
  if (side_ == Side::client) {
    await_sync();
    send_sync();
    for (std::size_t ep = 0; ep < buffers_.size(); ++ep) endpoints_.await_requests_or_disconnect(ep);
    endpoints_.disconnect();
  } else {
    send_sync();
    await_sync();
    endpoints_.await_disconnects();
  }
  return elapsed;
}

void TransactionThread::iterate(std::uint32_t iteration) {
  wait_.throw_if_stopped();
  const bool last_iteration = iteration + 1 == plan_.iterations;
  for (std::size_t ep = 0; last_iteration && ep < buffers_.size(); ++ep) {
    endpoints_.post_receive(ep, buffers_[ep].sync_in);
  }
  // The barrier's first message frees the client's buffers, and its second the server's.
  const std::size_t check_after = validated_operations() + (side_ == Side::client ? 0 : 1);
  for (std::size_t operation = 0; operation < plan_.operations.size(); ++operation) {
    perform(operation, last_iteration);
    if (plan_.validate && operation == check_after) check_and_refill(iteration);
  }
  iterations_done_.advance();
}

void TransactionThread::perform(std::size_t operation, bool last_iteration) {
  const Operation& step = plan_.operations[operation];
  if (is_target(step, side_)) return;
  for (std::size_t ep = 0; ep < buffers_.size(); ++ep) {
    Buffer& buffer = buffers_[ep].payloads[operation];
    if (step.initiator == side_) {
      endpoints_.post(ep, step.transfer, buffer, buffers_[ep].peer_memory[operation]);
    } else {
      endpoints_.await_receive(ep);
      if (!last_iteration) endpoints_.post_receive(ep, buffer);
    }
  }
  const bool deferred = step.paired && step.initiator == Side::client && side_ == Side::client;
  if (!deferred) await_requests();
}

Pattern TransactionThread::pattern_for(std::size_t ep, std::size_t operation) const {
  if (!peer_.extended) return Pattern::uniform();
  return Pattern::varied(first_connection_ + static_cast<std::uint32_t>(ep), operation);
}

std::size_t TransactionThread::validated_operations() const {
  return plan_.validate ? plan_.operations.size() - barrier_length : 0;
}

void TransactionThread::check_and_refill(std::uint32_t iteration) {
  const std::uint32_t round = iteration + 1;
  for (std::size_t ep = 0; ep < buffers_.size(); ++ep) {
    for (std::size_t i = 0; i < validated_operations(); ++i) {
      const Pattern pattern = pattern_for(ep, i);
      const auto segments = buffers_[ep].payloads[i].segments();
      if (plan_.operations[i].source() == side_) {
        pattern.fill(segments, round + 1);
      } else if (const auto mismatch = pattern.check(segments, round)) {
        throw ValidationError(first_qualifier_, i, *mismatch,
                              text("{}, iteration {}, connection {}", describe(plan_.operations[i]),
                                   iteration, first_connection_ + ep));
      }
    }
  }
}

}  // namespace dapltest
