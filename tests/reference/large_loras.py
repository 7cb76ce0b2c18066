"""LoRAs for the tiny large models, in each dialect. Layers' names come from the manifests."""

import re

import manifest
from large_files import Shapes, file_of
from manifest import Files

RANK = 2


def layers_of(name: str, marker: str) -> Shapes:
    """The linear layers in those of a manifest's files whose paths have `marker`."""
    return {
        key.removesuffix(".weight"): row[1]
        for path, file in manifest.load(name).items()
        if marker in path
        for key, row in file.get("tensors", {}).items()
        if key.endswith(".weight")
        and len(row[1]) == 2
        and not re.search("embedding|shared|_bias|embed_|gate", key)
    }


def linear_layers(shapes: Shapes) -> Shapes:
    """A network's matrices, by their layers' names."""
    return {
        name.removesuffix(".weight"): shape
        for name, shape in shapes.items()
        if name.endswith(".weight") and len(shape) == 2
    }


def pairs(layers: Shapes, down: str, up: str) -> Shapes:
    shapes = {f"{name}.{down}": [RANK, columns] for name, (_, columns) in layers.items()}
    return shapes | {f"{name}.{up}": [rows, RANK] for name, (rows, _) in layers.items()}


def kohya(layers: Shapes, prefix: str) -> Shapes:
    named = {prefix + name.replace(".", "_"): shape for name, shape in layers.items()}
    alphas: Shapes = {f"{name}.alpha": [] for name in named}
    return pairs(named, "lora_down.weight", "lora_up.weight") | alphas


def peft(layers: Shapes, prefix: str) -> Shapes:
    return pairs({prefix + k: v for k, v in layers.items()}, "lora_A.weight", "lora_B.weight")


def lokr(layers: Shapes) -> Shapes:
    shapes = {f"{name}.lokr_w1": [4, 4] for name in layers}
    return shapes | {f"{name}.lokr_w2": [n // 4 for n in shape] for name, shape in layers.items()}


def weakened(loras: Files) -> Files:
    """So that the changes are smaller than the weights."""
    for file in loras.values():
        for name, row in file["tensors"].items():
            if re.search(r"(up|lora_B)\.weight|lokr_w1", name):
                row[2] /= 4
    return loras


def files() -> Files:
    flux = layers_of("tiny-flux", "tiny-flux.")
    split = layers_of("tiny-flux-diffusers", "transformer/")
    clip = layers_of("tiny-encoders", "clip_l.")
    t5 = layers_of("tiny-encoders", "t5xxl.")
    control = peft(flux | {"img_in": [64, 128]}, "")
    control |= {f"{name}.lora_B.bias": shape[:1] for name, shape in flux.items()}
    control |= {f"single_blocks.0.norm.{name}_norm.scale": [32] for name in ("query", "key")}
    fused = ("double_blocks.0.img_attn.qkv", "single_blocks.1.linear1")
    xlabs = {
        f"double_blocks.{block}.processor.{kind}_lora{number}": flux[
            f"double_blocks.0.img_attn.{kind}"
        ]
        for block in range(3)
        for kind in ("qkv", "proj")
        for number in (1, 2)
    }
    shapes = {
        "flux-kohya": kohya(flux, "lora_unet_") | kohya(clip, "lora_te1_") | kohya(t5, "lora_te3_"),
        "flux-diffusers": peft(split, "transformer."),
        "flux-onetrainer": kohya(split, "lora_transformer_"),
        "flux-comfy": peft(flux, "diffusion_model."),
        "flux-control": control,
        "flux-lokr": lokr({"lora_unet_" + name.replace(".", "_"): flux[name] for name in fused}),
        "flux-xlabs": pairs(xlabs, "down.weight", "up.weight"),
        "sd35-diffusers": peft(layers_of("tiny-sd35-diffusers", "transformer/"), "transformer."),
        "hidream": peft(layers_of("tiny-hidream", "hidream."), "diffusion_model."),
    }
    return weakened(
        {f"loras/{name}.safetensors": file_of(own, "F16") for name, own in shapes.items()}
    )
