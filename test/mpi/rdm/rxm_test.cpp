// The connected endpoint under ofi_rxm. It needs FI_PROVIDER="dapl;ofi_rxm".

#include "test/mpi/rdm/node.hpp"

namespace dapl::test {

TEST_CASE("under ofi_rxm, an inject that fails gives the program an error entry", "[rxm]") {
  NodeOptions options{.hints = good_hints()};
  options.hints->ep_attr->type = FI_EP_RDM;
  Node client(options);
  const Node server(options);
  REQUIRE(std::string(client.info->fabric_attr->prov_name) == "dapl;ofi_rxm");
  const std::string memory(8, '\0');
  const auto region = server.expose(memory);
  const fi_addr_t peer = client.address_of(server);
  const std::uint64_t outside = address_of(memory.data()) + memory.size();
  REQUIRE(posted([&] {
            return fi_inject_write(client.ep(), "x", 1, peer, outside, fi_mr_key(region.get()));
          }) == 0);
  const fi_cq_err_entry failure = client.next();
  CHECK((failure.op_context == nullptr && failure.err == FI_EACCES));
}

}  // namespace dapl::test
