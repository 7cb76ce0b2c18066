"""Anima's row of compare_families.py."""

from contextlib import ExitStack
from pathlib import Path

import anima_models
import causal_vae
import language_encoders
from anima_models import SHALLOW
from comparison import PROMPT, Comparison, Drawing, override
from large_files import file_of
from manifest import Files
from node_cases import Case, NodeFunction


def files() -> Files:
    vae = causal_vae.balanced(file_of(causal_vae.shapes(causal_vae.FULL), "BF16"))
    lora = "loras/anima-comfy.safetensors"
    return {
        "diffusion_models/anima.safetensors": anima_models.denoiser_file(SHALLOW),
        "text_encoders/qwen3.safetensors": language_encoders.file(SHALLOW.qwen),
        "vae/causal.safetensors": vae,
        "model_patches/lllite.safetensors": anima_models.lllite_file(SHALLOW, 4, (1, 2, 4, 8)),
        lora: anima_models.lora_files(SHALLOW)[lora],
    }


def case_of(*, is_steered: bool) -> Case:
    g = Drawing()
    model = g.step("UNETLoader", unet_name="anima.safetensors", weight_dtype="default")
    if is_steered:
        model = g.step(
            "LoraLoaderModelOnly", model=model, lora_name="anima-comfy.safetensors",
            strength_model=1.0,
        )  # fmt: skip
        model = g.step(
            "AnimaLLLiteApply", model=model, strength=1.0, start_percent=0.0, end_percent=1.0,
            model_patch=g.step("ModelPatchLoader", name="lllite.safetensors"),
            image=g.step("EmptyImage", width=96, height=64, batch_size=1, color=0x3388CC),
        )  # fmt: skip
    clip = g.step("CLIPLoader", clip_name="qwen3.safetensors", type="stable_diffusion")
    latent = g.sample(model, *g.texts(clip, PROMPT + "(snow:1.4)"))
    g.check("VAEDecode", samples=latent, vae=g.step("VAELoader", vae_name="causal.safetensors"))
    return g.done(strength=0.0) if is_steered else g.done()


def adapt(stack: ExitStack, _models: Path) -> dict[str, NodeFunction]:
    from comfy.ldm.anima import model
    from comfy.text_encoders import llama

    override(stack, model, "Anima", num_blocks=SHALLOW.blocks)
    depth = SHALLOW.qwen.text["num_hidden_layers"]
    override(stack, llama, "Qwen3_06BConfig", num_hidden_layers=depth)
    return {}


def cases() -> dict[str, Case]:
    return {
        "plain": case_of(is_steered=False),
        "with a LoRA and an LLLite": case_of(is_steered=True),
    }


ROW = Comparison(files, cases, adapt, ("nodes_model_patch", "nodes_sd3"))
