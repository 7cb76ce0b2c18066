# shellcheck shell=bash

# link_to_desktop FOLDER PREFIX makes the Gesso in FOLDER known to the shells and the desktop that
# read PREFIX, and nothing else of what is there.
link_to_desktop() {
  local folder=$1 prefix=$2 file program
  for file in bin/gesso share/{mime/packages/gesso.xml,icons/hicolor/scalable/apps/gesso.svg} \
    share/{bash-completion/completions/gesso,zsh/site-functions/_gesso} \
    share/fish/vendor_completions.d/gesso.fish; do
    mkdir -p "$prefix/${file%/*}"
    ln -sfn "$folder/$file" "$prefix/$file"
  done
  # A desktop's PATH may lack the prefix. An entry's quoting rules apply twice to a backslash.
  program=$(printf '%s' "$prefix/bin/gesso" | sed 's/["`$\\]/\\&/g; s/\\/\\\\/g; s/%/%%/g')
  mkdir -p "$prefix/share/applications"
  {
    grep -v '^Exec=' "$folder/share/applications/gesso.desktop"
    printf 'Exec="%s" %%f\n' "$program"
  } >"$prefix/share/applications/gesso.desktop"
  if command -v update-mime-database >/dev/null; then update-mime-database "$prefix/share/mime" 2>/dev/null; fi
  if command -v update-desktop-database >/dev/null; then update-desktop-database "$prefix/share/applications"; fi
  echo "Installed in $folder. Start it with $prefix/bin/gesso, or from the desktop's menu."
}
