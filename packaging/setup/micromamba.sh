# shellcheck shell=bash
# Finds micromamba, or gets it. Every environment is made by micromamba, even where conda is
# installed, because conda refuses to unpack the vocabulary's package without Python.

: "${root:?}" "${toolchain:?}"

download() {
  local url=$1 file=$2
  if have curl; then
    curl --fail --location --progress-bar --retry 3 --connect-timeout 30 --output "$file" "$url"
  elif have wget; then
    wget --tries=3 --timeout=30 --output-document="$file" "$url"
  else
    fail "Cannot download $url: neither curl nor wget is installed. Install one of them."
  fi
}

fetch_micromamba() {
  local release=$1 expected=$2 program=$3 actual
  local releases=https://github.com/mamba-org/micromamba-releases/releases/download
  local url=${GESSO_MICROMAMBA_URL:-$releases/$release/micromamba-linux-64}
  say "Downloading micromamba $release from $url"
  if ! download "$url" "$program.part"; then
    rm -f "$program.part"
    fail "Cannot download $url. Check the connection and run this again," \
      "or put micromamba, mamba or conda on PATH."
  fi
  read -r actual _ < <(sha256sum <"$program.part")
  if [[ $actual != "$expected" ]]; then
    rm -f "$program.part"
    fail "The download from $url is not micromamba $release: its SHA-256 is $actual, not" \
      "$expected. It was deleted. Run this again, or put micromamba, mamba or conda on PATH."
  fi
  chmod +x "$program.part" && mv "$program.part" "$program"
}

install_micromamba_with() {
  local installer=$1 version=$2 program=$3
  say "Installing micromamba $version with $installer."
  rm -rf "$program.part"
  # It is one self-contained file.
  "$installer" create --yes --prefix "$program.part" --override-channels --channel conda-forge \
    "micromamba=$version" && cp "$program.part/bin/micromamba" "$program.part/copy" &&
    mv "$program.part/copy" "$program"
  rm -rf "$program.part"
  [[ -x $program ]] || fail "$installer could not install micromamba; its message is above." \
    "Check the connection and run this again."
}

run_micromamba() {
  if have micromamba; then
    micromamba "$@"
    return
  fi
  local release checksum program
  read -r release checksum <"$root/packaging/setup/micromamba.pin"
  program=$toolchain/micromamba/micromamba-$release
  (
    take_lock "$toolchain/micromamba/lock" "getting micromamba"
    if [[ -x $program ]]; then
      :
    elif have mamba; then
      install_micromamba_with mamba "${release%-*}" "$program"
    elif have conda; then
      install_micromamba_with conda "${release%-*}" "$program"
    else
      fetch_micromamba "$release" "$checksum" "$program"
    fi
  ) || exit
  # Its downloads stay beside the environments, so that deleting one folder removes everything.
  MAMBA_ROOT_PREFIX=$toolchain/micromamba "$program" "$@"
}
