"""Writes Krea 2's manifests, and golden/nodes/krea2*: graphs through ComfyUI and diffusers."""

import tempfile
from pathlib import Path
from typing import Any

import diffusers
import torch
import transformers
from safetensors.torch import load_file

import comfyui
import flow_graph
import krea2_models
import language_encoders
import manifest
import node_cases
from flow_graph import HEIGHT, OWL, WIDTH, Graph
from krea2_models import TINY
from node_cases import Case, image
from workflow import Recorder

EXTRAS = ["nodes_edit_model", "nodes_flux", "nodes_model_advanced", "nodes_qwen"]
EXTRAS += ["nodes_model_merging_model_specific"]
FOX, BLURRY = "a red fox", "blurry"
FOLDER = "tiny-krea2-diffusers"


def graph_of(file: str = "tiny-krea2.safetensors", lora: str = "") -> Graph:
    g = Graph("tiny-krea2", file, "tiny-qwen3-vl.safetensors", "krea2")
    if lora:
        g.add_lora(f"krea2-{lora}")
    return g


def with_references(g: Graph, prompt: Any, method: str, *sizes: tuple[int, int]) -> Any:
    for i, size in enumerate(sizes):
        latent = g.step("VAEEncode", pixels=g.source(image(f"style{i}", *size)), vae=g.vae)
        prompt = g.step("ReferenceLatent", conditioning=prompt, latent=latent)
    return g.step(
        "FluxKontextMultiReferenceLatentMethod", conditioning=prompt,
        reference_latents_method=method,
    )  # fmt: skip


def merged(g: Graph) -> None:
    """Each kind of part has another ratio."""
    from comfy_extras.nodes_model_merging_model_specific import ModelMergeKrea2

    parts = [name for name in ModelMergeKrea2.INPUT_TYPES()["required"] if name.endswith(".")]
    plain = g.model
    g.add_lora("krea2-comfy")
    ratios = {name: i % 5 / 4 for i, name in enumerate(parts)}
    g.model = g.step("ModelMergeKrea2", model1=g.model, model2=plain, **ratios)


def comfy_cases() -> dict[str, Case]:
    graphs: dict[str, Graph] = {}

    def add(name: str) -> Graph:
        return graphs.setdefault(name, graph_of())

    add("turbo").draw(FOX, steps=8)

    g = add("raw")
    positive = g.text("an old (lighthouse:1.2) at dawn, 猫")
    # Prompts of two lengths on a latent whose sides are odd, and then two that share a pass.
    g.sample(positive, g.text(""), latent=g.empty(56, 40, 2))
    zeros = g.step("ConditioningZeroOut", conditioning=positive)
    g.sample(positive, zeros, latent=g.empty(batch=2))
    g.sample(g.text("<|im_start|>user\na fox<|im_end|>\n"))

    # As the style reference template, with smaller references.
    g = add("style_reference")
    g.model = g.step(
        "ModelSamplingFlux", model=g.model, max_shift=1.15, base_shift=0.5, width=1024, height=1024
    )
    seen = g.step(
        "TextEncodeQwenImageEditPlus", clip=g.clip, prompt=FOX,
        image1=g.source(image("style0", 48, 40)),
    )  # fmt: skip
    g.sample(with_references(g, seen, "index_timestep_zero", (48, 40)))
    g.control = {"reference_latents_method": "index"}

    g = add("references")
    words = g.text(FOX)
    for method in ("index_timestep_zero", "index"):
        positive = with_references(g, words, method, (64, 64), (24, 56))
        zeros = g.step("ConditioningZeroOut", conditioning=positive)
        g.sample(positive, zeros, latent=g.empty(batch=2))
    g.control = {"name": "another"}

    g = add("loras")
    words, plain = g.text(FOX), g.model
    # ComfyUI does not read ai-toolkit's first names for it.
    for dialect in ("comfy", "diffusers", "musubi", "simpletuner", "differences"):
        g.model = plain
        g.add_lora(f"krea2-{dialect}")
        g.sample(words, steps=1)
    g.model = plain
    merged(g)
    g.sample(words, steps=1)
    for ending in ("-fp8.safetensors", "-int8.safetensors", ".gguf"):
        g.load_denoiser(f"tiny-krea2{ending}")
        g.add_lora("krea2-comfy")
        g.sample(words, steps=1)
    return {name: graph.done() for name, graph in graphs.items()}


def pipeline_of(models: Path, lora: str = "") -> Any:
    root = models / "diffusers" / FOLDER
    words = language_encoders.tokenizer()
    pipeline = diffusers.Krea2Pipeline(
        scheduler=diffusers.FlowMatchEulerDiscreteScheduler.from_pretrained(root / "scheduler"),
        vae=flow_graph.loaded(diffusers.AutoencoderKLQwenImage, root / "vae"),
        text_encoder=flow_graph.loaded(transformers.Qwen3VLModel, root / "text_encoder"),
        transformer=flow_graph.loaded(diffusers.Krea2Transformer2DModel, root / "transformer"),
        tokenizer=words,
        is_distilled=True,
    )
    # It has the template's lengths in Qwen's own vocabulary written into it.
    prefix, suffix = pipeline.prompt_template_encode_prefix, pipeline.prompt_template_encode_suffix
    pipeline.prompt_template_encode_start_idx = len(words.encode(prefix))
    pipeline.prompt_template_encode_num_suffix_tokens = len(words.encode(suffix))
    pipeline.set_progress_bar_config(disable=True)
    if lora:
        state = load_file(models / f"loras/krea2-{lora}.safetensors")
        pipeline.load_lora_weights({name: value.float() for name, value in state.items()}, "own")
        pipeline.set_adapters("own", 0.8)
    return pipeline


def run_pipeline(pipeline: Any, words: str, steps: int) -> list[torch.Tensor]:
    """What Graph.draw records. Its guidance scale is one less than ComfyUI's cfg."""
    settings: dict[str, Any] = {"prompt": words, "negative_prompt": BLURRY, "guidance_scale": 3.0}
    settings |= {"width": WIDTH, "height": HEIGHT, "max_sequence_length": 32}
    settings |= {"sigmas": [1 - i / steps for i in range(steps)], "num_inference_steps": steps}
    noise = flow_graph.first_noise()
    settings["latents"] = pipeline._pack_latents(noise, *noise.shape)
    seen = []

    def note(_pipeline: Any, _step: int, _time: Any, tensors: dict[str, Any]) -> dict[str, Any]:
        seen.append(tensors["latents"])
        return tensors

    picture = pipeline(**settings, output_type="pt", callback_on_step_end=note).images
    states, mask = pipeline.encode_prompt(words, max_sequence_length=32)
    return [
        flow_graph.at_vae_scale(pipeline._unpack_latents(seen[-1], HEIGHT, WIDTH), pipeline.vae),
        states[mask].flatten(1)[None],
        picture.permute(0, 2, 3, 1),
    ]


def record_diffusers(models: Path) -> None:
    manifest.materialise(FOLDER, models)
    recorder = Recorder()
    plain = pipeline_of(models)
    # One step gives the network's own output.
    for name, steps, lora in [
        ("one_step", 1, ""),
        ("four_steps", 4, ""),
        ("lora", 1, "ai-toolkit"),
    ]:
        g = graph_of(FOLDER, lora)
        g.draw(FOX, BLURRY, steps=steps)
        results = run_pipeline(pipeline_of(models, lora) if lora else plain, FOX, steps)
        control = run_pipeline(plain, FOX if lora else OWL, steps)[0]
        flow_graph.record_run(recorder, name, g, results if steps > 1 else results[:1], control)
    recorder.save("nodes/krea2_diffusers")


@torch.no_grad()
def main() -> None:
    parser = comfyui.argument_parser(__doc__, comfyui.LATER_VERSION)
    comfyui.activate(parser.parse_args().comfyui, version=comfyui.LATER_VERSION)
    krea2_models.save_manifests()
    with tempfile.TemporaryDirectory() as folder:
        models = Path(folder)
        loaders = flow_graph.stand_ins(
            models, lambda state: flow_graph.patcher_of(krea2_models.comfy_denoiser(TINY), state)
        )
        node_cases.record("krea2", comfy_cases(), node_cases.Runner(models, EXTRAS, loaders))
        record_diffusers(models)


if __name__ == "__main__":
    main()
