// The software device's frames, as docs/architecture.md has them, against a peer on a plain socket.

#include <sys/mman.h>

#include "common/util/text.hpp"
#include "test/conformance/fixture/inspection.hpp"
#include "test/interop/scm_wire.hpp"
#include "test/support/catch.hpp"

namespace dapl::test {
namespace {

enum Kind : std::uint8_t { counters = 1, send, response, failure, write, read, access };
constexpr std::uint8_t wants_answer = 1;
constexpr std::uint8_t starved = 2;
constexpr std::uint32_t this_release = 4;

std::string little_endian(std::uint64_t value, std::size_t size) {
  std::string bytes;
  for (; bytes.size() < size; value >>= 8U) bytes += static_cast<char>(value);
  return bytes;
}

struct Frame {
  std::uint8_t kind = counters;
  std::uint8_t flags = 0;
  std::uint16_t status = 0;
  std::uint32_t length = 0;
  std::uint32_t receives = 0;
  std::uint32_t executed = 0;
  DAT_RMR_TRIPLET remote{};
  std::string payload{};

  [[nodiscard]] std::string bytes() const {
    std::string header = little_endian(kind, 1) + little_endian(flags, 1) + little_endian(status, 2) +
                         little_endian(length, 4) + little_endian(receives, 4) + little_endian(executed, 4);
    if (kind >= write)
      header += little_endian(remote.virtual_address, 8) + little_endian(remote.rmr_context, 8);
    return header + payload;
  }
};

std::string text_of(const Bytes& bytes) { return {bytes.values.begin(), bytes.values.end()}; }

/// A plain socket that has connected to our endpoint, as a software device that allows only TCP.
struct FramePeer {
  Side server;
  Psp psp{server.ia, server.requests};
  scm::Socket socket = scm::Socket::connect_to(psp.destination());

  explicit FramePeer(std::uint32_t version = this_release) {
    constexpr scm::Field marker{92, 4};
    constexpr scm::Field extension_version{96, 1};
    constexpr scm::Field device{97, 1};
    constexpr scm::Field low_qualifier{104, 4};
    constexpr scm::Field frame_version{108, 1};
    constexpr scm::Field link{109, 1};
    scm::Message request = scm::Message::of(scm::request);
    request.set(marker, 0x6461706c)
        .set(extension_version, 1)
        .set(device, 2)
        .set(frame_version, version)
        .set(link, 1);
    socket.send(request.set(low_qualifier, static_cast<std::uint32_t>(psp.destination().qualifier)).bytes);
    server.requests.request().accept(server.ep);
    if (version != this_release) return;
    expect(socket.receive_message().get(link) == 1, "the reply to choose TCP");
    socket.send(scm::rtu);
    server.await_established();
  }

  void send(const Frame& frame) const { socket.send(frame.bytes()); }

  /// Whether `frame` is what comes next.
  [[nodiscard]] bool gets(const Frame& frame) const {
    const std::string wanted = frame.bytes();
    std::string got;
    while (got.size() < wanted.size()) {
      const std::string piece = socket.receive(wanted.size() - got.size());
      if (piece.empty()) return false;
      got += piece;
    }
    return got == wanted;
  }
};

TEST_CASE("a peer of an earlier release is refused, and the log says why", "[scm][soft]") {
  const std::uint32_t version = GENERATE(1U, 2U, 3U);
  const CapturedStderr captured;
  FramePeer peer(version);
  CHECK(peer.server.connections.next() == DAT_CONNECTION_EVENT_ACCEPT_COMPLETION_ERROR);
  CHECK(peer.socket.receive_message().get(scm::operation) == scm::provider_reject);
  CHECK_THAT(captured.lines().at(0),
             contains(text("the peer runs another release: its software device has protocol {}, and ours 4",
                           version)));
}

TEST_CASE("frames work when they arrive one byte at a time", "[scm][soft]") {
  FramePeer peer;
  const Bytes data = pattern(21);
  const Region target(peer.server, 21);
  const Frame frame{.kind = write,
                    .flags = wants_answer,
                    .length = 21,
                    .remote = target.remote(),
                    .payload = text_of(data)};
  for (const char byte : frame.bytes()) peer.socket.send({&byte, 1});
  CHECK(peer.gets({.executed = 1}));
  CHECK(target.contents() == data);

  peer.send({.kind = read, .length = 21, .remote = target.remote()});
  CHECK(peer.gets({.kind = response, .length = 21, .executed = 2, .payload = text_of(data)}));
}

TEST_CASE("a starved end is given credit once there is a receive", "[scm][soft]") {
  FramePeer peer;
  const Region buffer(peer.server, pattern(5));

  peer.server.ep.send({buffer.local()}, 1);
  CHECK(peer.gets({.flags = starved, .length = 1}));
  peer.send({.receives = 1});
  CHECK(peer.gets({.kind = send, .length = 5, .payload = text_of(pattern(5))}));
  CHECK(peer.server.sends.completion() == done(1, 5));

  peer.send({.flags = starved, .length = 1, .receives = 1});
  peer.server.ep.receive({buffer.local()}, 2);
  CHECK(peer.gets({.receives = 1}));
  peer.send({.kind = send, .length = 3, .receives = 1, .payload = "abc"});
  CHECK(peer.server.receives.completion() == done(2, 3));
}

TEST_CASE("a write beyond its region is answered with a failure, and stores nothing", "[scm][soft]") {
  FramePeer peer;
  const Region target(peer.server, 16);
  peer.send({.kind = write, .length = 17, .remote = target.remote(), .payload = text_of(pattern(17))});
  CHECK(peer.gets({.kind = failure, .status = DAT_DTO_ERR_REMOTE_ACCESS, .length = 1}));
  CHECK(peer.server.connections.next() == DAT_CONNECTION_EVENT_BROKEN);
  CHECK(target.untouched());
}

TEST_CASE("a frame that breaks the rules breaks the connection", "[scm][soft]") {
  const auto [fault, frame] = GENERATE(table<const char*, Frame>({
      {"no kind", {.kind = 0}},
      {"an unknown kind", {.kind = 200}},
      {"a send without credit", {.kind = send, .length = 1, .payload = "x"}},
      {"a response to no read", {.kind = response, .length = 1, .payload = "x"}},
      {"more than the longest message", {.kind = write, .length = UINT32_MAX}},
      {"a request carried out that was never sent", {.executed = 1}},
      {"credit taken back", {.receives = UINT32_MAX}},
  }));
  CAPTURE(fault);
  FramePeer peer;
  peer.send(frame);
  CHECK(peer.server.connections.next() == DAT_CONNECTION_EVENT_BROKEN);
}

TEST_CASE("a response that is longer than its read stores nothing", "[scm][soft]") {
  FramePeer peer;
  const Region sink(peer.server, 32);
  const DAT_RMR_TRIPLET source{.virtual_address = 0x1000, .segment_length = 16, .rmr_context = 7};
  peer.server.ep.read({sink.local(0, 16)}, source, 1);
  CHECK(peer.gets({.kind = read, .length = 16, .remote = source}));

  peer.send({.kind = response, .length = 17, .executed = 1, .payload = text_of(pattern(17))});
  CHECK(peer.server.connections.next() == DAT_CONNECTION_EVENT_BROKEN);
  CHECK(peer.server.sends.completion() == flushed(1));
  CHECK(sink.untouched());
}

TEST_CASE("a read of a region that is no longer mapped breaks the connection", "[scm][soft]") {
  FramePeer peer;
  void* memory = mmap(nullptr, mib, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  REQUIRE(memory != MAP_FAILED);
  const Lmr region(peer.server.ia, peer.server.pz, {static_cast<std::uint8_t*>(memory), mib});
  REQUIRE(mprotect(memory, mib, PROT_NONE) == 0);  // As munmap, but nothing else can take its place.
  peer.send({.kind = read, .length = mib, .remote = region.remote()});
  CHECK(peer.server.connections.next() == DAT_CONNECTION_EVENT_BROKEN);
  munmap(memory, mib);
}

}  // namespace
}  // namespace dapl::test
