# shellcheck shell=bash
# Other toolchains than the distribution's own, for scripts/test. Each function fetches what it lacks into the
# build folder, and configures that as `configure` does. Remove the folder to get newer packages.
# shellcheck disable=SC2154  # `build` is set in common.sh.

# conda-forge's packages of libfabric 2 have no headers, so the bridge gets the distribution's.
add_libfabric_headers() {
  cp -r /usr/include/rdma/{fabric.h,fi_*.h,providers} "$1/include/rdma/"
  ln -sf libfabric.so.1 "$1/lib/libfabric.so"
  sed "s|^prefix=.*|prefix=$1|; s|^libdir=.*|libdir=$1/lib|" "$(pkg-config --variable=pcfiledir libfabric)/libfabric.pc" \
    >"$1/lib/pkgconfig/libfabric.pc"
}

# conda-forge's newest gcc, CMake and libraries. They stay on the PATH, for the build and its tests.
configure_with_conda() {
  local tools=$build/tools
  if [[ ! -e $tools/installed ]]; then
    command -v micromamba >/dev/null || die "conda-forge's toolchain needs micromamba"
    rm -rf "$tools"
    micromamba create --yes --quiet --prefix "$tools" --override-channels --channel conda-forge \
      gcc gxx cmake ninja pkg-config libboost-headers rdma-core libfabric1 cli11 fmt nlohmann_json catch2
    add_libfabric_headers "$tools"
    touch "$tools/installed"
  fi
  PATH=$tools/bin:$PATH
  configure -DCMAKE_C_COMPILER="$tools/bin/gcc" -DCMAKE_CXX_COMPILER="$tools/bin/g++" -DCMAKE_PREFIX_PATH="$tools" "$@"
}

# unpack_sysroot FOLDER ARCHITECTURE PACKAGE...: with all that they depend on. apt gets lists of its own, since
# installing a foreign architecture's libraries would upgrade the machine's to match.
unpack_sysroot() {
  local folder=$1 state=$1-apt plan names
  mkdir -p "$state/lists/partial"
  touch "$state/status"
  cat >"$state/apt.conf" <<EOF
APT::Architecture "$2"; APT::Architectures { "$2"; }; APT::Sandbox::User "$(id -un)";
Dir::State::Lists "$state/lists"; Dir::State::status "$state/status"; Dir::Cache "$state";
EOF
  local -x APT_CONFIG=$state/apt.conf
  # A source that lacks the architecture fails the update, yet the packages may well come from the others.
  apt-get -qq update || true
  plan=$(apt-get install --simulate --no-install-recommends "${@:3}") || die "apt offers no packages for $2"
  mapfile -t names < <(awk '$1 == "Inst" {print $2}' <<<"$plan")
  test/support/unpack "$folder" "${names[@]}"
  rm -rf "$state"
}

# Debian's cross compiler, for the product alone.
configure_for_ppc64le() {
  local root=$build/sysroot
  [[ -d $root ]] || unpack_sysroot "$root" ppc64el lib{ibverbs,rdmacm,ibumad,fabric,boost,cli11,fmt}-dev nlohmann-json3-dev
  configure "$@" -DBUILD_TESTING=OFF --no-warn-unused-cli --toolchain cmake/powerpc64le-linux-gnu.cmake \
    -DCMAKE_SYSROOT="$root"
}
