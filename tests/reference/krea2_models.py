"""Krea 2's sizes, its network in each reference, and the manifests of its files."""

import re
from dataclasses import dataclass, replace
from typing import Any

import diffusers
import torch

import causal_vae
import language_encoders
import large_architectures
import large_loras
import manifest
from large_files import File, Shapes, file_of, folder_files, gguf_file, shapes_of
from manifest import Files
from quantised_files import quantised


@dataclass(frozen=True)
class Size:
    head_width: int
    heads: int
    key_heads: int
    text_heads: int
    layers: int


TINY = Size(32, 4, 2, 2, 2)
FULL = Size(128, 48, 12, 20, 28)
# Full width, and few enough blocks for two cores.
SHALLOW = replace(FULL, layers=1)


def comfy_denoiser(size: Size, device: str = "cpu") -> Any:
    config = {
        "features": size.heads * size.head_width,
        "heads": size.heads,
        "kvheads": size.key_heads,
        "layers": size.layers,
        "txtdim": size.text_heads * size.head_width,
        "txtheads": size.text_heads,
        "txtkvheads": size.text_heads,
    }
    return large_architectures.comfy_model("Krea2", config, device)


def shapes(size: Size) -> Shapes:
    with torch.device("cpu"):
        return shapes_of(comfy_denoiser(size, "meta").diffusion_model)


def diffusers_denoiser(size: Size, **settings: Any) -> Any:
    own = shapes(size)
    side = size.head_width // 16 * 6
    return diffusers.Krea2Transformer2DModel(
        num_layers=size.layers,
        attention_head_dim=size.head_width,
        num_attention_heads=size.heads,
        num_key_value_heads=size.key_heads,
        intermediate_size=own["blocks.0.mlp.up.weight"][0],
        text_hidden_dim=size.text_heads * size.head_width,
        text_num_attention_heads=size.text_heads,
        text_num_key_value_heads=size.text_heads,
        text_intermediate_size=own["txtfusion.refiner_blocks.0.mlp.up.weight"][0],
        **{"axes_dims_rope": (size.head_width - 2 * side, side, side)} | settings,
    )


def centred(file: File) -> File:
    """The denoiser's norms are stored less one."""
    for name, row in file["tensors"].items():
        if re.search(r"\.scale$|norm\w*\.weight$", name):
            row[2:] = [0.2, 0.0]
    return file


def denoiser_file(size: Size, form: str = "") -> File:
    """In bf16, or laid out as Comfy-Org's file of that form is."""
    file = centred(file_of(shapes(size), "BF16"))
    if form == "fp8":
        return quantised(file, form, only=r"blocks\.", in_metadata=True)
    if form == "int8_convrot":
        for name, row in file["tensors"].items():
            row[0] = "F32" if name.endswith(".scale") else row[0]
    return quantised(file, form, only=r"^blocks\.") if form else file


def _folder(name: str, size: Size, encoder: language_encoders.Encoder, **settings: Any) -> Files:
    with torch.device("cpu"):
        scheduler = diffusers.FlowMatchEulerDiscreteScheduler(use_dynamic_shifting=True)
    vae = causal_vae.diffusers_vae(causal_vae.TINY if size == TINY else causal_vae.FULL)
    files = folder_files(
        name, "Krea2Pipeline", scheduler, "BF16", transformer=diffusers_denoiser(size, **settings),
        text_encoder=language_encoders.module(encoder).model, vae=vae,
    )  # fmt: skip
    for path, file in files.items():
        if "tensors" not in file:
            continue
        if "/transformer/" in path:
            centred(file)
        elif "/vae/" in path:
            causal_vae.balanced(file)
        else:
            language_encoders.tamed(file, encoder)
    vocabulary = {"json": language_encoders.qwen_vocabulary()}
    return files | {f"diffusers/{name}/tokenizer/tokenizer.json": vocabulary}


def lora_files(size: Size) -> Files:
    """In each trainer's names."""
    own = large_loras.linear_layers(shapes(size))
    other = large_loras.linear_layers(shapes_of(diffusers_denoiser(size)))
    blocks = {name: shape for name, shape in own.items() if "blocks." in name}
    other_blocks = {name: shape for name, shape in other.items() if "blocks." in name}
    lycoris = {f"lycoris_{name.replace('.', '_')}": size for name, size in other_blocks.items()}
    changed = ("txtfusion.projector.weight", "blocks.0.prenorm.scale", "blocks.0.mod.lin")
    dialects = {
        "comfy": large_loras.peft(own, "diffusion_model."),
        "diffusers": large_loras.peft(other, "transformer."),
        "ai-toolkit": large_loras.peft(blocks, "base_model.model."),
        "musubi": large_loras.kohya(own, "lora_unet_"),
        "simpletuner": large_loras.lokr(lycoris),
        "differences": {
            f"diffusion_model.{name.removesuffix('.weight')}.diff": shapes(size)[name]
            for name in changed
        },
    }
    files = {f"loras/krea2-{k}.safetensors": file_of(each, "F16") for k, each in dialects.items()}
    return large_loras.weakened(files)


def save_manifests() -> None:
    import comfy.supported_models  # noqa: F401  It makes tensors as it is imported.

    def files(stem: str, size: Size, *forms: str) -> Files:
        names = {form: f"{stem}-{form.removesuffix('_convrot')}".rstrip("-") for form in forms}
        return {
            f"diffusion_models/{name}.safetensors": denoiser_file(size, form)
            for form, name in names.items()
        }

    # None of them is the default, so that the folder's config must be read.
    unusual = {"axes_dims_rope": (12, 10, 10), "rope_theta": 100.0, "norm_eps": 0.01}
    with torch.device("meta"):
        tiny = files("tiny-krea2", TINY, "", "fp8", "int8_convrot") | lora_files(TINY)
        tiny["diffusion_models/tiny-krea2.gguf"] = centred(
            gguf_file(shapes(TINY), "krea2", ["Q8_0", "Q4_K", "Q5_1", "Q6_K", "BF16"])
        )
        small, large = language_encoders.TINY, language_encoders.FULL
        manifests = {
            "tiny-krea2": tiny,
            "tiny-krea2-diffusers": _folder(
                "tiny-krea2-diffusers", TINY, small["tiny-qwen3-vl"], **unusual
            ),
            "krea2-fp8": files("krea2", FULL, "fp8"),
            "krea2-int8": files("krea2", FULL, "int8_convrot"),
            "krea2-diffusers": _folder("krea2-diffusers", FULL, large["qwen3-vl-4b"]),
        }
    for name, contents in manifests.items():
        manifest.save(name, contents)
