"""Writes USO's manifests, and golden/nodes/uso.*: FLUX.1 with style references, through ComfyUI."""

import copy
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

import comfy_large_models
import comfyui
import flow_graph
import large_architectures
import manifest
import node_cases
from case_builder import Builder
from comfy_large_models import read
from comfy_models import under
from large_architectures import TINY
from large_files import file_of, shapes_of
from node_cases import Case, NodeFunction, image

# The projector reads the 20th layer from the end.
SIGLIP = TINY.siglip | {"num_hidden_layers": 21}
PREFIX = "feature_embedder."


def projector(*, tiny: bool) -> Any:
    from comfy_extras.nodes_model_patch import SigLIPMultiFeatProjModel

    sizes = {"style_token_nums": 16, "siglip_token_dims": SIGLIP["hidden_size"]}
    sizes["hidden_size"] = TINY.flux[0] * TINY.flux[1]
    return SigLIPMultiFeatProjModel(operations=torch.nn, **sizes if tiny else {})


def save_manifests() -> None:
    import comfy_extras.nodes_model_patch  # noqa: F401  It makes tensors as it is imported.

    with torch.device("meta"):
        tiny, full = (file_of(shapes_of(projector(tiny=own), PREFIX)) for own in (True, False))
        # The published file has transformers' older names.
        siglip = shapes_of(large_architectures.siglip(replace(TINY, siglip=SIGLIP)))
    siglip = {f"vision_model.{k.removeprefix('vision_model.')}": v for k, v in siglip.items()}
    files = {"model_patches/tiny-uso.safetensors": tiny}
    files["clip_vision/tiny-deep-siglip.safetensors"] = file_of(siglip, "F16", clip_heads=2)
    manifest.save("tiny-uso", files)
    manifest.save("uso", {"model_patches/uso.safetensors": full})


def stand_ins(models: Path) -> dict[str, NodeFunction]:
    """ComfyUI's loaders take the published sizes."""
    from comfy.model_patcher import ModelPatcher

    def patch(name: str) -> tuple[Any]:
        network = projector(tiny=True)
        network.load_state_dict(under(PREFIX, read(models / "model_patches" / name)))
        return (ModelPatcher(network, torch.device("cpu"), torch.device("cpu")),)

    def denoiser(unet_name: str, **_: str) -> tuple[Any]:
        state = read(models / "diffusion_models" / unet_name)
        own = {name.replace("_norm.scale", "_norm.weight"): state[name] for name in state}
        config = large_architectures.flux_config(TINY) | {"txt_ids_dims": []}
        return (flow_graph.patcher_of(large_architectures.comfy_model("Flux", config), own),)

    def siglip(clip_name: str) -> tuple[Any]:
        return (
            comfy_large_models.siglip_of(read(models / "clip_vision" / clip_name), SIGLIP, models),
        )

    def encoders(clip_name1: str, clip_name2: str, **_: str) -> tuple[Any]:
        states = [read(models / "text_encoders" / name) for name in (clip_name1, clip_name2)]
        return (comfy_large_models.clip_of("flux", states, models),)

    loaders: dict[str, NodeFunction] = {
        "UNETLoader": denoiser,
        "DualCLIPLoader": encoders,
        "CLIPVisionLoader": siglip,
    }
    return loaders | {"ModelPatchLoader": patch}


def cases() -> dict[str, Case]:
    g = Builder()
    models = [g.step("UNETLoader", unet_name="tiny-flux.safetensors", weight_dtype="default")]
    patch = g.step("ModelPatchLoader", name="tiny-uso.safetensors")
    vision = g.step("CLIPVisionLoader", clip_name="tiny-deep-siglip.safetensors")
    for name in ("first", "second"):
        picture = g.source(image(name, 48, 32))
        seen = g.step("CLIPVisionEncode", clip_vision=vision, image=picture, crop="center")
        styled = {"model": models[-1], "model_patch": patch, "clip_vision_output": seen}
        models.append(g.step("USOStyleReference", **styled))
    names = {"clip_name1": "tiny-clip_l.safetensors", "clip_name2": "tiny-t5xxl.safetensors"}
    clip = g.step("DualCLIPLoader", type="flux", **names)
    prompt = g.step("CLIPTextEncode", clip=clip, text="a red fox")
    latent = g.check(
        "KSampler", model=models[-1], positive=prompt, negative=prompt, seed=5, steps=2, cfg=1.0,
        sampler_name="euler", scheduler="simple", denoise=1.0,
        latent_image=g.step("EmptyLatentImage", width=64, height=48, batch_size=1),
    )  # fmt: skip
    control = copy.deepcopy(g.prompt)
    control[latent[0]]["inputs"]["model"] = models[1]
    return {
        "two_styles": g.case(
            "tiny-flux", "tiny-encoders", "tiny-uso", control=control, tolerance=1e-4
        )
    }


@torch.no_grad()
def main() -> None:
    parser = comfyui.argument_parser(__doc__, comfyui.LATER_VERSION)
    comfyui.activate(parser.parse_args().comfyui, version=comfyui.LATER_VERSION)
    save_manifests()
    with tempfile.TemporaryDirectory() as folder:
        runner = node_cases.Runner(Path(folder), ["nodes_model_patch"], stand_ins(Path(folder)))
        node_cases.record("uso", cases(), runner)


if __name__ == "__main__":
    main()
