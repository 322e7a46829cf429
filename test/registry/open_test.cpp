// Listing, opening and closing, and what providers see of it.

#include <dat2/dat_ib_extensions.h>
#include <sys/resource.h>

#include <array>
#include <span>
#include <tuple>

#include "common/util/last_failure.hpp"
#include "common/util/provider_interface.hpp"
#include "common/util/text.hpp"
#include "test/registry/fake_provider.hpp"
#include "test/support/catch.hpp"

namespace dapl::test {
namespace {

constexpr auto entry = [](auto... fields) { return FakeProvider::entry(fields...); };
constexpr DAT_RETURN not_registered = failure(DAT_PROVIDER_NOT_FOUND, DAT_NAME_NOT_REGISTERED);

DAT_RETURN fail_if(bool condition, DAT_RETURN status) { return condition ? status : DAT_RETURN{DAT_SUCCESS}; }

TEST_CASE("entries are listed in file order, each once, without loading anything", "[open]") {
  FakeProvider fake(entry("z") + "old u1.2 threadsafe default FAKE v.1.2 d\n" + entry("z", "again 1") +
                    "hidden u2.0 threadsafe nondefault FAKE v.2.0 d\n"
                    "kernel k2.0 threadsafe default FAKE v.2.0 d\n" +
                    entry("a"));
  std::array<DAT_PROVIDER_INFO, 4> infos{};
  std::array<DAT_PROVIDER_INFO*, 4> list{infos.data(), &infos[1], &infos[2], &infos[3]};
  DAT_COUNT count = -1;

  SECTION("all of them") {
    REQUIRE(dat_registry_list_providers(4, &count, list.data()) == DAT_SUCCESS);
    Calls listed;
    for (const DAT_PROVIDER_INFO& info : std::span(infos).first(static_cast<std::size_t>(count))) {
      listed.push_back(text("{} {}.{}{}", info.ia_name, info.dapl_version_major, info.dapl_version_minor,
                            info.is_thread_safe == DAT_TRUE ? " safe" : ""));
    }
    CHECK(listed == Calls{"z 2.0", "old 1.2 safe", "a 2.0"});
    CHECK(fake.take_calls().empty());
  }
  SECTION("a short list gets the first") {
    CHECK(dat_registry_list_providers(2, &count, list.data()) == DAT_SUCCESS);
    CHECK(count == 2);
    CHECK(infos[2].ia_name[0] == '\0');
  }
  SECTION("no list gets the total") {
    CHECK(dat_registry_list_providers(0, &count, nullptr) ==
          failure(DAT_INVALID_PARAMETER, DAT_INVALID_ARG1));
    CHECK(count == 3);
  }
  SECTION("null arguments") {
    CHECK(dat_registry_list_providers(4, nullptr, list.data()) ==
          failure(DAT_INVALID_PARAMETER, DAT_INVALID_ARG2));
    CHECK(dat_registry_list_providers(4, &count, nullptr) ==
          failure(DAT_INVALID_PARAMETER, DAT_INVALID_ARG3));
    list[1] = nullptr;
    CHECK(dat_registry_list_providers(4, &count, list.data()) ==
          failure(DAT_INVALID_PARAMETER, DAT_INVALID_ARG3));
  }
}

TEST_CASE("a provider runs from an entry's first open to its last close", "[open]") {
  FakeProvider fake(entry("a", "one 1") + entry("b", "two 2"));
  for (int round = 0; round < 2; ++round) {
    Adapter first("a");
    Adapter second("a");
    Adapter other("b");
    CHECK(fake.take_calls() == Calls{"init a one 1", "open a", "open a", "init b two 2", "open b"});
    CHECK(first.close() == DAT_SUCCESS);
    CHECK(second.close() == DAT_SUCCESS);
    CHECK(FakeProvider::is_loaded());
    CHECK(other.close() == DAT_SUCCESS);
    CHECK(fake.take_calls() == Calls{"close a", "close a", "fini a", "close b", "fini b"});
    CHECK_FALSE(FakeProvider::is_loaded());
  }
}

TEST_CASE("IA handles are the lowest free numbers, and convert both ways", "[open]") {
  FakeProvider fake(entry("a"));
  Adapter first("a");
  const Adapter second("a");
  CHECK(DAT_IA_HANDLE_TO_UL(first.handle()) == 1);
  CHECK(DAT_IA_HANDLE_TO_UL(second.handle()) == 2);

  DAT_IA_HANDLE pointer = nullptr;
  DAT_IA_HANDLE number = nullptr;
  REQUIRE(dats_get_ia_handle(first.handle(), &pointer) == DAT_SUCCESS);
  CHECK(DAT_HANDLE_TO_PROVIDER(pointer)->device_name == std::string("a"));
  REQUIRE(dats_get_ia_handle(pointer, &number) == DAT_SUCCESS);
  CHECK(number == first.handle());

  REQUIRE(first.close() == DAT_SUCCESS);
  constexpr DAT_RETURN invalid = failure(DAT_INVALID_HANDLE, DAT_INVALID_HANDLE_IA);
  CHECK(dats_get_ia_handle(pointer, &number) == invalid);
  CHECK(dats_get_ia_handle(number, &pointer) == invalid);
  CHECK(dats_get_ia_handle(nullptr, &pointer) == invalid);
  CHECK(dat_ia_close(number, DAT_CLOSE_ABRUPT_FLAG) == invalid);
  CHECK(DAT_IA_HANDLE_TO_UL(Adapter("a").handle()) == 1);
}

TEST_CASE("the open that finds no number left is undone", "[open]") {
  FakeProvider fake(entry("a"));
  std::list<Adapter> adapters;
  for (int i = 0; i < 16384; ++i) adapters.emplace_back("a");
  CHECK(adapters.back().status() == DAT_SUCCESS);
  fake.take_calls();
  CHECK(DAT_GET_TYPE(Adapter("a").status()) == DAT_INSUFFICIENT_RESOURCES);
  CHECK(fake.take_calls() == Calls{"open a", "close a"});
}

TEST_CASE("each cause of a failed open is told apart", "[open]") {
  FakeProvider fake(entry("good") +
                    "absent u2.0 nonthreadsafe default libabsent.so.2 v.2.0 d\n"
                    "moved u2.0 nonthreadsafe default /nonexistent/lib.so v.2.0 d\n"
                    "junk u2.0 nonthreadsafe default /dev/null v.2.0 d\n"
                    "other u2.0 nonthreadsafe default libm.so.6 v.2.0 d\n"
                    "old u1.2 nonthreadsafe default FAKE v.1.2 d\n"
                    "safe u2.0 threadsafe default FAKE v.2.0 d\n"
                    "hidden u2.0 nonthreadsafe nondefault FAKE v.2.0 d\n"
                    "kernel k2.0 nonthreadsafe default FAKE v.2.0 d\n"
                    "cut u2.0 nonthreadsafe default FAKE v.2.0 \"d\n" +
                    entry("picky", "refuse"));
  const auto [name, subtype, cause] =
      GENERATE(values<std::tuple<std::string, DAT_RETURN_SUBTYPE, std::string>>({
          {"Good", DAT_NAME_NOT_REGISTERED, "dat.conf; the nearest name is good"},
          {"absent", DAT_NAME_NOT_REGISTERED, "libabsent.so.2 is not installed"},
          {"moved", DAT_NAME_NOT_REGISTERED, "/nonexistent/lib.so is not installed"},
          {"junk", DAT_NAME_NOT_REGISTERED, "/dev/null does not load: "},
          {"other", DAT_NAME_NOT_REGISTERED, "no function dat_provider_init"},
          {"old", DAT_MAJOR_NOT_FOUND,
           "dat.conf:6: the entry offers API version 1.2, but the program asks for 2.0"},
          {"safe", DAT_THREAD_SAFETY_NOT_FOUND, "is threadsafe, but the program asks for nonthreadsafe"},
          {"hidden", DAT_NAME_NOT_REGISTERED, "is marked nondefault"},
          {"kernel", DAT_NAME_NOT_REGISTERED, "is for the kernel"},
          {"cut", DAT_NAME_NOT_REGISTERED, "dat.conf:10: line skipped: field 7"},
          {"picky", DAT_NAME_NOT_REGISTERED, "does not take the device string \"refuse\""},
      }));
  CHECK(Adapter(name).status() == failure(DAT_PROVIDER_NOT_FOUND, subtype));
  CHECK_THAT(last_failure(), contains("cannot open \"" + name + "\": "));
  CHECK_THAT(last_failure(), contains(cause));
  CHECK_FALSE(FakeProvider::is_loaded());
  CHECK(Adapter("good").status() == DAT_SUCCESS);
}

TEST_CASE("an open needs a name and a place for the handle", "[open]") {
  FakeProvider fake(entry(std::string(255, 'n')));
  CHECK(Adapter(std::string(255, 'n')).status() == DAT_SUCCESS);
  CHECK(Adapter(std::string(256, 'n')).status() == failure(DAT_INVALID_PARAMETER, DAT_INVALID_ARG1));
  DAT_HANDLE handle = nullptr;
  std::string name = "a";
  CHECK(dat_ia_open(nullptr, 8, &handle, &handle) == failure(DAT_INVALID_PARAMETER, DAT_INVALID_ARG1));
  CHECK(dat_ia_open(name.data(), 8, &handle, nullptr) == failure(DAT_INVALID_HANDLE, DAT_INVALID_HANDLE_IA));
}

TEST_CASE("an open without a free descriptor names the limit, and a later one works", "[open]") {
  FakeProvider fake(entry("a"));
  const bool conf_is_read = GENERATE(false, true);
  if (conf_is_read) REQUIRE(Adapter("a").status() == DAT_SUCCESS);
  rlimit before{};
  REQUIRE(getrlimit(RLIMIT_NOFILE, &before) == 0);
  const rlimit none{0, before.rlim_max};
  REQUIRE(setrlimit(RLIMIT_NOFILE, &none) == 0);
  const DAT_RETURN status = Adapter("a").status();
  REQUIRE(setrlimit(RLIMIT_NOFILE, &before) == 0);

  CHECK(status == failure(DAT_INSUFFICIENT_RESOURCES));
  CHECK_THAT(last_failure(), contains("ulimit -n"));
  CHECK(Adapter("a").status() == DAT_SUCCESS);
}

TEST_CASE("the exact minor version serves, or else the nearest higher one", "[open]") {
  FakeProvider fake(
      "a u2.5 nonthreadsafe default FAKE v.2.0 five\n"
      "a u2.3 nonthreadsafe default FAKE v.2.0 three\n");
  CHECK(Adapter("a", 2, 0).status() == DAT_SUCCESS);
  CHECK(fake.take_calls().at(0) == "init a three");
  CHECK(Adapter("a", 2, 5).status() == DAT_SUCCESS);
  CHECK(fake.take_calls().at(0) == "init a five");
  CHECK(Adapter("a", 2, 6).status() == failure(DAT_PROVIDER_NOT_FOUND, DAT_MINOR_NOT_FOUND));
}

TEST_CASE("of several lines for one name, the first whose library loads is used", "[open]") {
  FakeProvider fake("a u2.0 nonthreadsafe default libabsent.so v.2.0 first\n" + entry("a", "second") +
                    entry("a", "third"));
  CHECK(Adapter("a").status() == DAT_SUCCESS);
  CHECK(fake.take_calls().at(0) == "init a second");
}

TEST_CASE("a provider's failed open keeps its code and its cause, and leaves nothing behind", "[open]") {
  FakeProvider fake(entry("a"));
  const std::string cause = GENERATE("no such device", "");
  fake.on_call = [&](const std::string& call) {
    if (call == "open a" && !cause.empty()) set_last_failure(cause.c_str());
    return fail_if(call == "open a", DAT_INVALID_ADDRESS);
  };
  set_last_failure("from an earlier call");
  CHECK(Adapter("a").status() == DAT_INVALID_ADDRESS);
  CHECK(last_failure() == cause);
  CHECK(fake.take_calls() == Calls{"init a dev 1", "open a", "fini a"});
  CHECK_FALSE(FakeProvider::is_loaded());
}

TEST_CASE("a failed close changes nothing", "[open]") {
  FakeProvider fake(entry("a"));
  Adapter adapter("a");
  fake.on_call = [](const std::string&) { return failure(DAT_INVALID_STATE); };
  CHECK(adapter.close() == failure(DAT_INVALID_STATE));
  fake.on_call = nullptr;
  CHECK(adapter.close() == DAT_SUCCESS);
  CHECK(fake.take_calls() == Calls{"init a dev 1", "open a", "close a", "close a", "fini a"});
}

TEST_CASE("a provider that registers itself needs no entry, and stays while it is in use", "[open]") {
  FakeProvider fake("");
  const DAT_PROVIDER_INFO info = FakeProvider::info("own");
  fake_provider_init(&info, "d");
  const DAT_PROVIDER* table = fake.make_object("own")->table;
  CHECK(dat_registry_add_provider(table, &info) == failure(DAT_PROVIDER_ALREADY_REGISTERED));
  CHECK(dat_registry_add_provider(nullptr, &info) == failure(DAT_INVALID_PARAMETER, DAT_INVALID_ARG1));
  CHECK(dat_registry_add_provider(table, nullptr) == failure(DAT_INVALID_PARAMETER, DAT_INVALID_ARG2));

  Adapter adapter("own");
  CHECK(dat_registry_remove_provider(table, &info) == failure(DAT_PROVIDER_IN_USE));
  CHECK(adapter.close() == DAT_SUCCESS);
  CHECK(fake.take_calls() == Calls{"init own d", "open own", "close own"});
  CHECK(dat_registry_remove_provider(table, &info) == DAT_SUCCESS);
  CHECK(dat_registry_remove_provider(table, &info) == not_registered);
  CHECK(Adapter("own").status() == not_registered);
}

TEST_CASE("an entry opens again after the program has called fini itself", "[open]") {
  FakeProvider fake(entry("a"));
  const DAT_PROVIDER_INFO info = FakeProvider::info("a");
  Adapter adapter("a");
  if (GENERATE(false, true)) REQUIRE(adapter.close() == DAT_SUCCESS);
  fake_provider_fini(&info);
  fake_provider_fini(&info);
  CHECK(Adapter("a").status() == DAT_SUCCESS);
}

TEST_CASE("a library stays loaded while its table is registered", "[open]") {
  FakeProvider fake(entry("a"));
  fake.on_call = [](const std::string& call) { return fail_if(call == "fini a", DAT_INTERNAL_ERROR); };
  CHECK(Adapter("a").status() == DAT_SUCCESS);
  CHECK(FakeProvider::is_loaded());
  fake.on_call = nullptr;
  CHECK(Adapter("a").status() == DAT_SUCCESS);
  CHECK_FALSE(FakeProvider::is_loaded());
}

TEST_CASE("an open query counts as a user of the provider", "[open]") {
  FakeProvider fake(entry("a"));
  DAT_HANDLE query = DAT_HANDLE_NULL;
  REQUIRE(dat_ib_open_query("a", &query, 77, nullptr, 0, nullptr) == DAT_SUCCESS);
  CHECK(Adapter("a").status() == DAT_SUCCESS);
  CHECK(dat_ib_close_query(query) == DAT_SUCCESS);
  CHECK(fake.take_calls() ==
        Calls{"init a dev 1", "open query a 77", "open a", "close a", "close query a", "fini a"});
  CHECK(dat_ib_close_query(query) == failure(DAT_INVALID_HANDLE, DAT_INVALID_HANDLE1));
  CHECK(dat_ib_open_query("b", &query, 0, nullptr, 0, nullptr) == not_registered);
  CHECK(dat_ib_open_query("a", nullptr, 0, nullptr, 0, nullptr) ==
        failure(DAT_INVALID_PARAMETER, DAT_INVALID_ARG2));
}

TEST_CASE("two entries are related if their providers say so", "[open]") {
  FakeProvider fake(entry("a") + entry("b") + entry("ab"));
  const auto relation = [](std::string first, std::string second) {
    DAT_HA_RELATIONSHIP answer = DAT_HA_EXTENSION_BASE;
    CHECK(dat_registry_providers_related(first.data(), second.data(), &answer) == DAT_SUCCESS);
    return answer;
  };
  CHECK(relation("a", "a") == DAT_HA_TRUE);
  CHECK(relation("a", "b") == DAT_HA_FALSE);
  CHECK(relation("a", "ab") == DAT_HA_CONFLICTING);
  fake.on_call = [](const std::string& call) {
    return fail_if(call == "related a", DAT_MODEL_NOT_SUPPORTED);
  };
  CHECK(relation("a", "ab") == DAT_HA_TRUE);
  CHECK(relation("a", "a") == DAT_HA_UNKNOWN);
  CHECK_FALSE(FakeProvider::is_loaded());
}

}  // namespace
}  // namespace dapl::test
