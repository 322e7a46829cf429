// What a peer sends during the handshake: scm's messages, the software device's negotiation, and what cma
// keeps in rdma_cm's private data.

#include <unistd.h>

#include <optional>
#include <tuple>

#include "common/util/error.hpp"
#include "dapl/soft/negotiation.hpp"
#include "provider_cma/wire.hpp"
#include "provider_scm/message.hpp"
#include "test/fuzz/input.hpp"
#include "test/fuzz/rc/hca.hpp"

namespace dapl::fuzz {
namespace {

using Bytes = std::vector<std::byte>;
using Details = QueuePairAddress::Details;

Bytes any_bytes(Input& input, std::size_t most) {
  const auto bytes = input.bytes(input.up_to(static_cast<std::uint32_t>(most)));
  return {bytes.begin(), bytes.end()};
}

bool same(const scm::Message& one, const scm::Message& other) {
  const auto meaning = [](const scm::Message& message) {
    const QueuePairAddress& address = message.queue_pair;
    const auto extension = message.extension.value_or(scm::Extension{});
    return std::tuple(message.operation, address.number, address.lid, address.gid, address.mtu_code,
                      address.reads_in, address.details, message.private_data, message.extension.has_value(),
                      extension.device, extension.qualifier, extension.reject_reason);
  };
  return meaning(one) == meaning(other);
}

scm::Message any_message(Input& input) {
  scm::Message message{.operation = static_cast<scm::Operation>(1 + input.up_to(3))};
  message.queue_pair.number = input.any<std::uint32_t>();
  message.queue_pair.lid = input.any<std::uint16_t>();
  message.queue_pair.gid = input.any<decltype(message.queue_pair.gid)>();
  message.queue_pair.mtu_code = input.any<std::uint8_t>();
  message.queue_pair.reads_in = input.any<std::uint8_t>();
  if (input.flag()) {
    message.extension = {input.any<DeviceKind>(), input.any<DAT_CONN_QUAL>(), input.any<scm::RejectReason>()};
    message.queue_pair.details = input.any<Details>();
  }
  message.private_data = any_bytes(input, scm::max_private_data);
  return message;
}

/// Decodes in the same steps as scm::Stream. Missing private data arrives as zeros.
std::optional<scm::Message> received(Bytes bytes) {
  const Bytes header(bytes.begin(), bytes.begin() + scm::header_size);
  try {
    const std::size_t size = scm::private_data_size(scm::Header(header));
    expect(size <= scm::max_private_data, "a peer cannot announce more private data than there is room for");
    bytes.resize(scm::header_size + size);
    return scm::decode(scm::Header(header), std::span(bytes).last(size));
  } catch (const Error&) {
    return std::nullopt;
  }
}

void try_scm_message(Input& input) {
  const auto survives = [](const scm::Message& message) {
    const auto arrived = received(scm::encode(message));
    return arrived && same(*arrived, message);
  };
  const scm::Message sent = any_message(input);
  expect(survives(sent), "a message arrives as it was sent");

  Bytes bytes = scm::encode(sent);
  input.damage(bytes);
  const auto message = received(bytes);
  if (!message) return;
  expect(
      message->operation >= scm::Operation::request && message->operation <= scm::Operation::provider_reject,
      "an accepted operation is a known one");
  expect(message->extension.has_value() == message->queue_pair.details.has_value(),
         "there are details just if there is an extension");
  expect(survives(*message), "what was accepted survives being sent on");
}

void check_outcome(soft::Negotiation& end, soft::LinkKind allowed) {
  expect(end.kind() >= soft::LinkKind::tcp && end.kind() <= allowed, "a peer gets no more than is allowed");
  expect((end.take_channel() != nullptr) == (end.kind() != soft::LinkKind::tcp),
         "there is shared memory just if the link needs it");
}

/// As a Unix socket delivers it, or else TCP. Clears `intact` if that changes it.
QueuePairAddress heard(QueuePairAddress address, Input& input, bool& intact) {
  const QueuePairAddress sent = address;
  input.damage(std::as_writable_bytes(std::span(address.details.value())));
  std::vector<SharedDescriptor>& files = address.local.value().files;
  address.local->process = getpid();
  const std::uint32_t choice = input.up_to(15);
  if (choice == 13) std::ranges::reverse(files);
  if (choice == 14 && !files.empty()) files.pop_back();
  if (choice == 15) address.local.reset();
  intact = intact && address.details == sent.details && choice < 13;
  return address;
}

void try_soft_terms(Input& input) {
  const auto any_kind = [&] { return static_cast<soft::LinkKind>(1 + input.up_to(2)); };
  const soft::LinkKind active_allows = any_kind();
  const soft::LinkKind passive_allows = any_kind();
  soft::Negotiation active(Hca::instance().segments, {active_allows, input.flag(), 0, 1});
  soft::Negotiation passive(Hca::instance().segments, {passive_allows, input.flag(), 1, 1});

  bool intact = true;
  const QueuePairAddress offer = heard(active.offer(), input, intact);
  try {
    active.confirm(heard(passive.answer(offer), input, intact));
  } catch (const Error&) {
    return expect(!intact, "two of our ends agree on a link");
  }
  check_outcome(passive, passive_allows);
  check_outcome(active, active_allows);

  expect(passive.kind() == soft::LinkKind::tcp || offer.local.has_value(), "no memory is shared over TCP");
  expect(!intact ||
             (active.kind() == passive.kind() && active.kind() == std::min(active_allows, passive_allows)),
         "two of our ends take the best link that both allow");
}

/// Pads private data, as the fabric does.
Bytes padded(Bytes bytes, std::size_t size) {
  expect(bytes.size() <= size, "private data fits rdma_cm's message");
  bytes.resize(size);
  return bytes;
}

void try_cma_request(Input& input) {
  const auto qualifier = input.any<DAT_CONN_QUAL>();
  const std::uint16_t port = cma::port_of(qualifier);
  const Bytes data = any_bytes(input, cma::max_connect_data);
  Bytes request = cma::encode_request(data, qualifier);
  if (request != data) {
    request = padded(request, cma::max_connect_data);
    expect(cma::take_qualifier(request, port) == qualifier && request == padded(data, cma::max_connect_data),
           "an added qualifier arrives, and the consumer does not see it");
  }

  request = cma::encode_request(data, qualifier);
  request.resize(input.up_to(private_data_capacity));
  input.damage(request);
  const Bytes before = request;
  const auto taken = cma::take_qualifier(request, port);
  expect(taken ? cma::port_of(*taken) == port && *taken != port : request == before,
         "only a qualifier that leads to this port is taken out of the consumer's bytes");
}

void try_cma_reject(Input& input) {
  constexpr std::size_t fabric_size = 148;
  const Bytes data = any_bytes(input, cma::max_reject_data);
  Bytes reject = padded(cma::encode_reject(data), fabric_size);
  const auto arrived = cma::decode_reject(reject);
  expect(arrived && std::ranges::equal(*arrived, padded(data, cma::max_reject_data)),
         "a reject's data arrives as it was sent");

  reject.resize(input.up_to(fabric_size));
  input.damage(reject);
  const auto rest = cma::decode_reject(reject);
  expect(!rest || (rest->size() < reject.size() &&
                   std::ranges::equal(*rest, std::span(reject).last(rest->size()))),
         "the consumer's bytes are the end of the reject");
}

}  // namespace

void try_input(Input input) {
  switch (input.up_to(3)) {
    case 0:
      return try_scm_message(input);
    case 1:
      return try_soft_terms(input);
    case 2:
      return try_cma_request(input);
    default:
      return try_cma_reject(input);
  }
}

}  // namespace dapl::fuzz
