# shellcheck shell=bash
# Configures and builds inside an environment.

: "${root:?}" "${toolchain:?}"

# For subshells only.
enter_environment() {
  # Settings meant for another toolchain, such as an activated conda environment's.
  unset CC CXX CFLAGS CXXFLAGS CPPFLAGS LDFLAGS CPATH CPLUS_INCLUDE_PATH LIBRARY_PATH \
    LD_LIBRARY_PATH CMAKE_PREFIX_PATH CMAKE_TOOLCHAIN_FILE PKG_CONFIG_PATH Qt6_DIR Torch_DIR \
    CUDACXX CUDAHOSTCXX CUDA_HOME CUDA_PATH CUDAToolkit_ROOT NVCC_PREPEND_FLAGS
  export CONDA_PREFIX=$toolchain/envs/$1
  export PATH=$CONDA_PREFIX/bin:$PATH
  export GESSO_CLIP_VOCABULARY=$toolchain/envs/vocabulary/open_clip/bpe_simple_vocab_16e6.txt.gz
  export GESSO_T5_VOCABULARY=$toolchain/vocabularies/t5.model
  # With relative paths in its keys, the compiler cache serves clones in any folder.
  export CCACHE_DIR=$toolchain/ccache CCACHE_BASEDIR=$root CCACHE_NOHASHDIR=1
  export CCACHE_SLOPPINESS=pch_defines,time_macros
  export CCACHE_DEPEND=1 # A miss then costs no extra run of the preprocessor.
}

configure() {
  local flavour=$1 preset=$2 folder=$root/build/$2 recipe
  recipe=$(echo "$root" && environment_recipe "$flavour" && environment_recipe vocabulary &&
    echo "$(<"$root/CMakePresets.json")")
  stamp_matches "$folder/.stamp" "$recipe" && return
  # Packages keep their old file times, so Ninja would not notice a new environment by itself.
  if [[ -f $folder/.stamp ]]; then rm -rf "$folder"; fi
  mkdir -p "$folder"
  say "Configuring build/$preset."
  if ! cmake -S "$root" --preset "$preset" --fresh >"$folder/configure.log" 2>&1; then
    cat "$folder/configure.log" >&2
    fail "CMake cannot configure build/$preset; its message is above."
  fi
  echo "$recipe" >"$folder/.stamp"
}

# Passes Ninja's output on, as one changing line on a terminal, and nothing if there is no work.
show_progress() {
  local line erase=""
  while IFS= read -r line; do
    case $line in
      *"Re-checking globbed directories..." | "ninja: no work to do.") continue ;;
    esac
    if [[ -t 1 && $line == "gesso: ["* ]]; then
      printf '%s%s' "$erase" "${line:0:79}"
      erase=$'\r\e[K'
    else
      printf '%s%s\n' "$erase" "$line"
      erase=""
    fi
  done
  printf '%s' "$erase"
}

# build PRESET [TARGET...] builds in build/PRESET, with the environment that the name ends in.
build() (
  local preset=$1 flavour=${1##*-}
  shift
  set -o pipefail
  ensure_environment "$flavour" || exit
  ensure_environment vocabulary || exit
  ensure_hub_file vocabularies/t5.model || exit
  enter_environment "$flavour"
  take_lock "$root/build/$preset.lock" "building"
  configure "$flavour" "$preset"
  cd "$root/build/$preset" || exit
  NINJA_STATUS='gesso: [%f/%t] ' ninja -j "$(job_count)" "$@" 2>&1 | show_progress ||
    fail "The build in build/$preset stopped; the cause is above. If it ran out of memory," \
      "run this again with CMAKE_BUILD_PARALLEL_LEVEL=1."
) </dev/null >&2
