"""Writes golden/nodes/sdxl.*: SDXL, its refiner, their text nodes, FreeU and the lone loaders."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from safetensors.torch import load_file

import comfy_models
import manifest
import node_cases
from architectures import MODELS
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


def with_free_u(kind: str, **size: Any) -> Prompt:
    prompt = drawn(**size) | {"9": node(kind, model=["1", 0], b1=1.3, b2=1.5, s1=0.7, s2=0.2)}
    prompt[SAMPLER_NODE]["inputs"]["model"] = ["9", 0]
    return prompt


def write_parts_manifest() -> None:
    """The folder's UNet and text encoders as lone files."""
    folder = manifest.load("tiny-sdxl-diffusers")
    parts = {
        "diffusion_models/unet": "unet/diffusion_pytorch_model",
        "text_encoders/l": "text_encoder/model",
        "text_encoders/g": "text_encoder_2/model",
    }
    files = {
        f"{name}.safetensors": folder[f"diffusers/tiny-sdxl-diffusers/{part}.safetensors"]
        | {"metadata": {"gesso.clip_heads": "4"}}
        for name, part in parts.items()
    }
    manifest.save("tiny-sdxl-parts", files)


def from_parts(positive: str) -> Prompt:
    prompt = drawn(positive=positive) | {
        "1": node("UNETLoader", unet_name="unet.safetensors", weight_dtype="default"),
        "8": node(
            "DualCLIPLoader", clip_name1="g.safetensors", clip_name2="l.safetensors", type="sdxl"
        ),
        "9": node("CLIPLoader", clip_name="l.safetensors", type="stable_diffusion"),
        "10": node("CLIPTextEncode", text=positive, clip=["9", 0]),
    }
    for text in ("2", "3"):
        prompt[text]["inputs"]["clip"] = ["8", 0]
    del prompt[DECODE_NODE]
    return prompt


def cases() -> dict[str, Case]:
    write_parts_manifest()
    narrow = {"width": 24, "height": 64}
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
        "parts": Case(
            from_parts(POSITIVE), [*LATENT, ("10", 0)], ["tiny-sdxl-parts"], from_parts(CONTROL)
        ),
        "free-u": Case(
            with_free_u("FreeU", **narrow), LATENT, base, with_free_u("FreeU_V2", **narrow)
        ),
        "free-u-2": Case(
            with_free_u("FreeU_V2", batch=2), LATENT, base, with_free_u("FreeU", batch=2)
        ),
    }


def stand_ins(models: Path) -> dict[str, NodeFunction]:
    xl = MODELS["tiny-sdxl"]

    def unet(unet_name: str, **_: str) -> Any:
        state = load_file(models / "diffusion_models" / unet_name)
        return (comfy_models.load_unet(xl, comfy_models.from_diffusers_names(xl, state)),)

    def one_clip(clip_name: str, **_: str) -> Any:
        clip = comfy_models.empty_clip(replace(xl, family="sd1", second_clip=None))
        clip.load_sd(load_file(models / "text_encoders" / clip_name))
        return (clip,)

    def two_clips(clip_name1: str, clip_name2: str, **_: str) -> Any:
        clip = comfy_models.empty_clip(xl)
        clip.cond_stage_model.clip_g.load_sd(load_file(models / "text_encoders" / clip_name1))
        clip.cond_stage_model.clip_l.load_sd(load_file(models / "text_encoders" / clip_name2))
        return (clip,)

    return {
        "DiffusersLoader": lambda model_path: comfy_models.load_sdxl_folder(model_path, models),
        "UNETLoader": unet,
        "CLIPLoader": one_clip,
        "DualCLIPLoader": two_clips,
    }


if __name__ == "__main__":
    node_cases.main("sdxl", cases, ["nodes_clip_sdxl", "nodes_freelunch"], stand_ins)
