#include "dapltest/modes/fixture.hpp"

namespace dapltest {

Handle Fixture::make_service_point(DAT_CONN_QUAL& qualifier, DAT_EP_HANDLE reserved_for) const {
  constexpr DAT_CONN_QUAL max_skipped = 2000;
  for (const DAT_CONN_QUAL last = qualifier + max_skipped;; ++qualifier) {
    try {
      return create_service_point(ia(), qualifier, requests.get(), reserved_for);
    } catch (const CallFailure& failure) {
      if (!failure.is(DAT_CONN_QUAL_IN_USE) || qualifier == last) throw;
    }
  }
}

void Fixture::close() {
  for (Handle* object : {&requests, &connections, &transfers, &pz}) free_checked(*object);
  adapter.close();
}

void post_receive(DAT_EP_HANDLE endpoint, const Registration& registration, Bytes memory) {
  DAT_LMR_TRIPLET triplet = registration.triplet(memory);
  check(dat_ep_post_recv(endpoint, 1, &triplet, {}, DAT_COMPLETION_DEFAULT_FLAG), "post a receive");
}

}  // namespace dapltest
