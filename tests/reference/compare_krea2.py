"""Krea 2's row of compare_families.py."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from unittest import mock

import causal_vae
import krea2_models
import language_encoders
from comparison import Comparison, Drawing
from krea2_models import SHALLOW
from large_files import file_of
from manifest import Files
from node_cases import Case, NodeFunction

# The denoiser reads the 35th layer, so the encoder keeps its depth and width, and is thin inside.
THIN = {"intermediate_size": 256, "num_attention_heads": 4, "num_key_value_heads": 1}
WHOLE = language_encoders.FULL["qwen3-vl-4b"]
ENCODER = replace(
    WHOLE,
    text=WHOLE.text | THIN,
    vision=WHOLE.vision | {"hidden_size": 256, "intermediate_size": 64},
)


def files() -> Files:
    vae = causal_vae.balanced(file_of(causal_vae.shapes(causal_vae.FULL), "BF16"))
    lora = "loras/krea2-comfy.safetensors"
    return {
        "diffusion_models/krea2.safetensors": krea2_models.denoiser_file(SHALLOW),
        "text_encoders/qwen3-vl.safetensors": language_encoders.file(ENCODER),
        "vae/causal.safetensors": vae,
        lora: krea2_models.lora_files(SHALLOW)[lora],
    }


def case_of(*, has_reference: bool) -> Case:
    g = Drawing()
    model = g.step("UNETLoader", unet_name="krea2.safetensors", weight_dtype="default")
    vae = g.step("VAELoader", vae_name="causal.safetensors")
    clip = g.step("CLIPLoader", clip_name="qwen3-vl.safetensors", type="krea2")
    positive, negative = g.texts(clip)
    if has_reference:
        model = g.step(
            "LoraLoaderModelOnly", model=model, lora_name="krea2-comfy.safetensors",
            strength_model=2.0,
        )  # fmt: skip
        pixels = g.step("EmptyImage", width=96, height=64, batch_size=1, color=0x3388CC)
        latent = g.step("VAEEncode", pixels=pixels, vae=vae)
        positive = g.step(
            "FluxKontextMultiReferenceLatentMethod",
            conditioning=g.step("ReferenceLatent", conditioning=positive, latent=latent),
            reference_latents_method="index_timestep_zero",
        )
    g.check("VAEDecode", samples=g.sample(model, positive, negative), vae=vae)
    return g.done(reference_latents_method="index") if has_reference else g.done()


def adapt(stack: ExitStack, _models: Path) -> dict[str, NodeFunction]:
    from comfy.text_encoders import llama, qwen3vl

    config = {"qwen3vl_4b": lambda **settings: llama.Qwen3VL_4BConfig(**settings | THIN)}
    stack.enter_context(mock.patch.dict(qwen3vl.QWEN3VL_CONFIGS, config))
    stack.enter_context(mock.patch.dict(qwen3vl.QWEN3VL_VISION, {"qwen3vl_4b": ENCODER.vision}))
    return {}


def cases() -> dict[str, Case]:
    return {
        "plain": case_of(has_reference=False),
        "with a LoRA and a reference": case_of(has_reference=True),
    }


ROW = Comparison(files, cases, adapt, ("nodes_edit_model", "nodes_flux", "nodes_sd3"))
