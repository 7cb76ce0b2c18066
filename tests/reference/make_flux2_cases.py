"""Writes FLUX.2's manifests, and golden/nodes/flux2*: graphs through ComfyUI and diffusers."""

import functools
import tempfile
from pathlib import Path
from typing import Any

import diffusers
import torch
import transformers
from safetensors.torch import load_file

import comfyui
import flow_graph
import flux2_models
import language_encoders
import manifest
import node_cases
import packed_graph
from case_builder import Builder, Link
from comfy_large_models import read
from comfy_models import State
from flow_graph import HEIGHT, OWL, SEED, WIDTH
from flux2_models import FOLDER, SMALL_DECODER, TINY_DEV, TINY_KLEIN
from node_cases import Case, NodeFunction, image, mask
from workflow import Recorder

EXTRAS = ["nodes_flux", "nodes_edit_model", "nodes_custom_sampler", "nodes_post_processing"]
FOX, BLURRY = "a red fox, 猫", ""


def stand_ins(models: Path) -> dict[str, NodeFunction]:
    def model_of(state: State) -> Any:
        size = TINY_DEV if "guidance_in.in_layer.weight" in state else TINY_KLEIN
        own = {name.replace("_norm.scale", "_norm.weight"): state[name] for name in state}
        return flow_graph.patcher_of(flux2_models.comfy_denoiser(size), own)

    def references(positive: Any, vae: Any, resolution: str, **inputs: Any) -> Any:
        """ReferenceMultiLatent is later than this ComfyUI. These older nodes do the same."""
        from comfy_extras.nodes_edit_model import ReferenceLatent
        from comfy_extras.nodes_post_processing import ImageScaleToTotalPixels

        sides, latents = [positive, inputs.get("negative", positive)], []
        for picture in (value for name, value in inputs.items() if name.startswith("images.")):
            if resolution == "resize":
                area = inputs["resolution.megapixels"]
                latents.append(ImageScaleToTotalPixels.execute(picture, "lanczos", area, 1)[0])
            else:
                latents.append(picture)
            latents[-1] = {"samples": vae.encode(latents[-1])}
            sides = [ReferenceLatent.execute(side, latents[-1])[0] for side in sides]
        return *sides, {"samples": latents[0]["samples"] * 0}

    return flow_graph.stand_ins(models, model_of) | {
        "VAELoader": lambda vae_name: (flux2_models.comfy_vae(read(models / "vae" / vae_name)),),
        "ReferenceMultiLatent": references,
    }


class Graph(packed_graph.Graph):
    def __init__(self, file: str) -> None:
        encoder = "tiny-mistral-small" if "dev" in file else "tiny-qwen3-36"
        name = file if file == FOLDER or "." in file else f"{file}.safetensors"
        super().__init__("tiny-flux2", name, encoder, "flux2")

    def scheduled(self, positive: Link, negative: Link | None, steps: int) -> Link:
        """Samples as ComfyUI's templates do."""
        if negative:
            sides = {"positive": positive, "negative": negative}
            guider = self.step("CFGGuider", model=self.model, cfg=4.0, **sides)
        else:
            guider = self.step("BasicGuider", model=self.model, conditioning=positive)
        return self.check(
            "SamplerCustomAdvanced",
            noise=self.step("RandomNoise", noise_seed=SEED),
            guider=guider,
            sampler=self.step("KSamplerSelect", sampler_name="euler"),
            sigmas=self.step("Flux2Scheduler", steps=steps, width=WIDTH, height=HEIGHT),
            latent_image=self.empty(),
        )

    def by_method(self, prompt: Link, method: str) -> Link:
        return self.step(
            "FluxKontextMultiReferenceLatentMethod",
            conditioning=prompt,
            reference_latents_method=method,
        )


def comfy_cases() -> dict[str, Case]:
    graphs: dict[str, Graph] = {}

    def add(name: str, file: str) -> Graph:
        return graphs.setdefault(name, Graph(file))

    g = add("dev", "tiny-flux2-dev")
    prompt = g.text(FOX)
    latent = g.scheduled(g.step("FluxGuidance", conditioning=prompt, guidance=4.0), None, 3)
    g.check("VAEDecode", samples=latent, vae=g.vae)
    g.sample(g.step("FluxDisableGuidance", conditioning=prompt))
    g.control = {"guidance": 1.0}

    # An empty latent of another family is fitted, and the model's own schedule is used.
    g = add("klein_base", "tiny-flux2-klein")
    other = g.step("EmptyLatentImage", width=48, height=32, batch_size=2)
    g.sample(g.text(FOX), g.text(BLURRY), latent=other, scheduler="normal")

    g = add("references", "tiny-flux2-dev-fp8")
    prompt = g.referring(g.text(FOX))
    g.sample(prompt)
    for method in ("offset", "uxo/uno", "index_timestep_zero"):
        g.sample(g.by_method(prompt, method), steps=1)

    g = add("reference_pictures", "tiny-flux2-klein-fp8")
    pictures = {"images.image0": g.source(image("first", 50, 31, 2))}
    pictures["images.image1"] = g.source(image("second", 40, 40))
    both = g.step(
        "ReferenceMultiLatent", positive=g.text(FOX), negative=g.text(BLURRY), vae=g.vae,
        resolution="resize", **{"resolution.megapixels": 0.01}, **pictures,
    )  # fmt: skip
    smaller = g.step("EmptyFlux2LatentImage", width=32, height=32, batch_size=2)
    g.sample(both, [both[0], 1], latent=smaller, steps=1)
    kept = g.step(
        "ReferenceMultiLatent", positive=g.text(FOX), vae=g.vae, resolution="keep resolution",
        **pictures,
    )  # fmt: skip
    g.sample([kept[0], 1], latent=[kept[0], 2], steps=1)
    g.control = {"name": "other"}

    g = add("from_a_picture", "tiny-flux2-klein.gguf")
    g.prompt[g.vae[0]]["inputs"]["vae_name"] = SMALL_DECODER
    start = g.step("VAEEncode", pixels=g.source(image("start", 56, 40)), vae=g.vae)
    masked = g.step("SetLatentNoiseMask", samples=start, mask=g.source(mask("m", 48, 32)))
    g.check("VAEDecode", samples=g.sample(g.text(FOX), latent=masked, denoise=0.7), vae=g.vae)
    g.wires.append((start[0], 0))
    g.control = {"name": "other"}

    # ComfyUI leaves out the modulation's and the time's layers under diffusers' names.
    for dialect in ("comfy", "kohya", "lokr"):
        g = add(f"lora_{dialect}", "tiny-flux2-dev-fp8" if dialect == "kohya" else "tiny-flux2-dev")
        g.add_lora(f"flux2-{dialect}")
        g.sample(g.text(FOX), steps=1)

    cases = {name: graph.done() for name, graph in graphs.items()}
    sizes = Builder()
    for steps, width, height in ((4, 1024, 1024), (50, 1000, 700), (20, 2048, 1536)):
        sizes.check("Flux2Scheduler", steps=steps, width=width, height=height)
    return cases | {"schedules": sizes.case()}


@functools.cache
def parts_of(models: Path) -> dict[str, Any]:
    root = models / "diffusers" / FOLDER
    kinds = {
        "transformer": diffusers.Flux2Transformer2DModel,
        "text_encoder": transformers.Qwen3ForCausalLM,
        "vae": diffusers.AutoencoderKLFlux2,
    }
    parts = {name: flow_graph.loaded(kind, root / name) for name, kind in kinds.items()}
    scheduler = diffusers.FlowMatchEulerDiscreteScheduler.from_pretrained(root / "scheduler")
    return parts | {"scheduler": scheduler, "tokenizer": language_encoders.tokenizer()}


def run_pipeline(pipeline: Any, words: str, steps: int, first: str = "", **settings: Any) -> Any:
    """The latent and the picture. `first` names the first reference, if there are any."""
    pipeline.set_progress_bar_config(disable=True)
    if first:
        settings["image"], planes = packed_graph.reference_pictures(first)
        pipeline.image_processor.preprocess = lambda picture, **_: planes[picture.size]
    tokens = []

    def keep(_pipeline: Any, _step: int, _time: Any, tensors: dict[str, Any]) -> dict[str, Any]:
        tokens.append(tensors["latents"])
        return {}

    pictures = pipeline(
        prompt=words, width=WIDTH, height=HEIGHT, num_inference_steps=steps, output_type="pt",
        latents=packed_graph.first_noise(), **settings,
        callback_on_step_end=keep,
    ).images  # fmt: skip
    latent = tokens[-1].transpose(1, 2).reshape(packed_graph.first_noise().shape)
    return [latent, pictures.permute(0, 2, 3, 1)]


def record_diffusers(models: Path) -> None:
    manifest.materialise(FOLDER, models)
    recorder = Recorder()
    klein = diffusers.Flux2KleinPipeline(**parts_of(models))

    # One step gives the network's own output.
    g = Graph(FOLDER)
    g.scheduled(g.text(FOX), None, 1)
    results, control = (run_pipeline(klein, each, 1, guidance_scale=1.0) for each in (FOX, OWL))
    flow_graph.record_run(recorder, "one_step", g, results, control[0])

    g = Graph(FOLDER)
    latent = g.scheduled(g.referring(g.text(FOX)), g.referring(g.text(BLURRY)), 3)
    g.check("VAEDecode", samples=latent, vae=g.vae)
    results, control = (
        run_pipeline(klein, FOX, 3, first, guidance_scale=4.0) for first in ("first", "other")
    )
    flow_graph.record_run(recorder, "editing", g, results, control[0])

    # The control is the same model with references that attend to everything.
    g = Graph(FOLDER)
    g.model = g.step("FluxKVCache", model=g.model)
    g.scheduled(g.referring(g.text(FOX)), None, 3)
    results = run_pipeline(diffusers.Flux2KleinKVPipeline(**parts_of(models)), FOX, 3, "first")
    control = run_pipeline(klein, FOX, 3, "first", guidance_scale=1.0)
    flow_graph.record_run(recorder, "cached_references", g, results, control[0])

    g = Graph(FOLDER)
    g.add_lora("flux2-diffusers")
    g.scheduled(g.text(FOX), None, 1)
    state = load_file(models / "loras/flux2-diffusers.safetensors")
    control = run_pipeline(klein, FOX, 1, guidance_scale=1.0)
    klein.load_lora_weights({name: value.float() for name, value in state.items()}, "own")
    klein.set_adapters("own", 0.8)
    results = run_pipeline(klein, FOX, 1, guidance_scale=1.0)
    flow_graph.record_run(recorder, "lora", g, results, control[0])
    recorder.save("nodes/flux2_diffusers")


@torch.no_grad()
def main() -> None:
    parser = comfyui.argument_parser(__doc__, comfyui.LATER_VERSION)
    comfyui.activate(parser.parse_args().comfyui, version=comfyui.LATER_VERSION)
    flux2_models.save_manifests()
    with tempfile.TemporaryDirectory() as folder:
        models = Path(folder)
        runner = node_cases.Runner(models, EXTRAS, stand_ins(models))
        node_cases.record("flux2", comfy_cases(), runner)
        record_diffusers(models)


if __name__ == "__main__":
    main()
