"""Writes the causal autoencoder's manifests, and golden/nodes/causal_vae.*."""

import copy
import tempfile
from pathlib import Path
from typing import Any

import torch

import causal_vae
import comfyui
import node_cases
from case_builder import Builder
from comfy_large_models import read
from node_cases import Case, image


class DiffusersVae:
    """diffusers' network, behind the two calls that ComfyUI's plain VAE nodes make."""

    def __init__(self, path: Path) -> None:
        self.network = causal_vae.diffusers_vae().eval()
        self.network.load_state_dict(read(path))

    def encode(self, pixels: torch.Tensor) -> Any:
        stills = pixels.permute(0, 3, 1, 2)[:, :, None] * 2 - 1
        return self.network.encode(stills).latent_dist.mode()

    def decode(self, latent: torch.Tensor) -> Any:
        return self.network.decode(latent).sample.movedim(1, -1) / 2 + 0.5


def round_trip(file: str, width: int, height: int, batch: int = 1, **tiles: int) -> Case:
    g = Builder()
    vae = g.step("VAELoader", vae_name=f"{file}.safetensors")
    picture = g.source(image("picture", width, height, batch))
    kind = "Tiled" if tiles else ""
    latent = g.check(f"VAEEncode{kind}", pixels=picture, vae=vae, **tiles)
    g.check(f"VAEDecode{kind}", samples=latent, vae=vae, **tiles)
    control = copy.deepcopy(g.prompt)
    control[picture[0]]["inputs"]["name"] = "another"
    return g.case("tiny-causal-vae", control=control, tolerance=1e-4)


def cases() -> dict[str, Case]:
    tiles = {"tile_size": 128, "overlap": 32, "temporal_size": 64, "temporal_overlap": 8}
    return {
        "cropped": round_trip("tiny-causal-vae", 43, 30),
        "diffusers_batch": round_trip("tiny-causal-vae-diffusers", 24, 32, 2),
        "alpha": round_trip("tiny-causal-vae-alpha", 24, 16),
        "tiled": round_trip("tiny-causal-vae", 168, 16, **tiles),
    }


@torch.inference_mode()
def main() -> None:
    parser = comfyui.argument_parser(__doc__, comfyui.LATER_VERSION)
    comfyui.activate(parser.parse_args().comfyui, version=comfyui.LATER_VERSION)
    causal_vae.save_manifests()
    with tempfile.TemporaryDirectory() as folder:

        def load(vae_name: str) -> tuple[Any]:
            path = Path(folder) / "vae" / vae_name
            is_diffusers = "diffusers" in vae_name
            return (DiffusersVae(path) if is_diffusers else causal_vae.comfy_vae(read(path)),)

        runner = node_cases.Runner(Path(folder), [], {"VAELoader": load})
        node_cases.record("causal_vae", cases(), runner)


if __name__ == "__main__":
    main()
