// The registry's own calls, with a real provider behind them. test/registry has them in depth.

#include "common/util/provider_interface.hpp"
#include "test/conformance/arguments/call.hpp"
#include "test/support/catch.hpp"

namespace dapl::test {
namespace {

TEST_CASE("the registry's calls check their arguments", "[arguments][rmr][srq]") {
  SampleObjects s;
  std::string entry = target().entry;
  std::string other = target().other_entry;
  std::string absent = "no-such-entry";
  std::string too_long(DAT_NAME_MAX_LENGTH, 'x');
  const auto not_found = [](DAT_RETURN_SUBTYPE what) { return error(DAT_PROVIDER_NOT_FOUND, what); };

  DAT_HA_RELATIONSHIP answer = DAT_HA_UNKNOWN;
  CALL(dat_registry_providers_related, entry.data(), other.data(), &answer)
      .refuses<1>({nullptr, too_long.data()})
      .refuses<1>({absent.data()}, not_found(DAT_NAME_NOT_REGISTERED))
      .refuses<2>({nullptr, too_long.data()})
      .needs<3>()
      .succeeds();
  CHECK(answer == DAT_HA_FALSE);

  DAT_PROVIDER_INFO info{};
  DAT_PROVIDER_INFO* list[] = {&info};
  DAT_COUNT count = 0;
  CALL(dat_registry_list_providers, 1, &count, list).refuses<1>({-1, 0}).needs<2>().needs<3>().succeeds();
  CHECK(count == 1);

  DAT_PROVIDER_INFO in_use{"", DAT_VERSION_MAJOR, DAT_VERSION_MINOR, DAT_FALSE};
  entry.copy(in_use.ia_name, DAT_NAME_MAX_LENGTH - 1);
  const DAT_PROVIDER_INFO added{"added", DAT_VERSION_MAJOR, DAT_VERSION_MINOR, DAT_FALSE};
  const DAT_PROVIDER copy = *DAT_HANDLE_TO_PROVIDER(s.own.pz.handle());
  CALL(dat_registry_add_provider, &copy, &added)
      .needs<1>()
      .needs<2>()
      .refuses<2>({&in_use}, error(DAT_PROVIDER_ALREADY_REGISTERED))
      .succeeds();
  CALL(dat_registry_remove_provider, &copy, &added)
      .needs<1>()
      .needs<2>()
      .refuses<2>({&in_use}, error(DAT_PROVIDER_IN_USE))
      .succeeds();

  DAT_IA_HANDLE providers_own = DAT_HANDLE_NULL;
  CALL(dats_get_ia_handle, s.own.ia, &providers_own).handle<1>(kind::ia).needs<2>().succeeds();

  const char* name = nullptr;
  CALL(dat_strerror, DAT_CLASS_ERROR | DAT_ABORT, &name, nullptr)
      .refuses<1>({DAT_CLASS_ERROR | 0x01ff0000}, bare(DAT_INVALID_PARAMETER))
      .refuses<2>({nullptr}, of_type(DAT_INVALID_PARAMETER))
      .succeeds();
  CHECK(std::string(name) == "DAT_ABORT");

  DAT_EVD_HANDLE async_evd = DAT_HANDLE_NULL;
  DAT_EVD_HANDLE not_an_evd = s.own.pz;
  CALL(dat_ia_openv, entry.data(), 8, &async_evd, &s.out.handle, DAT_VERSION_MAJOR, DAT_VERSION_MINOR,
       DAT_FALSE)
      .refuses<1>({nullptr, too_long.data()})
      .refuses<1>({absent.data()}, not_found(DAT_NAME_NOT_REGISTERED))
      .refuses<2>({-1})
      .refuses<3>({&not_an_evd}, bad_handle(DAT_INVALID_HANDLE_EVD_ASYNC))
      .refuses<4>({nullptr}, not_a(kind::ia))
      .refuses<5>({DAT_VERSION_MAJOR + 1}, not_found(DAT_MAJOR_NOT_FOUND))
      .refuses<6>({DAT_VERSION_MINOR + 1}, not_found(DAT_MINOR_NOT_FOUND))
      .succeeds();
  CHECK(dat_ia_close(s.out.handle, DAT_CLOSE_GRACEFUL_FLAG) == DAT_SUCCESS);
}

}  // namespace
}  // namespace dapl::test
