"""Builds ComfyUI's model objects around a tiny checkpoint, which its own loader cannot detect."""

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
    from comfy.supported_models import SD15, SD20

    config = (SD15 if model.family == "sd1" else SD20)({})
    config.unet_config |= architectures.comfy_unet_config(model)
    config.set_inference_dtype(torch.float32, None)
    return config


def load_unet(model: Model, state: State) -> Any:
    from comfy.model_base import BaseModel, ModelType
    from comfy.model_management import get_torch_device
    from comfy.model_patcher import ModelPatcher

    cpu = torch.device("cpu")
    kind = ModelType.V_PREDICTION if model.v_prediction else ModelType.EPS
    base = BaseModel(family_config(model), model_type=kind, device=cpu)
    base.diffusion_model.load_state_dict(under("model.diffusion_model.", state))
    return ModelPatcher(base, load_device=get_torch_device(), offload_device=cpu)


def load_clip(model: Model, state: State) -> Any:
    from comfy.sd import CLIP

    config = family_config(model)
    option = "clip_l_model_config" if model.family == "sd1" else "clip_h_model_config"
    clip = CLIP(config.clip_target(), model_options={option: architectures.clip_config(model)})
    missing, _ = clip.load_sd(config.process_clip_state_dict(dict(state)), full_model=True)
    # Only the pooled output needs these two, and SD1 and SD2 do not use it.
    needed = [key for key in missing if "logit_scale" not in key and "text_projection" not in key]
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
    return Loaded(load_unet(model, state), load_clip(model, state), load_vae(model, state))
