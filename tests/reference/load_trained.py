"""Loads a LoRA and a DreamBooth checkpoint that Gesso trained on `sd15`, in ComfyUI and diffusers.

Exits 1 unless each program takes every layer of both, and gives it the weights that Gesso meant.
"""

import gc
import sys
from pathlib import Path

import torch
from diffusers import StableDiffusionPipeline
from safetensors import safe_open
from safetensors.torch import load_file

import comfyui
import diffusers_models
from architectures import MODELS

# One layer under its original name and diffusers'.
ORIGINAL = "input_blocks.1.1.transformer_blocks.0.attn2.to_k"
OTHER = "down_blocks.0.attentions.0.transformer_blocks.0.attn2.to_k"


@torch.inference_mode()
def main() -> int:
    parser = comfyui.argument_parser(__doc__)
    parser.add_argument("--lora", type=Path, required=True)
    parser.add_argument("--checkpoint", type=Path, required=True)
    arguments = parser.parse_args()
    comfyui.activate(arguments.comfyui)
    import comfy.sd

    lora = load_file(arguments.lora)
    layers = sum(name.endswith(".alpha") for name in lora)
    stem = "lora_unet_" + OTHER.replace(".", "_")
    down, up = lora[f"{stem}.lora_down.weight"], lora[f"{stem}.lora_up.weight"]
    change = up @ down * lora[f"{stem}.alpha"] / len(down)
    with safe_open(arguments.checkpoint, "pt") as file:
        weight = file.get_tensor(f"model.diffusion_model.{ORIGINAL}.weight").float()

    def agrees(program: str, taken: int, found: torch.Tensor) -> bool:
        error = float((found - weight - change).norm() / change.norm())
        print(f"{program}: {taken} of {layers} layers; the LoRA's change is off by {error:.1e}")
        return taken == layers and error < 1e-2

    model, clip, *_ = comfy.sd.load_checkpoint_guess_config(str(arguments.checkpoint))
    model, clip = comfy.sd.load_lora_for_models(model, clip, lora, 1, 1)
    key = f"diffusion_model.{ORIGINAL}.weight"
    model.patch_weight_to_device(key)
    in_comfyui = agrees(
        "ComfyUI", len(model.patches) + len(clip.patcher.patches), model.model.state_dict()[key]
    )
    del model, clip
    gc.collect()

    # It converts the file as from_single_file does, which would also download a config.
    text, unet, vae = diffusers_models.load_checkpoint(MODELS["sd15"], arguments.checkpoint)
    pipeline = StableDiffusionPipeline(vae, text, None, unet, None, None, None, None, False)
    pipeline.load_lora_weights(lora)
    taken = sum(hasattr(each, "lora_A") for network in (unet, text) for each in network.modules())
    pipeline.fuse_lora()
    found = unet.get_submodule(OTHER).base_layer.weight
    return int(not (agrees("diffusers", taken, found) and in_comfyui))


if __name__ == "__main__":
    sys.exit(main())
