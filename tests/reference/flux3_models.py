"""FLUX 3's sizes, its network in diffusers, and the manifests of its files."""

import re
from dataclasses import dataclass
from typing import Any

import diffusers
import torch
from diffusers.loaders.single_file_utils import convert_flux3_transformer_checkpoint_to_diffusers

import flux2_models
import large_loras
import manifest
from comfy_models import State
from large_files import File, Shapes, file_of, gguf_file, shapes_of
from manifest import Files
from quantised_files import quantised

FOLDER = "tiny-flux3-diffusers"

# From diffusers' names to the makers', in this order. denoiser_of() has diffusers undo them.
ORIGINAL_NAMES = {
    r"^target_timestep_embedder": "ref_time_in",
    r"^timestep_embedder": "time_in",
    r"\.linear_1\.": ".in_layer.",
    r"\.linear_2\.": ".out_layer.",
    r"^norm_out\.linear": "final_layer.image.adaLN_modulation.1",
    r"\.linear\.": ".lin.",
    r"^proj_out": "final_layer.image.linear",
    r"^x_embedders": "emb_in",
    r"^context_embedder": "txt_in",
    r"^mode_blocks": "content_mode_blocks",
    r"^single_transformer_blocks": "single_blocks",
    r"attn\.to_([qkv])": r"\1_proj",
    r"attn\.to_out\.0": "attn_out",
    r"attn\.norm_q\.weight": "norm.query_norm.scale",
    r"attn\.norm_k\.weight": "norm.key_norm.scale",
    r"ff\.linear_(in|out)": r"mlp_\1",
}


@dataclass(frozen=True)
class Size:
    heads: int
    head_width: int
    own_blocks: int
    joint_blocks: int
    text: int


TINY = Size(2, 32, 2, 2, 8 * 64)
FULL = Size(24, 128, 5, 28, 20480)


def denoiser(size: Size, *, distilled: bool) -> Any:
    return diffusers.Flux3Transformer2DModel(
        num_layers=size.own_blocks,
        num_single_layers=size.joint_blocks,
        attention_head_dim=size.head_width,
        num_attention_heads=size.heads,
        joint_attention_dim=size.text,
        axes_dims_rope=[size.head_width // 4] * 4,
        flow_map=distilled,
    )


def original_shapes(size: Size, *, distilled: bool) -> Shapes:
    shapes = shapes_of(denoiser(size, distilled=distilled))
    for pattern, name in ORIGINAL_NAMES.items():
        shapes = {re.sub(pattern, name, key): shape for key, shape in shapes.items()}
    return shapes


def fused(shapes: Shapes) -> Shapes:
    """With queries, keys and values in one layer, as in ComfyUI's quantised files."""
    return {
        name.replace("q_proj", "qkv"): [3 * shape[0], shape[1]] if "q_proj" in name else shape
        for name, shape in shapes.items()
        if not re.search("[kv]_proj", name)
    }


def unfused(state: State) -> State:
    """Of a model, or of a LoRA, whose first factor serves all three."""
    result = {name: value for name, value in state.items() if ".qkv." not in name}
    for name in state.keys() - result.keys():
        parts = [state[name]] * 3 if "lora_A" in name else state[name].chunk(3)
        for letter, part in zip("qkv", parts, strict=True):
            result[name.replace("qkv", f"{letter}_proj")] = part
    return result


def denoiser_of(state: State) -> Any:
    """diffusers' network with the weights of one of the tiny files."""
    model = denoiser(TINY, distilled="ref_time_in.in_layer.weight" in state).eval()
    model.load_state_dict(convert_flux3_transformer_checkpoint_to_diffusers(unfused(state)))
    return model


def int8_file(size: Size, *, distilled: bool) -> File:
    whole = file_of(fused(original_shapes(size, distilled=distilled)), "BF16")
    return quantised(whole, "int8_convrot", only=r"_blocks\.")


def lora_files() -> Files:
    def in_blocks(shapes: Shapes) -> Shapes:
        return {k: v for k, v in large_loras.linear_layers(shapes).items() if "_blocks." in k}

    original = original_shapes(TINY, distilled=False)
    split = large_loras.linear_layers(shapes_of(denoiser(TINY, distilled=False)))
    shapes = {
        "original": large_loras.peft(in_blocks(original), "diffusion_model."),
        "fused": large_loras.peft(in_blocks(fused(original)), "diffusion_model."),
        "diffusers": large_loras.peft(split, "transformer."),
    }
    files = {f"loras/flux3-{k}.safetensors": file_of(own, "F16") for k, own in shapes.items()}
    return large_loras.weakened(files)


def _tiny_files() -> Files:
    base, distilled = (original_shapes(TINY, distilled=flag) for flag in (False, True))
    files = {
        "tiny-flux3-base.safetensors": file_of(base, "BF16"),
        "tiny-flux3-base-int8.safetensors": int8_file(TINY, distilled=False),
        "tiny-flux3-int8.safetensors": int8_file(TINY, distilled=True),
        "tiny-flux3.gguf": gguf_file(distilled, "flux", ["Q8_0", "Q4_K", "Q5_1", "BF16"]),
    }
    return {f"diffusion_models/{name}": file for name, file in files.items()} | lora_files()


def save_manifests() -> None:
    scheduler = diffusers.FlowMatchEulerDiscreteScheduler(shift=6.93)
    with torch.device("meta"):
        folder = flux2_models.folder_of(
            FOLDER, "Flux3ModularPipeline", scheduler, denoiser(TINY, distilled=False),
            "tiny-qwen3-vl",
        )  # fmt: skip
        manifests = {"tiny-flux3": flux2_models.sharpened(_tiny_files()), FOLDER: folder}
        full = {
            "flux3-base-int8": int8_file(FULL, distilled=False),
            "flux3-int8": int8_file(FULL, distilled=True),
            "flux3-base": file_of(original_shapes(FULL, distilled=False), "BF16"),
        }
    manifests |= {name: {f"diffusion_models/{name}.safetensors": full[name]} for name in full}
    for name, files in manifests.items():
        manifest.save(name, files)
