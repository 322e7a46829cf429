// Failures in words.

#include <regex>
#include <set>
#include <thread>

#include "common/util/last_failure.hpp"
#include "test/registry/fake_provider.hpp"
#include "test/support/catch.hpp"
#include "test/support/paths.hpp"

namespace dapl::test {
namespace {

TEST_CASE("every type and subtype in the header has its spelling", "[strerror]") {
  std::set<std::string> spelled;
  for (DAT_RETURN value = 0; value <= DAT_TYPE_MASK >> 16; ++value) {
    const char* type = nullptr;
    const char* subtype = nullptr;
    if (dat_strerror(value << 16, &type, nullptr) == DAT_SUCCESS) spelled.insert(type);
    if (dat_strerror(value, &type, &subtype) == DAT_SUCCESS) spelled.insert(subtype);
  }

  std::set<std::string> declared{""};
  const std::string header = read_file(paths::source() / "dat_registry/include/dat2/dat_error.h");
  const std::regex enumerator("\n  (DAT_\\w+)");
  for (std::sregex_iterator match(header.begin(), header.end(), enumerator), end; match != end; ++match)
    declared.insert(match->str(1));
  declared.erase("DAT_NO_SUBTYPE");
  declared.erase("DAT_EXTENSION_BASE");
  CHECK(spelled == declared);
}

TEST_CASE("a return code is spelled by its parts, whatever its class", "[strerror]") {
  const auto spelling = [](DAT_RETURN status, DAT_RETURN expected) {
    const char* type = nullptr;
    const char* subtype = nullptr;
    CHECK(dat_strerror(status, &type, &subtype) == expected);
    return std::string(type) + "/" + subtype;
  };
  CHECK(spelling(DAT_SUCCESS, DAT_SUCCESS) == "DAT_SUCCESS/");
  CHECK(spelling(DAT_QUEUE_EMPTY, DAT_SUCCESS) == "DAT_QUEUE_EMPTY/");
  CHECK(spelling(failure(DAT_INVALID_STATE, DAT_INVALID_STATE_PZ_IN_USE), DAT_SUCCESS) ==
        "DAT_INVALID_STATE/DAT_INVALID_STATE_PZ_IN_USE");
  CHECK(spelling(0x0abc0000, DAT_INVALID_PARAMETER) == "unknown error/");
  CHECK(spelling(DAT_ABORT | 0xabc, DAT_INVALID_PARAMETER) == "DAT_ABORT/unknown minor error");
  CHECK(dat_strerror(DAT_ABORT, nullptr, nullptr) == DAT_INVALID_PARAMETER);
}

TEST_CASE("each thread has its own last failure, of bounded length", "[strerror]") {
  set_last_failure("mine");
  std::string at_first;
  std::string long_one;
  std::thread([&] {
    at_first = last_failure();
    set_last_failure(std::string(5000, 'x').c_str());
    long_one = last_failure();
  }).join();
  CHECK(at_first.empty());
  CHECK(long_one == std::string(1023, 'x'));
  CHECK(last_failure() == "mine");
}

}  // namespace
}  // namespace dapl::test
