#include "mpi_bridge/provider/rdm/address_vector.hpp"

#include "common/util/text.hpp"
#include "mpi_bridge/provider/info.hpp"

namespace dapl::bridge::rdm {
namespace {

const Entry& entry_of(fid_av* vector) { return AddressVector::of(vector).domain().fabric().entry(); }

/// Inserts the names that `name_at` gives, and returns how many were good. With FI_SYNC_ERR, `context` gets
/// the error of each.
int insert_each(fid_av* vector, std::size_t count, fi_addr_t* addresses, std::uint64_t flags, void* context,
                const std::function<SocketAddress(std::size_t)>& name_at) {
  return at_boundary([&] {
    require((flags & ~(FI_MORE | FI_SYNC_ERR)) == 0, FI_EBADFLAGS, "an insert takes FI_MORE and FI_SYNC_ERR");
    require((flags & FI_SYNC_ERR) == 0 || context != nullptr, FI_EINVAL, "FI_SYNC_ERR needs a context");
    int inserted = 0;
    for (std::size_t index = 0; index < count; ++index) {
      fi_addr_t address = FI_ADDR_NOTAVAIL;
      const int result =
          translating_errors([&] { address = AddressVector::of(vector).insert(name_at(index)); });
      if (result == 0) ++inserted;
      if (addresses != nullptr) addresses[index] = address;
      if ((flags & FI_SYNC_ERR) != 0) static_cast<int*>(context)[index] = -result;
    }
    return inserted;
  });
}

constinit fi_ops_av vector_operations = table<fi_ops_av>([](fi_ops_av& ops) {
  ops.insert = [](fid_av* vector, const void* names, std::size_t count, fi_addr_t* addresses,
                  std::uint64_t flags, void* context) {
    if (names == nullptr && count > 0) return -FI_EINVAL;
    const std::size_t size = entry_of(vector).address.size();
    return insert_each(vector, count, addresses, flags, context, [=](std::size_t index) {
      return read_address(static_cast<const std::byte*>(names) + index * size, size).value();
    });
  };
  ops.insertsvc = [](fid_av* vector, const char* node, const char* service, fi_addr_t* address,
                     std::uint64_t flags, void* context) {
    return insert_each(vector, 1, address, flags, context,
                       [=](std::size_t) { return resolve(entry_of(vector), node, service, 0); });
  };
  ops.remove = [](fid_av* vector, fi_addr_t* addresses, std::size_t count, std::uint64_t) {
    return at_boundary([&] {
      for (const fi_addr_t address : std::span(addresses, count)) AddressVector::of(vector).remove(address);
    });
  };
  ops.lookup = [](fid_av* vector, fi_addr_t address, void* name, std::size_t* size) {
    return at_boundary([&] {
      const std::lock_guard guard(AddressVector::of(vector).domain().engine().lock());
      copy_address(AddressVector::of(vector).name_of(address), name, size);  // Which may cut it short.
    });
  };
  ops.straddr = [](fid_av*, const void* name, char* buffer, std::size_t* size) -> const char* {
    const int result = at_boundary([&] {
      const SocketAddress address = SocketAddress::copy_of(static_cast<const sockaddr*>(name)).value();
      const std::string words = address.family() == AF_INET6
                                    ? text("fi_sockaddr_in6://[{}]:{}", address, address.port())
                                    : text("fi_sockaddr_in://{}:{}", address, address.port());
      copy_error_string(words.c_str(), buffer, std::exchange(*size, words.size() + 1));
    });
    return result == 0 ? buffer : nullptr;
  };
  ops.insertsym = unsupported;
  ops.av_set = unsupported;
});

}  // namespace

AddressVector::AddressVector(Domain& domain, fi_av_attr& attributes, void* context)
    : Object(context), domain_(&domain) {
  require(
      attributes.name == nullptr && attributes.rx_ctx_bits == 0 && (attributes.flags & ~FI_SYMMETRIC) == 0,
      FI_ENOSYS, "an address vector is neither shared nor asynchronous, and has no receive contexts");
  if (attributes.type == FI_AV_UNSPEC) attributes.type = FI_AV_TABLE;
  ops = &vector_operations;
}

fi_addr_t AddressVector::insert(const SocketAddress& name) {
  require(name.family() == domain_->fabric().entry().address.family() && !name.is_unspecified(), FI_EINVAL,
          "a name must have an address of the adapter's family");
  const std::lock_guard guard(domain_->engine().lock());
  fi_addr_t address = find(name);
  if (address == FI_ADDR_NOTAVAIL) {
    if (free_slots_.empty()) {
      slots_.push_back({});
      free_slots_.insert(slots_.size() - 1);
    }
    address = by_name_[key_of(name)] = *free_slots_.begin();
    free_slots_.erase(address);
    slots_[address].name = name;
  }
  ++slots_[address].insertions;
  return address;
}

void AddressVector::remove(fi_addr_t address) {
  const std::lock_guard guard(domain_->engine().lock());
  const NameKey key = key_of(name_of(address));
  if (--slots_[address].insertions > 0) return;
  by_name_.erase(key);
  ++removals_;
  free_slots_.insert(address);
}

const SocketAddress& AddressVector::name_of(fi_addr_t address) const {
  require(address < slots_.size() && slots_[address].insertions > 0, FI_EINVAL,
          "the address is not in the address vector");
  return slots_[address].name;
}

fi_addr_t AddressVector::find(const SocketAddress& name) const {
  const auto found = by_name_.find(key_of(name));
  return found != by_name_.end() ? found->second : FI_ADDR_NOTAVAIL;
}

}  // namespace dapl::bridge::rdm
