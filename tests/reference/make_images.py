"""Writes small image files, and what ComfyUI's LoadImage makes of each."""

import struct
import zlib
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

import comfyui
import golden

FOLDER = golden.FOLDER / "images"
WIDTH, HEIGHT = 7, 5


def noise(mode: str, seed: int = 0, size: tuple[int, int] = (WIDTH, HEIGHT)) -> Image.Image:
    count = size[0] * size[1] * Image.getmodebands(mode)
    return Image.frombytes(mode, size, np.random.default_rng(seed).bytes(count))


def turned(orientation: int) -> bytes:
    exif = Image.Exif()
    exif[0x0112] = orientation
    return exif.tobytes()


def write_png_16(path: Path, pixels: NDArray[np.uint16], colour_type: int) -> None:
    """Pillow cannot write 16-bit colour."""

    def chunk(body: bytes) -> bytes:
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in pixels)
    header = struct.pack(">IIBBBBB", WIDTH, HEIGHT, 16, colour_type, 0, 0, 0)
    chunks = (b"IHDR" + header, b"IDAT" + zlib.compress(rows), b"IEND")
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, chunks)))


def write_images() -> None:
    FOLDER.mkdir(exist_ok=True)
    rgb, rgba = noise("RGB"), noise("RGBA")
    rgba.putpixel((0, 0), (200, 100, 50, 128))
    rgba.putpixel((1, 0), (200, 100, 50, 0))
    for extension in ("png", "jpg", "webp", "tif"):
        rgb.save(FOLDER / f"rgb.{extension}")
    for extension in ("png", "jpg", "tif"):
        noise("L").save(FOLDER / f"grey.{extension}")
    for extension in ("png", "webp", "tif"):
        rgba.save(FOLDER / f"alpha.{extension}", lossless=True, exact=True)
    for extension in ("webp", "tif"):
        rgb.save(FOLDER / f"turned-8.{extension}", exif=turned(8))
        rgb.save(
            FOLDER / f"frames.{extension}",
            save_all=True,
            append_images=[noise("RGB", 1)],
            lossless=True,
        )
    for orientation in range(2, 9):
        rgba.save(FOLDER / f"turned-{orientation}.png", exif=turned(orientation))
    photo = noise("RGB", size=(3, 2)).resize((96, 64), Image.Resampling.BILINEAR)
    photo.save(FOLDER / "turned-6.jpg", exif=turned(6))
    rgba.save(FOLDER / "alpha-lossy.webp", exact=True, exif=turned(6))
    rgb.save(FOLDER / "progressive.jpg", progressive=True)
    rgb.save(FOLDER / "jpeg-named.png", format="JPEG")
    rgb.convert("CMYK").save(FOLDER / "cmyk.jpg")
    rgb.convert("1").save(FOLDER / "one-bit.png")
    noise("LA").save(FOLDER / "grey-alpha.png")
    rgb.quantize(4).save(FOLDER / "palette.png")
    rgb.quantize(4).save(FOLDER / "palette-alpha.png", transparency=bytes([0, 128, 255, 255]))
    deep = np.random.default_rng(0).integers(0, 2**16, (HEIGHT, WIDTH, 4), dtype=np.uint16)
    write_png_16(FOLDER / "rgb-16.png", deep[..., :3], 2)
    write_png_16(FOLDER / "alpha-16.png", deep, 6)


def main() -> None:
    comfyui.activate(comfyui.argument_parser(__doc__).parse_args().comfyui)
    from nodes import LoadImage

    write_images()
    tensors = {}
    for path in sorted(set(FOLDER.iterdir()) - set(FOLDER.glob("*.latent"))):
        image, mask = LoadImage().load_image(str(path.resolve()))
        tensors[f"{path.name}.image"] = (image * 255).round().byte()
        tensors[f"{path.name}.mask"] = (mask * 255).round().byte()
    golden.save_tensors("images", tensors)


if __name__ == "__main__":
    main()
