"""Prints the PSNR of two pictures. Exits 1 under 40 dB, and 2 if they cannot be compared."""

import argparse
import math
import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

MINIMUM_DB = 40


def read_pixels(path: Path) -> NDArray[np.float64]:
    with Image.open(path) as image:
        return np.asarray(image.convert("RGB"), dtype=np.float64)


def psnr(a: NDArray[np.float64], b: NDArray[np.float64]) -> float:
    squared_error = float(np.mean((a - b) ** 2))
    return 10 * math.log10(255**2 / squared_error) if squared_error else math.inf


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pictures", type=Path, nargs=2, metavar="PNG")
    try:
        a, b = map(read_pixels, parser.parse_args().pictures)
    except OSError as error:
        parser.error(str(error))
    if a.shape != b.shape:
        parser.error(f"the sizes differ: {a.shape[1]}x{a.shape[0]} and {b.shape[1]}x{b.shape[0]}")
    print(f"PSNR {psnr(a, b):.2f} dB")
    return 0 if psnr(a, b) >= MINIMUM_DB else 1


if __name__ == "__main__":
    sys.exit(main())
