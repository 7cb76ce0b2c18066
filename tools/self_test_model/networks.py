"""Stable Diffusion 1.x's three networks, at sizes that fit 10 MB in fp16."""

from dataclasses import dataclass
from typing import Any

import torch
from diffusers import AutoencoderKL, UNet2DConditionModel
from transformers import CLIPTextConfig, CLIPTextModel

from .captions import END_TOKEN, POSITIONS, START_TOKEN, VOCABULARY_SIZE

LATENT_SCALE = 0.18215
TEXT_WIDTH = 32
CLIP_HEADS = 4
UNET_HEADS = 4

# Every level that feeds an output norm is 64 wide: 32 groups over 32 channels would remove each
# channel's mean, and with it the colour of a flat background.
UNET_CONFIG: dict[str, Any] = {
    "sample_size": 32,
    "block_out_channels": (64, 64, 64),
    "down_block_types": ("DownBlock2D", "CrossAttnDownBlock2D", "CrossAttnDownBlock2D"),
    "up_block_types": ("CrossAttnUpBlock2D", "CrossAttnUpBlock2D", "UpBlock2D"),
    "layers_per_block": 1,
    "cross_attention_dim": TEXT_WIDTH,
    "attention_head_dim": UNET_HEADS,  # Despite its name, diffusers reads this as the head count.
}
VAE_CONFIG: dict[str, Any] = {
    "sample_size": 256,
    "block_out_channels": (64, 32, 32, 64),
    "down_block_types": ("DownEncoderBlock2D",) * 4,
    "up_block_types": ("UpDecoderBlock2D",) * 4,
    "layers_per_block": 1,
}
TEXT_CONFIG: dict[str, Any] = {
    "vocab_size": VOCABULARY_SIZE,
    "max_position_embeddings": POSITIONS,
    "hidden_size": TEXT_WIDTH,
    "intermediate_size": 4 * TEXT_WIDTH,
    "num_hidden_layers": 3,
    "num_attention_heads": CLIP_HEADS,
    "hidden_act": "quick_gelu",
    "attn_implementation": "eager",
}


@dataclass
class Networks:
    """The parts of one checkpoint. The libraries build their classes too dynamically to type."""

    text: Any
    unet: Any
    vae: Any


def text_transformer(text: Any) -> Any:
    """Returns the module that holds CLIP's layers; transformers 4 nests it and 5 does not."""
    return getattr(text, "text_model", text)


def build_networks(device: torch.device) -> Networks:
    """Returns untrained networks."""
    return Networks(
        text=CLIPTextModel(CLIPTextConfig(**TEXT_CONFIG)).to(device),
        unet=UNet2DConditionModel(**UNET_CONFIG).to(device),
        vae=AutoencoderKL(**VAE_CONFIG).to(device),
    )


def known_tokens(word_tokens: dict[str, int]) -> list[int]:
    """Returns the rows of the token table that are trained."""
    return [*word_tokens.values(), START_TOKEN, END_TOKEN]


def initialise_embeddings(text: Any, word_tokens: dict[str, int]) -> None:
    """Makes known words loud and all others faint, so that the others read as one blank word."""
    embeddings = text_transformer(text).embeddings
    with torch.no_grad():
        embeddings.position_embedding.weight.normal_(std=0.2)
        embeddings.token_embedding.weight.normal_(std=0.02)
        embeddings.token_embedding.weight[known_tokens(word_tokens)] *= 25
