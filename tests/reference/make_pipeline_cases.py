"""Writes golden/nodes/pipelines.*: graphs for which diffusers' pipelines give the results.

Each case has the text or vision encoders' output, a VAE encoding, the final latent and the picture.
"""

import json
import tempfile
from pathlib import Path
from typing import Any

import diffusers
import numpy as np
import torch
import transformers
from diffusers.loaders.lora_conversion_utils import _convert_xlabs_flux_lora_to_diffusers
from safetensors.torch import load_file

import comfyui
import golden
import llama_vocabulary
import manifest
from case_builder import Builder, Link
from node_cases import SOURCES, image
from workflow import Recorder

TEXT = "a red fox in the snow"
NEGATIVE = "blurry"
WIDTH, HEIGHT, STEPS, SEED = 64, 64, 4, 5
FRAMES = 5
Results = dict[str, torch.Tensor]


def component(folder: Path) -> Any:
    config = json.loads((folder / "config.json").read_text())
    kinds = {"t5": "T5EncoderModel", "llama": "LlamaForCausalLM"}
    kinds |= {"clip_vision_model": "CLIPVisionModelWithProjection"}
    if "_class_name" in config:
        kind = getattr(diffusers, config["_class_name"])
    elif config["model_type"] in kinds:
        kind = getattr(transformers, kinds[config["model_type"]])
    else:
        is_projected = "flux" not in folder.parent.name
        kind = (
            transformers.CLIPTextModelWithProjection if is_projected else transformers.CLIPTextModel
        )
    module, report = kind.from_pretrained(folder, output_loading_info=True)
    if any(report.values()):
        raise ValueError(f"{folder} does not match its config: {report}")
    return module.float().eval()


def pipeline_of(family: str, models: Path, comfy: Path, **changes: Any) -> Any:
    name = f"tiny-{family}-diffusers"
    manifest.materialise(name, models)
    root = models / "diffusers" / name
    scheduler = json.loads((root / "scheduler/scheduler_config.json").read_text())
    parts = {path.parent.name: component(path.parent) for path in root.glob("*/config.json")}
    parts["scheduler"] = getattr(diffusers, scheduler["_class_name"]).from_config(scheduler)

    def clip(**settings: Any) -> Any:
        return transformers.CLIPTokenizer.from_pretrained(comfy / "comfy/sd1_tokenizer", **settings)

    t5 = transformers.T5TokenizerFast.from_pretrained(comfy / "comfy/text_encoders/t5_tokenizer")
    if family == "svd":
        parts["feature_extractor"] = transformers.CLIPImageProcessor()
    elif family == "flux":
        parts |= {"tokenizer": clip(model_max_length=77), "tokenizer_2": t5}
    else:
        parts |= {"tokenizer": clip(model_max_length=77), "tokenizer_3": t5}
        parts["tokenizer_2"] = clip(model_max_length=77, pad_token="!")
    if family == "hidream":
        vocabulary = json.loads((root / "tokenizer_4/tokenizer.json").read_text())
        parts["tokenizer_4"] = llama_vocabulary.tokenizer_of(vocabulary)
        parts["tokenizer_4"].model_max_length = 128
    kind = json.loads((root / "model_index.json").read_text())["_class_name"]
    pipeline = getattr(diffusers, kind)(**parts | changes)
    pipeline.set_progress_bar_config(disable=True)
    return pipeline


def noise(*shape: int) -> torch.Tensor:
    return torch.randn(shape, generator=torch.manual_seed(SEED))


def picture() -> torch.Tensor:
    return SOURCES["SeededImage"]("p", WIDTH, HEIGHT, 1)[0].permute(0, 3, 1, 2)


def run_still(family: str, pipeline: Any, text: str) -> Results:
    start = noise(1, 16, HEIGHT // 8, WIDTH // 8)
    settings: dict[str, Any] = {"width": WIDTH, "height": HEIGHT, "num_inference_steps": STEPS}
    settings |= {"sigmas": np.linspace(1, 1 / STEPS, STEPS), "prompt": text}
    if family == "flux":
        settings |= {"max_sequence_length": 256, "guidance_scale": 3.5}
        start = pipeline._pack_latents(start, *start.shape)
        hidden = pipeline.encode_prompt(text, None, max_sequence_length=256)[0]
    else:
        settings |= {"negative_prompt": NEGATIVE, "guidance_scale": 3.0}
    if family == "sd35":
        settings["max_sequence_length"] = 77
        hidden = pipeline.encode_prompt(text, None, None, max_sequence_length=77)[0]
    if family == "hidream":
        # It takes its latent to be a megapixel, unless that is its default size.
        pipeline.default_sample_size = WIDTH // 8
        hidden = pipeline._get_t5_prompt_embeds(text)
    latent = pipeline(**settings, latents=start, output_type="latent").images
    if family == "flux":
        latent = pipeline._unpack_latents(latent, HEIGHT, WIDTH, 8)
    vae = pipeline.vae
    return {
        "latent": latent / vae.config.scaling_factor + vae.config.shift_factor,
        "hidden": hidden,
        "image": pipeline(**settings, latents=start, output_type="pt").images.permute(0, 2, 3, 1),
        "encoded": vae.encode(picture() * 2 - 1).latent_dist.mean,
    }


def still_graph(family: str, lora: str | None) -> tuple[Builder, dict[str, Link]]:
    g = Builder()
    loader = model = g.step("DiffusersLoader", model_path=f"tiny-{family}-diffusers")
    if lora:
        model = g.step("LoraLoaderModelOnly", model=model, lora_name=lora, strength_model=1.0)
    if family == "flux":
        model = g.step(
            "ModelSamplingFlux",
            model=model,
            max_shift=1.15,
            base_shift=0.5,
            width=WIDTH,
            height=HEIGHT,
        )
    hidden, negative = (
        g.step("CLIPTextEncode", text=t, clip=[loader[0], 1]) for t in (TEXT, NEGATIVE)
    )
    latent = g.step(
        "KSampler", model=model, positive=hidden, negative=negative, seed=SEED, steps=STEPS,
        latent_image=g.step("EmptySD3LatentImage", width=WIDTH, height=HEIGHT, batch_size=1),
        cfg=1.0 if family == "flux" else 3.0, sampler_name="euler", scheduler="simple", denoise=1.0,
    )  # fmt: skip
    vae = [loader[0], 2]
    return g, {
        "latent": latent,
        "hidden": hidden,
        "image": g.step("VAEDecode", samples=latent, vae=vae),
        "encoded": g.step("VAEEncode", pixels=g.source(image("p", WIDTH, HEIGHT)), vae=vae),
    }


def run_video(pipeline: Any, motion: int) -> Results:
    """Two videos at once. Its own way to shrink a picture for CLIP is not ComfyUI's."""
    from comfy.clip_vision import clip_preprocess

    pictures = SOURCES["SeededImage"]("p", WIDTH, HEIGHT // 2, 2)[0]
    hidden = pipeline.image_encoder(clip_preprocess(pictures)).image_embeds.unsqueeze(1)
    pipeline._encode_image = lambda *_: torch.cat([torch.zeros_like(hidden), hidden])
    settings = {"width": WIDTH, "height": HEIGHT // 2, "num_frames": FRAMES, "fps": 7}
    settings |= {"num_inference_steps": STEPS, "motion_bucket_id": motion, "noise_aug_strength": 0}
    settings |= {"min_guidance_scale": 1, "max_guidance_scale": 3}
    start = noise(2 * FRAMES, 4, HEIGHT // 16, WIDTH // 8).unflatten(0, (2, FRAMES))
    planes = pictures.permute(0, 3, 1, 2)
    latent = pipeline(planes, **settings, latents=start, output_type="latent").frames
    frames = pipeline(planes, **settings, latents=start, output_type="pt").frames
    return {
        "latent": latent.flatten(0, 1) / pipeline.vae.config.scaling_factor,
        "hidden": hidden,
        "image": frames.flatten(0, 1).permute(0, 2, 3, 1),
    }


def video_graph() -> tuple[Builder, dict[str, Link]]:
    g = Builder()
    model = g.step("ImageOnlyDiffusersLoader", model_path="tiny-svd-diffusers")
    prompts = g.step(
        "SVD_img2vid_Conditioning", clip_vision=[model[0], 1], vae=[model[0], 2],
        init_image=g.source(image("p", WIDTH, HEIGHT // 2, 2)), width=WIDTH, height=HEIGHT // 2,
        video_frames=FRAMES, motion_bucket_id=90, fps=7, augmentation_level=0.0, batch_size=2,
    )  # fmt: skip
    latent = g.step(
        "KSampler", model=g.step("VideoLinearCFGGuidance", model=model, min_cfg=1.0),
        positive=prompts, negative=[prompts[0], 1], latent_image=[prompts[0], 2], seed=SEED,
        steps=STEPS, cfg=3.0, sampler_name="euler", scheduler="karras", denoise=1.0,
    )  # fmt: skip
    frames = g.step("VAEDecode", samples=latent, vae=[model[0], 2])
    return g, {"latent": latent, "hidden": prompts, "image": frames}


def add_lora(pipeline: Any, path: Path) -> None:
    state = {name: tensor.float() for name, tensor in load_file(path).items()}
    if "xlabs" in path.name:
        state = _convert_xlabs_flux_lora_to_diffusers(state)
    else:
        state = pipeline.lora_state_dict(state)
    pipeline.load_lora_weights(state)


@torch.no_grad()
def main() -> None:
    comfy = comfyui.argument_parser(__doc__).parse_args().comfyui
    comfyui.activate(comfy)
    recorder = Recorder()

    def record(
        name: str,
        models: list[str],
        graph: tuple[Builder, dict[str, Link]],
        results: Results,
        control: Results,
    ) -> None:
        golden.require_distinct(name, control["latent"], results["latent"])
        wires = [
            {
                "node": link[0],
                "output": link[1],
                "tensor": recorder.keep(f"{name}.{key}", results[key]),
            }
            for key, link in graph[1].items()
        ]
        wires[0]["control"] = recorder.keep(f"{name}.control", control["latent"])
        case = {"name": name, "models": models, "prompt": graph[0].prompt, "wires": wires}
        recorder.cases.append(case | {"tolerance": 1e-4})

    with tempfile.TemporaryDirectory() as folder:
        models = Path(folder)
        manifest.materialise("tiny-large-loras", models)
        plain = {}
        for family in ("sd35", "flux", "hidream"):
            pipeline = pipeline_of(family, models, comfy)
            plain[family] = run_still(family, pipeline, TEXT)
            control = run_still(family, pipeline, "an owl at night")
            record(
                family,
                [f"tiny-{family}-diffusers"],
                still_graph(family, None),
                plain[family],
                control,
            )
        for family, lora in (
            ("flux", "flux-diffusers"),
            ("flux", "flux-xlabs"),
            ("sd35", "sd35-diffusers"),
        ):
            pipeline = pipeline_of(family, models, comfy)
            add_lora(pipeline, models / f"loras/{lora}.safetensors")
            graph = still_graph(family, f"{lora}.safetensors")
            needed = [f"tiny-{family}-diffusers", "tiny-large-loras"]
            graph = graph[0], {"latent": graph[1]["latent"]}
            record(f"lora-{lora}", needed, graph, run_still(family, pipeline, TEXT), plain[family])
        pipeline = pipeline_of("svd", models, comfy)
        record(
            "svd",
            ["tiny-svd-diffusers"],
            video_graph(),
            run_video(pipeline, 90),
            run_video(pipeline, 200),
        )
    recorder.save("nodes/pipelines")


if __name__ == "__main__":
    main()
