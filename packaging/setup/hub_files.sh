# shellcheck shell=bash
# Fetches the files in hub_files.pin, which no conda-forge package holds, into the toolchain.

: "${root:?}" "${toolchain:?}"

ensure_hub_file() (
  local target=$toolchain/$1 name source expected url actual
  [[ -f $target ]] && return
  take_lock "$target.lock" "downloading $1"
  [[ -f $target ]] && return

  while read -r name source expected; do
    [[ $name == "$1" ]] && break
  done <"$root/packaging/setup/hub_files.pin"
  url=${HF_ENDPOINT:-https://huggingface.co}/$source
  say "Downloading $url"
  download "$url" "$target.part" ||
    fail "Cannot download $url. Check the connection and run this again," \
      "or save that file as $target."
  actual=$(sha256sum <"$target.part")
  [[ ${actual%% *} == "$expected" ]] ||
    fail "$url does not have the expected SHA-256. Check for a proxy that changes downloads."
  mv "$target.part" "$target"
)
