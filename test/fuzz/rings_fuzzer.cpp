// The software device's shared memory, where a peer may overwrite any record at any time.

#include <unistd.h>

#include <climits>

#include "dapl/soft/shm/shm_transport.hpp"
#include "test/fuzz/rc/connection.hpp"

namespace dapl::fuzz {
namespace {

using soft::Ring;
using soft::SharedMemory;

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
    const Descriptor file = SharedMemory::create_file();
    auto [one, other] = Descriptor::socket_pair();
    open(sides_[0], std::make_unique<SharedMemory>(file, SharedMemory::Side::active), std::move(one));
    open(sides_[1], std::make_unique<SharedMemory>(file, SharedMemory::Side::passive), std::move(other));
  }

  void connect(std::size_t number, End& end, const End& peer) override {
    Side& side = sides_.at(number);
    const bool direct = copies_ != Copies::none;
    end.connect(peer, *side.transport, direct ? &*side.grantor : nullptr, direct ? &*side.copier : nullptr);
  }

  void stir(std::size_t number, Input& input) override {
    soft::ShmTransport& transport = *sides_.at(number).transport;
    transport.acknowledge_wake();
    input.flag() ? transport.disarm() : transport.arm(input.flag());
  }

  void damage(std::size_t number, Input& input) override {
    Ring& ring = *sides_.at(number).outgoing;
    soft::RingSlot& slot = ring.slots.at((ring.slots_read + input.up_to(7)) % Ring::slot_count);
    switch (input.up_to(7)) {
      case 0:  // One more slot than was written.
        slot.number = ring.slots_read + 1;
        slot.size = input.any<std::uint32_t>();
        return;
      case 1:
        return input.damage(bytes_of(ring).first(offsetof(Ring, grants)));
      case 2:  // A writer reads these only when it runs out of room.
        (input.flag() ? ring.slots_read : ring.bulk_read) += input.any<std::uint32_t>();
        return;
      case 3:
        return input.damage(std::span(ring.bulk).first(UINT8_MAX));
      case 4:
        if (copies_ == Copies::to_ourselves) return;
        ring.grants.in_use = input.up_to(7);
        return input.damage(bytes_of(ring.grants.grants.at(input.up_to(7))));
      default:
        return input.damage(bytes_of(slot));
    }
  }

  bool deliver() override { return false; }

 private:
  struct Side {
    Ring* outgoing = nullptr;
    std::optional<soft::Grantor> grantor;
    std::optional<soft::DirectCopier> copier;
    std::optional<soft::ShmTransport> transport;
  };

  void open(Side& side, std::unique_ptr<SharedMemory> memory, Descriptor doorbell) const {
    const pid_t peer = copies_ == Copies::to_ourselves ? getpid() : nobody;
    side.outgoing = &memory->outgoing();
    side.grantor.emplace(memory->incoming().grants, peer, doorbell.get());
    side.copier.emplace(memory->outgoing(), peer, doorbell.get());
    side.transport.emplace(std::move(memory), std::move(doorbell));
  }

  Copies copies_;
  std::array<Side, 2> sides_;
};

}  // namespace

void try_input(Input input) {
  Rings rings(input);
  run_connection(rings, input);
}

}  // namespace dapl::fuzz
