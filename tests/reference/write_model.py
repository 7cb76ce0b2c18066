"""Writes a manifest's model, with seeded weights, into a models folder."""

import argparse
from pathlib import Path

import manifest


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=manifest.names())
    parser.add_argument("--models", type=Path, required=True, metavar="DIR")
    parser.add_argument("--only", nargs="+", metavar="STEM", help="of the files to write")
    arguments = parser.parse_args()
    files = manifest.load(arguments.name)
    if arguments.only:
        files = {name: file for name, file in files.items() if Path(name).stem in arguments.only}
    manifest.write_files(files, arguments.models)


if __name__ == "__main__":
    main()
