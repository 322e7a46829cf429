# shellcheck shell=bash
# A small copy of this machine's system, to install packages in, and the jobs that run there. A test's first argument
# is the folder that `install` has left. Each of its cases has a `root` of its own.

# shellcheck disable=SC2034  # The tests use it.
packages=$(realpath "${1:?name the folder of the packages}")
# shellcheck source=test/package/checks.sh
source "$(dirname "${BASH_SOURCE[0]}")/checks.sh"
multiarch=$(dpkg-architecture --query DEB_HOST_MULTIARCH)
shipped_conf=$PWD/dat.conf
base=$work/base
cd "$work" || exit

# make_base PACKAGE...: copies those, what dapl needs and all that they depend on. dpkg knows them there.
make_base() {
  local names name link
  mapfile -t names < <(apt-cache -o Dir::Etc::SourceList=/dev/null -o Dir::Etc::SourceParts=/dev/null \
    -o Dir::Cache::pkgcache= -o Dir::Cache::srcpkgcache= depends --recurse --installed --important \
    "$@" coreutils libc-bin libibverbs1 librdmacm1 libibumad3 libfabric-bin | grep '^[a-z0-9]')
  mapfile -t names < <(dpkg-query --show --showformat='${db:Status-Status} ${binary:Package}\n' "${names[@]}" |
    sed -n 's/^installed //p')

  mkdir -p "$base"/{dev,etc,proc,tmp,usr/{bin,lib,lib64,sbin},var/lib/dpkg/{info,triggers,updates}}
  {
    find /bin /lib* /sbin -maxdepth 0 -type l
    dpkg-query --listfiles "${names[@]}" | grep '^/' | grep -vE '^/usr/share/(doc|info|locale|man)/'
    for name in "${names[@]}"; do printf '%s\n' "/var/lib/dpkg/info/$name".*; done
    printf '%s\n' /var/lib/dpkg/{info/format,triggers/ldconfig}
  } | cut -c2- | tar --create --directory=/ --no-recursion --ignore-failed-read --warning=none --files-from=- |
    tar --extract --directory="$base" --keep-directory-symlink --no-same-owner
  dpkg-query --status "${names[@]}" >"$base/var/lib/dpkg/status"
  touch "$base/var/lib/dpkg/triggers/Unincorp"
  echo 'root:x:0:0::/:/bin/sh' >"$base/etc/passwd"
  echo 'root:x:0:' >"$base/etc/group"
  # A library that libfabric needs is named by an alternative, which is in no package's list.
  while read -r link; do
    ln -s "$(realpath "$link")" "$base$link"
  done < <(find "/usr/lib/$multiarch" -maxdepth 1 -name 'libpsm*' -lname '/etc/alternatives/*')
  mkdir "$base/packages"
}

new_root() {
  root=$(mktemp -d "$work/root.XXXXXX")
  cp -a "$base/." "$root"
  mount --rbind /dev "$root/dev"
  mount --rbind /proc "$root/proc"
  enter=(env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin LC_ALL=C chroot "$root")
}

inside() { "${enter[@]}" "$@"; }

# edit_conf FILE: adds the entry `site`, on which the jobs run.
edit_conf() {
  conf=$root$1
  printf '\n%s\n' 'site u2.0 nonthreadsafe default libdaploscm.so.2 dapl.2.0 "soft lo" ""' >>"$conf"
  cp "$conf" "$root.edited"
}

require_edit_kept() { require_same "$conf" "$root.edited"; }

# tools_job ENTRY: our dapltest as server and client, and datinfo.
tools_job() (
  local common=(-D "$1" -n "$(free_port)")
  require "$(inside datinfo "$1")" '127\.0\.0\.1'
  start_server 'Service Point Ready' "${enter[@]}" dapltest -T S "${common[@]}"
  quietly inside timeout 30 dapltest -T T -s 127.0.0.1 "${common[@]}" -i 10 -V client SR 4096 server RW 4096 server SR 64
  require "$(<"$log")" '^Total WQE'
  quietly inside timeout 30 dapltest -T Q -s 127.0.0.1 "${common[@]}"
  finish_server
)

# libfabric finds the bridge with no setting, and dapl-run does.
bridge_job() {
  require "$(inside fi_info --provider dapl --domain site)" '^provider: dapl$'
  require "$(inside dapl-run -D site env)" '^FI_PROVIDER=dapl$'
}

# Builds the manual's example with the development files, and runs it as server and client.
example_job() {
  local flags
  read -ra flags < <(PKG_CONFIG_LIBDIR=$root/usr/lib/$multiarch/pkgconfig pkg-config --cflags --libs dat2)
  cc "$root/usr/share/doc/dapl/docs/example.c" "${flags[@]}" -o "$root/tmp/example"
  example_pair site "${enter[@]}" stdbuf -oL /tmp/example
}

all_jobs() {
  tools_job site
  bridge_job
  example_job
}

# stage_last_release FOLDER UNPACKED: the files that release 0.1.0 had, around the binaries that are UNPACKED.
# That stands in for it, since compiling it takes too long, and a checkout need not have it.
stage_last_release() {
  local file
  while read -r file; do
    mkdir -p "$1/${file%/*}"
    if [[ -e $2/$file ]]; then cp -P "$2/$file" "$1/$file"; else echo "$file of 0.1.0" >"$1/$file"; fi
  done < <(sed "s/@MULTIARCH@/$multiarch/" "$here/predecessors/dapl-0.1.0.files")
  grep -v libdaploucm "$shipped_conf" >"$1/etc/dat.conf"
}
