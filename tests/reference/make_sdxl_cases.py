"""Writes golden/nodes/sdxl.*: SDXL, its refiner and their text nodes."""

from pathlib import Path
from typing import Any

import comfy_models
import node_cases
from node_cases import Case, NodeFunction, latent
from workflow import (
    CONTROL,
    DECODE_NODE,
    POSITIVE,
    SAMPLER_NODE,
    SAVE_NODE,
    Prompt,
    node,
    text_to_image,
)

LATENT = [(SAMPLER_NODE, 0)]


def drawn(model: str = "tiny-sdxl", **settings: Any) -> Prompt:
    prompt = text_to_image(model, **({"width": 72, "height": 40, "steps": 2} | settings))
    del prompt[SAVE_NODE]
    return prompt


def two_texts(model: str = "tiny-sdxl", **changes: Any) -> Prompt:
    sizes = {"width": 900, "height": 700, "crop_w": 16, "crop_h": 48}
    targets = {"target_width": 1100, "target_height": 500}
    texts = {"text_g": POSITIVE, "text_l": "(ink:1.2) " + "line " * 80}
    inputs = sizes | targets | texts | changes
    return drawn(model) | {"2": node("CLIPTextEncodeSDXL", clip=["1", 1], **inputs)}


def refined(score: float) -> Prompt:
    """The negative prompt takes its default score and size."""
    text = node(
        "CLIPTextEncodeSDXLRefiner",
        ascore=score,
        width=800,
        height=600,
        text=POSITIVE,
        clip=["1", 1],
    )
    return drawn("tiny-sdxl-refiner", denoise=0.7) | {"2": text, "4": latent("base", 9, 8)}


def from_folder(positive: str) -> Prompt:
    return drawn(positive=positive) | {
        "1": node("DiffusersLoader", model_path="tiny-sdxl-diffusers")
    }


def cases() -> dict[str, Case]:
    base, refiner = ["tiny-sdxl"], ["tiny-sdxl-refiner"]
    turbo: dict[str, Any] = {"steps": 1, "cfg": 1.0, "sampler_name": "euler_ancestral"}
    return {
        "text-to-image": Case(
            drawn(batch=2), [*LATENT, (DECODE_NODE, 0)], base, drawn(batch=2, positive=CONTROL)
        ),
        "turbo": Case(drawn(**turbo), LATENT, base, drawn(positive=CONTROL, **turbo)),
        "two-texts": Case(two_texts(), [*LATENT, ("2", 0)], base, two_texts(crop_h=16, crop_w=48)),
        "refiner": Case(refined(7.5), LATENT, refiner, refined(500)),
        "refiner-given-two-texts": Case(two_texts(refiner[0]), [("2", 0)], refiner),
        "folder": Case(
            from_folder(POSITIVE), LATENT, ["tiny-sdxl-diffusers"], from_folder(CONTROL)
        ),
    }


def stand_ins(models: Path) -> dict[str, NodeFunction]:
    return {"DiffusersLoader": lambda model_path: comfy_models.load_sdxl_folder(model_path, models)}


if __name__ == "__main__":
    node_cases.main("sdxl", cases, ["nodes_clip_sdxl"], stand_ins)
