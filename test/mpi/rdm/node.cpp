#include "test/mpi/rdm/node.hpp"

#include <sched.h>

#include <cstring>
#include <set>

namespace dapl::test {
namespace {

std::set<const Node*> live_nodes;

}  // namespace

Info rdm_hints() {
  Info hints(fi_allocinfo());
  hints->caps =
      FI_MSG | FI_TAGGED | FI_RMA | FI_ATOMIC | FI_DIRECTED_RECV | FI_MULTI_RECV | FI_SOURCE | FI_FENCE;
  hints->ep_attr->type = FI_EP_RDM;
  hints->domain_attr->mr_mode = FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY;
  hints->fabric_attr->prov_name = strdup("dapl");
  return hints;
}

std::string pattern_of(std::size_t size, std::size_t seed) {
  std::string bytes(size, '\0');
  for (std::size_t place = 0; place < size; ++place)
    bytes[place] = static_cast<char>(1 + (seed * 7 + place) % 251);
  return bytes;
}

void progress_until(const std::function<bool()>& holds) {
  const auto deadline = std::chrono::steady_clock::now() + test_timeout;
  while (!holds()) {
    if (std::chrono::steady_clock::now() > deadline) FAIL("the nodes have made no progress");
    for (const Node* node : live_nodes) fi_cq_read(node->completions.get(), nullptr, 0);
    sched_yield();
  }
}

ssize_t posted(const std::function<ssize_t()>& post) {
  ssize_t result = 0;
  progress_until([&] { return (result = post()) != -FI_EAGAIN; });
  return result;
}

Node::Node(const NodeOptions& options) : info(offer_for(*options.hints)) {
  REQUIRE(info);
  fi_av_attr of_addresses{};
  fi_cq_attr of_completions{};
  of_completions.format = FI_CQ_FORMAT_TAGGED;
  of_completions.wait_obj = FI_WAIT_FD;
  fi_cntr_attr of_counter{};
  of_counter.wait_obj = FI_WAIT_UNSPEC;

  fabric = opened<fid_fabric>([&](auto made) { return fi_fabric(info->fabric_attr, made, nullptr); });
  domain = opened<fid_domain>([&](auto made) { return fi_domain(fabric.get(), info.get(), made, nullptr); });
  addresses =
      opened<fid_av>([&](auto made) { return fi_av_open(domain.get(), &of_addresses, made, nullptr); });
  completions =
      opened<fid_cq>([&](auto made) { return fi_cq_open(domain.get(), &of_completions, made, nullptr); });
  endpoint = opened<fid_ep>([&](auto made) { return fi_endpoint(domain.get(), info.get(), made, nullptr); });
  REQUIRE(fi_ep_bind(ep(), &addresses->fid, 0) == 0);
  REQUIRE(fi_ep_bind(ep(), &completions->fid, FI_TRANSMIT | FI_RECV | options.cq_flags) == 0);
  if (options.counted != 0) {
    counter =
        opened<fid_cntr>([&](auto made) { return fi_cntr_open(domain.get(), &of_counter, made, nullptr); });
    REQUIRE(fi_ep_bind(ep(), &counter->fid, options.counted) == 0);
  }
  REQUIRE(fi_enable(ep()) == 0);
  std::size_t size = sizeof name;
  REQUIRE(fi_getname(&endpoint->fid, &name, &size) == 0);
  live_nodes.insert(this);
}

Node::~Node() { live_nodes.erase(this); }

fi_addr_t Node::address_of(const Node& peer) const {
  fi_addr_t address = FI_ADDR_UNSPEC;
  REQUIRE(fi_av_insert(addresses.get(), &peer.name, 1, &address, 0, nullptr) == 1);
  return address;
}

Open<fid_mr> Node::expose(std::span<const char> bytes, std::uint64_t access) const {
  return opened<fid_mr>([&](auto made) {
    return fi_mr_reg(domain.get(), bytes.data(), bytes.size(), access, 0, 0, 0, made, nullptr);
  });
}

fi_cq_err_entry Node::next() {
  fi_cq_err_entry entry{};  // It begins as a tagged entry does.
  const ssize_t result = posted([&] { return fi_cq_readfrom(completions.get(), &entry, 1, &source); });
  REQUIRE((result == -FI_EAVAIL ? fi_cq_readerr(completions.get(), &entry, 0) : result) == 1);
  return entry;
}

fi_cq_err_entry Node::next_success() {
  const fi_cq_err_entry entry = next();
  REQUIRE(entry.err == 0);
  return entry;
}

bool Node::has_no_entry() const {
  fi_cq_tagged_entry entry{};
  return fi_cq_read(completions.get(), &entry, 1) == -FI_EAGAIN;
}

void Node::send(const Node& peer, const std::string& bytes, std::uint64_t tag) const {
  const fi_addr_t address = address_of(peer);
  REQUIRE(posted([&] {
            return fi_tsend(ep(), bytes.data(), bytes.size(), nullptr, address, tag,
                            const_cast<std::string*>(&bytes));
          }) == 0);
}

void Node::receive(std::string& buffer, std::uint64_t tag, fi_addr_t peer, std::uint64_t ignore) const {
  REQUIRE(fi_trecv(ep(), buffer.data(), buffer.size(), nullptr, peer, tag, ignore, &buffer) == 0);
}

void Node::synchronise_with(Node& peer) const {
  constexpr std::uint64_t tag = ~std::uint64_t{0};
  const fi_addr_t address = address_of(peer);
  std::string nothing;
  peer.receive(nothing, tag);
  REQUIRE(posted([&] { return fi_tinject(ep(), nullptr, 0, address, tag); }) == 0);
  REQUIRE(peer.next_success().op_context == &nothing);
}

}  // namespace dapl::test
