#pragma once

#include <deque>

#include "test/conformance/fixture/connection.hpp"
#include "test/traffic/plan.hpp"

namespace dapl::test::traffic {

/// Poisoned memory, with several LMRs on it. The checks throw.
class Area {
 public:
  Area(std::string name, const Ia& ia, const Pz& pz, std::size_t size, std::size_t keys, unsigned rights);

  [[nodiscard]] const Lmr& lmr(std::size_t key) const { return lmrs_[key]; }
  [[nodiscard]] Segments triplets(const SgList& segments) const;
  void free_lmrs();

  /// The area's contents. After freeze(), the copy that freeze() took.
  [[nodiscard]] std::span<std::uint8_t> bytes() const { return bytes_; }
  void store(const SgList& segments, const Data& data);
  /// Checks that the segments begin with `data`.
  void expect_contents(const SgList& segments, std::span<const std::uint8_t> data) const;
  /// Poisons the first `length` bytes of the segments.
  void erase(const SgList& segments, std::size_t length = SIZE_MAX);
  void expect_poison() const;

  /// Called once the provider must no longer access the area. Moves the contents away, and leaves poison: a
  /// late read then shows in what it delivers, and a late write in expect_no_stray_write().
  void freeze();
  void expect_no_stray_write() const;

 private:
  std::string name_;
  GuardedMemory memory_;
  std::span<std::uint8_t> registered_;
  std::span<std::uint8_t> bytes_;
  Data frozen_;
  std::deque<Lmr> lmrs_;
};

}  // namespace dapl::test::traffic
