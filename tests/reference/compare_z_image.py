"""Z-Image's row of compare_families.py."""

from contextlib import ExitStack
from pathlib import Path

import large_architectures
import z_image_models
from comparison import Comparison, Drawing, override
from large_files import file_of, shapes_of
from manifest import Files
from node_cases import Case, NodeFunction
from z_image_models import SHALLOW


def files() -> Files:
    own = z_image_models.denoiser_file(SHALLOW) | z_image_models.encoder_file(SHALLOW)
    own |= z_image_models.lora_files(SHALLOW)
    vae = shapes_of(large_architectures.comfy_vae(SHALLOW.vae))
    return own | {"vae/ae.safetensors": file_of(vae)}


def case_of(lora: str) -> Case:
    g = Drawing()
    model = g.step("UNETLoader", unet_name="z-image.safetensors", weight_dtype="default")
    if lora:
        model = g.step("LoraLoaderModelOnly", model=model, lora_name=lora, strength_model=2.0)
    model = g.step("ModelSamplingAuraFlow", model=model, shift=3.0)
    clip = g.step("CLIPLoader", clip_name="qwen3.safetensors", type="lumina2")
    latent = g.sample(model, *g.texts(clip), sampler_name="res_multistep")
    g.check("VAEDecode", samples=latent, vae=g.step("VAELoader", vae_name="ae.safetensors"))
    return g.done(strength_model=0.0) if lora else g.done()


def adapt(stack: ExitStack, _models: Path) -> dict[str, NodeFunction]:
    from comfy.text_encoders import llama

    override(stack, llama, "Qwen3_4BConfig", num_hidden_layers=SHALLOW.qwen["num_hidden_layers"])
    return {}


ROW = Comparison(
    files,
    lambda: {"plain": case_of(""), "with a LoRA": case_of("z-image-ai-toolkit.safetensors")},
    adapt,
    ("nodes_model_advanced", "nodes_sd3"),
)
