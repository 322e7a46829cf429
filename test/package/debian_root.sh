# shellcheck shell=bash
# A scratch root with dpkg and apt, which has no source of packages. Ours are in its /packages, and release 0.1.0 in
# /last. With DAPL_LAST_RELEASE, that comes from the folder where its cpack ran.

# shellcheck source=test/package/scratch_root.sh
source "$(dirname "${BASH_SOURCE[0]}")/scratch_root.sh"

make_last_release() {
  if [[ ${DAPL_LAST_RELEASE:-} ]]; then
    cp "$DAPL_LAST_RELEASE"/dapl_0.1.0_*.deb "$base/last/dapl.deb"
    return
  fi
  stage_last_release last unpacked
  cp -r "$here/predecessors/dapl-0.1.0.control" last/DEBIAN
  sed -i "s/@ARCHITECTURE@/$(dpkg --print-architecture)/" last/DEBIAN/control
  chmod -R u=rwX,go=rX last
  quietly dpkg-deb --root-owner-group -Znone --build last "$base/last/dapl.deb"
}

# install_site_package DEPENDS: a site's own package, which needs those.
install_site_package() {
  mkdir -m 755 "$root/tmp/site" "$root/tmp/site/DEBIAN"
  printf '%s\n' 'Package: site' 'Version: 1' 'Architecture: all' 'Maintainer: site' 'Description: site' "Depends: $1" \
    >"$root/tmp/site/DEBIAN/control"
  quietly inside dpkg-deb --build /tmp/site /tmp/site.deb
  dpkg_in_root --install /tmp/site.deb
}

# Any question fails these, since nothing answers it.
dpkg_in_root() { quietly inside dpkg --force-unsafe-io "$@"; }
apt_in_root() {
  quietly inside apt-get --yes -o APT::Sandbox::User=root -o Dpkg::Use-Pty=0 -o Dpkg::Options::=--force-unsafe-io "$@"
}
# shellcheck disable=SC2034  # The tests use it.
keep_conf=(-o Dpkg::Options::=--force-confold)

# The paths in the root of the packages with those names.
debs() {
  local name
  for name in "$@"; do (cd "$base" && printf '/%s\n' packages/"$name"_*.deb); done
}

# require_installed PACKAGE...: those are, each with all its files, and no dependency in the root is unmet.
require_installed() {
  local name
  for name in "$@"; do
    require "$(inside dpkg-query --status "$name")" '^Status: install ok installed$'
  done
  forbid "$(inside dpkg --verify "$@" 2>&1)" '^missing|^..5...... +/|^dpkg'
  apt_in_root check
}

# All of ours, at the new version, and the loader's cache knows them.
require_all_of_ours() {
  require_installed "${ours[@]}" "$@"
  forbid "$(inside dpkg-query --show "${ours[@]}" | cut -f2)" '^[^1]'
  require "$(inside ldconfig --print-cache)" 'libdaploucm\.so\.2 '
}

ours=(dapl-mpi-bridge dapl-tools dapl libdapl-dev libdapl2)  # As the C locale sorts their files.
make_base apt dash dpkg diffutils
mkdir "$base/last"
cp "$packages"/*.deb "$base/packages"
for deb in "$packages"/*.deb; do dpkg-deb --extract "$deb" unpacked; done
# shellcheck disable=SC2034  # The tests use it.
mapfile -t all_debs < <(debs "${ours[@]}")
make_last_release
