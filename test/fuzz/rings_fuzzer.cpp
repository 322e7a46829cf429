// The software device's shared memory, where a peer may overwrite any record at any time.

#include <unistd.h>

#include <climits>

#include "dapl/soft/shm/shm_transport.hpp"
#include "test/fuzz/rc/connection.hpp"
#include "test/fuzz/rc/hca.hpp"

namespace dapl::fuzz {
namespace {

using soft::RingSlot;
using soft::ShmChannel;

/// A grant lets its holder reach whatever it names, and here that is our own process. So the grants are
/// damaged only where the copies go to a process that cannot exist.
enum class Copies { none, to_ourselves, to_nobody };
constexpr pid_t nobody = INT_MAX;

template <typename T>
std::span<std::byte> bytes_of(T& record) {
  return std::as_writable_bytes(std::span(&record, 1));
}

class Rings final : public Medium {
 public:
  explicit Rings(Input& input) : copies_(static_cast<Copies>(input.up_to(2))) {
    const pid_t process = copies_ == Copies::to_ourselves ? getpid() : nobody;
    const soft::SegmentTable::Offer offer(hca_.segments);
    auto opened = hca_.segments.open({process, offer.files()}, {0, 1});
    open(sides_[0], hca_.segments.join({process, opened.files}, opened.channel->place(), {1, 0}));
    open(sides_[1], std::move(opened.channel));
    ready_map_->set_polled(true);
  }

  void connect(std::size_t number, End& end, const End& peer) override {
    end.connect(peer, *sides_.at(number).transport);
  }

  void stir(std::size_t number, Input& input) override {
    soft::ShmTransport& transport = *sides_.at(number).transport;
    transport.acknowledge_wake();
    switch (input.up_to(4)) {
      case 0:
        return transport.disarm();
      case 1:
        transport.arm(input.flag());
        return;
      case 2:
        return ready_map_->set_polled(input.flag());
      default:
        transport.trim();
    }
  }

  void damage(std::size_t number, Input& input) override {
    const auto [head, body, grants] = sides_.at(number).channel->outgoing();
    soft::SlotCursor cursor = input.flag() ? soft::SlotCursor::of(head, body) : soft::SlotCursor::of(head);
    cursor.count = *cursor.slots_read;
    RingSlot& slot = cursor.next(input.up_to(7));
    switch (input.up_to(9)) {
      case 0:  // One more slot than was written.
        return forge(cursor, input);
      case 1:
        return input.damage(bytes_of(head).first(offsetof(soft::RingHead, writer_wants_room) + sizeof(int)));
      case 2:  // A writer reads these only when it runs out of room.
        (input.flag() ? *cursor.slots_read : head.bulk_read) += input.any<std::uint32_t>();
        return;
      case 3:
        return input.damage(std::span(body.bulk).first(UINT8_MAX));
      case 4:
        if (copies_ == Copies::to_ourselves) return;
        head.grant_use.in_use = input.up_to(7);
        return input.damage(bytes_of(grants[input.up_to(7)]));
      case 5:
        head.rendezvous.stage = input.up_to(7);
        return input.damage(bytes_of(head.rendezvous));
      case 6:
        return damage_ready_map(input);
      default:
        return input.damage(bytes_of(slot));
    }
  }

  bool deliver() override { return false; }

 private:
  struct Side {
    const ShmChannel* channel = nullptr;
    std::optional<soft::ShmTransport> transport;
  };

  void open(Side& side, std::unique_ptr<ShmChannel> channel) const {
    side.channel = channel.get();
    side.transport.emplace(std::move(channel), copies_ != Copies::none);
  }

  static void forge(const soft::SlotCursor& cursor, Input& input) {
    const std::array contents{input.any<std::uint32_t>(), RingSlot::change_slots, RingSlot::source_follows,
                              RingSlot::bulk_restarts | input.up_to(UINT16_MAX)};
    cursor.next().content = contents.at(input.up_to(contents.size() - 1));
    cursor.next().number = cursor.next_number();
  }

  // A map of its own, which no thread takes from meanwhile.
  static void damage_ready_map(Input& input) {
    const soft::Mapping<soft::ReadyMap> map(nullptr, 0);
    input.damage(bytes_of(*map).first(input.flag() ? 16 : 1024));
    const auto id = input.any<std::uint32_t>();
    map->set(id);
    bool found = false;
    map->take([&](std::uint32_t taken) {
      expect(taken < soft::max_queue_pairs, "the ready map names only ids that can exist");
      found = found || taken == id % soft::max_queue_pairs;
    });
    expect(found && !map->any(), "no damage hides a later id");
  }

  Hca& hca_ = Hca::instance();
  soft::Mapping<soft::ReadyMap> ready_map_{hca_.engine.ready_map_file(), 0};
  Copies copies_;
  std::array<Side, 2> sides_;
};

}  // namespace

void try_input(Input input) {
  Rings rings(input);
  run_connection(rings, input);
}

}  // namespace dapl::fuzz
