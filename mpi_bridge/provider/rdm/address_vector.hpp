#pragma once

#include <map>
#include <set>

#include "mpi_bridge/provider/rdm/domain.hpp"

namespace dapl::bridge::rdm {

/// An endpoint's name, without what differs from host to host, such as the scope of a link-local address.
using NameKey = std::pair<SocketAddress::Ipv6Bytes, std::uint16_t>;
inline NameKey key_of(const SocketAddress& name) { return {name.as_ipv6(), name.port()}; }

/// Of either type: an fi_addr_t is the lowest index that was free. A name that is inserted twice has one.
class AddressVector : public Object<AddressVector, fid_av, FI_CLASS_AV> {
 public:
  AddressVector(Domain& domain, fi_av_attr& attributes, void* context);

  [[nodiscard]] Domain& domain() const { return *domain_; }

  // These take the engine's lock:
  fi_addr_t insert(const SocketAddress& name);
  void remove(fi_addr_t address);

  // These need it:
  /// Throws unless the address has been inserted.
  [[nodiscard]] const SocketAddress& name_of(fi_addr_t address) const;
  [[nodiscard]] fi_addr_t find(const SocketAddress& name) const;
  [[nodiscard]] std::uint64_t removals() const { return removals_; }

 private:
  struct Slot {
    SocketAddress name;
    std::size_t insertions;
  };

  UseRef<Domain> domain_;
  std::vector<Slot> slots_;
  std::set<fi_addr_t> free_slots_;
  std::map<NameKey, fi_addr_t> by_name_;
  std::uint64_t removals_ = 0;
};

}  // namespace dapl::bridge::rdm
