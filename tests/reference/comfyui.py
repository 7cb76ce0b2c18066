"""Makes a ComfyUI folder importable. Its modules can be imported only after `activate`."""

import argparse
import asyncio
import importlib.util
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

import torch

VERSION = "0.3.64"
# For the nodes and models that came after it.
LATER_VERSION = "0.29.0"


def argument_parser(description: str | None, version: str = VERSION) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "--comfyui", type=Path, required=True, metavar="DIR", help=f"ComfyUI {version}'s folder"
    )
    return parser


def activate(folder: Path, *, cuda: bool = False, version: str = VERSION) -> None:
    """Sets ComfyUI to fp32, on the CPU unless `cuda`."""
    if not (folder / "comfyui_version.py").is_file():
        sys.exit(f"{folder} is not a ComfyUI folder. Give the one that holds nodes.py.")
    if importlib.util.find_spec("ftfy"):
        sys.exit("ftfy changes CLIP's token ids, and ComfyUI runs without it. Uninstall it.")
    sys.path.append(str(folder.resolve()))

    from comfyui_version import __version__ as found

    if found != version:
        sys.exit(f"{folder} holds ComfyUI {found}. This reference is pinned to {version}.")

    # ComfyUI's other modules read these as they are imported.
    from comfy.cli_args import args

    args.cpu = not cuda
    torch.backends.cudnn.allow_tf32 = False
    args.fp32_unet = args.fp32_vae = args.fp32_text_enc = True
    args.use_pytorch_cross_attention = True

    import comfy.utils

    comfy.utils.set_progress_bar_enabled(False)
    # nodes_images imports the web server, only to show a size in the editor.
    sys.modules.setdefault("server", ModuleType("server")).__dict__.setdefault("PromptServer", None)
    if not cuda and version == VERSION:
        _offset_ancestral_seed()


def node_classes(module: ModuleType) -> dict[str, Any]:
    """The nodes of one module of comfy_extras, by type, in either of its two styles."""
    if hasattr(module, "NODE_CLASS_MAPPINGS"):
        return dict(module.NODE_CLASS_MAPPINGS)
    extension = module.comfy_entrypoint()
    if asyncio.iscoroutine(extension):
        extension = asyncio.run(extension)
    return {each.GET_SCHEMA().node_id: each for each in asyncio.run(extension.get_node_list())}


def extra_nodes(name: str) -> dict[str, Any]:
    """The same by the module's name, such as nodes_mask."""
    if name == "nodes_latent":
        # In 0.29 the two import each other, which works only in this order.
        importlib.import_module("comfy_extras.nodes_post_processing")
    return node_classes(importlib.import_module(f"comfy_extras.{name}"))


def _offset_ancestral_seed() -> None:
    """Takes one fix from later ComfyUI versions (Comfy-Org/ComfyUI pull request 11528).

    On the CPU, 0.3.64 seeds ancestral noise as it seeds the first noise, and so adds that twice.
    """
    from comfy.k_diffusion import sampling

    pinned = sampling.default_noise_sampler

    def offset(x: torch.Tensor, seed: int) -> Any:
        return pinned(x, (seed + 1) % 2**64)

    sampling.default_noise_sampler = offset
