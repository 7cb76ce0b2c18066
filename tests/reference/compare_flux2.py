"""FLUX.2's row of compare_families.py: klein 4B, drawing and editing."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import flux2_models
import language_encoders
from comparison import Comparison, Drawing, override
from large_files import file_of, shapes_of
from manifest import Files
from node_cases import Case, NodeFunction

SHALLOW = replace(flux2_models.KLEIN_4B, doubles=1, singles=2)
# The last state that it reads is the 27th, so its feed-forward layers are narrowed instead.
NARROWED = {"num_hidden_layers": 28, "intermediate_size": 256}


def files() -> Files:
    large = language_encoders.FULL["qwen3-8b"]
    encoder = replace(large, text=large.text | NARROWED | {"hidden_size": 2560}, has_head=False)
    vae = shapes_of(flux2_models.diffusers_vae(tiny=False))
    return flux2_models.lora_files(SHALLOW) | {
        "diffusion_models/flux2.safetensors": file_of(
            flux2_models.denoiser_shapes(SHALLOW), "BF16"
        ),
        "text_encoders/qwen3.safetensors": language_encoders.file(encoder),
        "vae/flux2-vae.safetensors": flux2_models.vae_file(vae),
    }


def case_of(*, edits: bool) -> Case:
    g = Drawing()
    model = g.step("UNETLoader", unet_name="flux2.safetensors", weight_dtype="default")
    vae = g.step("VAELoader", vae_name="flux2-vae.safetensors")
    positive, negative = g.texts(g.step("CLIPLoader", clip_name="qwen3.safetensors", type="flux2"))
    if edits:
        lora = {"lora_name": "flux2-comfy.safetensors", "strength_model": 2.0}
        model = g.step("LoraLoaderModelOnly", model=model, **lora)
        picture = g.step("EmptyImage", width=96, height=128, batch_size=1, color=0x3080C0)
        reference = g.step("VAEEncode", pixels=picture, vae=vae)
        positive = g.step("ReferenceLatent", conditioning=positive, latent=reference)
    empty = g.step("EmptyFlux2LatentImage", width=176, height=144, batch_size=1)
    g.check("VAEDecode", samples=g.sample(model, positive, negative, latent_image=empty), vae=vae)
    return g.done(strength_model=0.0) if edits else g.done()


def adapt(stack: ExitStack, _models: Path) -> dict[str, NodeFunction]:
    from comfy.text_encoders import llama

    override(stack, llama, "Qwen3_4BConfig", **NARROWED)
    return {}


ROW = Comparison(
    files,
    lambda: {"plain": case_of(edits=False), "editing with a LoRA": case_of(edits=True)},
    adapt,
    ("nodes_flux", "nodes_edit_model"),
)
