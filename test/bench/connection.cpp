#include "test/bench/connection.hpp"

#include <stdexcept>

#include "common/util/text.hpp"

namespace dapl::bench {
namespace {

template <typename T>
Bytes bytes_of(T& value) {
  return std::as_writable_bytes(std::span(&value, 1));
}

}  // namespace

void Connection::transfer_failure(DAT_DTO_COMPLETION_STATUS status) {
  if (status == DAT_DTO_ERR_FLUSHED) throw std::runtime_error("the peer has gone");
  throw std::runtime_error(text("a transfer failed with status {}", static_cast<int>(status)));
}

void Connection::wrong_length(DAT_SEG_LENGTH length) const {
  throw std::runtime_error(text("received {} bytes instead of {}", length, plan_.size));
}

void Connection::make_region(Region& region) {
  region.bytes.resize(std::size_t{slots()} * plan_.size);
  for (std::uint32_t count = 0; count < plan_.regions; ++count) {
    const Adapter::Registration made = adapter_.register_memory(region.bytes);
    region.local_keys.push_back(made.local_key);
    region.remote_key = made.remote_key;
  }
}

Connection::CmData Connection::prepare(const Plan& plan) {
  validate(plan);
  plan_ = plan;
  make_region(outgoing_);
  make_region(incoming_);
  return {{reinterpret_cast<DAT_VADDR>(incoming_.bytes.data()), plan.size, incoming_.remote_key}, plan};
}

Connection::CmData Connection::read_cm_data(Bytes data) {
  CmData cm_data{};
  if (data.size() < sizeof cm_data) throw std::runtime_error("the peer is no dapl_bench");
  std::memcpy(&cm_data, data.data(), sizeof cm_data);
  return cm_data;
}

void Connection::accept() {
  DAT_CR_HANDLE request = adapter_.await_request();
  DAT_CR_PARAM details{};
  check(dat_cr_query(request, DAT_CR_FIELD_ALL, &details), "dat_cr_query");
  const CmData theirs = read_cm_data(
      {static_cast<std::byte*>(details.private_data), static_cast<std::size_t>(details.private_data_size)});
  target_ = theirs.target;
  CmData ours = prepare(theirs.plan);
  make_idle_endpoints();
  adapter_.accept(request, endpoint_, bytes_of(ours));
}

void Connection::connect(const Address& server, const Plan& plan) {
  CmData ours = prepare(plan);
  target_ = read_cm_data(adapter_.connect(endpoint_, server, bytes_of(ours))).target;
}

void Connection::make_idle_endpoints() {
  while (idle_.size() < plan_.idle) idle_.push_back(adapter_.make_endpoint(plan_.idle_depth));
}

void Connection::accept_idle() {
  for (DAT_EP_HANDLE endpoint : idle_) adapter_.accept(adapter_.await_request(), endpoint, {});
}

void Connection::connect_idle(const Address& server) {
  for (DAT_EP_HANDLE endpoint : idle_) adapter_.connect(endpoint, server, {});
}

void Connection::post_signal() {
  check(dat_ep_post_send(endpoint_, 0, nullptr, {}, DAT_COMPLETION_DEFAULT_FLAG), "dat_ep_post_send");
}

void Connection::signal() {
  post_signal();
  reap_request();
}

void Connection::await_signal() {
  check(dat_ep_post_recv(endpoint_, 0, nullptr, {}, DAT_COMPLETION_DEFAULT_FLAG), "dat_ep_post_recv");
  reap(adapter_.receives());
}

void Connection::finish_as_server() {
  // Not reaped: the client's disconnect may flush it although it has arrived.
  post_signal();
  adapter_.await_disconnect();
}

void Connection::finish_as_client() {
  await_signal();
  check(dat_ep_disconnect(endpoint_, DAT_CLOSE_GRACEFUL_FLAG), "dat_ep_disconnect");
  adapter_.await_disconnect();
}

}  // namespace dapl::bench
