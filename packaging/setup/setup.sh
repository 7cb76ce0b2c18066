# shellcheck shell=bash
# What ./run, tests/run, tools/lint and .ci/run share. They set $root to the source folder and
# source this file. It exports nothing, so a program that they start sees the user's own variables.

: "${root:?}"

say() { printf 'gesso: %s\n' "$*" >&2; }

fail() {
  say "$@"
  exit 1
}

have() { command -v "$1" >/dev/null; }

# Holds FILE until the calling subshell and all that it started have ended.
take_lock() {
  local file=$1 purpose=$2
  { mkdir -p "${file%/*}" && exec 9>"$file"; } ||
    fail "Cannot write $file. Check the folder's permissions and free space."
  flock -n 9 && return
  say "Waiting for another run to finish $purpose."
  flock 9 || fail "Cannot lock $file. Move it to a file system that supports locks."
}

# A stamp is written last and says what a folder was made from, so a folder that is out of date and
# one that was left half made both fail this test.
stamp_matches() { [[ -f $1 && $(<"$1") == "$2" ]]; }

# shellcheck source=packaging/setup/machine.sh
source "$root/packaging/setup/machine.sh"
check_platform

# Not under GESSO_HOME: a scratch home for settings should not cost gigabytes of packages.
toolchain=${GESSO_TOOLCHAIN_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/gesso}
[[ $toolchain == /* ]] || toolchain=$PWD/$toolchain
[[ $toolchain != *[[:space:]]* ]] ||
  fail "The compiler cannot be installed in '$toolchain', because the path has a space." \
    "Set GESSO_TOOLCHAIN_DIR to a folder whose path has none."

# shellcheck source=packaging/setup/micromamba.sh
source "$root/packaging/setup/micromamba.sh"
# shellcheck source=packaging/setup/environments.sh
source "$root/packaging/setup/environments.sh"
# shellcheck source=packaging/setup/hub_files.sh
source "$root/packaging/setup/hub_files.sh"
# shellcheck source=packaging/setup/build.sh
source "$root/packaging/setup/build.sh"

trap 'exit 130' INT
