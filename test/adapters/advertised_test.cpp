// What the providers advertise under each profile. `datinfo --check` and the conformance suite pass however
// little is advertised, so these cases make sure that nothing is left out.

#include <cstdlib>
#include <map>

#include "test/conformance/fixture/connection.hpp"
#include "test/support/catch.hpp"

namespace dapl::test {
namespace {

struct Advertised {
  std::string lacking;  ///< The tags of the missing features.
  DAT_COUNT depth;      ///< Two less than the adapter's, for the provider's own requests.
  DAT_COUNT read_segments;
};

const Advertised& expected_under_profile() {
  static const std::map<std::string, Advertised> profiles{
      {"mlx5", {"[srq_growth]", 8190, 30}},
      {"mlx5-vf", {"[srq_growth]", 8190, 30}},
      {"crowded", {"[srq_growth]", 8190, 30}},
      {"mlx4", {"[srq_growth]", 16349, 30}},
      {"hfi1", {"[rmr][ep_rmr]", 16381, 32}},
      {"hns", {"[rmr][ep_rmr][srq_growth]", 32765, 32}},
      {"bnxt_re", {"[rmr][ep_rmr][srq_growth]", 32765, 6}},
      {"irdma-39", {"[ep_rmr][srq][srq_growth][atomic]", 4061, 13}},
      {"qedr", {"[rmr][ep_rmr][srq_growth][datagram]", 32765, 4}},
      {"iwarp", {"[rmr][ep_rmr][srq_growth][atomic][immediate][datagram][rnr]", 8190, 1}}};
  const char* name = secure_getenv("DAPL_TEST_PROFILE");
  return profiles.at(name != nullptr ? name : "");
}

DAT_RETURN try_create_ep(const Side& side, const DAT_EP_ATTR& attributes) {
  DAT_EP_HANDLE made = DAT_HANDLE_NULL;
  const DAT_RETURN result =
      dat_ep_create(side.ia, side.pz, side.receives, side.sends, side.connections, &attributes, &made);
  if (result == DAT_SUCCESS) must(dat_ep_free(made));
  return result;
}

TEST_CASE("an IA advertises all that its adapter has, and no more", "[all]") {
  const Advertised& expected = expected_under_profile();
  for (const FeatureTag& one : feature_tags()) {
    CAPTURE(one.name);
    const bool is_scms_alone = one.feature == &Features::datagrams && target().is_cma;
    CHECK(features().*one.feature == (!is_scms_alone && expected.lacking.find(one.tag) == std::string::npos));
  }
  const DAT_IA_ATTR limits = Ia().attributes();
  CHECK(limits.max_dto_per_ep == expected.depth);
  CHECK(limits.max_iov_segments_per_rdma_read == expected.read_segments);
}

TEST_CASE("the deepest endpoint can be made, but not with the most segments too", "[mlx5]") {
  const Side side;
  const DAT_IA_ATTR limits = side.ia.attributes();
  DAT_EP_ATTR attributes = ep_attributes(limits.max_dto_per_ep);
  CHECK(try_create_ep(side, attributes) == DAT_SUCCESS);
  attributes.max_rdma_read_iov = attributes.max_rdma_write_iov = INT32_MAX;  // As if left uninitialised.
  CHECK(try_create_ep(side, attributes) == DAT_SUCCESS);
  attributes.max_request_iov = limits.max_iov_segments_per_dto;
  CHECK(try_create_ep(side, attributes) == error(DAT_MODEL_NOT_SUPPORTED));
}

}  // namespace
}  // namespace dapl::test
