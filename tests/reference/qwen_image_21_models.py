"""Qwen-Image 2.1's sizes, its networks in diffusers, and the manifests of its files."""

import re
from dataclasses import dataclass
from typing import Any

import diffusers
import torch

import causal_vae
import language_encoders
import large_loras
import manifest
from large_files import File, Shapes, file_of, folder_files, gguf_file, shapes_of
from manifest import Files
from quantised_files import quantised

MANIFEST = "tiny-qwen-image-21"
FOLDER = "tiny-qwen-image-21-diffusers"


@dataclass(frozen=True)
class Size:
    heads: int
    axes: tuple[int, int, int]  # They add up to a head's width.
    layers: int
    encoder: language_encoders.Encoder
    vae_width: int  # Of the encoder's first level. The decoder is half as wide again.


TINY = Size(4, (4, 14, 14), 3, language_encoders.TINY["tiny-qwen3-vl"], 8)
FULL = Size(32, (16, 56, 56), 32, language_encoders.FULL["qwen3-vl-8b"], 96)

# From diffusers' names for the autoencoder to the original ones, which ComfyUI's file has.
ORIGINAL_NAMES = (
    (r"^quant_conv", "conv1"),
    (r"^post_quant_conv", "conv2"),
    (r"(resnets\.\d)\.norm1", r"\1.residual.0"),
    (r"(resnets\.\d)\.conv1", r"\1.residual.2"),
    (r"(resnets\.\d)\.norm2", r"\1.residual.3"),
    (r"(resnets\.\d)\.conv2", r"\1.residual.6"),
    (r"conv_shortcut", "shortcut"),
    (r"conv_in", "conv1"),
    (r"norm_out", "head.0"),
    (r"conv_out", "head.2"),
    (r"mid_block\.resnets\.0", "middle.0"),
    (r"mid_block\.attentions\.0", "middle.1"),
    (r"mid_block\.resnets\.1", "middle.2"),
    (r"(down|up)_blocks\.(\d)\.resnets", r"\1samples.\2.\1samples"),
    (r"down_blocks\.(\d)\.downsampler", r"downsamples.\1.downsamples.2"),
    (r"up_blocks\.(\d)\.upsampler", r"upsamples.\1.upsamples.3"),
)


def original_name(name: str) -> str:
    for pattern, replacement in ORIGINAL_NAMES:
        name = re.sub(pattern, replacement, name)
    return name


def denoiser(size: Size, **settings: Any) -> Any:
    return diffusers.QwenImage21Transformer2DModel(
        num_layers=size.layers,
        num_attention_heads=size.heads,
        attention_head_dim=sum(size.axes),
        context_in_dim=size.encoder.text["hidden_size"],
        **{"axes_dims_rope": size.axes} | settings,
    )


def vae(size: Size) -> Any:
    width = size.vae_width
    return diffusers.AutoencoderKLQwenImage21(base_dim=width, decoder_base_dim=width * 3 // 2)


def fused(shapes: Shapes) -> Shapes:
    """As in ComfyUI's files, where the first two feed-forward layers are one."""
    return {
        name.replace("gate_layer", "gate_up"): [2 * shape[0], shape[1]]
        if "gate_" in name
        else shape
        for name, shape in shapes.items()
        if "img_mlp.proj" not in name
    }


def vae_file(size: Size) -> File:
    """Its causal convolutions have a time axis one frame long."""
    shapes: Shapes = {}
    for name, shape in shapes_of(vae(size)).items():
        is_causal = len(shape) == 4 and re.search(r"conv[^.]*\.weight$", name)
        shapes[original_name(name)] = [*shape[:2], 1, *shape[2:]] if is_causal else shape
    file = causal_vae.balanced(file_of(shapes, "BF16"))
    file["tensors"]["conv1.weight"][2] *= 4  # The published latents deviate by about that much.
    return file


def sharpened(file: File) -> File:
    """Flat attention and nearly shut gates would hide a token that is out of its place."""
    for name, row in file["tensors"].items():
        if name.endswith("norm_q.weight"):
            row[3] = 2.5
        elif re.match(r"(modulation|time_text_embed)\.", name) and row[0] in ("BF16", "F32"):
            row[2] *= 2
    return file


def denoiser_file(size: Size) -> File:
    return sharpened(file_of(fused(shapes_of(denoiser(size))), "BF16"))


def int8_file(size: Size) -> File:
    return quantised(denoiser_file(size), "int8_convrot", only="^transformer_blocks")


def folder(name: str, size: Size, **settings: Any) -> Files:
    with torch.device("cpu"):
        scheduler = diffusers.FlowMatchEulerDiscreteScheduler(use_dynamic_shifting=True)
    files = folder_files(
        name, "QwenImage21Pipeline", scheduler, "BF16", transformer=denoiser(size, **settings),
        text_encoder=language_encoders.module(size.encoder), vae=vae(size),
    )  # fmt: skip
    causal_vae.balanced(files[f"diffusers/{name}/vae/diffusion_pytorch_model.safetensors"])
    encoder = files[f"diffusers/{name}/text_encoder/model.safetensors"]
    language_encoders.tamed(encoder, size.encoder)
    if not size.encoder.has_head:
        del encoder["tensors"]["lm_head.weight"]
    for path, file in files.items():
        if "/transformer/" in path and "tensors" in file:
            sharpened(file)
    vocabulary = {"json": language_encoders.qwen_vocabulary()}
    return files | {f"diffusers/{name}/processor/tokenizer.json": vocabulary}


def lora_files(size: Size) -> Files:
    """In each trainer's names. ComfyUI's Turbo LoRA also changes the norms."""
    shapes = shapes_of(denoiser(size))
    split, joined = (large_loras.linear_layers(each) for each in (shapes, fused(shapes)))
    in_blocks = {name: shape for name, shape in split.items() if "_blocks" in name}
    norms = {
        "diffusion_model." + name.replace("weight", "diff"): shape
        for name, shape in shapes.items()
        if len(shape) == 1
    }
    dialects = {
        "comfy": large_loras.peft(joined, "diffusion_model.") | norms,
        "diffusers": large_loras.peft(split, "transformer."),
        "diffsynth": large_loras.pairs(in_blocks, "lora_A.default.weight", "lora_B.default.weight"),
        "kohya": large_loras.kohya(in_blocks, "lora_unet_"),
        "lokr": large_loras.lokr({f"diffusion_model.{k}": v for k, v in joined.items()}),
    }
    return large_loras.weakened(
        {f"loras/{MANIFEST}-{k}.safetensors": file_of(own, "F16") for k, own in dialects.items()}
    )


def _tiny_files() -> Files:
    shapes = shapes_of(denoiser(TINY))
    stem = f"diffusion_models/{MANIFEST}"
    return {
        f"{stem}.safetensors": denoiser_file(TINY),
        f"{stem}-int8.safetensors": int8_file(TINY),
        f"{stem}.gguf": gguf_file(shapes, "qwen_image21", ["Q8_0", "Q4_K", "Q6_K", "BF16"]),
        f"vae/{MANIFEST}-vae.safetensors": vae_file(TINY),
    } | lora_files(TINY)


def save_manifests() -> None:
    with torch.device("meta"):
        manifests = {
            MANIFEST: _tiny_files(),
            # These axes are not the default, so that the folder's config must be read.
            FOLDER: folder(FOLDER, TINY, axes_dims_rope=(8, 12, 12)),
            "qwen-image-21": {"diffusion_models/qwen-image-21-int8.safetensors": int8_file(FULL)},
            "qwen-image-21-vae": {"vae/qwen-image-21-vae.safetensors": vae_file(FULL)},
            "qwen-image-21-diffusers": folder("qwen-image-21-diffusers", FULL),
        }
    for name, files in manifests.items():
        manifest.save(name, files)
