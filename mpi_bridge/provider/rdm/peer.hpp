#pragma once

#include <array>
#include <map>
#include <vector>

#include "mpi_bridge/provider/rdm/address_vector.hpp"
#include "mpi_bridge/provider/rdm/match_queues.hpp"

namespace dapl::bridge::rdm {

class Connection;

/// Another endpoint, as one of ours knows it. It need not be in the address vector.
struct Peer {
  SocketAddress name;
  fi_addr_t address = FI_ADDR_NOTAVAIL;  ///< Once the program has named it by one.
  /// The one that new transfers take.
  Connection* connection = nullptr;
  unsigned connections = 0;
  /// The dial that it gave up when it accepted ours, and which may yet arrive.
  std::uint64_t abandoned_dial = 0;
  /// A positive FI_E* value that the program has not heard of. The next post that names the peer returns it.
  int error = 0;
  std::array<SourceQueues, 2> queues{};  ///< Untagged and tagged.
};

/// An endpoint's peers. Under the engine's lock.
class PeerTable {
 public:
  void bind(AddressVector& addresses) { addresses_ = UseRef(&addresses); }
  [[nodiscard]] bool is_bound() const { return static_cast<bool>(addresses_); }

  /// Throws unless the address vector has the address.
  Peer& at(fi_addr_t address) {
    if (address < by_address_.size() && by_address_[address] != nullptr &&
        removals_ == addresses_->removals()) [[likely]] {
      return *by_address_[address];
    }
    return look_up(address);
  }

  Peer& named(const SocketAddress& name);
  /// FI_ADDR_NOTAVAIL if the address vector lacks the peer.
  [[nodiscard]] fi_addr_t address_of(const Peer& peer) const { return addresses_->find(peer.name); }
  /// So that a server's passing clients take no memory.
  void forget_if_unused(Peer& peer) noexcept;

  auto begin() { return by_name_.begin(); }
  auto end() { return by_name_.end(); }

 private:
  Peer& look_up(fi_addr_t address);

  UseRef<AddressVector> addresses_;
  std::map<NameKey, Peer> by_name_;
  std::vector<Peer*> by_address_;
  std::uint64_t removals_ = 0;  // The address vector's, when `by_address_` was right.
};

}  // namespace dapl::bridge::rdm
