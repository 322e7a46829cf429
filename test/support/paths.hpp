#pragma once

#include <filesystem>

/// Where a test finds things. The paths are the same inside the guest.
namespace dapl::test::paths {

/// One copy of a uDAPL stack.
struct Tree {
  std::filesystem::path bin;
  std::filesystem::path lib;
  std::filesystem::path include;
  std::filesystem::path conf;  ///< The dat.conf that it ships.
};

std::filesystem::path source();
/// Ours, as built and not yet installed.
Tree build();
/// Ours, installed. Needs the fixture `prefix`.
Tree prefix();
/// Debian's packages of OFA DAPL, unpacked. Needs the fixture `reference`.
Tree reference();
/// A dat.conf with the entries `scm`, `cma` and `ucm` on the guest's first device. It suits both stacks.
std::filesystem::path guest_conf();
/// The library to preload for DAPL_TEST_PROFILE.
std::filesystem::path adapter_profile();

}  // namespace dapl::test::paths
