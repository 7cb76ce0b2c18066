"""Writes the manifests of Z-Image's Fun ControlNets, and golden/nodes/z_image_control.*."""

import copy
import tempfile
from pathlib import Path
from typing import Any

import torch

import comfyui
import dequantised
import large_architectures
import make_z_image_cases
import manifest
import node_cases
from comfy_large_models import vae_of
from large_files import File, file_of, shapes_of
from make_z_image_cases import BLURRY, FOX, LONG, Graph
from node_cases import Case, image, mask
from z_image_models import FULL, TINY, Size

MANIFEST = "tiny-z-image-controls"
VAE, GROUPS = "vae/tiny-ae-in-groups.safetensors", 4
# How many blocks each tiny one has. 2.0 needs more than the model has refiners.
VERSIONS = {"1.0": 2, "2.0": 3, "2.1": 2}


def file_for(size: Size, version: str, blocks: int) -> File:
    """The published files have diffusers' names."""
    import diffusers

    is_first = version == "1.0"
    with torch.device("meta"):
        network = diffusers.ZImageControlNetModel(
            control_layers_places=list(range(blocks)), control_in_dim=16 if is_first else 33,
            add_control_noise_refiner=None if is_first else "control_noise_refiner",
            dim=size.width, n_heads=size.heads, n_kv_heads=size.heads,
        )  # fmt: skip
    file = file_of(shapes_of(network), "BF16")
    for name, row in file["tensors"].items():
        if version == "2.0" and name.startswith("control_noise_refiner") and "_proj" in name:
            row[2:] = [0.0, 0.0]
    return file


def patch_loader(folder: Path) -> node_cases.NodeFunction:
    import comfy.ops
    from comfy.ldm.lumina.controlnet import ZImage_Control
    from comfy.model_patcher import ModelPatcher
    from comfy_extras import nodes_model_patch

    # It spreads a control's outputs over 30 blocks, with the module's only call of round().
    nodes_model_patch.round = lambda spacing: round(spacing * TINY.layers / 30 + 1e-9)

    def load(name: str) -> tuple[Any]:
        version = next(each for each in VERSIONS if each in name)
        network = ZImage_Control(
            TINY.width, TINY.heads, TINY.heads, n_control_layers=VERSIONS[version],
            additional_in_dim=0 if version == "1.0" else 17, broken=version == "2.0",
            refiner_control=version != "1.0", operations=comfy.ops.disable_weight_init,
        )  # fmt: skip
        state = dequantised.read(folder / "model_patches" / name)
        network.load_state_dict(nodes_model_patch.z_image_convert(state))
        return (ModelPatcher(network, torch.device("cpu"), torch.device("cpu")),)

    return load


def vae_file() -> File:
    """The usual tiny VAE has one channel in each group, which makes noise of a grey picture."""
    return file_of(shapes_of(large_architectures.comfy_vae(TINY.vae)), norm_num_groups=GROUPS)


def load_vae(path: Path) -> tuple[Any]:
    vae = vae_of(dequantised.read(path))
    for module in vae.first_stage_model.modules():
        if isinstance(module, torch.nn.GroupNorm):
            module.num_groups = GROUPS
    return (vae,)


def steer(g: Graph, node: str, version: str, **sources: dict[str, Any]) -> None:
    patch = g.step("ModelPatchLoader", name=f"tiny-z-image-fun-{version}.safetensors")
    vae = g.step("VAELoader", vae_name=Path(VAE).name)
    pictures = {name: g.source(source) for name, source in sources.items()}
    g.model = g.step(node, model=g.model, model_patch=patch, vae=vae, strength=0.6, **pictures)


def cases() -> dict[str, Case]:
    edges, scene, hole = image("edges", 90, 60), image("scene", 50, 50), mask("hole", 30, 34)
    graphs = {name: Graph() for name in ("first", "inpainting", "blank_refiners", "two")}
    g = graphs["first"]
    steer(g, "QwenImageDiffsynthControlnet", "1.0", image=edges)
    g.sample(g.text(FOX), g.text(BLURRY), latent=g.empty(batch=2), steps=2)

    g = graphs["inpainting"]
    steer(g, "ZImageFunControlnet", "2.1", inpaint_image=scene, mask=hole)
    g.sample(g.text(LONG), g.text(BLURRY), steps=2)

    g = graphs["blank_refiners"]
    steer(g, "ZImageFunControlnet", "2.0", image=edges, inpaint_image=scene, mask=hole)
    g.sample(g.text(FOX), steps=2)

    # If ComfyUI has to resize the second hint, it loses the first control's state for that step.
    g = graphs["two"]
    steer(g, "ZImageFunControlnet", "2.1", image=image("poses", 64, 48, 2))
    steer(g, "ZImageFunControlnet", "1.0", image=image("lines", 64, 48))
    g.sample(g.text(FOX), latent=g.empty(batch=2), steps=2)

    def done(g: Graph) -> Case:
        control = copy.deepcopy(g.prompt)
        control[g.model[0]]["inputs"]["strength"] = 0.0
        return g.case(*g.manifests, MANIFEST, control=control, tolerance=1e-4)

    return {name: done(graph) for name, graph in graphs.items()}


@torch.inference_mode()
def main() -> None:
    parser = comfyui.argument_parser(__doc__, comfyui.LATER_VERSION)
    comfyui.activate(parser.parse_args().comfyui, version=comfyui.LATER_VERSION)
    for name, stem, size, versions in (
        (MANIFEST, "tiny-z-image", TINY, VERSIONS),
        ("z-image-controls", "z-image", FULL, {"1.0": 6, "2.1": 15}),
    ):
        files = {
            f"model_patches/{stem}-fun-{version}.safetensors": file_for(size, version, blocks)
            for version, blocks in versions.items()
        }
        manifest.save(name, files | ({VAE: vae_file()} if name == MANIFEST else {}))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        loaders = make_z_image_cases.stand_ins(folder) | {"ModelPatchLoader": patch_loader(folder)}
        loaders["VAELoader"] = lambda vae_name: load_vae(folder / "vae" / vae_name)
        runner = node_cases.Runner(folder, ["nodes_sd3", "nodes_model_patch"], loaders)
        node_cases.record("z_image_control", cases(), runner)


if __name__ == "__main__":
    main()
