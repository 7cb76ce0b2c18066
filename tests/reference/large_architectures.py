"""The sizes of the large families, tiny and as published, and their networks in each reference."""

from dataclasses import dataclass, replace
from typing import Any

import diffusers
import torch
import transformers

Config = dict[str, Any]


@dataclass(frozen=True)
class Size:
    clip_l: tuple[int, int, int]  # Width, layers and heads.
    clip_g: tuple[int, int, int]
    long_clips: tuple[int, int]  # HiDream's chunks.
    t5: Config
    llama: Config
    vision: Config
    siglip: Config
    vae: tuple[int, ...]  # Channels by level.
    vae_blocks: int
    sd3_depth: int
    sd3_positions: int
    flux: tuple[int, int, int, int]  # Heads, their width, double blocks and single blocks.
    hidream: tuple[int, int, int, int]
    svd: tuple[int, ...]
    svd_heads: tuple[int, ...]
    svd_blocks: int

    @property
    def pool(self) -> int:
        return self.clip_l[0] + self.clip_g[0]

    @property
    def text(self) -> int:
        return self.t5["d_model"]


def _layers(width: int, inner: int, layers: int, heads: int, **more: Any) -> Config:
    sizes = {"hidden_size": width, "intermediate_size": inner}
    return sizes | {"num_hidden_layers": layers, "num_attention_heads": heads} | more


TINY = Size(
    clip_l=(16, 3, 2),
    clip_g=(32, 3, 2),
    long_clips=(136, 130),
    t5={"d_model": 64, "d_kv": 8, "d_ff": 96, "num_layers": 2, "num_heads": 4},
    llama=_layers(96, 128, 3, 6, num_key_value_heads=2, vocab_size=768),
    vision=_layers(32, 64, 2, 2, patch_size=32, projection_dim=24),
    siglip=_layers(16, 32, 2, 2),
    vae=(32, 32, 32, 32),
    vae_blocks=1,
    sd3_depth=2,
    sd3_positions=12,
    flux=(2, 32, 3, 2),
    hidream=(2, 16, 2, 2),
    svd=(32, 64),
    svd_heads=(2, 2),
    svd_blocks=1,
)
FULL = Size(
    clip_l=(768, 12, 12),
    clip_g=(1280, 32, 20),
    long_clips=(248, 218),
    t5={"d_model": 4096, "d_kv": 64, "d_ff": 10240, "num_layers": 24, "num_heads": 64},
    llama=_layers(4096, 14336, 32, 32, num_key_value_heads=8, vocab_size=128256),
    vision=_layers(1280, 5120, 32, 16, patch_size=14, projection_dim=1024),
    siglip=_layers(1152, 4304, 27, 16),
    vae=(128, 256, 512, 512),
    vae_blocks=2,
    sd3_depth=38,
    sd3_positions=192,
    flux=(24, 128, 19, 38),
    hidream=(20, 128, 16, 32),
    svd=(320, 640, 1280, 1280),
    svd_heads=(5, 10, 20, 20),
    svd_blocks=2,
)
SD3_MEDIUM = replace(FULL, sd3_depth=24)
SD35_MEDIUM = replace(FULL, sd3_depth=24, sd3_positions=384)
# Full width, and few enough blocks for two cores.
SHALLOW = replace(
    FULL,
    clip_l=(768, 3, 12),
    clip_g=(1280, 3, 20),
    t5=FULL.t5 | {"num_layers": 1},
    llama=FULL.llama | {"num_hidden_layers": 2, "vocab_size": TINY.llama["vocab_size"]},
    flux=(24, 128, 2, 2),
    hidream=(20, 128, 1, 2),
)

LLAMA_31_SCALING = {
    "rope_type": "llama3",
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 8192,
}


def clip_config(size: Size, letter: str, *, long: bool = False) -> Config:
    width, layers, heads = size.clip_l if letter == "l" else size.clip_g
    return _layers(
        width,
        4 * width,
        layers,
        heads,
        projection_dim=width,
        hidden_act="quick_gelu" if letter == "l" else "gelu",
        max_position_embeddings=size.long_clips["lg".index(letter)] if long else 77,
        eos_token_id=49407,
    )


def clip(size: Size, letter: str, *, projected: bool = True, long: bool = False) -> Any:
    kind = transformers.CLIPTextModelWithProjection if projected else transformers.CLIPTextModel
    return kind(transformers.CLIPTextConfig(**clip_config(size, letter, long=long)))


def t5(size: Size) -> Any:
    config = transformers.T5Config(feed_forward_proj="gated-gelu", **size.t5)
    return transformers.T5EncoderModel(config)


def llama(size: Size) -> Any:
    config = transformers.LlamaConfig(
        rope_theta=500000.0,
        rms_norm_eps=1e-5,
        rope_scaling=LLAMA_31_SCALING,
        max_position_embeddings=131072,
        **size.llama,
    )
    return transformers.LlamaForCausalLM(config)


def vision(size: Size) -> Any:
    config = transformers.CLIPVisionConfig(hidden_act="gelu", **size.vision)
    return transformers.CLIPVisionModelWithProjection(config)


def siglip(size: Size) -> Any:
    config = transformers.SiglipVisionConfig(image_size=384, patch_size=14, **size.siglip)
    return transformers.SiglipVisionModel(config)


def _rope_axes(head: int, first: int) -> list[int]:
    return [head // first, (head - head // first) // 2, (head - head // first) // 2]


def flux_config(size: Size, *, inputs: int = 16, guided: bool = True) -> Config:
    heads, head, doubles, singles = size.flux
    return {
        "image_model": "flux",
        "in_channels": inputs,
        "out_channels": 16,
        "patch_size": 2,
        "vec_in_dim": size.clip_l[0],
        "context_in_dim": size.text,
        "hidden_size": heads * head,
        "mlp_ratio": 4.0,
        "num_heads": heads,
        "depth": doubles,
        "depth_single_blocks": singles,
        "axes_dim": _rope_axes(head, 8),
        "theta": 10000,
        "qkv_bias": True,
        "guidance_embed": guided,
    }


def diffusers_flux_config(size: Size) -> Config:
    heads, head, doubles, singles = size.flux
    return {
        "num_layers": doubles,
        "num_single_layers": singles,
        "attention_head_dim": head,
        "num_attention_heads": heads,
        "joint_attention_dim": size.text,
        "pooled_projection_dim": size.clip_l[0],
        "guidance_embeds": True,
        "axes_dims_rope": _rope_axes(head, 8),
    }


def sd3_config(size: Size, *, norms: bool = True, own_attention: int = 0) -> Config:
    embedder = {"in_features": size.text, "out_features": 64 * size.sd3_depth}
    return {
        "in_channels": 16,
        "patch_size": 2,
        "depth": size.sd3_depth,
        "input_size": None,
        "adm_in_channels": size.pool,
        "context_embedder_config": {"target": "torch.nn.Linear", "params": embedder},
        "num_patches": size.sd3_positions**2,
        "pos_embed_max_size": size.sd3_positions,
        "pos_embed_scaling_factor": None,
        "qk_norm": "rms" if norms else None,
        "x_block_self_attn_layers": list(range(own_attention)),
    }


def diffusers_sd3_config(size: Size) -> Config:
    return {
        "num_layers": size.sd3_depth,
        "num_attention_heads": size.sd3_depth,
        "attention_head_dim": 64,
        "joint_attention_dim": size.text,
        "caption_projection_dim": 64 * size.sd3_depth,
        "pooled_projection_dim": size.pool,
        "pos_embed_max_size": size.sd3_positions,
    }


def hidream_config(size: Size) -> Config:
    """ComfyUI and diffusers take the same."""
    heads, head, doubles, singles = size.hidream
    last = size.llama["num_hidden_layers"] - 1
    return {
        "patch_size": 2,
        "in_channels": 16,
        "out_channels": 16,
        "num_layers": doubles,
        "num_single_layers": singles,
        "attention_head_dim": head,
        "num_attention_heads": heads,
        "caption_channels": [size.text, size.llama["hidden_size"]],
        "text_emb_dim": size.pool,
        "axes_dims_rope": _rope_axes(head, 2),
        "llama_layers": [min(i, last) for i in range(doubles + singles)],
    }


def svd_config(size: Size) -> Config:
    levels, blocks = len(size.svd), size.svd_blocks
    is_tiny = size.svd_heads[0] * 64 != size.svd[0]
    return {
        "use_checkpoint": False,
        "image_size": 32,
        "legacy": False,
        "in_channels": 8,
        "out_channels": 4,
        "model_channels": size.svd[0],
        "channel_mult": [width // size.svd[0] for width in size.svd],
        "num_res_blocks": [blocks] * levels,
        "num_classes": "sequential",
        "adm_in_channels": 768,
        "context_dim": size.vision["projection_dim"],
        "use_spatial_transformer": True,
        "use_linear_in_transformer": True,
        "transformer_depth": [1] * blocks * (levels - 1) + [0] * blocks,
        "transformer_depth_output": [1] * (blocks + 1) * (levels - 1) + [0] * (blocks + 1),
        "transformer_depth_middle": 1,
        "num_heads": size.svd_heads[0] if is_tiny else -1,
        "num_head_channels": -1 if is_tiny else 64,
        "use_temporal_resblock": True,
        "use_temporal_attention": True,
        "extra_ff_mix_layer": True,
        "use_spatial_context": True,
        "merge_strategy": "learned_with_images",
        "merge_factor": 0.0,
        "video_kernel_size": [3, 1, 1],
    }


def diffusers_svd(size: Size) -> Any:
    attending = len(size.svd) - 1
    return diffusers.UNetSpatioTemporalConditionModel(
        down_block_types=["CrossAttnDownBlockSpatioTemporal"] * attending
        + ["DownBlockSpatioTemporal"],
        up_block_types=["UpBlockSpatioTemporal"] + ["CrossAttnUpBlockSpatioTemporal"] * attending,
        block_out_channels=size.svd,
        layers_per_block=size.svd_blocks,
        cross_attention_dim=size.vision["projection_dim"],
        num_attention_heads=size.svd_heads,
    )


def diffusers_vae(size: Size, family: str) -> Any:
    shared = {
        "down_block_types": ["DownEncoderBlock2D"] * len(size.vae),
        "block_out_channels": size.vae,
        "layers_per_block": size.vae_blocks,
    }
    if family == "svd":
        # With fewer layers, its middle has no attention.
        return diffusers.AutoencoderKLTemporalDecoder(**shared | {"layers_per_block": 2})
    scale, shift = (1.5305, 0.0609) if family == "sd3" else (0.3611, 0.1159)
    return diffusers.AutoencoderKL(
        up_block_types=["UpDecoderBlock2D"] * len(size.vae),
        latent_channels=16,
        scaling_factor=scale,
        shift_factor=shift,
        use_quant_conv=False,
        use_post_quant_conv=False,
        **shared,
    )


def comfy_vae(size: Size, *, video: bool = False) -> torch.nn.Module:
    from comfy.ldm.models.autoencoder import AutoencodingEngine

    shared = {
        "double_z": True,
        "z_channels": 4 if video else 16,
        "resolution": 256,
        "in_channels": 3,
        "out_ch": 3,
        "ch": size.vae[0],
        "ch_mult": [width // size.vae[0] for width in size.vae],
        "num_res_blocks": size.vae_blocks,
        "attn_resolutions": [],
    }
    plain = "comfy.ldm.modules.diffusionmodules.model"
    decoder: Config = {"target": f"{plain}.Decoder", "params": shared}
    if video:
        decoder = {
            "target": "comfy.ldm.modules.temporal_ae.VideoDecoder",
            "params": shared | {"video_kernel_size": [3, 1, 1], "alpha": 0.0},
        }
    return AutoencodingEngine(
        regularizer_config={"target": "comfy.ldm.models.autoencoder.DiagonalGaussianRegularizer"},
        encoder_config={"target": f"{plain}.Encoder", "params": shared},
        decoder_config=decoder,
    )


def comfy_model(family: str, config: Config, device: str = "cpu") -> Any:
    """`family` is a class of comfy.supported_models."""
    from comfy import supported_models

    known = getattr(supported_models, family)({})
    known.unet_config |= config
    known.set_inference_dtype(torch.float32, None)
    return known.get_model({}, device=torch.device(device))


# The family and the config of each tiny denoiser in the original naming, by its file's stem.
TINY_DENOISERS = {
    "tiny-sd3": ("SD3", sd3_config(TINY, norms=False)),
    "tiny-sd35": ("SD3", sd3_config(TINY, own_attention=1)),
    "tiny-flux": ("Flux", flux_config(TINY)),
    "tiny-flux-scaled": ("Flux", flux_config(TINY)),
    "tiny-flux-schnell": ("FluxSchnell", flux_config(TINY, guided=False)),
    "tiny-flux-fill": ("FluxInpaint", flux_config(TINY, inputs=96)),
    "tiny-flux-canny": ("Flux", flux_config(TINY, inputs=32)),
    "tiny-hidream": ("HiDream", hidream_config(TINY)),
    "tiny-svd": ("SVD_img2vid", svd_config(TINY)),
}
