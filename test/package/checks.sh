# shellcheck shell=bash
# What the tests in this folder share. Sourcing it restarts the test in a mount namespace of its own, where the scratch
# folder `work` is in memory.

if [[ ! ${DAPL_OWN_MOUNTS:-} ]]; then
  refusal=$(unshare --mount true 2>&1) || { echo "no mount namespace: $refusal" && exit 77; }
  DAPL_OWN_MOUNTS=1 exec unshare --mount "$0" "$@"
fi

here=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
# shellcheck source=scripts/common.sh
source "$here/../../scripts/common.sh"
work=$(mktemp -d)
mount -t tmpfs -o mode=700 scratch "$work"
# Never rm: this machine's /dev is mounted in the scratch roots.
trap 'umount --lazy "$work" && rmdir "$work"' EXIT
log=$work/log

# Runs a command, and shows its output only if it fails. That stays in the file `log`.
quietly() {
  "$@" &>"$log" </dev/null || die "failed: $*"$'\n'"$(<"$log")"
}

# require TEXT PATTERN...: each pattern matches a line of the text.
require() {
  local pattern
  for pattern in "${@:2}"; do grep -qE -- "$pattern" <<<"$1" || die "no line matches $pattern in: $1"; done
}

# forbid TEXT PATTERN: no line of the text matches.
forbid() {
  if grep -E -- "$2" <<<"$1"; then die "those lines match $2"; fi
}

require_same() { cmp -- "$1" "$2" || die "$1 is not as $2"; }

require_absent() { [[ ! -e $1 && ! -L $1 ]] || die "$1 is there"; }

# The files of an install, without what packaging adds or changes.
files_in() {
  find "$1" ! -type d -printf '%P\n' | sed 's|^usr/||; s|\.gz$||' |
    grep -vE '/\.build-id/|^share/lintian/|^share/doc/[^/]*/(changelog|copyright|LICENSE)' | sort
}

# example_pair ENTRY COMMAND...: a server and a client, both the manual's example.
example_pair() (
  local address qualifier
  start_server 'listening on' "${@:2}" "$1"
  read -r _ _ address qualifier <"$server_log"
  timeout 30 "${@:2}" "$1" "$address" "$qualifier" || server_failed "the client failed"
  finish_server
  grep -F 'received "a send", and found "a write"' "$server_log"
)

# side_by_side FUNCTION...: runs them at once, each with its own `log`, and requires that all succeed.
side_by_side() {
  local name failed=()
  local -A pids
  for name in "$@"; do
    log=$work/$name.log "$name" &>"$work/$name.output" &
    pids[$name]=$!
  done
  for name in "$@"; do
    wait "${pids[$name]}" || failed+=("$name")
    echo "== $name"
    cat "$work/$name.output"
  done
  ((${#failed[@]} == 0)) || die "failed: ${failed[*]}"
}
