"""The test models' sizes, and the same sizes as each reference implementation's config."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

Config = dict[str, Any]


@dataclass(frozen=True)
class Clip:
    width: int
    heads: int
    layers: int


@dataclass(frozen=True)
class Unet:
    channels: tuple[int, ...]
    attention_levels: int  # Counted from the finest level.
    heads: int | None  # None: heads are 64 wide.
    blocks: int = 2
    middle: bool = True


@dataclass(frozen=True)
class Vae:
    channels: tuple[int, ...]
    blocks: int
    old_attention_names: bool = False


@dataclass(frozen=True)
class Model:
    family: Literal["sd1", "sd2"]
    clip: Clip
    unet: Unet
    vae: Vae
    dtype: str = "F16"
    folder: bool = False
    variant: str | None = None
    groups: int = 32
    v_prediction: bool = False
    scheduler: str = "PNDMScheduler"
    metadata: dict[str, str] = field(default_factory=dict)


SD_VAE = Vae((128, 256, 512, 512), blocks=2)
OLD_SD_VAE = replace(SD_VAE, old_attention_names=True)
SD15 = Model("sd1", Clip(768, 12, 12), Unet((320, 640, 1280, 1280), 3, heads=8), SD_VAE)
SD21 = Model("sd2", Clip(1024, 16, 24), Unet((320, 640, 1280, 1280), 3, heads=None), SD_VAE)

# Tiny UNets keep two or more channels in a norm group: with one, the norm would cancel the
# timestep embedding.
MODELS = {
    "tiny-sd1": Model(
        "sd1",
        Clip(32, 4, 2),
        Unet((64, 128, 128), 2, heads=4),
        Vae((32, 32, 64, 64), blocks=1),
        dtype="F32",
        metadata={
            "gesso.unet_heads": "4",
            "gesso.clip_heads": "4",
            "modelspec.prediction_type": "epsilon",
        },
    ),
    "tiny-sd2": Model(
        "sd2",
        Clip(48, 3, 3),
        Unet((64, 128, 128), 2, heads=None, blocks=1),
        Vae((32, 64, 64, 64), blocks=2),
        dtype="F32",
        v_prediction=True,
        metadata={"gesso.clip_heads": "3", "modelspec.prediction_type": "v"},
    ),
    "tiny-diffusers": Model(
        "sd2",
        Clip(48, 3, 2),
        Unet((64, 64, 128, 128), 3, heads=None),
        Vae((32, 32, 64, 64), blocks=1),
        dtype="F32",
        folder=True,
        scheduler="EulerDiscreteScheduler",
    ),
    "tiny-diffusers-odd": Model(
        "sd1",
        Clip(40, 5, 2),
        Unet((24, 48, 80), 3, heads=2, blocks=1, middle=False),
        Vae((16, 24, 40, 40), blocks=1, old_attention_names=True),
        folder=True,
        variant="fp16",
        groups=8,
    ),
    "sd15": SD15,
    "sd21": SD21,
    "sd15-diffusers": replace(SD15, vae=OLD_SD_VAE, folder=True, variant="fp16"),
    "sd-turbo-diffusers": replace(
        SD21,
        clip=Clip(1024, 16, 23),
        folder=True,
        variant="fp16",
        scheduler="EulerDiscreteScheduler",
    ),
    "tiny-sd-diffusers": replace(
        SD15, unet=Unet((320, 640, 1280), 3, heads=8, blocks=1, middle=False), folder=True
    ),
}
TINY = ("tiny-sd1", "tiny-sd2", "tiny-diffusers", "tiny-diffusers-odd")


def clip_config(model: Model) -> Config:
    """For transformers and for ComfyUI, which reads the same keys."""
    return {
        "architectures": ["CLIPTextModel"],
        "model_type": "clip_text_model",
        "hidden_act": "quick_gelu" if model.family == "sd1" else "gelu",
        "hidden_size": model.clip.width,
        "intermediate_size": 4 * model.clip.width,
        "layer_norm_eps": 1e-5,
        "max_position_embeddings": 77,
        "num_attention_heads": model.clip.heads,
        "num_hidden_layers": model.clip.layers,
        "vocab_size": 49408,
        # Published configs hold these three wrong ids. A loader must not trust them.
        "bos_token_id": 0,
        "eos_token_id": 2,
        "pad_token_id": 1,
    }


def diffusers_unet_config(model: Model) -> Config:
    unet = model.unet
    kinds = ["CrossAttn" if i < unet.attention_levels else "" for i in range(len(unet.channels))]
    config: Config = {
        "_class_name": "UNet2DConditionModel",
        "act_fn": "silu",
        # Despite its name, this is the number of heads.
        "attention_head_dim": unet.heads or [width // 64 for width in unet.channels],
        "block_out_channels": list(unet.channels),
        "center_input_sample": False,
        "cross_attention_dim": model.clip.width,
        "down_block_types": [f"{kind}DownBlock2D" for kind in kinds],
        "downsample_padding": 1,
        "flip_sin_to_cos": True,
        "freq_shift": 0,
        "in_channels": 4,
        "layers_per_block": unet.blocks,
        "mid_block_scale_factor": 1,
        "norm_eps": 1e-5,
        "norm_num_groups": model.groups,
        "out_channels": 4,
        "sample_size": 64,
        "up_block_types": [f"{kind}UpBlock2D" for kind in reversed(kinds)],
    }
    # Older configs leave these keys out, so a loader has to know their defaults.
    if not unet.middle:
        config["mid_block_type"] = None
    if model.family == "sd2":
        config |= {"use_linear_projection": True, "num_attention_heads": None}
    return config


def diffusers_vae_config(model: Model) -> Config:
    levels = len(model.vae.channels)
    config: Config = {
        "_class_name": "AutoencoderKL",
        "act_fn": "silu",
        "block_out_channels": list(model.vae.channels),
        "down_block_types": ["DownEncoderBlock2D"] * levels,
        "in_channels": 3,
        "latent_channels": 4,
        "layers_per_block": model.vae.blocks,
        "norm_num_groups": model.groups,
        "out_channels": 3,
        "sample_size": 512,
        "up_block_types": ["UpDecoderBlock2D"] * levels,
    }
    if not model.vae.old_attention_names:  # Folders that old predate the key.
        config["scaling_factor"] = 0.18215
    return config


def diffusers_scheduler_config(model: Model) -> Config:
    config: Config = {
        "_class_name": model.scheduler,
        "beta_end": 0.012,
        "beta_schedule": "scaled_linear",
        "beta_start": 0.00085,
        "num_train_timesteps": 1000,
        "steps_offset": 1,
        "trained_betas": None,
    }
    if model.family == "sd2":
        config["prediction_type"] = "v_prediction" if model.v_prediction else "epsilon"
        config["timestep_spacing"] = "trailing"
    return config


def comfy_unet_config(model: Model) -> Config:
    unet = model.unet
    depths = [int(level < unet.attention_levels) for level in range(len(unet.channels))]
    return {
        "image_size": 32,
        "in_channels": 4,
        "out_channels": 4,
        "model_channels": unet.channels[0],
        "channel_mult": [width // unet.channels[0] for width in unet.channels],
        "num_res_blocks": [unet.blocks] * len(depths),
        "transformer_depth": [depth for depth in depths for _ in range(unet.blocks)],
        "transformer_depth_output": [depth for depth in depths for _ in range(unet.blocks + 1)],
        "transformer_depth_middle": 1,
        "context_dim": model.clip.width,
        "num_heads": unet.heads or -1,
        "num_head_channels": -1 if unet.heads else 64,
        "use_linear_in_transformer": model.family == "sd2",
        "use_spatial_transformer": True,
        "legacy": False,
    }


def comfy_vae_config(model: Model) -> Config:
    channels = model.vae.channels
    return {
        "embed_dim": 4,
        "ddconfig": {
            "ch": channels[0],
            "ch_mult": [width // channels[0] for width in channels],
            "num_res_blocks": model.vae.blocks,
            "attn_resolutions": [],
            "double_z": True,
            "in_channels": 3,
            "out_ch": 3,
            "resolution": 256,
            "z_channels": 4,
        },
    }
