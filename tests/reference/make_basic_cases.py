"""Writes golden/nodes/basic.*: text to image, image to image and loading a picture."""

from typing import Any

import node_cases
from node_cases import Case, image
from workflow import CONTROL, DECODE_NODE, SAMPLER_NODE, SAVE_NODE, Prompt, node, text_to_image


def drawn(model: str, **settings: Any) -> Prompt:
    prompt = text_to_image(model, **settings)
    prompt[SAVE_NODE] = node("PreviewImage", images=[DECODE_NODE, 0])
    return prompt


def redrawn(source: str) -> Prompt:
    return drawn("tiny-sd1", denoise=0.6) | {
        "4": node("VAEEncode", pixels=["9", 0], vae=["1", 2]),
        "9": image(source, 44, 35),
    }


def cases() -> dict[str, Case]:
    wires = [(SAMPLER_NODE, 0), (DECODE_NODE, 0)]
    size: dict[str, Any] = {"width": 40, "height": 32}
    return {
        "text-to-image": Case(
            drawn("tiny-sd1", **size),
            wires,
            ["tiny-sd1"],
            drawn("tiny-sd1", positive=CONTROL, **size),
        ),
        "image-to-image": Case(redrawn("fox"), wires, ["tiny-sd1"], redrawn("owl")),
        "load-image": Case({"1": node("LoadImage", image="alpha.png")}, [("1", 0), ("1", 1)]),
    }


if __name__ == "__main__":
    node_cases.main("basic", cases)
