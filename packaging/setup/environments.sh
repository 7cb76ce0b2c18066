# shellcheck shell=bash
# Makes the conda-forge environments of packaging/environments in $toolchain/envs.

: "${root:?}" "${toolchain:?}"

# One spec a line, without comments, so that rewording one remakes nothing.
environment_specs() {
  local lists=("$1") list spec
  if [[ $1 == cpu || $1 == cuda ]]; then lists+=(common); fi
  for list in "${lists[@]}"; do
    while read -r spec || [[ -n $spec ]]; do
      [[ -z $spec || $spec == \#* ]] || echo "$spec"
    done <"$root/packaging/environments/$list.txt"
  done
}

# An environment has its own path written into it, so one that was moved is out of date too.
environment_recipe() {
  echo "$toolchain/envs/$1"
  environment_specs "$1"
}

environment_is_ready() { stamp_matches "$toolchain/envs/$1/.stamp" "$(environment_recipe "$1")"; }

ensure_environment() (
  local name=$1 prefix=$toolchain/envs/$1 size="" options=() specs
  environment_is_ready "$name" && return
  take_lock "$prefix.lock" "making the $name environment"
  environment_is_ready "$name" && return

  case $name in
    cpu) size=" (about 4 GB)" ;;
    cuda)
      size=" (about 11 GB)"
      # CUDA 12.9 runs on every CUDA 12 driver, and compiles with none.
      export CONDA_OVERRIDE_CUDA=12.9
      ;;
    vocabulary) options=(--no-deps --quiet) ;;
  esac
  say "Making the $name environment in $prefix$size. Later runs reuse it."
  mapfile -t specs < <(environment_specs "$name")
  rm -f "$prefix/.stamp"
  rm -rf "$prefix"
  run_micromamba create --yes --prefix "$prefix" --override-channels --channel conda-forge \
    "${options[@]}" "${specs[@]}" </dev/null >&2 ||
    fail "Cannot make the $name environment; the cause is above. Check the connection and the" \
      "free space in $toolchain, then run this again. Finished downloads are kept."
  environment_recipe "$name" >"$prefix/.stamp"
)
