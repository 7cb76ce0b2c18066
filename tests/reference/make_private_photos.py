"""Writes golden/private_photos: small photos with a location, an owner, a serial number and more,
in each place that a format has for them. Every private text has the word SECRET."""

import io
from pathlib import Path

import pillow_heif
from PIL import Image, ImageCms
from PIL.PngImagePlugin import PngInfo

FOLDER = Path(__file__).parent / "golden/private_photos"
XMP = b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><dc:creator>SECRET xmp</dc:creator></x:xmpmeta>'
TRAILER = b"SECRET video of a motion photo"


def photo(turn: int = 0) -> Image.Image:
    ramp = Image.linear_gradient("L").rotate(turn)
    channels = [ramp, ramp.rotate(90), Image.radial_gradient("L")]
    return Image.merge("RGB", channels).resize((48, 32))


def exif() -> Image.Exif:
    tags = Image.Exif()
    tags[0x0112] = 6
    tags[0x013B] = "SECRET owner"
    tags.get_ifd(0x8769)[0xA431] = "SECRET serial number"
    tags.get_ifd(0x8825).update({1: "N", 2: (48.0, 51.0, 24.0), 18: "SECRET datum"})
    return tags


def profile() -> bytes:
    """sRGB with red and green swapped, so that losing it changes the picture."""
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    return srgb.replace(b"rXYZ", b"_XYZ").replace(b"gXYZ", b"rXYZ").replace(b"_XYZ", b"gXYZ")


def encoded(kind: str, **options: object) -> bytes:
    file = io.BytesIO()
    photo().save(file, kind, **({"exif": exif().tobytes(), "icc_profile": profile()} | options))
    return file.getvalue()


def jpeg() -> bytes:
    whole = encoded("JPEG", xmp=XMP, comment="SECRET comment", progressive=True)
    iptc = b"Photoshop 3.0\x008BIM\x04\x04\0\0\0\0\0\x10\x1c\x02\x5a\0\x0bSECRET city"
    segment = b"\xff\xed" + (len(iptc) + 2).to_bytes(2) + iptc
    last_scan = whole.rindex(b"\xff\xda")
    return whole[:last_scan] + segment + whole[last_scan:] + TRAILER


def main() -> None:
    pillow_heif.register_heif_opener()
    texts = PngInfo()
    texts.add_text("Author", "SECRET owner")
    texts.add_itxt("XML:com.adobe.xmp", XMP.decode())
    texts.add(b"prVt", b"SECRET chunk", after_idat=True)
    frames = {"save_all": True, "append_images": [photo(180)]}
    box = (len(TRAILER) + 8).to_bytes(4) + b"mpvd" + TRAILER
    files = {
        "phone.jpg": jpeg(),
        "phone.png": encoded("PNG", pnginfo=texts) + TRAILER,
        "phone.webp": encoded("WEBP", xmp=XMP) + TRAILER,
        "frames.webp": encoded("WEBP", xmp=XMP, **frames),
        "pages.tif": encoded("TIFF", **frames) + TRAILER,
        "big.tif": encoded("TIFF", big_tiff=True),
        "frames.gif": encoded("GIF", comment="SECRET comment", **frames) + TRAILER,
        "phone.avif": encoded("AVIF", xmp=XMP) + box,
        # Pillow crashes on an animated AVIF with this EXIF block.
        "frames.avif": encoded("AVIF", xmp=XMP, exif=b"", **frames),
        "phone.heic": encoded("HEIF", xmp=XMP, thumbnails=[16]) + box,
    }
    FOLDER.mkdir(exist_ok=True)
    for name, data in files.items():
        (FOLDER / name).write_bytes(data)


if __name__ == "__main__":
    main()
