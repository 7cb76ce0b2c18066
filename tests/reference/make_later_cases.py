"""Writes golden/nodes/later.*: image, mask and latent nodes as ComfyUI has them after 0.3.64.

Each stand-in makes the later result out of 0.3.64's nodes or from its definition.
"""

import functools
import math
from pathlib import Path
from typing import Any

import torch

import comfyui
import node_cases
from case_builder import Builder
from make_image_cases import EXTRAS, corner, with_alpha
from node_cases import Case, NodeFunction, image, latent, mask


def batches() -> Case:
    b = Builder()
    pictures = (
        b.source(image("fox", 7, 5, 2)),
        with_alpha(b, "owl", 4, 9),
        b.source(image("hen", 7, 5)),
    )
    sizes = (("fox", 6, 4, 2), ("owl", 3, 7, 1), ("hen", 6, 4, 1))
    sockets = (0, 2, 10)  # As texts, the last would come second.
    for node_type, stem, parts in (
        ("BatchImagesNode", "images.image", pictures),
        ("BatchMasksNode", "masks.mask", [b.source(mask(*size)) for size in sizes]),
        ("BatchLatentsNode", "latents.latent", [b.source(latent(*size)) for size in sizes]),
    ):
        b.check(node_type, **{f"{stem}{i}": part for i, part in zip(sockets, parts, strict=True)})
        b.check(node_type, **{f"{stem}0": parts[1]})
    three, latents = b.source(image("elk", 3, 2, 3)), b.source(latent("elk", 3, 2, 3))
    for start in (-1, -2, -9):
        b.check("ImageFromBatch", image=three, batch_index=start, length=2)
        b.check("LatentFromBatch", samples=latents, batch_index=start, length=2)
    return b.case()


def results() -> Case:
    b = Builder()
    odd = b.source(image("fox", 37, 29))
    for megapixels, steps in ((0.05, 64), (0.01, 8), (0.02, 1)):
        area = {"megapixels": megapixels, "resolution_steps": steps}
        corner(
            b, b.step("ImageScaleToTotalPixels", image=odd, upscale_method="bilinear", **area), 6
        )
    rgba, masks = with_alpha(b, "owl", 5, 4), b.source(mask("cat", 5, 4, 3))
    b.check("FeatherMask", mask=masks, left=2, top=0, right=3, bottom=20)
    b.check("JoinImageWithAlpha", image=b.source(image("hen", 5, 4, 2)), alpha=masks)
    b.check("ImageInvert", image=rgba)
    b.check("ImageAddNoise", image=rgba, seed=5, strength=0.3)
    other = with_alpha(b, "elk", 5, 4)
    b.check("ImageBlend", image1=rgba, image2=other, blend_factor=0.7, blend_mode="difference")
    layers = {
        "source": b.source(image("hen", 5, 4)),
        "source_alpha": b.source(mask("fox", 5, 4)),
        "destination": b.source(image("elk", 5, 4)),
        "destination_alpha": b.source(mask("owl", 5, 4)),
    }
    for mode in BLENDS:
        b.check("PorterDuffImageComposite", 2, **layers, mode=mode)
    for channel in ("green", "alpha"):
        b.check("LoadImageMask", image="frames.webp", channel=channel)
    return b.case()


BLENDS: dict[str, NodeFunction] = {
    "DARKEN": torch.minimum,
    "LIGHTEN": torch.maximum,
    "MULTIPLY": torch.mul,
    "OVERLAY": lambda s, d: torch.where(d <= 0.5, 2 * s * d, 1 - 2 * (1 - s) * (1 - d)),
}


def blend_layers(mode: str, **layers: torch.Tensor) -> Any:
    """The W3C's Compositing and Blending, section 10, in straight colours."""
    s, d = layers["source"], layers["destination"]
    sa, da = 1 - layers["source_alpha"][..., None], 1 - layers["destination_alpha"][..., None]
    opacity = sa + da * (1 - sa)
    colour = sa * (1 - da) * s + sa * da * BLENDS[mode](s, d) + (1 - sa) * da * d
    return colour / opacity, 1 - opacity[..., 0]


def stand_ins(_models: Path) -> dict[str, NodeFunction]:
    import nodes
    from comfy_extras import nodes_images, nodes_latent, nodes_mask, nodes_post_processing

    def join_images(**parts: torch.Tensor) -> Any:
        channels = max(part.shape[-1] for part in parts.values())
        padded = [
            torch.nn.functional.pad(part, (0, channels - part.shape[-1]), value=1)
            for part in parts.values()
        ]
        return (functools.reduce(lambda a, b: nodes.ImageBatch().batch(a, b)[0], padded),)

    def join_masks(**parts: torch.Tensor) -> Any:
        return (join_images(**{name: part[..., None] for name, part in parts.items()})[0][..., 0],)

    def join_latents(**parts: Any) -> Any:
        pair = nodes_latent.LatentBatch.execute
        return (functools.reduce(lambda a, b: pair(a, b).result[0], parts.values()),)

    def from_start(index: int, count: int) -> int:
        return max(index + count, 0) if index < 0 else index

    def take_images(image: torch.Tensor, batch_index: int, length: int) -> Any:
        start = from_start(batch_index, len(image))
        return nodes_images.ImageFromBatch().frombatch(image, start, length)

    def take_latents(samples: Any, batch_index: int, length: int) -> Any:
        start = from_start(batch_index, len(samples["samples"]))
        return nodes.LatentFromBatch().frombatch(samples, start, length)

    def to_area(
        image: torch.Tensor, upscale_method: str, megapixels: float, resolution_steps: int
    ) -> Any:
        factor = math.sqrt(megapixels * 2**20 / math.prod(image.shape[1:3]))
        height, width = (
            round(side * factor / resolution_steps) * resolution_steps for side in image.shape[1:3]
        )
        return nodes.ImageScale().upscale(image, upscale_method, width, height, "disabled")

    def feather(mask: torch.Tensor, left: int, top: int, right: int, bottom: int) -> Any:
        fade = nodes_mask.FeatherMask().feather
        near = fade(mask, left, top, 0, 0)[0]
        return (fade(near.flip(1, 2), right, bottom, 0, 0)[0].flip(1, 2),)

    def join_alpha(image: torch.Tensor, alpha: torch.Tensor) -> Any:
        items = torch.arange(max(len(image), len(alpha)))
        return (
            torch.cat([image[items % len(image)], 1 - alpha[items % len(alpha), ..., None]], -1),
        )

    def keeping_alpha(original: torch.Tensor, changed: torch.Tensor) -> Any:
        return (torch.cat([changed[..., :3], original[..., 3:]], -1),)

    def load_channel(image: str, channel: str) -> Any:
        pixels, transparency = nodes.LoadImage().load_image(image)
        return (transparency if channel == "alpha" else pixels[..., "rgb".index(channel[0])],)

    return {
        "BatchImagesNode": join_images,
        "BatchMasksNode": join_masks,
        "BatchLatentsNode": join_latents,
        "ImageFromBatch": take_images,
        "LatentFromBatch": take_latents,
        "ImageScaleToTotalPixels": to_area,
        "FeatherMask": feather,
        "JoinImageWithAlpha": join_alpha,
        "ImageInvert": lambda image: keeping_alpha(image, 1 - image),
        "ImageAddNoise": lambda image, **rest: keeping_alpha(
            image, nodes_images.ImageAddNoise().repeat(image, **rest)[0]
        ),
        "ImageBlend": lambda image1, **rest: keeping_alpha(
            image1, nodes_post_processing.Blend.execute(image1, **rest).result[0]
        ),
        "PorterDuffImageComposite": blend_layers,
        "LoadImageMask": load_channel,
    }


if __name__ == "__main__":
    node_cases.main(
        "later",
        lambda: {"batches": batches(), "results": results()},
        EXTRAS,
        stand_ins,
        version=comfyui.VERSION,
    )
