# shellcheck shell=bash
# The setting and the jobs of a test that builds as a user does. Its first argument is the build folder.
#
# Sourcing this hides the checkout and the build folder. It leaves the test in the scratch folder, with `url` naming a
# git repository of the checkout's present files.

DAPL_BUILD_DIR=$(realpath "${1:?name the build folder}")
# shellcheck source=test/package/checks.sh
source "$(dirname "${BASH_SOURCE[0]}")/checks.sh"
shift
checkout=$PWD
# shellcheck disable=SC2034  # The tests use it.
url=file://$work/dapl.git
export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}

# The user's own settings, such as hooks and signing, play no part.
git() { GIT_CONFIG_GLOBAL=/dev/null command git -c user.name=test -c user.email= -c safe.directory='*' "$@"; }

publish() {
  local left_out=()
  [[ $build != "$checkout"/* || $build == "$checkout"/build* ]] || left_out=(":!${build#"$checkout"/}")
  git init --quiet --bare --initial-branch=main "$work/dapl.git"
  git --git-dir="$work/dapl.git" --work-tree=. add --all -- . "${left_out[@]}"
  git --git-dir="$work/dapl.git" --work-tree=. commit --quiet --message=snapshot
}

# main_job BIN_FOLDER: scripts/demo on the dapltest there, with no setting in the environment.
main_job() {
  echo "The main job, from $1"
  quietly env -i PATH="$PATH" "$work/scripts/demo" "$1/dapltest"
  grep -F 'Transactions  passed' "$log"
}

example_job() {
  echo "The example, as $1"
  example_pair dapl-local env -i "$1"
}

show_checkout_and_build() { umount "$checkout" "$build"; }

publish
cp -r scripts test/package/consumer "$work"
cp docs/example.c "$work/consumer"
cd "$work" || exit
mount -t tmpfs hidden "$build"
mount -t tmpfs hidden "$checkout"
