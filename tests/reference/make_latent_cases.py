"""Writes golden/nodes/latent.*: the nodes that resize, combine and batch latents."""

from pathlib import Path
from typing import Any

import torch

import node_cases
from case_builder import Builder
from make_image_cases import FLIPS, TURNS
from node_cases import Case, NodeFunction, latent, mask


def scaling() -> Case:
    b = Builder()
    two = b.source(latent("fox", 7, 10, 2))
    for method in ("nearest-exact", "bilinear", "area", "bicubic", "bislerp"):
        both = {"samples": two, "upscale_method": method}
        b.check("LatentUpscale", **both, width=100, height=64, crop="center")
        b.check("LatentUpscaleBy", **both, scale_by=1.5)
    bislerp = {"upscale_method": "bislerp", "crop": "disabled"}
    for width, height in ((0, 0), (0, 104), (8, 0)):
        b.check("LatentUpscale", samples=two, width=width, height=height, **bislerp)
    # Cells that are zero, equal and opposite.
    cell = b.source(latent("owl", 1, 2))
    row = cell
    for factor in (-1.0, 0.0, 2.0, 1.0):
        other = b.step("LatentMultiply", samples=cell, multiplier=factor)
        row = b.step("LatentConcat", samples1=row, samples2=other, dim="x")
    b.check("LatentUpscaleBy", samples=row, upscale_method="bislerp", scale_by=2.6)
    return b.case(tolerance=1e-4)


def arranging() -> Case:
    b = Builder()
    three, large = b.source(latent("fox", 5, 3, 3)), b.source(latent("owl", 12, 11))
    for turn in TURNS:
        b.check("LatentRotate", samples=three, rotation=turn)
    for flip in FLIPS:
        b.check("LatentFlip", samples=three, flip_method=flip)
    b.check("LatentCrop", samples=large, width=72, height=512, x=17, y=400)
    for dim, index, amount in (("x", 1, 2), ("y", -2, 5), ("t", 9, 2), ("x", -9, 2)):
        b.check("LatentCut", samples=three, dim=dim, index=index, amount=amount)
    pair = b.source(latent("cat", 5, 3, 2))
    for dim in ("x", "-x", "y", "-y", "t", "-t"):
        b.check("LatentConcat", samples1=three, samples2=pair, dim=dim)
    b.check("LatentBatch", samples1=three, samples2=large)
    b.check("LatentFromBatch", samples=three, batch_index=1, length=5)
    b.check("RepeatLatentBatch", samples=pair, amount=2)
    b.check("LatentBatchSeedBehavior", samples=pair, seed_behavior="fixed")
    b.check("RebatchLatents", latents=three, batch_size=2)
    return b.case()


def combining() -> Case:
    b = Builder()
    two, small = b.source(latent("fox", 9, 7, 2)), b.source(latent("owl", 4, 5))
    pair = {"samples1": two, "samples2": small}
    b.check("LatentAdd", **pair)
    b.check("LatentSubtract", **pair)
    b.check("LatentBlend", **pair, blend_factor=0.3)
    b.check("LatentBlend", samples1=small, samples2=two, blend_factor=0.3)
    blank = b.check("LatentMultiply", samples=small, multiplier=-1.5)
    blank = b.step("LatentSubtract", samples1=blank, samples2=blank)
    for other in (two, blank):
        b.check("LatentInterpolate", samples1=small, samples2=other, ratio=0.35)
    for x, y, feather in ((48, 24, 0), (8, 0, 16), (56, 8, 24), (16, 8, 56)):
        b.check("LatentComposite", samples_to=two, samples_from=small, x=x, y=y, feather=feather)
    layers = {"destination": two, "source": small}
    shares = b.source(mask("cat", 20, 17))
    b.check("LatentCompositeMasked", **layers, x=52, y=8, resize_source=False, mask=shares)
    b.check("LatentCompositeMasked", **layers, x=8, y=16, resize_source=True)
    return b.case()


def sampling() -> Case:
    """A latent's mask and its draws of noise show only in what a sampler makes of it."""

    def build(start: int) -> Builder:
        b = Builder()
        model = b.step("CheckpointLoaderSimple", ckpt_name="tiny-sd1.safetensors")
        prompt = b.step("CLIPTextEncode", clip=[model[0], 1], text="a fox")
        five, masks = b.source(latent("fox", 4, 4, 5)), b.source(mask("owl", 9, 9, 3))
        five = b.step("SetLatentNoiseMask", samples=five, mask=masks)
        two = b.step("LatentFromBatch", samples=five, batch_index=start, length=2)
        for samples in (
            b.step("RepeatLatentBatch", samples=two, amount=2),
            b.step("LatentBatchSeedBehavior", samples=two, seed_behavior="fixed"),
            b.step("LatentBatch", samples1=two, samples2=five),
        ):
            b.check(
                "KSampler",
                model=model,
                seed=7,
                steps=1,
                cfg=1.0,
                sampler_name="euler",
                scheduler="normal",
                positive=prompt,
                negative=prompt,
                latent_image=samples,
                denoise=0.7,
            )
        return b

    return build(2).case("tiny-sd1", control=build(1).prompt, tolerance=1e-4)


def cases() -> dict[str, Case]:
    return {make.__name__: make() for make in (scaling, arranging, combining, sampling)}


def rebatch_latents(latents: dict[str, Any], batch_size: int) -> Any:
    """ComfyUI's list of batches, as the one batch that Gesso keeps."""
    from comfy_extras.nodes_rebatch import LatentRebatch

    batches = LatentRebatch.execute([latents], [batch_size]).result[0]
    return ({"samples": torch.cat([batch["samples"] for batch in batches])},)


def stand_ins(_models: Path) -> dict[str, NodeFunction]:
    return {"RebatchLatents": rebatch_latents}


EXTRAS = ["nodes_latent", "nodes_mask"]

if __name__ == "__main__":
    node_cases.main("latent", cases, EXTRAS, stand_ins)
