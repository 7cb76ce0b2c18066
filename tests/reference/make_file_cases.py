"""Writes golden/nodes/files.*: the nodes that load and save files.

What the saving nodes write is checked by ImageOutputTest. Here they only have to fit their budget.
"""

import tempfile
from pathlib import Path

import torch
from safetensors.torch import save_file

import comfyui
import golden
import node_cases
from node_cases import Case, image
from workflow import node


def write_latents() -> None:
    from nodes import SaveLatent

    samples = torch.randn(2, 4, 3, 5, generator=torch.Generator().manual_seed(0))
    with tempfile.TemporaryDirectory() as folder:
        saver = SaveLatent()
        saver.output_dir = folder
        saver.save({"samples": samples}, "new")
        written = (Path(folder) / "new_00001_.latent").read_bytes()
    (golden.FOLDER / "images/new.latent").write_bytes(written)
    save_file({"latent_tensor": samples.half()}, golden.FOLDER / "images/old.latent")


def cases() -> dict[str, Case]:
    write_latents()
    masks = {
        f"{name}-{channel}": node("LoadImageMask", image=name, channel=channel)
        for name in ("turned-6.png", "grey.png", "palette-alpha.png", "frames.tif")
        for channel in ("alpha", "red", "green", "blue")
    }
    frames = {"images": ["1", 0], "filename_prefix": "frames"}
    return {
        "masks": Case(masks, [(name, 0) for name in masks]),
        "from-outputs": Case({"1": node("LoadImageOutput", image="grey.png")}, [("1", 0)]),
        "latents": Case(
            {
                "1": node("LoadLatent", latent="new.latent"),
                "2": node("LoadLatent", latent="old.latent"),
                "3": node("SaveLatent", samples=["2", 0]),
            },
            [("1", 0), ("2", 0)],
        ),
        "saving": Case(
            {
                "1": image("frames", 9, 6, 2),
                "2": node("SaveImage", **frames),
                "3": node("SaveAnimatedPNG", **frames),
                "4": node("SaveAnimatedWEBP", **frames),
            },
            [("1", 0)],
        ),
    }


if __name__ == "__main__":
    node_cases.main("files", cases, version=comfyui.VERSION)
