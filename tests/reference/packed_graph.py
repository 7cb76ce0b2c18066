"""Cases for the families that share FLUX.2's autoencoder."""

from typing import Any

import torch
from PIL import Image

import flow_graph
from case_builder import Link
from flow_graph import HEIGHT, SEED, WIDTH
from flux2_models import VAE, VAE_MANIFEST
from node_cases import SOURCES, image

# Names and sizes of reference pictures. diffusers takes no side under 64.
REFERENCES = [("first", 64, 80), ("second", 96, 64)]


class Graph(flow_graph.Graph):
    def __init__(self, manifest: str, file: str, encoder: str, encoder_type: str) -> None:
        super().__init__(manifest, file, f"{encoder}.safetensors", encoder_type)
        if "." in file:
            self.manifests[-1] = VAE_MANIFEST
            self.prompt[self.vae[0]]["inputs"]["vae_name"] = VAE

    def empty(self, width: int = WIDTH, height: int = HEIGHT, batch: int = 1) -> Link:
        return self.step("EmptyFlux2LatentImage", width=width, height=height, batch_size=batch)

    def referring(self, prompt: Link, batch: int = 1) -> Link:
        """The first reference has this many pictures. The control has another one there."""
        for i, (name, width, height) in enumerate(REFERENCES):
            picture = self.source(image(name, width, height, 1 if i else batch))
            latent = self.step("VAEEncode", pixels=picture, vae=self.vae)
            prompt = self.step("ReferenceLatent", conditioning=prompt, latent=latent)
        self.control = {"name": "other"}
        return prompt


def first_noise() -> torch.Tensor:
    return torch.randn([1, 128, HEIGHT // 16, WIDTH // 16], generator=torch.manual_seed(SEED))


def reference_pictures(first: str) -> tuple[list[Any], dict[tuple[int, int], torch.Tensor]]:
    """Blank pictures for a diffusers pipeline, and by size what its preprocessing is to make of
    them. That keeps the seeded values from being rounded to 8 bits."""
    planes = {}
    for i, (name, *size) in enumerate(REFERENCES):
        pixels = SOURCES["SeededImage"](name if i else first, *size, 1)[0]
        planes[size[0], size[1]] = pixels.permute(0, 3, 1, 2) * 2 - 1
    return [Image.new("RGB", size) for size in planes], planes
