"""Writes golden/nodes/image.*: the nodes for images and masks, and crop-and-stitch."""

from pathlib import Path
from typing import Any

import torch

import comfyui
import crop_and_stitch
import node_cases
from case_builder import Builder, Link
from node_cases import Case, NodeFunction, image, mask

METHODS = ("nearest-exact", "bilinear", "area", "bicubic", "lanczos")
TURNS = ("none", "90 degrees", "180 degrees", "270 degrees")
FLIPS = ("x-axis: vertically", "y-axis: horizontally")


def with_alpha(b: Builder, name: str, width: int, height: int) -> Link:
    return b.step(
        "JoinImageWithAlpha",
        image=b.source(image(name, width, height)),
        alpha=b.source(mask(name, width, height)),
    )


def corner(b: Builder, picture: Link, side: int = 12) -> None:
    """Records a large picture by its size and a small part."""
    b.check("GetImageSize", 3, image=picture)
    b.check("ImageCrop", image=picture, width=side, height=side, x=5, y=3)


def scaling() -> Case:
    b = Builder()
    two, rgba = b.source(image("fox", 11, 8, 2)), with_alpha(b, "owl", 9, 7)
    for method in METHODS:
        both = {"image": two, "upscale_method": method}
        b.check("ImageScale", **both, width=15, height=5, crop="disabled")
        b.check("ImageScale", **both, width=5, height=10, crop="center")
        b.check("ImageScaleBy", image=rgba, upscale_method=method, scale_by=1.5)
    lanczos = {"upscale_method": "lanczos", "crop": "disabled"}
    for width, height in ((0, 0), (0, 4), (7, 0), (11, 8)):
        b.check("ImageScale", image=two, width=width, height=height, **lanczos)
    b.check("ImageScale", image=b.source(image("tall", 2, 230)), width=3, height=9, **lanczos)
    b.check("ImageScaleToMaxDimension", image=two, upscale_method="area", largest_size=7)
    corner(
        b, b.step("ImageScaleToTotalPixels", image=two, upscale_method="bicubic", megapixels=0.01)
    )
    for colour, width, height in (("white", 14, 6), ("black", 7, 12)):
        b.check(
            "ResizeAndPadImage",
            image=rgba,
            target_width=width,
            target_height=height,
            padding_color=colour,
            interpolation="bilinear",
        )
    return b.case()


def arranging() -> Case:
    b = Builder()
    three, one = b.source(image("fox", 7, 5, 3)), b.source(image("owl", 4, 9))
    b.check("EmptyImage", width=3, height=2, batch_size=2, color=0xFF8040)
    b.check("ImageInvert", image=with_alpha(b, "cat", 4, 3))
    b.check("ImageBatch", image1=three, image2=one)
    b.check("RepeatImageBatch", image=three, amount=2)
    b.check("RebatchImages", images=three, batch_size=2)
    for start, length in ((1, 1), (1, 9), (9, 2)):
        b.check("ImageFromBatch", image=three, batch_index=start, length=length)
    b.check("ImageCrop", image=three, width=9, height=2, x=3, y=40)
    for turn in TURNS:
        b.check("ImageRotate", image=three, rotation=turn)
    for flip in FLIPS:
        b.check("ImageFlip", image=three, flip_method=flip)
    big = b.source(image("elk", 12, 9))
    for left, top, right, bottom, fade in ((3, 0, 0, 2, 4), (0, 1, 2, 0, 3), (1, 1, 1, 1, 5)):
        sides = {"left": left, "top": top, "right": right, "bottom": bottom}
        b.check("ImagePadForOutpaint", 2, image=big, **sides, feathering=fade)
    pair = b.source(image("hen", 5, 4, 2))
    for direction, matches, gap, colour, other in (
        ("right", True, 0, "white", pair),
        ("down", True, 3, "red", one),
        ("left", False, 2, "white", with_alpha(b, "cat", 3, 8)),
        ("up", False, 1, "blue", one),
        ("right", True, 2, "green", None),
    ):
        b.check(
            "ImageStitch",
            image1=three,
            direction=direction,
            match_image_size=matches,
            spacing_width=gap,
            spacing_color=colour,
            **({"image2": other} if other else {}),
        )
    return b.case()


def filtering() -> Case:
    b = Builder()
    two, other = b.source(image("fox", 10, 7, 2)), with_alpha(b, "owl", 6, 8)
    for mode in ("normal", "multiply", "screen", "overlay", "soft_light", "difference"):
        b.check("ImageBlend", image1=two, image2=other, blend_factor=0.7, blend_mode=mode)
    b.check("ImageBlur", image=two, blur_radius=3, sigma=0.6)
    b.check("ImageBlur", image=other, blur_radius=5, sigma=2.0)
    b.check("ImageSharpen", image=two, sharpen_radius=2, sigma=0.4, alpha=0.15)
    b.check("ImageAddNoise", image=two, seed=2**63 + 5, strength=0.2)
    for name in ("erode", "dilate", "open", "close", "gradient", "bottom_hat", "top_hat"):
        b.check("Morphology", image=two, operation=name, kernel_size=4)
    b.check("Morphology", image=other, operation="erode", kernel_size=9)
    b.check("ImageRGBToYUV", 3, image=two)
    y, u, v = (b.source(image(name, 6, 4)) for name in "yuv")
    b.check("ImageYUVToRGB", Y=y, U=u, V=v)
    return b.case()


def edges() -> Case:
    b = Builder()
    blobs = b.step(
        "ImageScaleBy",
        image=b.source(image("fox", 14, 11, 2)),
        upscale_method="bicubic",
        scale_by=3.0,
    )
    for low, high in ((0.4, 0.8), (0.1, 0.7)):
        found = b.step("Canny", image=blobs, low_threshold=low, high_threshold=high)
        b.check("ImageToMask", image=found, channel="green")
    b.check("Canny", image=b.source(image("owl", 9, 7)), low_threshold=0.1, high_threshold=0.2)
    return b.case(tolerance=0)


def quantizing() -> Case:
    b = Builder()
    picture = b.source(image("fox", 19, 17))
    for colours, dither in (
        (1, "none"),
        (37, "none"),
        (256, "floyd-steinberg"),
        (5, "floyd-steinberg"),
        (7, "bayer-2"),
        (8, "bayer-4"),
        (16, "bayer-8"),
        (3, "bayer-16"),
    ):
        few = b.check("ImageQuantize", image=picture, colors=colours, dither=dither)
    b.check("ImageQuantize", image=few, colors=200, dither="bayer-4")
    # Over 65,536 colours, so that low bits are dropped.
    corner(
        b, b.step("ImageQuantize", image=b.source(image("owl", 270, 260)), colors=20, dither="none")
    )
    return b.case(tolerance=0)


def compositing() -> Case:
    b = Builder()
    under, over = b.source(image("fox", 7, 5, 3)), with_alpha(b, "owl", 4, 6)
    shares = b.source(mask("cat", 3, 5, 2))
    pair = {"destination": under, "source": over}
    b.check("ImageCompositeMasked", **pair, x=4, y=1, resize_source=False, mask=shares)
    b.check("ImageCompositeMasked", **pair, x=1, y=2, resize_source=True)
    b.check("ImageCompositeMasked", **pair, x=70, y=0, resize_source=False)
    b.check("JoinImageWithAlpha", image=under, alpha=shares)
    b.check("SplitImageWithAlpha", 2, image=over)
    b.check("SplitImageWithAlpha", 2, image=under)

    from comfy_extras.nodes_compositing import PorterDuffMode

    layers = {
        "source": b.source(image("hen", 4, 6, 2)),
        "source_alpha": shares,
        "destination": under,
        "destination_alpha": b.source(mask("elk", 7, 5, 3)),
    }
    for mode in PorterDuffMode:
        b.check("PorterDuffImageComposite", 2, **layers, mode=mode.name)
    return b.case(tolerance=1e-4)


def masks() -> Case:
    b = Builder()
    two, small = b.source(mask("fox", 13, 9, 2)), b.source(mask("owl", 6, 7))
    b.check("SolidMask", value=0.3, width=4, height=2)
    b.check("InvertMask", mask=two)
    b.check("ThresholdMask", mask=two, value=0.7)
    b.check("CropMask", mask=two, x=9, y=2, width=8, height=3)
    b.check("MaskToImage", mask=two)
    for channel in ("red", "blue", "alpha"):
        b.check("ImageToMask", image=with_alpha(b, "cat", 4, 3), channel=channel)
    spot = b.step(
        "ImageCompositeMasked",
        destination=b.source(image("hen", 6, 5)),
        source=b.step("EmptyImage", width=2, height=3, batch_size=1, color=0x30A0F1),
        x=3,
        y=1,
        resize_source=False,
    )
    b.check("ImageColorToMask", image=spot, color=0x30A0F1)
    for operation in ("multiply", "add", "subtract", "and", "or", "xor"):
        b.check("MaskComposite", destination=two, source=small, x=9, y=1, operation=operation)
    b.check("FeatherMask", mask=two, left=3, top=0, right=4, bottom=20)
    b.check("FeatherMask", mask=two, left=0, top=2, right=0, bottom=0)
    wide = b.source(mask("elk", 40, 9))
    for expand in (0, 1, -3, 7, -12):
        for tapered in (True, False):
            b.check("GrowMask", mask=wide, expand=expand, tapered_corners=tapered)
    b.step("MaskPreview", mask=two)
    return b.case()


def cropping() -> Case:
    b = Builder()
    picture = b.source(image("fox", 31, 22))
    blank = b.step("SolidMask", value=0.0, width=31, height=22)
    # Enlarged, at a corner, and shrunk from beyond the picture.
    for x, y, side, padding, batch in ((12, 6, 7, 2, 1), (26, 17, 5, 3, 2), (1, 2, 28, 4, 1)):
        patch = b.source(mask("owl", side, side))
        area = b.step("MaskComposite", destination=blank, source=patch, x=x, y=y, operation="add")
        size = {"width": 16, "height": 20}
        crop = b.check("InpaintCrop", 2, image=picture, mask=area, context_padding=padding, **size)
        fresh = b.source(image("cat", 16 * batch, 20 * batch, batch))
        b.check("InpaintStitch", stitch=[crop[0], 2], image=fresh, feather=padding - 1)
    return b.case()


def cases() -> dict[str, Case]:
    makers = (scaling, arranging, filtering, edges, quantizing, compositing, masks, cropping)
    return {make.__name__: make() for make in makers}


def rebatch_images(images: torch.Tensor, batch_size: int) -> Any:
    """ComfyUI's list of batches, as the one batch that Gesso keeps."""
    from comfy_extras.nodes_rebatch import ImageRebatch

    return (torch.cat(ImageRebatch.execute([images], [batch_size]).result[0]),)


def stand_ins(_models: Path) -> dict[str, NodeFunction]:
    return {
        "RebatchImages": rebatch_images,
        "InpaintCrop": crop_and_stitch.crop,
        "InpaintStitch": crop_and_stitch.stitch,
    }


EXTRAS = [
    f"nodes_{name}"
    for name in ("images", "post_processing", "compositing", "morphology", "canny", "mask")
]

if __name__ == "__main__":
    node_cases.main("image", cases, EXTRAS, stand_ins, version=comfyui.VERSION)
