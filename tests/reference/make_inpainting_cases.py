"""Writes golden/nodes/inpainting.*: inpainting and editing models, and their nodes."""

from typing import Any

import node_cases
from node_cases import Case, image, mask
from workflow import CONTROL, SAMPLER_NODE, Prompt, node, text_to_image

LATENT = [(SAMPLER_NODE, 0)]
# A zero-terminal-SNR schedule starts at a sigma of 4,500, where floats are 5e-4 apart. A long first
# step from there leaves that much rounding, which is more than the tolerance.
DENOISE = 0.6


def drawn(model: str, **settings: Any) -> Prompt:
    prompt = text_to_image(model, **({"width": 72, "height": 40, "steps": 2} | settings))
    return {key: entry for key, entry in prompt.items() if int(key) <= int(SAMPLER_NODE)}


def sources(picture: str, batch: int = 1) -> Prompt:
    """A picture that needs cropping, and a mask of a few soft blots."""
    return {"8": image(picture, 75, 45, batch), "9": mask("blots", 5, 4)}


def wiped(model: str, grow: int) -> Prompt:
    encode = node(
        "VAEEncodeForInpaint", pixels=["8", 0], vae=["1", 2], mask=["9", 0], grow_mask_by=grow
    )
    return drawn(model, denoise=DENOISE) | sources("fox") | {"4": encode}


def conditioned(prompt: Prompt, kind: str, *, own_latent: bool = True, **inputs: Any) -> Prompt:
    sampler = prompt[SAMPLER_NODE]["inputs"]
    prompt["7"] = node(
        kind, positive=["2", 0], negative=["3", 0], vae=["1", 2], pixels=["8", 0], **inputs
    )
    sampler |= {"positive": ["7", 0], "negative": ["7", 1]}
    if own_latent:
        sampler["latent_image"] = ["7", 2]
    return prompt


def inpainted(model: str, *, noise_mask: bool) -> Prompt:
    prompt = drawn(model, denoise=DENOISE) | sources("fox", 2)
    return conditioned(prompt, "InpaintModelConditioning", mask=["9", 0], noise_mask=noise_mask)


def edited(model: str, picture: str, pictures: int = 1, **latent: Any) -> Prompt:
    prompt = drawn(model, **latent) | {"8": image(picture, 75, 45, pictures)}
    return conditioned(prompt, "InstructPixToPixConditioning", own_latent=not latent)


def cases() -> dict[str, Case]:
    result = {}
    for model, grow in (("tiny-sd1", 6), ("tiny-sd1-inpaint", 9), ("tiny-sdxl-inpaint", 0)):
        wires = [*LATENT, ("4", 0)]
        result[f"wiped-{model}"] = Case(wiped(model, grow), wires, [model], wiped(model, 20))
    for model, held in (("tiny-sd1-inpaint", True), ("tiny-sdxl-inpaint", False)):
        result[f"conditioned-{model}"] = Case(
            inpainted(model, noise_mask=held),
            LATENT,
            [model],
            inpainted(model, noise_mask=not held),
        )
    for model in ("tiny-sd1-edit", "tiny-sdxl-edit"):
        result[f"edited-{model}"] = Case(
            edited(model, "fox"), LATENT, [model], edited(model, "owl")
        )
    model = "tiny-sd1-edit"
    for pictures, batch in ((2, 3), (4, 3)):
        fox, owl = (edited(model, each, pictures, width=32, batch=batch) for each in ("fox", "owl"))
        result[f"{pictures}-pictures-for-{batch}"] = Case(fox, LATENT, [model], owl)
    for model in ("tiny-sd1-inpaint", "tiny-sd1-edit"):
        result[f"no-picture-{model}"] = Case(
            drawn(model), LATENT, [model], drawn(model, positive=CONTROL)
        )
    return result


if __name__ == "__main__":
    node_cases.main("inpainting", cases, ["nodes_ip2p"])
