"""Anima's sizes, its networks in each reference, and the manifests of its files."""

import re
from dataclasses import dataclass, replace
from typing import Any
from unittest import mock

import diffusers
import torch

import causal_vae
import language_encoders
import large_architectures
import large_loras
import manifest
from large_files import File, Shapes, file_of, folder_files, gguf_file, shapes_of
from manifest import Files

ENCODER_PREFIX = "text_encoders.qwen3_06b.transformer."


@dataclass(frozen=True)
class Size:
    heads: int
    head_width: int
    blocks: int
    rank: int  # Of each sublayer's modulation.
    adapter_width: int
    adapter_heads: int
    adapter_blocks: int
    qwen: language_encoders.Encoder

    @property
    def width(self) -> int:
        return self.heads * self.head_width


TINY = Size(2, 32, 3, 16, 32, 2, 2, language_encoders.TINY["tiny-qwen3-36"])
FULL = Size(16, 128, 28, 256, 1024, 16, 6, language_encoders.FULL["qwen3-06b"])
# Full width, and few enough blocks for two cores.
SHALLOW = replace(FULL, blocks=3, qwen=language_encoders.shallow(FULL.qwen, 3))


def _adapter_sizes(size: Size) -> dict[str, int]:
    widths = {"target_dim": size.adapter_width, "model_dim": size.adapter_width}
    return widths | {"source_dim": size.qwen.text["hidden_size"], "num_layers": size.adapter_blocks}


def comfy_denoiser(size: Size, device: str = "cpu") -> Any:
    """With the settings that ComfyUI detects for the published model."""
    from comfy.ldm.anima import model

    config = {"max_img_h": 240, "max_img_w": 240, "max_frames": 128, "pos_emb_cls": "rope3d"}
    config |= {"in_channels": 16, "out_channels": 16, "patch_spatial": 2, "patch_temporal": 1}
    config |= {"model_channels": size.width, "num_heads": size.heads, "num_blocks": size.blocks}
    config |= {"use_adaln_lora": True, "adaln_lora_dim": size.rank}
    config |= {"crossattn_emb_channels": size.adapter_width, "rope_enable_fps_modulation": False}
    config |= {"rope_h_extrapolation_ratio": 4, "rope_w_extrapolation_ratio": 4}
    adapter, sizes = model.LLMAdapter, _adapter_sizes(size) | {"num_heads": size.adapter_heads}
    with mock.patch.object(model, "LLMAdapter", lambda **given: adapter(**sizes, **given)):
        return large_architectures.comfy_model("Anima", config, device)


def shapes(size: Size, prefix: str = "") -> Shapes:
    with torch.device("cpu"):
        return shapes_of(comfy_denoiser(size, "meta").diffusion_model, prefix)


def diffusers_parts(size: Size, stretch: float = 4.0) -> dict[str, Any]:
    transformer = diffusers.CosmosTransformer3DModel(
        num_attention_heads=size.heads,
        attention_head_dim=size.head_width,
        num_layers=size.blocks,
        text_embed_dim=size.adapter_width,
        adaln_lora_dim=size.rank,
        rope_scale=(1.0, stretch, stretch),
        extra_pos_embed_type=None,
    )
    adapter = diffusers.AnimaTextConditioner(
        **_adapter_sizes(size), num_attention_heads=size.adapter_heads
    )
    return {"transformer": transformer, "text_conditioner": adapter}


def sharpened(file: File) -> File:
    """Flat cross-attention would average the prompt away among its 512 tokens of padding."""
    for name, row in file["tensors"].items():
        if re.search(r"(?<!adapter\.)blocks\.\d+\.(cross_attn\.k_norm|attn2\.norm_k)", name):
            row[3] = 3.0
    return file


def denoiser_file(size: Size) -> File:
    return sharpened(file_of(shapes(size, "net."), "BF16"))


def lllite_file(size: Size, channels: int = 3, dilations: tuple[int, ...] = ()) -> File:
    """One that reads a mask blanks what is masked, and changes every kind of layer."""
    from comfy.ldm.anima import lllite

    inner, features = (16, 8) if size == TINY else (64, 32)
    encoder = lllite.AnimaLLLiteConditioning(
        channels, inner, features, 2, dilations, operations=torch.nn
    )
    own = shapes_of(encoder, "lllite_conditioning1.")
    module = lllite.AnimaLLLiteModule(size.width, features, inner + 8, operations=torch.nn)
    layers = ["self_attn_q_proj"]
    if channels == 4:
        layers += ["self_attn_k_proj", "self_attn_v_proj", "cross_attn_q_proj", "mlp_layer1"]
    for block in range(size.blocks):
        for layer in layers:
            own |= shapes_of(module, f"lllite_dit_blocks_{block}_{layer}.")
    metadata = {"lllite.version": "2", "lllite.inpaint_masked_input": str(channels == 4)}
    if dilations:
        metadata["lllite.aspp_dilations"] = ",".join(map(str, dilations))
    return file_of(own, "BF16") | {"metadata": metadata}


def _folder(name: str, size: Size, shift: float, stretch: float) -> Files:
    with torch.device("cpu"):
        scheduler = diffusers.FlowMatchEulerDiscreteScheduler(shift=shift)
    vae = causal_vae.diffusers_vae(causal_vae.TINY if size == TINY else causal_vae.FULL)
    files = folder_files(
        name, "AnimaModularPipeline", scheduler, "BF16", **diffusers_parts(size, stretch),
        text_encoder=language_encoders.module(size.qwen).model, vae=vae,
    )  # fmt: skip
    for path, file in files.items():
        if "tensors" in file and "/text_conditioner/" not in path:
            causal_vae.balanced(sharpened(language_encoders.tamed(file, size.qwen)))
    root = f"diffusers/{name}"
    return {
        f"{root}/modular_model_index.json": files.pop(f"{root}/model_index.json"),
        **files,
        f"{root}/tokenizer/tokenizer.json": {"json": language_encoders.qwen_vocabulary()},
    }


def lora_files(size: Size) -> Files:
    """In each trainer's names."""
    own = large_loras.linear_layers(shapes(size))
    del own["llm_adapter.embed"]
    blocks = {name: shape for name, shape in own.items() if name.startswith("blocks.")}
    other: Shapes = {}
    for part, module in diffusers_parts(size).items():
        layers = large_loras.linear_layers(shapes_of(module))
        other |= large_loras.peft({k: layers[k] for k in layers if k != "embed"}, f"{part}.")
    qwen = large_loras.linear_layers(language_encoders.shapes(size.qwen))
    text = {k.removeprefix("model."): qwen[k] for k in qwen if re.search(r"layers\.[01]\.", k)}
    dialects = {
        "comfy": large_loras.peft(own, "diffusion_model."),
        "diffusers": other,
        "kohya": large_loras.kohya(blocks, "lora_unet_"),
        "lokr": large_loras.lokr({f"lora_unet_{k.replace('.', '_')}": blocks[k] for k in blocks}),
        "text": large_loras.kohya(blocks, "lora_unet_") | large_loras.kohya(text, "lora_te_"),
    }
    files = {f"loras/anima-{k}.safetensors": file_of(each, "F16") for k, each in dialects.items()}
    return large_loras.weakened(files)


def _tiny_files() -> Files:
    whole = shapes(TINY, "model.diffusion_model.") | causal_vae.shapes(prefix="vae.")
    whole |= {ENCODER_PREFIX + k: shape for k, shape in language_encoders.shapes(TINY.qwen).items()}
    checkpoint = language_encoders.tamed(file_of(whole, "BF16"), TINY.qwen)
    return {
        "diffusion_models/tiny-anima.safetensors": denoiser_file(TINY),
        "diffusion_models/tiny-anima.gguf": sharpened(
            gguf_file(shapes(TINY), "cosmos", ["Q8_0", "Q5_1", "Q4_0", "BF16"])
        ),
        "checkpoints/tiny-anima.safetensors": causal_vae.balanced(sharpened(checkpoint)),
        "model_patches/tiny-lllite.safetensors": lllite_file(TINY),
        "model_patches/tiny-lllite-inpainting.safetensors": lllite_file(TINY, 4, (1, 2, 3)),
    } | lora_files(TINY)


def save_manifests() -> None:
    import comfy.supported_models  # noqa: F401  It makes tensors as it is imported.

    with torch.device("meta"):
        manifests = {
            "tiny-anima": _tiny_files(),
            # Neither number is the default, so that the folder's configs must be read.
            "tiny-anima-diffusers": _folder("tiny-anima-diffusers", TINY, 6.0, 16.0),
            "anima": {"diffusion_models/anima.safetensors": denoiser_file(FULL)},
            "anima-diffusers": _folder("anima-diffusers", FULL, 3.0, 4.0),
        }
    for name, files in manifests.items():
        manifest.save(name, files)
