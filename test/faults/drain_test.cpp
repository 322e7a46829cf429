// The end of a connection on an adapter that owes an event and never sends it.

#include <dlfcn.h>
#include <infiniband/verbs.h>

#include "test/conformance/fixture/hub.hpp"
#include "test/faults/harness.hpp"
#include "test/support/catch.hpp"

namespace {
bool poses_as_hardware = false;
}

/// The providers call this in place of libibverbs' own.
extern "C" __attribute__((visibility("default"))) int ibv_query_device(ibv_context* context,
                                                                       ibv_device_attr* device_attr) {
  void* const verbs = dlopen("libibverbs.so.1", RTLD_NOW | RTLD_NOLOAD);
  const auto real = reinterpret_cast<decltype(&ibv_query_device)>(dlsym(verbs, "ibv_query_device"));
  const int result = real(context, device_attr);
  dlclose(verbs);
  if (poses_as_hardware) device_attr->vendor_id = 1;
  return result;
}

namespace dapl::test {
namespace {

// Soft-RoCE sends no IBV_EVENT_QP_LAST_WQE_REACHED.
TEST_CASE("an endpoint whose last WQE is never reported breaks, and holds up no other",
          "[drain][verbs][scm]") {
  CHECK(passes_in_child([] {
    poses_as_hardware = true;
    Hub hub;
    const CapturedStderr log;
    hub.senders.front().disconnect();
    hub.client.connections.wait_for(DAT_CONNECTION_EVENT_DISCONNECTED);

    Pair others;
    exchange_messages(others.client, others.server);
    hub.server.connections.wait_for(DAT_CONNECTION_EVENT_BROKEN);
    expect(mentions(log, "has not flushed"), "the cause to be logged");
  }));
}

}  // namespace
}  // namespace dapl::test
