#include "mpi_bridge/provider/rdm/peer.hpp"

namespace dapl::bridge::rdm {

[[gnu::noinline]] Peer& PeerTable::look_up(fi_addr_t address) {
  if (std::exchange(removals_, addresses_->removals()) != addresses_->removals()) {
    for (Peer* peer : std::exchange(by_address_, {})) {
      if (peer == nullptr) continue;
      peer->address = FI_ADDR_NOTAVAIL;
      forget_if_unused(*peer);
    }
  }
  Peer& peer = named(addresses_->name_of(address));
  if (address >= by_address_.size()) by_address_.resize(address + 1);
  peer.address = address;
  return *(by_address_[address] = &peer);
}

Peer& PeerTable::named(const SocketAddress& name) {
  const auto [place, is_new] = by_name_.try_emplace(key_of(name));
  if (is_new) place->second.name = name;
  return place->second;
}

void PeerTable::forget_if_unused(Peer& peer) noexcept {
  if (peer.address != FI_ADDR_NOTAVAIL || peer.connections > 0) return;
  if (std::ranges::all_of(peer.queues, &SourceQueues::empty)) by_name_.erase(key_of(peer.name));
}

}  // namespace dapl::bridge::rdm
