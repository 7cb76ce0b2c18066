"""Writes a manifest's model, with seeded weights, into a models folder."""

import argparse
from pathlib import Path

import manifest


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=manifest.names())
    parser.add_argument("--models", type=Path, required=True, metavar="DIR")
    arguments = parser.parse_args()
    manifest.materialise(arguments.name, arguments.models)


if __name__ == "__main__":
    main()
