"""Writes FLUX 3's manifests, and golden/nodes/flux3.*: graphs through diffusers' pipelines.

It reads the manifests of make_flux2_cases.py and language_encoders.py.
"""

import functools
import tempfile
from pathlib import Path
from typing import Any
from unittest import mock

import diffusers
import torch
from diffusers.modular_pipelines.flux3.image_processor import Flux3ImageProcessor

import flow_graph
import flux2_models
import flux3_models
import language_encoders
import manifest
import packed_graph
from comfy_large_models import read
from flow_graph import HEIGHT, OWL, WIDTH
from flux3_models import FOLDER
from workflow import Recorder

ENCODER = "tiny-qwen3-vl"
# With the chat's markers, only the last is over 80 tokens.
FOX, BLURRY, LONG = "a red fox", "", "a very old lighthouse on a cliff at dawn, 猫. " * 4


def graph_of(file: str) -> packed_graph.Graph:
    return packed_graph.Graph("tiny-flux3", file, ENCODER, "flux3")


@functools.cache
def shared_parts(models: Path) -> dict[str, Any]:
    """The folder's have the same names, and so the same weights."""
    encoder = language_encoders.TINY[ENCODER]
    state = read(models / f"text_encoders/{ENCODER}.safetensors")
    vae = flux2_models.diffusers_vae(tiny=True).eval()
    vae.load_state_dict(read(models / "vae" / flux2_models.VAE))
    return {
        "text_encoder": language_encoders.loaded(encoder, state),
        "tokenizer": language_encoders.processor(encoder),
        "vae": vae,
    }


def pipeline_of(models: Path, file: str, lora: str = "") -> Any:
    if file == FOLDER:
        folder = models / "diffusers" / FOLDER / "transformer"
        transformer = flow_graph.loaded(diffusers.Flux3Transformer2DModel, folder)
    else:
        transformer = flux3_models.denoiser_of(read(models / "diffusion_models" / file))
    is_distilled = transformer.config.flow_map
    blocks = diffusers.Flux3DistilledAutoBlocks() if is_distilled else diffusers.Flux3AutoBlocks()
    blocks.sub_blocks.pop("prompt_upsampler")
    pipeline = blocks.init_pipeline()
    pipeline.update_components(transformer=transformer, **shared_parts(models))
    if not is_distilled:
        pipeline.update_components(guider=diffusers.ClassifierFreeGuidance(guidance_scale=4.0))
    pipeline.set_progress_bar_config(disable=True)
    if lora:
        state = flux3_models.unfused(read(models / f"loras/flux3-{lora}.safetensors"))
        pipeline.load_lora_weights(state, "own")
        pipeline.set_adapters("own", 0.8)
    return pipeline


def run_pipeline(pipeline: Any, words: str, steps: int, first: str = "") -> list[torch.Tensor]:
    """What Graph.draw records. `first` names the first reference, if there are any."""
    pictures, planes = packed_graph.reference_pictures(first)
    settings: dict[str, Any] = {"image": pictures} if first else {}
    settings |= {"width": WIDTH, "height": HEIGHT, "latents": packed_graph.first_noise()}

    def preprocess(_self: Any, picture: Any, **_: Any) -> Any:
        return planes[picture.size], {"reference_crop": None}

    with mock.patch.object(Flux3ImageProcessor, "preprocess", preprocess):
        state = pipeline(prompt=words, num_inference_steps=steps, output_type="pt", **settings)
    latent, hidden, images = (state.get(name) for name in ("latents", "prompt_embeds", "images"))
    return [latent, hidden, images.permute(0, 2, 3, 1)]


def record(models: Path) -> None:
    recorder = Recorder()
    base, distilled = "tiny-flux3-base.safetensors", "tiny-flux3-int8.safetensors"

    # One step gives the network's own output.
    g = graph_of(base)
    g.draw(FOX, BLURRY, steps=1)
    pipeline = pipeline_of(models, base)
    results, control = (run_pipeline(pipeline, words, 1) for words in (FOX, OWL))
    flow_graph.record_run(recorder, "one_step", g, results, control[0])

    # The two prompts are padded to different lengths.
    g = graph_of(FOLDER)
    g.sample(g.text(LONG), g.text(BLURRY), steps=4)
    pipeline = pipeline_of(models, FOLDER)
    results, control = (run_pipeline(pipeline, words, 4) for words in (LONG, OWL))
    flow_graph.record_run(recorder, "folder", g, results, control[0])

    g = graph_of("tiny-flux3.gguf")
    g.sample(g.text(FOX), steps=4)
    pipeline = pipeline_of(models, "tiny-flux3.gguf")
    results, control = (run_pipeline(pipeline, words, 4) for words in (FOX, OWL))
    flow_graph.record_run(recorder, "distilled", g, results, control[0])

    for name, file in (("base", "tiny-flux3-base-int8.safetensors"), ("distilled", distilled)):
        g = graph_of(file)
        negative = g.referring(g.text(BLURRY)) if name == "base" else None
        g.sample(g.referring(g.text(FOX)), negative, steps=4)
        pipeline = pipeline_of(models, file)
        results, control = (run_pipeline(pipeline, FOX, 4, first) for first in ("first", "other"))
        flow_graph.record_run(recorder, f"editing_{name}", g, results, control[0])

    # Each is for the other way to store queries, keys and values.
    for lora, file in (("original", distilled), ("fused", base), ("diffusers", base)):
        g = graph_of(file)
        g.add_lora(f"flux3-{lora}")
        g.sample(g.text(FOX), g.text(BLURRY) if file == base else None, steps=1)
        results, control = (
            run_pipeline(pipeline_of(models, file, own), FOX, 1) for own in (lora, "")
        )
        flow_graph.record_run(recorder, f"lora_{lora}", g, results, control[0])
    recorder.save("nodes/flux3")


@torch.no_grad()
def main() -> None:
    flux3_models.save_manifests()
    words = language_encoders.tokenizer()
    short, long = (len(words.encode(text)) for text in (FOX, LONG))
    if not short < 40 < 80 < long:
        raise ValueError(f"The prompts have {short} and {long} tokens. Change them.")
    with tempfile.TemporaryDirectory() as folder:
        for name in ("tiny-flux3", FOLDER, flux2_models.VAE_MANIFEST, language_encoders.MANIFEST):
            manifest.materialise(name, Path(folder))
        record(Path(folder))


if __name__ == "__main__":
    main()
