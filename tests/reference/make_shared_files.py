"""Writes golden/shared_files: pictures with texts, as ComfyUI, A1111 and others save them, and
pictures with more than 8 bits."""

import json
import struct
import zipfile
from pathlib import Path

import numpy as np
from PIL import Image
from PIL.PngImagePlugin import PngInfo

FOLDER = Path(__file__).parent / "golden/shared_files"
SETTINGS = "Steps: 2, Sampler: Euler, CFG scale: 3, Seed: 5, Size: 128x64, Model: gesso-self-test"
LATIN = f"crème brûlée\n{SETTINGS}"
WIDE = f"crème brûlée, 猫 🦊\n{SETTINGS}"
PROMPT = json.dumps({"1": {"class_type": "LoadImage", "inputs": {"image": "猫.png"}}})
WORKFLOW = json.dumps({"nodes": [], "links": [], "version": 0.4})
PICTURE = Image.new("RGB", (3, 2), "teal")


def png(name: str, text: str, compressed: bool = False) -> None:
    info = PngInfo()
    info.add_text("parameters", text, zip=compressed)
    PICTURE.save(FOLDER / name, pnginfo=info)


def commented(name: str, comment: bytes) -> None:
    exif = Image.Exif()
    exif.get_ifd(0x8769)[0x9286] = comment
    PICTURE.save(FOLDER / name, exif=exif.tobytes())


def write_a1111() -> None:
    png("latin.png", LATIN)
    png("latin-zip.png", LATIN, compressed=True)
    png("wide.png", WIDE)
    png("wide-zip.png", WIDE, compressed=True)
    for extension in ("jpg", "webp"):
        commented(f"wide.{extension}", b"UNICODE\0" + WIDE.encode("utf-16-be"))
    commented("wide-little.jpg", b"UNICODE\0" + WIDE.encode("utf-16-le"))
    commented("wide-exif.png", b"UNICODE\0" + WIDE.encode("utf-16"))
    commented("wide-utf8.jpg", b"ASCII\0\0\0" + WIDE.encode())
    PICTURE.save(FOLDER / "wide-comment.jpg", comment=WIDE.encode())


def write_comfyui() -> None:
    texts = {"prompt": PROMPT, "workflow": WORKFLOW}
    frames = [Image.new("RGB", PICTURE.size, "red")]
    still, moving = PngInfo(), PngInfo()
    for key, text in texts.items():
        still.add_text(key, text)
        moving.add(b"comf", f"{key}\0{text}".encode("latin-1"), after_idat=True)
    PICTURE.save(FOLDER / "comfy.png", pnginfo=still)
    PICTURE.save(FOLDER / "comfy-frames.png", pnginfo=moving, save_all=True, append_images=frames)
    exif = Image.Exif()
    exif[0x0110] = f"prompt:{PROMPT}"
    exif[0x010F] = f"workflow:{WORKFLOW}"
    PICTURE.save(FOLDER / "comfy.webp", exif=exif, save_all=True, append_images=frames)
    exif.endian = "<"
    exif[0x010E] = exif.pop(0x010F).replace("workflow:", "Workflow:")
    PICTURE.save(FOLDER / "comfy.jpg", exif=exif)


def write_exr() -> None:
    """A row of 3, with data for the last 2: linear 0.5 at alpha 0.5, then NaN, 9 and -1."""

    def attribute(name: str, kind: str, value: bytes) -> bytes:
        return f"{name}\0{kind}\0".encode() + struct.pack("<I", len(value)) + value

    channels = {"A": (0.5, 1), "B": (0.25, -1), "G": (0.25, 9), "R": (0.25, np.nan)}
    listed = b"".join(f"{name}\0".encode() + struct.pack("<4i", 2, 0, 1, 1) for name in channels)
    header = b"".join(
        [
            b"v/1\1\2\0\0\0",
            attribute("channels", "chlist", listed + b"\0"),
            attribute("compression", "compression", b"\0"),
            attribute("dataWindow", "box2i", struct.pack("<4i", 1, 0, 2, 0)),
            attribute("displayWindow", "box2i", struct.pack("<4i", 0, 0, 2, 0)),
            attribute("lineOrder", "lineOrder", b"\0"),
            attribute("pixelAspectRatio", "float", struct.pack("<f", 1)),
            attribute("screenWindowCenter", "v2f", bytes(8)),
            attribute("screenWindowWidth", "float", struct.pack("<f", 1)),
            b"\0",
        ]
    )
    row = np.array(list(channels.values()), "<f4").tobytes()
    start = struct.pack("<Q2i", len(header) + 8, 0, len(row))
    (FOLDER / "deep.exr").write_bytes(header + start + row)


def write_deep() -> None:
    for extension in ("png", "tif"):
        Image.fromarray(np.array([[1, 300, 65534]], np.uint16)).save(FOLDER / f"deep.{extension}")
    write_exr()


def write_repacked_bundle() -> None:
    nodes = {"1": {"type": "LoadImage", "inputs": {"image": "sky.png"}}}
    files = {
        "__MACOSX/._g.gesso.json": b"\0",
        "fox/graph.gesso.json": json.dumps(
            {"format": "gesso-graph", "version": 1, "nodes": nodes}
        ).encode(),
        "fox/inputs/sky.png": (FOLDER / "latin.png").read_bytes(),
    }
    with zipfile.ZipFile(FOLDER / "repacked.gesso.zip", "w") as bundle:
        for name, data in files.items():
            bundle.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    write_a1111()
    write_comfyui()
    write_deep()
    write_repacked_bundle()
