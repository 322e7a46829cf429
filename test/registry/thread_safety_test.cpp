// Which entries serve a program that asks for a thread-safe one.

#include <array>

#include "common/util/last_failure.hpp"
#include "common/util/text.hpp"
#include "test/registry/fake_provider.hpp"
#include "test/support/catch.hpp"

namespace dapl::test {
namespace {

constexpr const char* our_entry = "ours u2.0 nonthreadsafe default libdaploscm.so.2 dapl.2.0 \"soft lo\"\n";

TEST_CASE("our provider serves either request, and says that it is thread-safe", "[thread-safety]") {
  const FakeProvider fake(our_entry);
  const DAT_BOOLEAN first_asks = GENERATE(DAT_FALSE, DAT_TRUE);
  const Adapter first("ours", 2, 0, first_asks);
  const Adapter second("ours", 2, 0, first_asks == DAT_TRUE ? DAT_FALSE : DAT_TRUE);
  for (const Adapter* adapter : {&first, &second}) {
    REQUIRE(adapter->status() == DAT_SUCCESS);
    DAT_PROVIDER_ATTR attributes{};
    REQUIRE(dat_ia_query(adapter->handle(), nullptr, 0, nullptr, DAT_PROVIDER_FIELD_ALL, &attributes) ==
            DAT_SUCCESS);
    CHECK(attributes.is_thread_safe == DAT_TRUE);
  }
}

TEST_CASE("another provider's nonthreadsafe entry is refused, also while it is open", "[thread-safety]") {
  FakeProvider fake(our_entry + FakeProvider::entry("theirs"));
  const Adapter ours("ours", 2, 0, DAT_TRUE);  // Its symbols are global, and must not vouch for the other.
  REQUIRE(ours.status() == DAT_SUCCESS);
  std::optional<Adapter> open;
  if (GENERATE(false, true)) REQUIRE(open.emplace("theirs").status() == DAT_SUCCESS);
  fake.take_calls();

  CHECK(Adapter("theirs", 2, 0, DAT_TRUE).status() ==
        failure(DAT_PROVIDER_NOT_FOUND, DAT_THREAD_SAFETY_NOT_FOUND));
  CHECK_THAT(last_failure(),
             contains("dat.conf:2: the entry is nonthreadsafe, but the program asks for threadsafe"));
  CHECK(std::ranges::count(fake.take_calls(), "open theirs") == 0);
  CHECK(FakeProvider::is_loaded() == open.has_value());
}

TEST_CASE("a line that is marked threadsafe comes before ours that is not", "[thread-safety]") {
  FakeProvider fake(text("{}ours u2.0 threadsafe default FAKE v.2.0 marked\n", our_entry));
  CHECK(Adapter("ours", 2, 0, DAT_TRUE).status() == DAT_SUCCESS);
  CHECK(fake.take_calls().at(0) == "init ours marked");
}

TEST_CASE("our entries are listed as thread-safe, and others as they are marked", "[thread-safety]") {
  const FakeProvider fake(our_entry + FakeProvider::entry("theirs") +
                          "ours u2.0 threadsafe default libdaploscm.so.2 dapl.2.0 \"soft lo\"\n"
                          "cma u2.0 nonthreadsafe default libdaplofa.so.2 dapl.2.0 \"ib0 0\"\n"
                          "absent u2.0 nonthreadsafe default libdaploucm.so.9 dapl.2.0 d\n");
  std::array<DAT_PROVIDER_INFO, 5> infos{};
  std::array list{infos.data(), &infos[1], &infos[2], &infos[3], &infos[4]};
  DAT_COUNT count = 0;
  REQUIRE(dat_registry_list_providers(5, &count, list.data()) == DAT_SUCCESS);
  Calls listed;
  for (const DAT_PROVIDER_INFO& info : std::span(infos).first(static_cast<std::size_t>(count)))
    listed.push_back(text("{}{}", info.ia_name, info.is_thread_safe == DAT_TRUE ? " safe" : ""));
  CHECK(listed == Calls{"ours safe", "theirs", "cma safe", "absent"});
}

}  // namespace
}  // namespace dapl::test
