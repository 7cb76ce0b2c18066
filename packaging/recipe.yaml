# For rattler-build, through packaging/package, which adds the libraries that it needs to run. It
# packs the programs of build/FLAVOUR, so a package has the very code that tests/run has tested.
package:
  name: gesso
  version: ${{ env.get("GESSO_VERSION") }}

about:
  summary: A native node-graph studio for diffusion image generation

build:
  string: ${{ env.get("GESSO_FLAVOUR") }}_0
  script:
    env:
      GESSO_CMAKE: ${{ env.get("GESSO_CMAKE") }}
      GESSO_BUILD: ${{ env.get("GESSO_BUILD") }}
    content:
      - '"$GESSO_CMAKE" --install "$GESSO_BUILD" --prefix "$PREFIX" --strip'
      # They would otherwise look in the toolchain folder of the machine that built them.
      - patchelf --force-rpath --set-rpath '$ORIGIN/../lib' "$PREFIX"/bin/gesso*

tests:
  - script:
      - GESSO_HOME=$PWD/home gesso doctor --device cpu

requirements:
  run:
    - __glibc >=2.34
