#include "test/support/paths.hpp"

namespace dapl::test::paths {

using std::filesystem::path;

path source() { return DAPL_SOURCE_DIR; }

Tree build() {
  const path root = DAPL_BINARY_DIR;
  return {root / "bin", root / "lib", source() / "dat_registry/include", source() / "dat.conf"};
}

Tree prefix() {
  const path root = DAPL_TEST_PREFIX;
  return {root / "bin", root / DAPL_LIBDIR, root / "include", root / "etc/dat.conf"};
}

Tree reference() {
  const path root = DAPL_REFERENCE_ROOT;
  return {root / "usr/bin", root / "usr/lib" / DAPL_MULTIARCH, root / "usr/include", root / "etc/dat.conf"};
}

path guest_conf() { return DAPL_GUEST_CONF; }

path adapter_profile() { return build().lib / "libadapter_profile.so"; }

}  // namespace dapl::test::paths
