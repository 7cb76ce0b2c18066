"""The test models' sizes, and the same sizes as each reference implementation's config."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

Config = dict[str, Any]


@dataclass(frozen=True)
class Clip:
    width: int
    heads: int
    layers: int
    projected: bool = False  # SDXL's CLIP-G.


@dataclass(frozen=True)
class Unet:
    channels: tuple[int, ...]
    depths: tuple[int, ...]  # Transformer blocks at each level.
    heads: int | None  # None: heads are 64 wide.
    blocks: int = 2
    middle: bool = True
    in_channels: int = 4


@dataclass(frozen=True)
class Vae:
    channels: tuple[int, ...]
    blocks: int
    old_attention_names: bool = False


@dataclass(frozen=True)
class Model:
    family: Literal["sd1", "sd2", "sdxl", "refiner"]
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
    second_clip: Clip | None = None
    markers: dict[str, float | None] = field(default_factory=dict)  # Scalars, or empty tensors.

    @property
    def is_xl(self) -> bool:
        return self.family in ("sdxl", "refiner")

    @property
    def clips(self) -> list[Clip]:
        return [self.clip, self.second_clip] if self.second_clip else [self.clip]

    @property
    def prompt_width(self) -> int:
        return sum(clip.width for clip in self.clips)

    @property
    def vector_width(self) -> int:
        return self.clips[-1].width + 256 * (5 if self.family == "refiner" else 6)

    def taking(self, channels: int, markers: dict[str, float | None] | None = None) -> "Model":
        return replace(self, unet=replace(self.unet, in_channels=channels), markers=markers or {})


SD_VAE = Vae((128, 256, 512, 512), blocks=2)
OLD_SD_VAE = replace(SD_VAE, old_attention_names=True)
SD15 = Model("sd1", Clip(768, 12, 12), Unet((320, 640, 1280, 1280), (1, 1, 1, 0), heads=8), SD_VAE)
SD21 = Model(
    "sd2", Clip(1024, 16, 24), Unet((320, 640, 1280, 1280), (1, 1, 1, 0), heads=None), SD_VAE
)
CLIP_G = Clip(1280, 20, 32, projected=True)
TINY_CLIP_G = Clip(48, 4, 3, projected=True)
TINY_SDXL = Model(
    "sdxl",
    Clip(32, 4, 3),
    Unet((32, 64, 128), (0, 1, 2), heads=None),
    Vae((32, 32, 64, 64), blocks=1),
    dtype="F32",
    metadata={"gesso.clip_heads": "4"},
    second_clip=TINY_CLIP_G,
)

# Tiny UNets keep two or more channels in a norm group: with one, the norm would cancel the
# timestep embedding.
MODELS = {
    "tiny-sd1": Model(
        "sd1",
        Clip(32, 4, 2),
        Unet((64, 128, 128), (1, 1, 0), heads=4),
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
        Unet((64, 128, 128), (1, 1, 0), heads=None, blocks=1),
        Vae((32, 64, 64, 64), blocks=2),
        dtype="F32",
        v_prediction=True,
        metadata={"gesso.clip_heads": "3", "modelspec.prediction_type": "v"},
    ),
    "tiny-diffusers": Model(
        "sd2",
        Clip(48, 3, 2),
        Unet((64, 64, 128, 128), (1, 1, 1, 0), heads=None),
        Vae((32, 32, 64, 64), blocks=1),
        dtype="F32",
        folder=True,
        scheduler="EulerDiscreteScheduler",
    ),
    "tiny-diffusers-odd": Model(
        "sd1",
        Clip(40, 5, 2),
        Unet((24, 48, 80), (1, 1, 1), heads=2, blocks=1, middle=False),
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
        SD15, unet=Unet((320, 640, 1280), (1, 1, 1), heads=8, blocks=1, middle=False), folder=True
    ),
}
MODELS |= {
    "tiny-sd1-inpaint": MODELS["tiny-sd1"].taking(9),
    "tiny-sd1-edit": MODELS["tiny-sd1"].taking(8),
    "tiny-sdxl": TINY_SDXL,
    "tiny-sdxl-inpaint": TINY_SDXL.taking(9, {"v_pred": None, "ztsnr": None}),
    "tiny-sdxl-edit": TINY_SDXL.taking(
        8, {"edm_vpred.sigma_max": 80.0, "edm_vpred.sigma_min": 0.004}
    ),
    "tiny-sdxl-refiner": replace(
        TINY_SDXL,
        family="refiner",
        clip=TINY_CLIP_G,
        second_clip=None,
        unet=Unet((32, 64, 128, 128), (0, 1, 1, 0), heads=None, blocks=1),
    ),
    "tiny-sdxl-diffusers": replace(TINY_SDXL, folder=True, scheduler="EulerDiscreteScheduler"),
    "sdxl": Model(
        "sdxl", SD15.clip, Unet((320, 640, 1280), (0, 2, 10), None), SD_VAE, second_clip=CLIP_G
    ),
    "sdxl-refiner": Model(
        "refiner", CLIP_G, Unet((384, 768, 1536, 1536), (0, 4, 4, 0), None), SD_VAE
    ),
}
# Those whose components are compared one by one.
TINY = ("tiny-sd1", "tiny-sd2", "tiny-diffusers", "tiny-diffusers-odd")


def clip_config(model: Model, clip: Clip | None = None) -> Config:
    """For transformers and for ComfyUI, which reads the same keys."""
    clip = clip or model.clip
    return {
        "architectures": ["CLIPTextModel"],
        "model_type": "clip_text_model",
        "hidden_act": "gelu" if model.family == "sd2" or clip.projected else "quick_gelu",
        "hidden_size": clip.width,
        "intermediate_size": 4 * clip.width,
        "layer_norm_eps": 1e-5,
        "max_position_embeddings": 77,
        "num_attention_heads": clip.heads,
        "num_hidden_layers": clip.layers,
        "vocab_size": 49408,
        # Published configs hold these three wrong ids. A loader must not trust them.
        "bos_token_id": 0,
        "eos_token_id": 2,
        "pad_token_id": 1,
    } | ({"projection_dim": clip.width} if clip.projected else {})


def diffusers_unet_config(model: Model) -> Config:
    unet = model.unet
    kinds = ["CrossAttn" if depth else "" for depth in unet.depths]
    config: Config = {
        "_class_name": "UNet2DConditionModel",
        "act_fn": "silu",
        # Despite its name, this is the number of heads.
        "attention_head_dim": unet.heads or [max(width // 64, 1) for width in unet.channels],
        "block_out_channels": list(unet.channels),
        "center_input_sample": False,
        "cross_attention_dim": model.prompt_width,
        "down_block_types": [f"{kind}DownBlock2D" for kind in kinds],
        "downsample_padding": 1,
        "flip_sin_to_cos": True,
        "freq_shift": 0,
        "in_channels": unet.in_channels,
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
    if model.family != "sd1":
        config |= {"use_linear_projection": True, "num_attention_heads": None}
    if model.is_xl:
        config |= {
            "addition_embed_type": "text_time",
            "addition_time_embed_dim": 256,
            "projection_class_embeddings_input_dim": model.vector_width,
            "transformer_layers_per_block": [max(depth, 1) for depth in unet.depths],
        }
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
        config["scaling_factor"] = 0.13025 if model.is_xl else 0.18215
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
    depths = unet.depths
    vector = {"num_classes": "sequential", "adm_in_channels": model.vector_width}
    return (vector if model.is_xl else {}) | {
        "image_size": 32,
        "in_channels": unet.in_channels,
        "out_channels": 4,
        "model_channels": unet.channels[0],
        "channel_mult": [width // unet.channels[0] for width in unet.channels],
        "num_res_blocks": [unet.blocks] * len(depths),
        "transformer_depth": [depth for depth in depths for _ in range(unet.blocks)],
        "transformer_depth_output": [depth for depth in depths for _ in range(unet.blocks + 1)],
        "transformer_depth_middle": max(depths),
        "context_dim": model.prompt_width,
        "num_heads": unet.heads or -1,
        "num_head_channels": -1 if unet.heads else 64,
        "use_linear_in_transformer": model.family != "sd1",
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
