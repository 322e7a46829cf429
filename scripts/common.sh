# shellcheck shell=bash
# What the scripts in this folder share. Sourcing it changes to the top of the checkout.

cd "$(dirname "$(realpath "${BASH_SOURCE[0]}")")/.." || exit
PATH=$PATH:/usr/sbin:/sbin
build=${DAPL_BUILD_DIR:-$PWD/build}

# "a|b" is whichever of the two the distribution has.
# shellcheck disable=SC2034  # The scripts use this variable.
build_packages=(g++ cmake ninja-build 'pkg-config|pkgconf' libibverbs-dev librdmacm-dev libibumad-dev
  ibverbs-providers libboost-dev libcli11-dev libfmt-dev nlohmann-json3-dev 'libcatch2-dev|catch2' iproute2
  libfabric-dev)
# shellcheck disable=SC2034
mpi_packages=(libfabric-bin libopenmpi-dev openmpi-bin)
# shellcheck disable=SC2034
guest_packages=(cpio kmod qemu-system-x86 xz-utils zstd)
# shellcheck disable=SC2034
lint_packages=("${build_packages[@]}" "${mpi_packages[@]}" clang clang-format clang-tidy git shellcheck
  libclang-dev libclang-rt-dev llvm-dev)

die() {
  echo "$(basename "$0"): $*" >&2
  exit 1
}

is_installed() {
  local name
  for name in ${1//|/ }; do
    [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$name" 2>/dev/null) != installed* ]] || return 0
  done
  return 1
}

apt_offers() {
  [[ $(LC_ALL=C apt-cache policy "$1" 2>/dev/null) =~ Candidate:\ [0-9] ]]
}

offered_name() {
  local name
  for name in ${1//|/ }; do
    if apt_offers "$name"; then break; fi
  done
  echo "$name"
}

apt_get() {
  local sudo=()
  ((EUID == 0)) || sudo=(sudo)
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120 "$@"
}

may_install() {
  command -v apt-get >/dev/null || return 1
  ((EUID == 0)) || sudo -n true 2>/dev/null || { [[ -t 0 ]] && sudo -v 2>/dev/null; }
}

# Installs those of the named packages that are missing.
need_packages() {
  local package missing=() names=()
  for package in "$@"; do
    is_installed "$package" || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0

  echo "These Debian packages are missing: ${missing[*]//|/ or }"
  may_install || die "installing them takes apt-get, as root or through sudo"
  echo "Installing them."
  # One broken source fails the update, yet the packages may well come from the others.
  apt_get update || true
  for package in "${missing[@]}"; do names+=("$(offered_name "$package")"); done
  apt_get install --yes --no-install-recommends "${names[@]}" >/dev/null
}

# Arguments go to CMake. An existing build folder keeps its generator and its options.
configure() {
  CMAKE_GENERATOR=${CMAKE_GENERATOR:-Ninja} cmake -S . -B "$build" --log-level=WARNING "$@"
}

# As configure, for a build by clang that only serves to check the code.
configure_with_clang() {
  configure -DBUILD_TESTING=ON -DCMAKE_BUILD_TYPE=None -DDAPL_PRECOMPILE=ON \
    -DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++ "$@"
}

# Builds the named targets.
compile() {
  cmake --build "$build" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" --target "$@"
}

# start_job LOG COMMAND...: there is one job at a time, and it does not outlive the script.
start_job() {
  set -m # A process group of its own, to end it by.
  "${@:2}" &>"$1" </dev/null &
  job=$!
  set +m
  trap 'kill -- "-$job" 2>/dev/null' EXIT
}

finish_job() {
  local status=0
  wait "$job" || status=$?
  trap - EXIT
  return "$status"
}

# Prints a number that is free as a TCP port, and as the first of a few connection qualifiers: scm
# listens 1000 above those. It lies below the ports that the kernel hands out.
free_port() {
  local port attempt taken
  for ((attempt = 0; attempt < 100; attempt++)); do
    port=$((20000 + RANDOM % 10000))
    taken=$(ss -Htan "sport = :$port or ( sport >= :$((port + 1000)) and sport < :$((port + 1020)) )") || return
    [[ $taken ]] || { echo "$port" && return; }
  done
  die "found no free TCP port"
}

server=
server_log=

# start_server TEXT COMMAND...: starts the command and returns once it has printed the text.
# There is one server at a time, and it does not outlive the script.
start_server() {
  local ready=$1 deadline=$((SECONDS + 30))
  shift
  [[ $server_log ]] || server_log=$(mktemp)
  trap '[[ -z $server ]] || kill "$server" 2>/dev/null; rm -f "$server_log"' EXIT
  : >"$server_log"
  stdbuf -oL "$@" &>>"$server_log" &
  server=$!
  until grep -qF "$ready" "$server_log"; do
    if ! kill -0 "$server" 2>/dev/null || ((SECONDS > deadline)); then server_failed "the server did not start: $*"; fi
    sleep 0.01
  done
}

server_failed() {
  cat "$server_log" >&2
  die "$@"
}

# Waits for a server that has been told to end, and requires that it succeeded.
finish_server() {
  timeout 30 tail --pid="$server" --follow --sleep-interval=0.01 /dev/null || server_failed "the server did not end"
  wait "$server" || server_failed "the server failed"
  server=
}
