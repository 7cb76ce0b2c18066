"""Writes golden/nodes/control.* and the manifests of control_models.py."""

from pathlib import Path
from typing import Any

import control_models
import node_cases
from node_cases import Case, NodeFunction, image
from workflow import SAMPLER_NODE, Prompt, node, text_to_image

LATENT = [(SAMPLER_NODE, 0)]


def drawn(model: str, **settings: Any) -> Prompt:
    """At a size that halving rounds up."""
    prompt = text_to_image(model, **({"width": 72, "height": 40, "steps": 2} | settings))
    return {key: entry for key, entry in prompt.items() if int(key) <= int(SAMPLER_NODE)}


def steered(
    prompt: Prompt, control: str, strength: float = 0.8, hints: int = 1, **span: float
) -> Prompt:
    """With the simple node, or the advanced one if there is a span."""
    loader, hint, apply = (str(len(prompt) + 10 + i) for i in range(3))
    sampler = prompt[SAMPLER_NODE]["inputs"]
    inputs = {"control_net": [loader, 0], "image": [hint, 0], "strength": strength}
    if span:
        sides = {side: sampler[side] for side in ("positive", "negative")}
        applied = node("ControlNetApplyAdvanced", **sides, **inputs, **span)
        links = {"positive": [apply, 0], "negative": [apply, 1]}
    else:
        applied = node("ControlNetApply", conditioning=sampler["positive"], **inputs)
        links = {"positive": [apply, 0]}
    return prompt | {
        loader: node("ControlNetLoader", control_net_name=f"{control}.safetensors"),
        hint: image(f"hint {hint}", 50, 45, hints),
        apply: applied,
        SAMPLER_NODE: node("KSampler", **(sampler | links)),
    }


def plain_case(model: str, control: str, hints: int = 1, **settings: Any) -> Case:
    """The control is the same graph at a strength of 0."""
    prompt, off = (steered(drawn(model, **settings), control, each, hints) for each in (0.8, 0))
    return Case(prompt, LATENT, [model, control], off)


def several(start: float) -> Prompt:
    prompt = steered(
        drawn("tiny-sd1", steps=5), "tiny-control-sd1", start_percent=start, end_percent=1.0
    )
    prompt = steered(prompt, "tiny-adapter", 0.5, start_percent=0.0, end_percent=0.3)
    return steered(prompt, "tiny-control-sd1", 0.3, start_percent=0.1, end_percent=0.6)


def positive_only() -> Prompt:
    prompt = steered(drawn("tiny-sd1"), "tiny-control-sd1", start_percent=0.0, end_percent=1.0)
    prompt[SAMPLER_NODE]["inputs"]["negative"] = ["3", 0]
    return prompt


def in_area(strength: float) -> Prompt:
    prompt = drawn("tiny-sd1", width=96, height=80)
    area = {"width": 64, "height": 64, "x": 24, "y": 8, "strength": 1.0}
    prompt["6"] = node("ConditioningSetArea", conditioning=["2", 0], **area)
    prompt[SAMPLER_NODE]["inputs"]["positive"] = ["6", 0]
    return steered(prompt, "tiny-control-sd1", strength)


def difference(control: str) -> Prompt:
    loader = node("DiffControlNetLoader", model=["1", 0], control_net_name=f"{control}.safetensors")
    return steered(drawn("tiny-sd1"), control, 0.3) | {"15": loader}


def union(kind: str) -> Prompt:
    prompt = steered(drawn("tiny-sdxl"), "tiny-control-sdxl-union")
    return prompt | {
        "9": prompt["15"],
        "15": node("SetUnionControlNetType", control_net=["9", 0], type=kind),
    }


def seen(name: str, crop: str, vision: str = "tiny-vision", batch: int = 1) -> Prompt:
    return {
        f"{name}1": node("CLIPVisionLoader", clip_name=f"{vision}.safetensors"),
        f"{name}2": image(name, 61, 37, batch),
        name: node(
            "CLIPVisionEncode", clip_vision=[f"{name}1", 0], image=[f"{name}2", 0], crop=crop
        ),
    }


def revised(strengths: list[float], noise: float) -> Prompt:
    prompt = drawn("tiny-sdxl")
    sampler = prompt[SAMPLER_NODE]["inputs"]
    for index, strength in enumerate(strengths):
        name = f"{index + 2}0"
        prompt |= seen(name, "center", batch=index + 1)
        prompt[f"{name}3"] = node(
            "unCLIPConditioning",
            conditioning=sampler["positive"],
            clip_vision_output=[name, 0],
            strength=strength,
            noise_augmentation=noise,
        )
        sampler["positive"] = [f"{name}3", 0]
    return prompt


def cases() -> dict[str, Case]:
    control_models.write_manifests()
    sd1 = ["tiny-sd1", "tiny-control-sd1"]
    xl_union = ["tiny-sdxl", "tiny-control-sdxl-union"]
    revision = ["tiny-sdxl", "tiny-vision"]
    added = "tiny-control-sd1-difference"
    open_clip = "tiny-vision-open-clip"
    return {
        "sd1": plain_case("tiny-sd1", "tiny-control-sd1"),
        "sd2-shuffle": plain_case("tiny-sd2", "tiny-control-sd2_shuffle"),
        "sdxl-small": plain_case("tiny-sdxl", "tiny-control-sdxl-small"),
        "control-lora": plain_case("tiny-sdxl", "tiny-control-lora"),
        "inpainting-model": plain_case("tiny-sd1-inpaint", "tiny-control-sd1"),
        "two-hints-for-three": plain_case("tiny-sd1", "tiny-control-sd1", hints=2, batch=3),
        "several": Case(several(0.2), LATENT, [*sd1, "tiny-adapter"], several(0.0)),
        "positive-only": Case(positive_only(), LATENT, sd1, steered(drawn("tiny-sd1"), sd1[1])),
        "in-an-area": Case(in_area(0.8), LATENT, sd1, in_area(0)),
        "difference": Case(difference(added), LATENT, [*sd1, added], difference(sd1[1])),
        "union-auto": Case(union("auto"), LATENT, xl_union, drawn("tiny-sdxl")),
        "union-depth": Case(union("depth"), LATENT, xl_union, union("normal")),
        "adapter": plain_case("tiny-sd1", "tiny-adapter", hints=2, batch=2),
        "adapter-strided": plain_case("tiny-sd1", "tiny-adapter-strided"),
        "adapter-light": plain_case("tiny-sd1", "tiny-adapter-light"),
        "adapter-xl": plain_case("tiny-sdxl", "tiny-adapter-xl"),
        "vision": Case(
            seen("1", "center", batch=3), [("1", 0)], revision[1:], seen("1", "none", batch=3)
        ),
        "vision-open-clip": Case(
            seen("1", "none", open_clip), [("1", 0)], [open_clip], seen("1", "center", open_clip)
        ),
        "revision": Case(revised([4], 0.4), LATENT, revision, revised([4], 0.9)),
        "revision-of-three": Case(revised([3, -2], 0), LATENT, revision, revised([3, 0], 0)),
    }


def stand_ins(models: Path) -> dict[str, NodeFunction]:
    from comfy import model_base
    from comfy.ldm.modules.encoders.noise_aug_modules import CLIPEmbeddingNoiseAugmentation

    # ComfyUI takes the pooled prompt to be 1280 wide.
    width = control_models.VISION["projection_dim"]
    schedule = {"timesteps": 1000, "beta_schedule": "squaredcos_cap_v2"}
    augmentor = CLIPEmbeddingNoiseAugmentation(noise_schedule_config=schedule, timestep_dim=width)
    full_size = model_base.sdxl_pooled
    model_base.sdxl_pooled = lambda arguments, _: full_size(arguments, augmentor)[:, :width]
    return control_models.stand_ins(models)


if __name__ == "__main__":
    node_cases.main("control", cases, ["nodes_controlnet"], stand_ins)
