"""Builds ComfyUI's model objects around a tiny checkpoint, which its own loader cannot detect."""

import re
from pathlib import Path
from typing import Any, NamedTuple

import torch
from safetensors.torch import load_file

import architectures
from architectures import Model

State = dict[str, torch.Tensor]


class Loaded(NamedTuple):
    """The outputs of CheckpointLoaderSimple."""

    model: Any
    clip: Any
    vae: Any


def under(prefix: str, state: State) -> State:
    return {key.removeprefix(prefix): state[key] for key in state if key.startswith(prefix)}


def family_config(model: Model) -> Any:
    from comfy import supported_models as known

    editing = {"sd1": known.SD15_instructpix2pix, "sdxl": known.SDXL_instructpix2pix}
    usual = {"sd1": known.SD15, "sd2": known.SD20, "sdxl": known.SDXL, "refiner": known.SDXLRefiner}
    config = (editing if model.unet.in_channels == 8 else usual)[model.family]({})
    config.unet_config |= architectures.comfy_unet_config(model)
    config.set_inference_dtype(torch.float32, None)
    return config


def load_unet(model: Model, state: State) -> Any:
    from comfy.model_base import BaseModel, ModelType
    from comfy.model_management import get_torch_device
    from comfy.model_patcher import ModelPatcher

    cpu = torch.device("cpu")
    config = family_config(model)
    if model.v_prediction:
        base = BaseModel(config, model_type=ModelType.V_PREDICTION, device=cpu)
    else:
        base = config.get_model(state, "model.diffusion_model.", device=cpu)
    base.diffusion_model.load_state_dict(under("model.diffusion_model.", state))
    return ModelPatcher(base, load_device=get_torch_device(), offload_device=cpu)


def empty_clip(model: Model, embeddings: Path | None = None) -> Any:
    from comfy.sd import CLIP

    letters = {"sd1": "l", "sd2": "h", "sdxl": "lg", "refiner": "g"}[model.family]
    options = {
        f"clip_{letter}_model_config": architectures.clip_config(model, clip)
        for letter, clip in zip(letters, model.clips, strict=True)
    }
    folders = [str(embeddings)] if embeddings else None
    return CLIP(family_config(model).clip_target(), folders, model_options=options)


def load_clip(model: Model, state: State, embeddings: Path | None = None) -> Any:
    config = family_config(model)
    clip = empty_clip(model, embeddings)
    missing, _ = clip.load_sd(config.process_clip_state_dict(dict(state)), full_model=True)
    # Only CLIP-G's pooled output is used.
    spare = re.compile(r"logit_scale|clip_[lh].*text_projection")
    needed = [key for key in missing if not spare.search(key)]
    if needed:
        raise ValueError(f"The checkpoint's text encoder lacks {needed}.")
    return clip


def load_vae(model: Model, state: State) -> Any:
    from comfy.sd import VAE

    weights = under("first_stage_model.", state)
    vae = VAE(weights, config={"params": architectures.comfy_vae_config(model)})
    vae.first_stage_model.load_state_dict(weights)  # Strictly, as ComfyUI only warns.
    return vae


def load(name: str, models: Path) -> Loaded:
    model = architectures.MODELS[name]
    state = load_file(models / "checkpoints" / f"{name}.safetensors")
    clip = load_clip(model, state, models / "embeddings")
    return Loaded(load_unet(model, state), clip, load_vae(model, state))


def from_diffusers_names(model: Model, state: State) -> State:
    """A UNet's tensors under their original names."""
    from comfy.utils import unet_to_diffusers

    names = unet_to_diffusers(architectures.comfy_unet_config(model))
    return {f"model.diffusion_model.{names[key]}": value for key, value in state.items()}


def load_sdxl_folder(name: str, models: Path) -> Loaded:
    """Without its VAE."""
    model = architectures.MODELS[name]
    folder = models / "diffusers" / name
    unet = load_file(folder / "unet/diffusion_pytorch_model.safetensors")
    clip = empty_clip(model)
    clip.cond_stage_model.clip_l.load_sd(load_file(folder / "text_encoder/model.safetensors"))
    clip.cond_stage_model.clip_g.load_sd(load_file(folder / "text_encoder_2/model.safetensors"))
    return Loaded(load_unet(model, from_diffusers_names(model, unet)), clip, None)
