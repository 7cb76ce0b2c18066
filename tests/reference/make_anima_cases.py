"""Writes Anima's manifests, and golden/nodes/anima*: graphs through ComfyUI and diffusers."""

import tempfile
from pathlib import Path
from typing import Any

import diffusers
import torch
import transformers
from safetensors.torch import load_file

import anima_models
import causal_vae
import comfy_language
import comfyui
import flow_graph
import language_encoders
import manifest
import node_cases
from anima_models import TINY
from comfy_large_models import read
from comfy_models import State, under
from flow_graph import HEIGHT, OWL, WIDTH, Graph
from node_cases import Case, NodeFunction, image, mask
from workflow import Recorder

EXTRAS = ["nodes_model_patch"]
FOX, BLURRY = "1girl, red fox ears, snow", "blurry"
FOLDER = "tiny-anima-diffusers"


def stand_ins(models: Path) -> dict[str, NodeFunction]:
    def model_of(state: State) -> Any:
        bare = {name.removeprefix("net."): value for name, value in state.items()}
        return flow_graph.patcher_of(anima_models.comfy_denoiser(TINY), bare)

    def checkpoint(ckpt_name: str) -> tuple[Any, Any, Any]:
        state = read(models / "checkpoints" / ckpt_name)
        return (
            model_of(under("model.diffusion_model.", state)),
            comfy_language.clip_of(under(anima_models.ENCODER_PREFIX, state), "stable_diffusion"),
            causal_vae.comfy_vae(under("vae.", state)),
        )

    return flow_graph.stand_ins(models, model_of) | {"CheckpointLoaderSimple": checkpoint}


def graph_of(file: str = "tiny-anima.safetensors", lora: str = "") -> Graph:
    g = Graph("tiny-anima", file, "tiny-qwen3-36.safetensors", "stable_diffusion")
    if lora:
        g.add_lora(f"anima-{lora}")
    return g


def add_lllite(g: Graph, file: str, picture: dict[str, Any], **changes: Any) -> None:
    settings = {"strength": 0.8, "start_percent": 0.0, "end_percent": 1.0} | changes
    patch = g.step("ModelPatchLoader", name=f"{file}.safetensors")
    g.model = g.step(
        "AnimaLLLiteApply", model=g.model, model_patch=patch, image=g.source(picture), **settings
    )
    g.control = {"strength": 0.0}


def comfy_cases() -> dict[str, Case]:
    graphs: dict[str, Graph] = {}

    def add(name: str, *arguments: str) -> Graph:
        return graphs.setdefault(name, graph_of(*arguments))

    add("base").draw(FOX, BLURRY, steps=4)

    # Its negative prompt is empty, and its latent's sides are odd.
    g = add("weights")
    weighted = g.text("an old (lighthouse:1.6), ((cliff)), miku \\(vocaloid\\), 猫")
    g.sample(weighted, g.text(""), latent=g.empty(56, 40, 2), sampler_name="er_sde", steps=4)
    g.control = {"text": "an old (lighthouse:1.0), cliff, miku \\(vocaloid\\), 猫"}

    # T5 has over 512 tokens for one of its prompts.
    g = add("long")
    g.sample(g.text("a " * 260), g.text(BLURRY), steps=1)

    # Two act at once, one for only some steps, and the picture has other proportions.
    g = add("lllite")
    add_lllite(g, "tiny-lllite", image("lines", 90, 50))
    add_lllite(g, "tiny-lllite-inpainting", image("photo", 64, 48), end_percent=0.4, strength=-0.5)
    g.sample(g.text(FOX), g.text(BLURRY), latent=g.empty(56, 40), steps=3)

    g = add("lllite_inpainting")
    masks = g.source(mask("hole", 20, 30))
    add_lllite(g, "tiny-lllite-inpainting", image("photos", 80, 64, 2), mask=masks)
    g.sample(g.text(FOX), g.text(BLURRY), latent=g.empty(80, 64, 2))
    g.control = {"name": "another"}

    g = add("checkpoint", "checkpoints/tiny-anima.safetensors")
    g.draw(FOX)

    g = add("loras")
    words, plain = g.text(FOX), g.model
    # ComfyUI does not read diffusers' names for it.
    for dialect in ("comfy", "kohya", "lokr"):
        g.model = plain
        g.add_lora(f"anima-{dialect}")
        g.sample(words, steps=1)
    g.load_denoiser("tiny-anima.gguf")
    g.add_lora("anima-kohya")
    g.sample(words, steps=1)

    g = add("lora_text")
    g.model = g.step(
        "LoraLoader", model=g.model, clip=g.clip, lora_name="anima-text.safetensors",
        strength_model=0.8, strength_clip=2.0,
    )  # fmt: skip
    g.clip = [g.model[0], 1]
    g.sample(g.check("CLIPTextEncode", text=FOX, clip=g.clip))
    g.control = {"strength_clip": 0.0}
    return {name: graph.done() for name, graph in graphs.items()}


def pipeline_of(models: Path, comfy: Path, lora: str = "") -> Any:
    root = models / "diffusers" / FOLDER
    kinds = {
        "transformer": diffusers.CosmosTransformer3DModel,
        "text_conditioner": diffusers.AnimaTextConditioner,
        "text_encoder": transformers.Qwen3Model,
        "vae": diffusers.AutoencoderKLQwenImage,
    }
    t5 = transformers.T5TokenizerFast.from_pretrained(comfy / "comfy/text_encoders/t5_tokenizer")
    pipeline = diffusers.AnimaAutoBlocks().init_pipeline()
    pipeline.update_components(
        **{name: flow_graph.loaded(kind, root / name) for name, kind in kinds.items()},
        scheduler=diffusers.FlowMatchEulerDiscreteScheduler.from_pretrained(root / "scheduler"),
        tokenizer=language_encoders.tokenizer(),
        t5_tokenizer=t5,
    )
    pipeline.set_progress_bar_config(disable=True)
    if lora:
        state = load_file(models / f"loras/anima-{lora}.safetensors")
        pipeline.load_lora_weights({name: value.float() for name, value in state.items()}, "own")
        pipeline.set_adapters("own", 0.8)
    return pipeline


def run_pipeline(pipeline: Any, words: str, steps: int) -> list[torch.Tensor]:
    """What Graph.draw records. The pipeline's guidance scale is 4 too."""
    result = pipeline(
        prompt=words, negative_prompt=BLURRY, width=WIDTH, height=HEIGHT, output_type="pt",
        num_inference_steps=steps, latents=flow_graph.first_noise()[:, :, None],
    )  # fmt: skip
    return [
        flow_graph.at_vae_scale(result.get("latents"), pipeline.vae),
        result.get("qwen_prompt_embeds"),
        result.get("images").permute(0, 2, 3, 1),
    ]


def record_diffusers(models: Path, comfy: Path) -> None:
    manifest.materialise(FOLDER, models)
    recorder = Recorder()
    plain = pipeline_of(models, comfy)
    # One step gives the network's own output.
    for name, steps, lora in [("one_step", 1, ""), ("four_steps", 4, ""), ("lora", 1, "diffusers")]:
        g = graph_of(FOLDER, lora)
        g.draw(FOX, BLURRY, steps=steps)
        results = run_pipeline(pipeline_of(models, comfy, lora) if lora else plain, FOX, steps)
        control = run_pipeline(plain, FOX if lora else OWL, steps)[0]
        flow_graph.record_run(recorder, name, g, results if steps > 1 else results[:1], control)
    recorder.save("nodes/anima_diffusers")


@torch.no_grad()
def main() -> None:
    comfy = comfyui.argument_parser(__doc__, comfyui.LATER_VERSION).parse_args().comfyui
    comfyui.activate(comfy, version=comfyui.LATER_VERSION)
    anima_models.save_manifests()
    with tempfile.TemporaryDirectory() as folder:
        models = Path(folder)
        runner = node_cases.Runner(models, EXTRAS, stand_ins(models))
        node_cases.record("anima", comfy_cases(), runner)
        record_diffusers(models, comfy)


if __name__ == "__main__":
    main()
