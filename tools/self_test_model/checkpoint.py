"""Writes a single-file checkpoint under the original LDM key names, and reads one back."""

import re
from pathlib import Path

import torch
from diffusers.loaders.single_file_utils import (
    convert_ldm_clip_checkpoint,
    convert_ldm_unet_checkpoint,
    convert_ldm_vae_checkpoint,
)
from safetensors.torch import load_file, save

from .networks import (
    CLIP_HEADS,
    UNET_CONFIG,
    UNET_HEADS,
    VAE_CONFIG,
    Networks,
    build_networks,
    text_transformer,
)
from .preview import fit_preview

MAX_BYTES = 10_000_000
METADATA = {
    "gesso.unet_heads": str(UNET_HEADS),
    "gesso.clip_heads": str(CLIP_HEADS),
    "modelspec.prediction_type": "v",
    "modelspec.title": "Gesso self-test",
}

_UNET_RESNET_LAYERS = {
    "norm1": "in_layers.0",
    "conv1": "in_layers.2",
    "time_emb_proj": "emb_layers.1",
    "norm2": "out_layers.0",
    "conv2": "out_layers.3",
    "conv_shortcut": "skip_connection",
}
_VAE_LAYERS = {
    "conv_norm_out": "norm_out",
    "conv_shortcut": "nin_shortcut",
    "mid_block.resnets.0": "mid.block_1",
    "mid_block.resnets.1": "mid.block_2",
    "mid_block.attentions.0": "mid.attn_1",
    "group_norm": "norm",
    "to_q": "q",
    "to_k": "k",
    "to_v": "v",
    "to_out.0": "proj_out",
    "downsamplers.0": "downsample",
    "upsamplers.0": "upsample",
    "resnets": "block",
    "down_blocks": "down",
}


def _unet_prefixes() -> dict[str, str]:
    """Maps diffusers' modules to LDM's, which numbers the blocks of all levels in one run."""
    prefixes = {
        "time_embedding.linear_1": "time_embed.0",
        "time_embedding.linear_2": "time_embed.2",
        "conv_in": "input_blocks.0.0",
        "mid_block.resnets.0": "middle_block.0",
        "mid_block.attentions.0": "middle_block.1",
        "mid_block.resnets.1": "middle_block.2",
        "conv_norm_out": "out.0",
        "conv_out": "out.2",
    }
    stride = UNET_CONFIG["layers_per_block"] + 1
    for level, up_type in enumerate(UNET_CONFIG["up_block_types"]):
        down, up, first = f"down_blocks.{level}", f"up_blocks.{level}", level * stride
        for layer in range(stride):
            for slot, kind in enumerate(("resnets", "attentions")):
                prefixes[f"{down}.{kind}.{layer}"] = f"input_blocks.{first + layer + 1}.{slot}"
                prefixes[f"{up}.{kind}.{layer}"] = f"output_blocks.{first + layer}.{slot}"
        prefixes[f"{down}.downsamplers.0.conv"] = f"input_blocks.{first + stride}.0.op"
        slot = 2 if up_type.startswith("CrossAttn") else 1
        prefixes[f"{up}.upsamplers.0"] = f"output_blocks.{first + stride - 1}.{slot}"
    return prefixes


def _unet_key(key: str) -> str:
    old, new = next(pair for pair in _unet_prefixes().items() if key.startswith(f"{pair[0]}."))
    rest = key.removeprefix(f"{old}.")
    if ".resnets." in old:
        layer, parameter = rest.split(".")
        rest = f"{_UNET_RESNET_LAYERS[layer]}.{parameter}"
    return f"model.diffusion_model.{new}.{rest}"


def _vae_key(key: str) -> str:
    for old, new in _VAE_LAYERS.items():
        key = key.replace(f".{old}.", f".{new}.")
    # LDM numbers the decoder's levels from the picture's side, diffusers in the order they run.
    last = len(VAE_CONFIG["block_out_channels"]) - 1
    key = re.sub(r"up_blocks\.(\d+)", lambda match: f"up.{last - int(match[1])}", key)
    return f"first_stage_model.{key}"


def write_checkpoint(networks: Networks, path: Path) -> None:
    """Saves all three networks in fp16."""
    tensors = {_unet_key(key): value for key, value in networks.unet.state_dict().items()}
    for key, value in networks.vae.state_dict().items():
        # LDM's VAE attends through 1x1 convolutions, where diffusers has linear layers.
        tensors[_vae_key(key)] = value[:, :, None, None] if value.ndim == 2 else value
    for key, value in text_transformer(networks.text).state_dict().items():
        tensors[f"cond_stage_model.transformer.text_model.{key}"] = value
    tensors["gesso.preview.weight"], tensors["gesso.preview.bias"] = fit_preview(networks.vae)
    data = save({key: value.half().cpu().contiguous() for key, value in tensors.items()}, METADATA)
    if len(data) > MAX_BYTES:
        raise ValueError(
            f"Cannot write {path}: {len(data)} bytes is over {MAX_BYTES}. Narrow the networks."
        )
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)


def read_checkpoint(path: Path, device: torch.device) -> Networks:
    """Loads through diffusers' own converters, strictly, which checks the names written above."""
    tensors = load_file(path)
    networks = build_networks(device)
    networks.unet.load_state_dict(convert_ldm_unet_checkpoint(tensors, UNET_CONFIG))
    networks.vae.load_state_dict(convert_ldm_vae_checkpoint(tensors, VAE_CONFIG))
    text = convert_ldm_clip_checkpoint(tensors)
    text_transformer(networks.text).load_state_dict(
        {key.removeprefix("text_model."): value for key, value in text.items()}
    )
    return networks
