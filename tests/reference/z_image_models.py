"""Z-Image's sizes, its networks in each reference, and the manifests of its files."""

from dataclasses import dataclass, replace
from typing import Any

import diffusers
import gguf
import torch
import transformers

import large_architectures
import large_loras
import manifest
from large_files import Shapes, file_of, folder_files, gguf_file, scaled_file, shapes_of
from manifest import Files

VOCABULARY = "tokenizers/qwen/tokenizer.json"
ENCODER_PREFIX = "text_encoders.qwen3_4b.transformer."


@dataclass(frozen=True)
class Size:
    heads: int
    axes: tuple[int, int, int]  # They add up to a head's width.
    layers: int
    qwen: dict[str, int]
    vae: large_architectures.Size

    @property
    def width(self) -> int:
        return self.heads * sum(self.axes)


def _qwen(tokens: int, width: int, inner: int, layers: int, heads: tuple[int, int, int]) -> Any:
    return {
        "vocab_size": tokens,
        "hidden_size": width,
        "intermediate_size": inner,
        "num_hidden_layers": layers,
        "num_attention_heads": heads[0],
        "num_key_value_heads": heads[1],
        "head_dim": heads[2],
    }


TINY = Size(3, (8, 12, 12), 3, _qwen(768, 64, 96, 4, (4, 2, 32)), large_architectures.TINY)
FULL = Size(
    30, (32, 48, 48), 30, _qwen(151936, 2560, 9728, 36, (32, 8, 128)), large_architectures.FULL
)
# Full width, and few enough blocks for two cores.
SHALLOW = replace(FULL, layers=2, qwen=FULL.qwen | {"num_hidden_layers": 3})


def comfy_denoiser(size: Size, device: str = "cpu") -> Any:
    import comfy.ops
    from comfy.ldm.modules.diffusionmodules.mmdit import TimestepEmbedder

    config = {
        "in_channels": 16,
        "dim": size.width,
        "n_layers": size.layers,
        "n_heads": size.heads,
        "cap_feat_dim": size.qwen["hidden_size"],
        "axes_dims": size.axes,
        "qk_norm": True,
        "rope_theta": 256.0,
        "ffn_dim_multiplier": 8 / 3,
        "z_image_modulation": True,
        "time_scale": 1000.0,
        "pad_tokens_multiple": 32,
    }
    model = large_architectures.comfy_model("ZImage", config, device)
    if size.width < 256:
        # Its blocks then take a narrower timestep than its embedder gives. This is diffusers'.
        model.diffusion_model.t_embedder = TimestepEmbedder(
            1024, output_size=size.width, device=device, operations=comfy.ops.disable_weight_init
        )
    return model


def diffusers_denoiser(size: Size, **settings: Any) -> Any:
    return diffusers.ZImageTransformer2DModel(
        dim=size.width,
        n_layers=size.layers,
        n_heads=size.heads,
        n_kv_heads=size.heads,
        cap_feat_dim=size.qwen["hidden_size"],
        **{"axes_dims": list(size.axes)} | settings,
    )


def qwen(size: Size) -> Any:
    rope = {"rope_type": "default", "rope_theta": 1e6}
    config = transformers.Qwen3Config(**size.qwen, rope_parameters=rope)
    return transformers.Qwen3Model(config)


def gguf_names(size: Size) -> dict[str, str]:
    """llama.cpp's name for each of the text encoder's tensors."""
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.QWEN3, size.qwen["num_hidden_layers"])
    with torch.device("meta"):
        own = shapes_of(qwen(size), "model.")
    return {name: names.get_name(name, try_suffixes=[".weight"]) for name in own}


def _denoiser_shapes(size: Size, prefix: str = "") -> Shapes:
    with torch.device("cpu"):
        return shapes_of(comfy_denoiser(size, "meta").diffusion_model, prefix)


def _folder(name: str, size: Size, shift: float, **settings: Any) -> Files:
    with torch.device("cpu"):
        scheduler = diffusers.FlowMatchEulerDiscreteScheduler(shift=shift)
    files = folder_files(
        name, "ZImagePipeline", scheduler, "BF16", transformer=diffusers_denoiser(size, **settings),
        text_encoder=qwen(size), vae=large_architectures.diffusers_vae(size.vae, "flux"),
    )  # fmt: skip
    vocabulary = manifest.load("tiny-language")[VOCABULARY]
    return files | {f"diffusers/{name}/tokenizer/tokenizer.json": vocabulary}


def lora_files(size: Size, dtype: str = "F16") -> Files:
    """In each trainer's names. Queries, keys and values are one layer in some, three in others."""

    def in_blocks(layers: Shapes) -> Shapes:
        return {name: shape for name, shape in layers.items() if name.startswith("layers.")}

    fused = large_loras.linear_layers(_denoiser_shapes(size))
    split = large_loras.linear_layers(shapes_of(diffusers_denoiser(size)))
    shapes = {
        "comfy": large_loras.peft(fused, "diffusion_model."),
        "diffusers": large_loras.peft(split, "transformer."),
        "ai-toolkit": large_loras.peft(in_blocks(split), "diffusion_model."),
        "lokr": large_loras.lokr({f"diffusion_model.{k}": v for k, v in in_blocks(split).items()}),
        "kohya": large_loras.kohya(in_blocks(fused), "lora_unet_"),
        "musubi": large_loras.kohya(in_blocks(split), "lora_unet_"),
    }
    files = {f"loras/z-image-{k}.safetensors": file_of(own, dtype) for k, own in shapes.items()}
    return large_loras.weakened(files)


def _tiny_files() -> Files:
    denoiser = _denoiser_shapes(TINY)
    encoder = shapes_of(qwen(TINY), "model.")
    whole = _denoiser_shapes(TINY, "model.diffusion_model.")
    whole |= {ENCODER_PREFIX + name: shape for name, shape in encoder.items()}
    whole |= shapes_of(large_architectures.comfy_vae(TINY.vae), "vae.")
    # As stable-diffusion.cpp writes them.
    flat_pads = {name: [TINY.width] for name in ("x_pad_token", "cap_pad_token")}
    quantised = {name: encoder[usual] for usual, name in gguf_names(TINY).items()}
    return {
        "diffusion_models/tiny-z-image.safetensors": file_of(denoiser, "BF16"),
        "diffusion_models/tiny-z-image-scaled.safetensors": scaled_file(denoiser),
        "diffusion_models/tiny-z-image.gguf": gguf_file(
            denoiser | flat_pads, "lumina2", ["Q8_0", "Q4_K", "Q5_1", "Q6_K", "BF16"]
        ),
        "checkpoints/tiny-z-image-fp8.safetensors": file_of(whole, "F8_E4M3"),
        "text_encoders/tiny-qwen3.gguf": gguf_file(quantised, "qwen3", ["Q8_0", "Q4_0"]),
    } | lora_files(TINY)


def denoiser_file(size: Size) -> Files:
    return {"diffusion_models/z-image.safetensors": file_of(_denoiser_shapes(size), "BF16")}


def encoder_file(size: Size) -> Files:
    return {"text_encoders/qwen3.safetensors": file_of(shapes_of(qwen(size), "model."), "BF16")}


def save_manifests() -> None:
    import comfy.supported_models  # noqa: F401  It makes tensors as it is imported.

    # None of them is the default, so that the folder's config must be read.
    unusual = {"axes_dims": [12, 10, 10], "rope_theta": 100.0, "t_scale": 500.0, "norm_eps": 0.01}
    with torch.device("meta"):
        manifests = {
            "tiny-z-image": _tiny_files(),
            "tiny-z-image-diffusers": _folder("tiny-z-image-diffusers", TINY, 6.0, **unusual),
            "z-image": denoiser_file(FULL),
            "z-image-diffusers": _folder("z-image-diffusers", FULL, 3.0),
            "qwen3": encoder_file(FULL),
        }
    for name, files in manifests.items():
        manifest.save(name, files)
