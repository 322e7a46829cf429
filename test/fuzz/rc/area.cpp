#include "test/fuzz/rc/area.hpp"

#include <sanitizer/asan_interface.h>

#include "test/fuzz/input.hpp"

namespace dapl::fuzz {
namespace {

constexpr std::size_t guard_size = 64;
constexpr int guard_byte = 0xa5;

/// Kept from run to run: mapping a large one anew takes longer than most runs.
std::span<std::byte> storage(std::uint8_t number, std::size_t size) {
  static std::array<std::vector<std::byte>, UINT8_MAX + 1> all;
  all.at(number).resize(size);
  return all.at(number);
}

}  // namespace

Area::Area(soft::RegionTable& table, const ProtectionDomain& domain, const Terms& terms)
    : whole_(storage(terms.number, terms.size + 2 * guard_size)),
      memory_(whole_.subspan(guard_size, terms.size)),
      region_(std::in_place, table, domain,
              MrAttr{memory_, static_cast<DAT_MEM_PRIV_FLAGS>(terms.rights), terms.zero_based}, terms.window),
      key_(region_->rkey()),
      zero_based_(terms.zero_based) {
  std::memset(whole_.data(), guard_byte, whole_.size());
  std::memset(memory_.data(), terms.number, memory_.size());
  ASAN_POISON_MEMORY_REGION(whole_.data(), whole_.size());
  ASAN_UNPOISON_MEMORY_REGION(memory_.data(), memory_.size());
}

Area::~Area() {
  ASAN_UNPOISON_MEMORY_REGION(whole_.data(), whole_.size());
  std::array<std::byte, guard_size> guard{};
  guard.fill(std::byte{guard_byte});
  expect(std::memcmp(whole_.data(), guard.data(), guard_size) == 0 &&
             std::memcmp(memory_.data() + memory_.size(), guard.data(), guard_size) == 0,
         "nothing lands outside a region");
  expect(frozen_.empty() || std::memcmp(frozen_.data(), memory_.data(), memory_.size()) == 0,
         "nothing lands without the right, or once a key has ended");
}

void Area::freeze() {
  if (frozen_.empty()) frozen_.assign(memory_.begin(), memory_.end());
}

void Area::seal() {
  freeze();
  ASAN_POISON_MEMORY_REGION(memory_.data(), memory_.size());
}

void Area::deregister() {
  region_.reset();
  seal();
}

}  // namespace dapl::fuzz
