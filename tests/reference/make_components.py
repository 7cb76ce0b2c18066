"""Writes each tiny model's text encoder, UNet and VAE goldens, from transformers and diffusers."""

import tempfile
from pathlib import Path

import torch

import architectures
import comfy_models
import comfyui
import diffusers_models
import golden
import manifest
from architectures import Model

Tensors = dict[str, torch.Tensor]

PROMPTS = ("a red fox asleep in fresh snow, morning light", "blueprint of a steam engine")
CONTROL_PROMPTS = ("three green pears on a tin plate", "")


def token_ids(model: Model, prompts: tuple[str, ...]) -> torch.Tensor:
    from comfy.sd1_clip import SDTokenizer

    tokenizer = SDTokenizer(pad_with_end=model.family == "sd1")
    chunks = [tokenizer.tokenize_with_weights(prompt)[0] for prompt in prompts]
    return torch.tensor([[token for token, _ in chunk] for chunk in chunks])


def component_tensors(model: Model, parts: diffusers_models.Components) -> Tensors:
    generator = torch.Generator().manual_seed(1)

    def normal(*shape: int) -> torch.Tensor:
        return torch.randn(shape, generator=generator)

    def encode(ids: torch.Tensor) -> torch.Tensor:
        output = parts.clip(ids, output_hidden_states=True)
        # SD2 reads the next-to-last layer. Its diffusers folders have the last one cut off.
        if model.family == "sd2" and not model.folder:
            return parts.clip.text_model.final_layer_norm(output.hidden_states[-2])
        return output.last_hidden_state

    ids = token_ids(model, PROMPTS)
    context = encode(ids)
    tensors = {
        "text.ids": ids,
        "text.output": context,
        "text.control": encode(token_ids(model, CONTROL_PROMPTS)),
    }
    for case, size, timestep in (("unet", (16, 16), 731), ("unet_odd", (9, 7), 48)):
        latent = normal(2, 4, *size)
        tensors |= {
            f"{case}.latent": latent,
            f"{case}.timestep": torch.tensor([timestep]),
            f"{case}.context": context,
            f"{case}.output": parts.unet(latent, timestep, context).sample,
            f"{case}.control": parts.unet(latent, timestep, context.flip(0)).sample,
        }
    latent = 5 * normal(1, 4, 6, 5)  # About the size of a real model's unscaled latents.
    image = (0.5 * normal(1, 3, 48, 40)).clamp(-1, 1)
    return tensors | {
        "vae_decode.latent": latent,
        "vae_decode.output": parts.vae.decode(latent).sample,
        "vae_decode.control": parts.vae.decode(-latent).sample,
        "vae_encode.image": image,
        "vae_encode.output": parts.vae.encode(image).latent_dist.mean,
        "vae_encode.control": parts.vae.encode(-image).latent_dist.mean,
    }


def require_comfy_agrees(loaded: comfy_models.Loaded, tensors: Tensors) -> None:
    """Workflow goldens come from ComfyUI, so one engine can match both only if the two agree."""
    texts = [loaded.clip.encode(prompt) for prompt in PROMPTS]
    vae = loaded.vae.first_stage_model
    outputs = {
        "text": torch.cat(texts),
        "vae_decode": vae.decode(tensors["vae_decode.latent"]),
        "vae_encode": vae.encode(tensors["vae_encode.image"]),
    }
    for case in ("unet", "unet_odd"):
        outputs[case] = loaded.model.model.diffusion_model(
            tensors[f"{case}.latent"],
            tensors[f"{case}.timestep"].expand(2),
            tensors[f"{case}.context"],
            transformer_options={},
        )
    for case, output in outputs.items():
        error = golden.relative_error(output, tensors[f"{case}.output"])
        print(f"  ComfyUI's {case} differs by {error:.2g}")
        if not error < 2e-5:
            raise ValueError(f"ComfyUI and diffusers disagree on {case} by {error:.2g}.")


@torch.inference_mode()
def main() -> None:
    comfyui.activate(comfyui.argument_parser(__doc__).parse_args().comfyui)
    with tempfile.TemporaryDirectory() as folder:
        models = Path(folder)
        for name in architectures.TINY:
            model = architectures.MODELS[name]
            manifest.materialise(name, models)
            tensors = component_tensors(model, diffusers_models.load(name, models))
            for case in ("text", "unet", "unet_odd", "vae_decode", "vae_encode"):
                control, output = tensors[f"{case}.control"], tensors[f"{case}.output"]
                golden.require_distinct(f"{name} {case}", control, output)
            if not model.folder:
                require_comfy_agrees(comfy_models.load(name, models), tensors)
            golden.save_tensors(name, tensors)


if __name__ == "__main__":
    main()
