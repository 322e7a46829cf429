#include "test/traffic/area.hpp"

#include <algorithm>
#include <cstring>

#include "common/util/text.hpp"

namespace dapl::test::traffic {
namespace {

constexpr std::size_t page = 4096;

void expect_all_poison(std::span<const std::uint8_t> bytes, const std::string& what) {
  if (bytes[0] == poison && std::memcmp(bytes.data(), bytes.data() + 1, bytes.size() - 1) == 0) return;
  const auto first = std::ranges::find_if(bytes, [](std::uint8_t byte) { return byte != poison; });
  throw_expected(text("{}, but byte {} of {} is {:#x}", what, first - bytes.begin(), bytes.size(), *first));
}

}  // namespace

Area::Area(std::string name, const Ia& ia, const Pz& pz, std::size_t size, std::size_t keys, unsigned rights)
    : name_(std::move(name)),
      memory_(std::max<std::size_t>(size, 1), page),
      registered_(memory_.inside()),
      bytes_(registered_) {
  std::memset(bytes_.data(), poison, bytes_.size());
  for (std::size_t key = 0; key < keys; ++key) lmrs_.emplace_back(ia, pz, registered_, rights);
}

Segments Area::triplets(const SgList& segments) const {
  Segments triplets;
  for (const Sge& segment : segments)
    triplets.push_back(lmr(segment.key).local(segment.offset, segment.length));
  return triplets;
}

void Area::free_lmrs() {
  for (Lmr& lmr : lmrs_) must(lmr.free());
}

void Area::store(const SgList& segments, const Data& data) {
  const std::uint8_t* next = data.data();
  for (const Sge& segment : segments) {
    if (segment.length != 0) std::memcpy(&bytes_[segment.offset], next, segment.length);
    next += segment.length;
  }
}

void Area::expect_contents(const SgList& segments, std::span<const std::uint8_t> data) const {
  std::size_t done = 0;
  for (const Sge& segment : segments) {
    const auto wanted = data.subspan(done, std::min(segment.length, data.size() - done));
    const std::uint8_t* found = bytes_.data() + segment.offset;
    if (!wanted.empty() && std::memcmp(found, wanted.data(), wanted.size()) != 0) {
      const auto [right, wrong] = std::mismatch(wanted.begin(), wanted.end(), found);
      expect(right != wanted.end(), text("the {} to be complete, but it was still changing", name_));
      throw_expected(text("{:#x} as byte {} of {}, not {}, at {} in the {}", *right,
                          done + static_cast<std::size_t>(wrong - found), data.size(),
                          *wrong == poison ? "poison" : text("{:#x}", *wrong), wrong - bytes_.data(), name_));
    }
    done += wanted.size();
  }
}

void Area::erase(const SgList& segments, std::size_t length) {
  for (const Sge& segment : segments) {
    const std::size_t part = std::min(segment.length, length);
    std::memset(bytes_.data() + segment.offset, poison, part);
    length -= part;
  }
}

void Area::expect_poison() const {
  expect_all_poison(bytes_, text("no write to the {} beside a transfer or after its completion", name_));
}

void Area::freeze() {
  if (!frozen_.empty()) return;
  // A late write could be over before the copy has reached it, so take a quick sample first.
  Data samples;
  for (std::size_t i = 0; i < registered_.size(); i += page) samples.push_back(registered_[i]);
  frozen_.assign(registered_.begin(), registered_.end());
  std::memset(registered_.data(), poison, registered_.size());
  bytes_ = frozen_;
  for (std::size_t i = 0; i < samples.size(); ++i) {
    if (samples[i] != frozen_[i * page]) throw_expected(text("no write to the {} after the free", name_));
  }
}

void Area::expect_no_stray_write() const {
  expect(memory_.margins_untouched(), text("no write outside the {}", name_));
  if (!frozen_.empty()) expect_all_poison(registered_, text("no write to the {} after the free", name_));
}

}  // namespace dapl::test::traffic
