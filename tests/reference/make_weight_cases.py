"""Writes golden/nodes/weights.*, and the manifest of the LoRAs that its cases use."""

import functools
import math
import re
from pathlib import Path
from typing import Any

import torch

import architectures
import comfy_models
import manifest
import node_cases
from node_cases import Case, NodeFunction, latent
from workflow import POSITIVE, Prompt, node

Shape = list[int]
Tensors = dict[str, list[Any]]
UNET = "model.diffusion_model."


def spec(shape: Shape, scale: float, offset: float = 0, dtype: str = "F16") -> list[Any]:
    return [dtype, shape, scale, offset]


def constant(value: float) -> list[Any]:
    return spec([], 0, value, "F32")


def low_rank(shape: Shape, rank: int, alpha: float | None) -> Tensors:
    ones = [1] * (len(shape) - 2)
    tensors = {
        "lora_up.weight": spec([shape[0], rank, *ones], 0.3),
        "lora_down.weight": spec([rank, *shape[1:]], round(math.prod(shape[1:]) ** -0.5, 3)),
    }
    return tensors | ({} if alpha is None else {"alpha": constant(alpha)})


def with_mid(shape: Shape) -> Tensors:
    """A Tucker LoCon for 3x3 convolutions, and a plain one for the rest."""
    if shape[2:] != [3, 3]:
        return low_rank(shape, 3, 2)
    return low_rank([*shape[:2], 1, 1], 3, 2) | {"lora_mid.weight": spec([3, 3, 3, 3], 0.3)}


def hadamard(shape: Shape, tucker: bool) -> Tensors:
    tensors = {"alpha": constant(2)}
    for half in "12":
        if tucker and shape[2:] == [3, 3]:
            tensors[f"hada_t{half}"] = spec([3, 3, 3, 3], 0.5)
            up, down = [3, shape[0]], [3, shape[1]]
        else:
            up, down = [shape[0], 3], [3, math.prod(shape[1:])]
        tensors |= {f"hada_w{half}_a": spec(up, 0.5), f"hada_w{half}_b": spec(down, 0.5)}
    return tensors


def kronecker(shape: Shape, form: int) -> Tensors:
    """Both factors whole, both products, or the second a Tucker product."""
    rows, columns = shape[0] // 4, shape[1] // 2
    tensors = {"alpha": constant(1.5)}
    if form == 0:
        return tensors | {
            "lokr_w1": spec([4, 2], 0.5),
            "lokr_w2": spec([rows, columns, *shape[2:]], 0.1),
        }
    if form == 1 or shape[2:] != [3, 3]:
        return tensors | {
            "lokr_w1_a": spec([4, 2], 1),
            "lokr_w1_b": spec([2, 2], 1),
            "lokr_w2_a": spec([rows, 3], 0.5),
            "lokr_w2_b": spec([3, columns * math.prod(shape[2:])], 0.3),
        }
    return tensors | {
        "lokr_w1": spec([4, 2], 0.5),
        "lokr_t2": spec([3, 3, 3, 3], 0.5),
        "lokr_w2_a": spec([3, rows], 0.5),
        "lokr_w2_b": spec([3, columns], 0.5),
    }


def magnitudes(shape: Shape, by_row: bool) -> Tensors:
    ones = [1] * (len(shape) - 2)
    return {"dora_scale": spec([shape[0], 1, *ones] if by_row else [1, shape[1], *ones], 0.2, 1)}


def tensors_of(name: str) -> Tensors:
    (file,) = manifest.load(name).values()
    tensors: Tensors = file["tensors"]
    return tensors


def unet_layers(model: str, pattern: str) -> dict[str, Shape]:
    return {
        name.removeprefix(UNET).removesuffix(".weight"): entry[1]
        for name, entry in tensors_of(model).items()
        if name.startswith(UNET) and name.endswith(".weight") and re.search(pattern, name)
    }


def in_diffusers_naming(model: str, layers: dict[str, Shape]) -> dict[str, Shape]:
    from comfy.utils import unet_to_diffusers

    names = unet_to_diffusers(architectures.comfy_unet_config(architectures.MODELS[model]))
    return {
        theirs.removesuffix(".weight"): layers[ours.removesuffix(".weight")]
        for theirs, ours in sorted(names.items())
        if ours.removesuffix(".weight") in layers
    }


def text_layers(width: int, layer: int) -> dict[str, Shape]:
    shapes = {f"self_attn.{name}_proj": [width, width] for name in ("q", "v", "out")}
    shapes["mlp.fc1"] = [4 * width, width]
    return {f"text_model.encoder.layers.{layer}.{name}": shape for name, shape in shapes.items()}


def kohya(prefix: str, layers: dict[str, Shape], make: Any) -> Tensors:
    return {
        f"{prefix}_{name.replace('.', '_')}.{role}": entry
        for index, (name, shape) in enumerate(layers.items())
        for role, entry in make(shape, index).items()
    }


def loras() -> dict[str, Tensors]:
    matrices = r"(to_[qv]|to_out\.0|proj_in|net\.2)\.weight"
    convolutions = r"(in_layers\.2|skip_connection|emb_layers\.1|\.op|\.conv)\.weight"
    attention = unet_layers("tiny-sd1", rf"(input_blocks\.1|output_blocks\.8)\..*{matrices}")
    resnets = unet_layers(
        "tiny-sd1", rf"(input_blocks\.[34]|middle_block\.2|output_blocks\.[25]).*{convolutions}"
    )
    both = unet_layers("tiny-sd1", rf"input_blocks\.[34]\..*({matrices}|{convolutions})")
    text = text_layers(architectures.MODELS["tiny-sd1"].clip.width, 0)

    small, large = architectures.MODELS["tiny-sdxl"].clips
    projection = {"text_projection": [large.width, large.width]}

    def plain(shape: Shape, index: int) -> Tensors:
        return low_rank(shape, *[(4, 1), (8, 16), (2, None)][index % 3])

    def everywhere(make: Any) -> Tensors:
        return kohya("lora_unet", both, make) | kohya("lora_te", text, make)

    def dora(shape: Shape, index: int) -> Tensors:
        change = [with_mid(shape), hadamard(shape, False), kronecker(shape, 1)][index % 3]
        return change | magnitudes(shape, index % 2 == 0)

    def difference(shape: Shape, _index: int) -> Tensors:
        if len(shape) == 1:
            return {"w_norm": spec(shape, 0.3), "b_norm": spec(shape, 0.3)}
        return {"diff": spec(shape, 0.03), "diff_b": spec(shape[:1], 0.3)}

    def old_diffusers(name: str) -> str:
        return "unet." + name.replace(".to_", ".processor.to_").removesuffix(".0")

    processors = in_diffusers_naming(
        "tiny-sd1", {k: v for k, v in attention.items() if ".to_" in k}
    )
    return {
        "kohya": kohya("lora_unet", in_diffusers_naming("tiny-sd1", attention), plain)
        | kohya("lora_te", text, plain),
        "diffusers": {
            f"{old_diffusers(name)}_lora.{way}.weight": low_rank(shape, 4, None)[
                f"lora_{way}.weight"
            ]
            for name, shape in processors.items()
            for way in ("up", "down")
        }
        | {
            f"text_encoder.{name}.lora_{letter}.weight": low_rank(shape, 4, None)[
                f"lora_{way}.weight"
            ]
            for name, shape in text.items()
            for letter, way in (("B", "up"), ("A", "down"))
        },
        "locon": kohya(
            "lora_unet",
            in_diffusers_naming("tiny-sd1", resnets),
            lambda shape, index: with_mid(shape) if index % 2 else plain(shape, index),
        ),
        "loha": everywhere(lambda shape, index: hadamard(shape, index % 2 == 0)),
        "lokr": everywhere(lambda shape, index: kronecker(shape, index % 3)),
        "dora": everywhere(dora),
        "diff": kohya("lora_unet", unet_layers("tiny-sd1", r"input_blocks\.1\.0\."), difference),
        "sd2": kohya("lora_unet", unet_layers("tiny-sd2", rf"input_blocks\.1\..*{matrices}"), plain)
        | kohya("lora_te", text_layers(48, 0), plain)
        | kohya("lora_te", text_layers(48, 1), dora),
        "sdxl": kohya(
            "lora_unet",
            unet_layers("tiny-sdxl", rf"(input_blocks\.3\..*{matrices}|label_emb)"),
            plain,
        )
        | kohya("lora_te1", text_layers(small.width, 0), plain)
        | kohya("lora_te2", text_layers(large.width, 0) | projection, plain),
    }


def write_loras() -> None:
    files = {
        f"loras/{name}.safetensors": {"metadata": {}, "tensors": tensors}
        for name, tensors in loras().items()
    }
    manifest.save("tiny-loras", files)


def drawn(model: list[Any], clip: list[Any], nodes: Prompt) -> Prompt:
    return nodes | {
        "text": node("CLIPTextEncode", text=POSITIVE, clip=clip),
        "start": latent("start", 7, 6),
        "sampler": node(
            "KSampler",
            model=model,
            positive=["text", 0],
            negative=["text", 0],
            latent_image=["start", 0],
            seed=1,
            steps=1,
            cfg=1.0,
            sampler_name="euler",
            scheduler="normal",
            denoise=0.7,
        ),
    }


def checkpoint(name: str) -> dict[str, Any]:
    return node("CheckpointLoaderSimple", ckpt_name=f"{name}.safetensors")


def lora(name: str, source: str, model: float = 0.8, clip: float = 0.6) -> dict[str, Any]:
    return node(
        "LoraLoader",
        model=[source, 0],
        clip=[source, 1],
        lora_name=f"{name}.safetensors",
        strength_model=model,
        strength_clip=clip,
    )


def case(
    nodes: Prompt, model: str, clip: list[Any], models: tuple[str, ...] = ("tiny-sd1",)
) -> Case:
    """Node 1 loads the first of `models`, which by itself is the control."""
    loader = {"1": checkpoint(models[0])}
    return Case(
        drawn([model, 0], clip, loader | nodes),
        [("sampler", 0), ("text", 0)],
        [*models, "tiny-loras"],
        drawn(["1", 0], ["1", 1], loader),
    )


def lora_cases() -> dict[str, Case]:
    cases = {
        name: case({"2": lora(name, "1")}, "2", ["2", 1])
        for name in ("kohya", "diffusers", "locon", "loha", "lokr", "dora", "diff")
    }
    stack = {
        "2": lora("locon", "1", -0.5),
        "3": lora("dora", "2", 1, 1),
        "4": lora("dora", "3", 0.3, 0),
        "5": node(
            "LoraLoaderModelOnly", model=["4", 0], lora_name="kohya.safetensors", strength_model=1.2
        ),
    }
    return cases | {
        "stack": case(stack, "5", ["4", 1]),
        "open-clip": case({"2": lora("sd2", "1")}, "2", ["2", 1], ("tiny-sd2",)),
        "sdxl": case({"2": lora("sdxl", "1")}, "2", ["2", 1], ("tiny-sdxl",)),
    }


def block_ratios(count: int, ending: str) -> dict[str, float]:
    several = [("input_blocks", count), ("middle_block", 3), ("output_blocks", count)]
    blocks = [f"{name}.{i}{ending}" for name, number in several for i in range(number)]
    names = ["time_embed.", "label_emb.", *blocks, "out."]
    return {name: (3 + 7 * index) % 11 / 10 for index, name in enumerate(names)}


def merge_cases() -> dict[str, Case]:
    def models(kind: str, first: str, second: str, **amounts: float) -> dict[str, Any]:
        return node(f"ModelMerge{kind}", model1=[first, 0], model2=[second, 0], **amounts)

    def clips(kind: str, first: list[Any], second: list[Any], **amounts: float) -> dict[str, Any]:
        return node(f"CLIPMerge{kind}", clip1=first, clip2=second, **amounts)

    # Seeded models are alike, so "b" is one that is scaled in every tensor.
    other = {
        "a": lora("loha", "1"),
        "2": models("Subtract", "1", "a", multiplier=3),
        "o": lora("kohya", "1", 2, 2),
    }
    other["b"] = models("Simple", "o", "2", ratio=0.7)
    simple = {
        "3": models("Simple", "a", "b", ratio=0.3),
        "4": clips("Simple", ["a", 1], ["o", 1], ratio=0.4),
    }
    difference = {
        "3": models("Add", "2", "o"),
        "4": clips("Subtract", ["a", 1], ["1", 1], multiplier=-1.5),
        "5": clips("Add", ["o", 1], ["4", 0]),
    }
    blocks = {
        "3": models("Blocks", "a", "b", input=0.2, middle=0.9, out=0.5),
        "4": lora("dora", "1"),
    }
    blocks["4"]["inputs"]["model"] = ["3", 0]
    # The way to make an inpainting model of any other. Its first convolution has more inputs.
    inpainting = {
        "p": checkpoint("tiny-sd1"),
        "a": lora("loha", "p"),
        "2": models("Subtract", "1", "p", multiplier=1),
        "3": models("Add", "2", "a"),
        "4": models("Simple", "1", "a", ratio=0.6),
    }
    both = ("tiny-sd1-inpaint", "tiny-sd1")

    def by_block(kind: str, name: str, ratios: dict[str, float]) -> Case:
        nodes = {
            "a": lora(name, "1"),
            "2": models("Subtract", "1", "a", multiplier=2),
            "b": models("Simple", "1", "2", ratio=0.7),
            "3": models(kind, "a", "b", **ratios),
            "4": clips("Simple", ["1", 1], ["a", 1], ratio=0.3),
        }
        return case(nodes, "3", ["4", 0], (f"tiny-{name}",))

    return {
        "merge-inpainting": case(inpainting, "3", ["1", 1], both),
        "merge-unlike-shapes": case(inpainting, "4", ["1", 1], both),
        "merge-sd2": by_block("SD2", "sd2", block_ratios(12, ".")),
        "merge-sdxl": by_block("SDXL", "sdxl", block_ratios(9, "")),
        "merge-simple": case(other | simple, "3", ["4", 0]),
        "merge-difference": case(other | difference, "3", ["5", 0]),
        "merge-blocks": case(other | blocks, "4", ["4", 1]),
        "merge-sd1": case(
            other | {"3": models("SD1", "a", "b", **block_ratios(12, "."))}, "3", ["1", 1]
        ),
    }


def repair_kron() -> None:
    """ComfyUI drops a LoKr layer with a Tucker factor, since torch.kron refuses its strides."""
    kron = torch.kron
    torch.kron = lambda a, b: kron(a.contiguous(), b.contiguous())


def cases() -> dict[str, Case]:
    repair_kron()
    write_loras()
    return lora_cases() | merge_cases()


def stand_ins(models: Path) -> dict[str, NodeFunction]:
    """Loads each checkpoint once, as ComfyUI's server does."""

    @functools.cache
    def load(ckpt_name: str) -> Any:
        return comfy_models.load(ckpt_name.removesuffix(".safetensors"), models)

    return {"CheckpointLoaderSimple": load}


if __name__ == "__main__":
    node_cases.main(
        "weights", cases, ["nodes_model_merging", "nodes_model_merging_model_specific"], stand_ins
    )
