"""Writes golden/nodes/prompt.* and the tiny-embeddings manifest: clip skip, embeddings, A1111."""

from pathlib import Path
from typing import Any

import a1111_prompts
import comfyui
import manifest
import node_cases
from node_cases import Case, NodeFunction
from workflow import SAMPLER_NODE, Prompt, node, text_to_image

EMBEDDINGS = {
    "sketchy": {"emb_params": [3, 32]},
    "sketchy_2": {"string_to_param.*": [9, 32]},
    "single": {"<single>": [32]},
    "bundle": {
        "bundle_emb.a.string_to_param.*": [2, 32],
        "bundle_emb.b.string_to_param.*": [1, 32],
    },
    "xl/pair": {"clip_g": [2, 48], "clip_l": [2, 32]},
    "wide": {"emb_params": [2, 40]},
}


def write_embeddings_manifest() -> None:
    files: manifest.Files = {
        f"embeddings/{name}.safetensors": {
            "metadata": {},
            "tensors": {key: ["F32", shape, 0.5, 0.0] for key, shape in tensors.items()},
        }
        for name, tensors in EMBEDDINGS.items()
    }
    manifest.save("tiny-embeddings", files)


def encoded(model: str, text: str, layer: int | None = None, **inputs: Any) -> Prompt:
    prompt = {"1": node("CheckpointLoaderSimple", ckpt_name=f"{model}.safetensors")}
    if layer:
        prompt["3"] = node("CLIPSetLastLayer", clip=["1", 1], stop_at_clip_layer=layer)
    clip = ["3", 0] if layer else ["1", 1]
    return prompt | {"2": node("CLIPTextEncode", text=text, clip=clip, **inputs)}


def skipped(model: str, layer: int) -> Case:
    text = "a (red:1.2) fox"
    return Case(encoded(model, text, layer), [("2", 0)], [model], encoded(model, text))


def embedded(model: str, text: str, without: str) -> Case:
    return Case(
        encoded(model, text), [("2", 0)], [model, "tiny-embeddings"], encoded(model, without)
    )


def a1111(text: str, model: str = "tiny-sd1", *, control: bool = True) -> Case:
    """ComfyUI's reading is the control, where it has as many chunks."""
    return Case(
        encoded(model, text, syntax="a1111"),
        [("2", 0)],
        [model, "tiny-embeddings"],
        encoded(model, text) if control else None,
    )


def empty_negative(syntax: str) -> Prompt:
    prompt = text_to_image("tiny-sdxl", negative="", steps=2)
    prompt["3"]["inputs"]["syntax"] = syntax
    return {key: entry for key, entry in prompt.items() if int(key) <= int(SAMPLER_NODE)}


def cases() -> dict[str, Case]:
    write_embeddings_manifest()
    fox = "fox "
    return {
        "skip-sd1": skipped("tiny-sd1", -2),
        "skip-sd2": skipped("tiny-sd2", -1),
        "skip-sdxl": skipped("tiny-sdxl", -1),
        "skip-past-the-first": skipped("tiny-sdxl", -9),
        "embeddings": embedded(
            "tiny-sd1",
            "a embedding:sketchy, (embedding:single.safetensors:1.3) embedding:gone fox "
            "embedding:bundle embedding:sketchy embedding:wide (in snow)",
            "a fox",
        ),
        "embedding-across-chunks": embedded(
            "tiny-sd1",
            fox * 70 + "embedding:sketchy_2 " + fox * 69 + "embedding:sketchy",
            fox * 151,
        ),
        "embeddings-sdxl": embedded(
            "tiny-sdxl", "embedding:pair fox, embedding:sketchy (red:1.4) embedding:xl/pair", "fox"
        ),
        "a1111-emphasis": a1111(
            r"((fox:1.2)) ((owl:1.2):0.5) [cat] \(a\) \[b\] c\\d \e (un)(done) x:1.5) ] ( : +.7 ) "
            "a: ([(deep]) (left [open"
        ),
        "a1111-break": a1111("a fox BREAK BREAK owl, BREAKFAST (a BREAK b) BREAK", control=False),
        "a1111-commas": a1111(
            fox * 55 + ", (" + "owl " * 21 + ") " + fox * 33 + ", " + "cat " * 95 + ", dog",
            control=False,
        ),
        "a1111-embeddings": a1111(
            "Sketchy, (sketchy_2:1.2) wide " + fox * 55 + "sketchy_2 pair", control=False
        ),
        "a1111-sdxl": a1111("((pair:1.2)), sketchy [fox]", "tiny-sdxl"),
        "a1111-empty-negative": Case(
            empty_negative("a1111"), [(SAMPLER_NODE, 0)], ["tiny-sdxl"], empty_negative("comfy")
        ),
    }


def stand_ins(models: Path) -> dict[str, NodeFunction]:
    from nodes import CLIPTextEncode

    def encode(text: str, clip: Any, syntax: str = "comfy") -> Any:
        if syntax == "comfy":
            return CLIPTextEncode().encode(clip, text)
        return (a1111_prompts.encode(clip, text, models / "embeddings"),)

    return {"CLIPTextEncode": encode}


if __name__ == "__main__":
    node_cases.main("prompt", cases, stand_ins=stand_ins, version=comfyui.VERSION)
