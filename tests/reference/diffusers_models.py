"""Loads a test model into transformers and diffusers, in fp32, with every weight accounted for."""

from pathlib import Path
from typing import Any, NamedTuple

from diffusers import AutoencoderKL, UNet2DConditionModel
from diffusers.loaders import single_file_utils as convert
from safetensors.torch import load_file
from transformers import CLIPTextConfig, CLIPTextModel

import architectures
from architectures import Model


class Components(NamedTuple):
    clip: CLIPTextModel
    unet: UNet2DConditionModel
    vae: AutoencoderKL


def load_folder(model: Model, folder: Path) -> Components:
    def part(kind: Any, subfolder: str) -> Any:
        module, report = kind.from_pretrained(
            folder / subfolder, variant=model.variant, output_loading_info=True
        )
        if any(report.values()):
            raise ValueError(f"{folder / subfolder} does not match its config: {report}")
        return module.float().eval()

    return Components(
        part(CLIPTextModel, "text_encoder"),
        part(UNet2DConditionModel, "unet"),
        part(AutoencoderKL, "vae"),
    )


def load_checkpoint(model: Model, path: Path) -> Components:
    state = load_file(path)
    clip = CLIPTextModel(CLIPTextConfig(**architectures.clip_config(model)))
    if model.family == "sd1":
        clip_state = convert.convert_ldm_clip_checkpoint(state)
        clip_state.pop("text_model.embeddings.position_ids", None)
    else:
        clip_state = convert.convert_open_clip_checkpoint(clip, state)
    clip.load_state_dict(clip_state)
    unet = UNet2DConditionModel.from_config(architectures.diffusers_unet_config(model))
    unet.load_state_dict(convert.convert_ldm_unet_checkpoint(state, unet.config))
    vae = AutoencoderKL.from_config(architectures.diffusers_vae_config(model))
    vae.load_state_dict(convert.convert_ldm_vae_checkpoint(state, vae.config))
    return Components(clip.eval(), unet.eval(), vae.eval())


def load(name: str, models: Path) -> Components:
    model = architectures.MODELS[name]
    if model.folder:
        return load_folder(model, models / "diffusers" / name)
    return load_checkpoint(model, models / "checkpoints" / f"{name}.safetensors")
