#include "test/conformance/arguments/call.hpp"

#include <cstring>

#include "common/util/text.hpp"
#include "test/support/catch.hpp"

namespace dapl::test {

Failure not_a(DAT_HANDLE_TYPE kind) {
  static const std::map<DAT_HANDLE_TYPE, DAT_RETURN_SUBTYPE> subtypes{
      {kind::ia, DAT_INVALID_HANDLE_IA},           {kind::pz, DAT_INVALID_HANDLE_PZ},
      {kind::lmr, DAT_INVALID_HANDLE_LMR},         {kind::rmr, DAT_INVALID_HANDLE_RMR},
      {kind::evd, DAT_INVALID_HANDLE_EVD_REQUEST}, {kind::cno, DAT_INVALID_HANDLE_CNO},
      {kind::ep, DAT_INVALID_HANDLE_EP},           {kind::srq, DAT_INVALID_HANDLE_SRQ},
      {kind::psp, DAT_INVALID_HANDLE_PSP},         {kind::rsp, DAT_INVALID_HANDLE_RSP},
      {kind::csp, DAT_INVALID_HANDLE_CSP},         {kind::cr, DAT_INVALID_HANDLE_CR}};
  return bad_handle(subtypes.at(kind));
}

void Trials::check_refused(int position, const std::vector<Trial>& trials, Failure wanted) const {
  INFO(text("{}, argument {}", name_, position));
  std::memset(&samples_.out, 0x5a, sizeof samples_.out);
  const std::string before = samples_.snapshot();
  for (const Trial& trial : trials) {
    INFO(trial.first);
    CHECK(trial.second() == wanted);
  }
  CHECK(samples_.snapshot() == before);
}

void Trials::require_success(DAT_RETURN result) const {
  INFO(text("{}, with good arguments", name_));
  REQUIRE_NOTHROW(must(result));
}

}  // namespace dapl::test
