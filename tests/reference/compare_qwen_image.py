"""Qwen-Image's row of compare_families.py."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import causal_vae
import language_encoders
import qwen_image_models
from comparison import PROMPT, Comparison, Drawing, override
from large_files import file_of
from manifest import Files
from node_cases import Case, NodeFunction
from qwen_image_models import SHALLOW

# At full width. Its vision tower, which ComfyUI builds at one depth, has thin feed-forward layers.
WHOLE = language_encoders.FULL["qwen25-vl-7b"]
TEXT = {"num_hidden_layers": 1, "intermediate_size": 2048}
ENCODER = replace(
    WHOLE,
    text=WHOLE.text | TEXT,
    vision=WHOLE.vision | {"depth": 8, "intermediate_size": 256},
    has_head=False,
)
LORA = "qwen-image-lightning.safetensors"


def files() -> Files:
    denoiser = qwen_image_models.denoiser_file(SHALLOW, "2511")
    return {
        "diffusion_models/qwen-image.safetensors": denoiser,
        "text_encoders/qwen25-vl.safetensors": language_encoders.file(ENCODER),
        "vae/causal.safetensors": causal_vae.balanced(file_of(causal_vae.shapes(causal_vae.FULL))),
        f"loras/{LORA}": qwen_image_models.lora_files(SHALLOW)[f"loras/{LORA}"],
    }


def case_of(*, edits: bool) -> Case:
    g = Drawing()
    model = g.step("UNETLoader", unet_name="qwen-image.safetensors", weight_dtype="default")
    model = g.step("ModelSamplingAuraFlow", model=model, shift=3.1)
    vae = g.step("VAELoader", vae_name="causal.safetensors")
    clip = g.step("CLIPLoader", clip_name="qwen25-vl.safetensors", type="qwen_image")
    if edits:
        model = g.step("LoraLoaderModelOnly", model=model, lora_name=LORA, strength_model=2.0)
        pixels = g.step("EmptyImage", width=96, height=64, batch_size=1, color=0x3388CC)
        # With the VAE, this node would make the reference a megapixel.
        seen = g.step("TextEncodeQwenImageEditPlus", clip=clip, prompt=PROMPT, image1=pixels)
        latent = g.step("VAEEncode", pixels=pixels, vae=vae)
        positive = g.step("ReferenceLatent", conditioning=seen, latent=latent)
        negative = g.step("CLIPTextEncode", clip=clip, text="blurry")
    else:
        positive, negative = g.texts(clip)
    g.check("VAEDecode", samples=g.sample(model, positive, negative), vae=vae)
    return g.done(color=0xCC2211) if edits else g.done()


def adapt(stack: ExitStack, _models: Path) -> dict[str, NodeFunction]:
    from comfy.text_encoders import llama, qwen_vl

    override(stack, llama, "Qwen25_7BVLI_Config", **TEXT)
    override(stack, qwen_vl, "Qwen2VLVisionTransformer", num_layers=8, intermediate_size=256)
    return {}


ROW = Comparison(
    files,
    lambda: {"plain": case_of(edits=False), "editing, with a LoRA": case_of(edits=True)},
    adapt,
    ("nodes_model_advanced", "nodes_sd3", "nodes_qwen", "nodes_edit_model"),
)
