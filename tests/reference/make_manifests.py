"""Writes the manifests, taking tensor names and shapes from the reference implementations."""

import re
from typing import Any

import torch
from diffusers import AutoencoderKL, UNet2DConditionModel
from transformers import CLIPTextConfig, CLIPTextModel, CLIPTextModelWithProjection

import architectures
import comfyui
import manifest
from architectures import Clip, Model
from weight_policy import scale_and_offset

Shapes = dict[str, list[int]]

# Training state that the original checkpoints carry beside their weights.
SCHEDULE_BUFFERS = (
    "alphas_cumprod",
    "alphas_cumprod_prev",
    "betas",
    "log_one_minus_alphas_cumprod",
    "posterior_log_variance_clipped",
    "posterior_mean_coef1",
    "posterior_mean_coef2",
    "posterior_variance",
    "sqrt_alphas_cumprod",
    "sqrt_one_minus_alphas_cumprod",
    "sqrt_recip_alphas_cumprod",
    "sqrt_recipm1_alphas_cumprod",
)
POSITION_IDS = "text_model.embeddings.position_ids"
INTEGER_DTYPES = {"position_ids": "I64", "num_updates": "I32"}
OLD_ATTENTION_NAMES = {"to_q": "query", "to_k": "key", "to_v": "value", "to_out.0": "proj_attn"}


def shapes_of(state: dict[str, torch.Tensor], prefix: str = "") -> Shapes:
    return {prefix + name: list(tensor.shape) for name, tensor in state.items()}


def tensor_file(shapes: Shapes, dtype: str, metadata: dict[str, str]) -> dict[str, Any]:
    tensors: dict[str, list[Any]] = {}
    for name, shape in sorted(shapes.items()):
        if integer := INTEGER_DTYPES.get(name.rpartition(".")[2]):
            tensors[name] = [integer, shape, 0.0, 0.0]
        else:
            tensors[name] = [dtype, shape, *scale_and_offset(name, shape)]
    return {"metadata": metadata, "tensors": tensors}


def clip_state(model: Model, clip: Clip) -> dict[str, torch.Tensor]:
    kind = CLIPTextModelWithProjection if clip.projected else CLIPTextModel
    return kind(CLIPTextConfig(**architectures.clip_config(model, clip))).state_dict()


def checkpoint_clip_shapes(model: Model, index: int) -> Shapes:
    from comfy.diffusers_convert import convert_text_enc_state_dict_v20

    clip = model.clips[index]
    place = f"conditioner.embedders.{index}." if model.is_xl else "cond_stage_model."
    if model.family != "sd2" and not clip.projected:
        prefix = place + "transformer."
        return shapes_of(clip_state(model, clip), prefix) | {prefix + POSITION_IDS: [1, 77]}
    prefix = place + "model."
    state = {
        f"{prefix}transformer.{name}": value
        for name, value in clip_state(model, clip).items()
        if name.startswith("text_model.")
    }
    return shapes_of(convert_text_enc_state_dict_v20(state)) | {
        prefix + "logit_scale": [],
        prefix + "text_projection": [clip.width] * 2,
    }


def checkpoint_files(name: str, model: Model) -> manifest.Files:
    from comfy.ldm.models.autoencoder import AutoencoderKL as ComfyVae
    from comfy.ldm.modules.diffusionmodules.openaimodel import UNetModel

    with torch.device("meta"):
        unet = UNetModel(**architectures.comfy_unet_config(model))
        vae = ComfyVae(**architectures.comfy_vae_config(model))
        shapes: Shapes = {}
        for index in range(len(model.clips)):
            shapes |= checkpoint_clip_shapes(model, index)
    shapes |= shapes_of(unet.state_dict(), "model.diffusion_model.")
    shapes |= shapes_of(vae.state_dict(), "first_stage_model.")
    if name in ("sd15", "sd21"):
        shapes |= {buffer: [1000] for buffer in SCHEDULE_BUFFERS}
        shapes |= {"model_ema.decay": [], "model_ema.num_updates": []}
    file = tensor_file(shapes, model.dtype, model.metadata)
    for marker, value in model.markers.items():
        file["tensors"][marker] = ["F32", [0] if value is None else [], 0.0, value or 0.0]
    return {f"checkpoints/{name}.safetensors": file}


def old_attention_name(name: str) -> str:
    return re.sub(r"to_[qkv]|to_out\.0", lambda match: OLD_ATTENTION_NAMES[match[0]], name)


def special_tokens(model: Model, clip: Clip) -> dict[str, Any]:
    def added(content: str) -> dict[str, Any]:
        flags = {"lstrip": False, "normalized": True, "rstrip": False, "single_word": False}
        return {"content": content, **flags}

    return {
        "bos_token": added("<|startoftext|>"),
        "eos_token": added("<|endoftext|>"),
        "pad_token": "!" if model.family == "sd2" or clip.projected else "<|endoftext|>",
        "unk_token": added("<|endoftext|>"),
    }


def folder_files(name: str, model: Model) -> manifest.Files:
    unet_config = architectures.diffusers_unet_config(model)
    vae_config = architectures.diffusers_vae_config(model)
    with torch.device("meta"):
        unet = shapes_of(UNet2DConditionModel.from_config(unet_config).state_dict())
        vae = shapes_of(AutoencoderKL.from_config(vae_config).state_dict())
        clips = [shapes_of(clip_state(model, clip)) for clip in model.clips]
    if model.vae.old_attention_names:
        vae = {old_attention_name(key): shape for key, shape in vae.items()}
    if model.family == "sd1":
        clips[0][POSITION_IDS] = [1, 77]

    configs: dict[str, dict[str, Any]] = {
        "model_index.json": {
            "_class_name": "StableDiffusionXLPipeline"
            if model.is_xl
            else "StableDiffusionPipeline",
            "feature_extractor": [None, None],
            "safety_checker": [None, None],
            "scheduler": ["diffusers", model.scheduler],
            "text_encoder": ["transformers", "CLIPTextModel"],
            "tokenizer": ["transformers", "CLIPTokenizer"],
            "unet": ["diffusers", "UNet2DConditionModel"],
            "vae": ["diffusers", "AutoencoderKL"],
        },
        "scheduler/scheduler_config.json": architectures.diffusers_scheduler_config(model),
        "tokenizer/special_tokens_map.json": special_tokens(model, model.clip),
        "text_encoder/config.json": architectures.clip_config(model),
        "unet/config.json": unet_config,
        "vae/config.json": vae_config,
    }
    weights = {
        "text_encoder/model": clips[0],
        "unet/diffusion_pytorch_model": unet,
        "vae/diffusion_pytorch_model": vae,
    }
    if second := model.second_clip:
        configs["tokenizer_2/special_tokens_map.json"] = special_tokens(model, second)
        configs["text_encoder_2/config.json"] = architectures.clip_config(model, second)
        weights["text_encoder_2/model"] = clips[1]
    suffix = f".{model.variant}.safetensors" if model.variant else ".safetensors"
    files: manifest.Files = {path: {"json": config} for path, config in configs.items()}
    for stem, shapes in weights.items():
        files[stem + suffix] = tensor_file(shapes, model.dtype, {"format": "pt"})
    return {f"diffusers/{name}/{path}": file for path, file in files.items()}


def main() -> None:
    comfyui.activate(comfyui.argument_parser(__doc__).parse_args().comfyui)
    for name, model in architectures.MODELS.items():
        manifest.save(name, (folder_files if model.folder else checkpoint_files)(name, model))


if __name__ == "__main__":
    main()
