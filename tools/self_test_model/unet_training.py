"""Trains the UNet and the text encoder together, on latents of a finished VAE."""

import copy
from typing import Any

import torch
from torch import Tensor, nn

from .captions import END_TOKEN, POSITIONS, VOCABULARY_SIZE, caption_table
from .networks import LATENT_SCALE, Networks, known_tokens, text_transformer
from .sampling import sigma_table
from .shapes import COLOURS, SCENES, SHAPES, Painter
from .trainer import Phase, train, working_dtype
from .vae_training import latent_means

CAPTION_VARIANTS = 100
ENCODE_BATCH = 32
MAX_LOSS_WEIGHT = 30.0
TEXT_LOSS_WEIGHT = 0.2
SIGMA_MAX = sigma_table()[-1].item()


@torch.no_grad()
def _encode_pictures(vae: Any, count: int) -> tuple[Tensor, Tensor]:
    """Returns scenes and their scaled latents. Encoding costs too much to repeat every step."""
    painter = Painter(vae.device)
    working = copy.deepcopy(vae).to(working_dtype(vae.device))
    scenes = painter.random_scenes(count)
    latents = [latent_means(working, painter.draw(part)) for part in scenes.split(ENCODE_BATCH)]
    return scenes, torch.cat(latents) * LATENT_SCALE


def _noised(latents: Tensor, sigma: Tensor) -> Tensor:
    """Returns what a sampler would hold at `sigma` on its way to `latents`.

    SD's schedule leaves enough signal at its top to give a flat background away, yet samplers
    start from pure noise. From there they carry 1 - (sigma / sigma_max)^p of the picture, where p
    is 1 for an ODE sampler and 2 for an ancestral one, so the UNet is shown just that much.
    """
    power = 1 + torch.rand_like(sigma)
    share = 1 - (sigma / SIGMA_MAX).pow(power)
    # Guidance overshoots, mostly early on. A random gain and tint teach the UNet to recover.
    gain = (0.3 * sigma / (1 + sigma) * torch.randn_like(sigma)).exp()
    tint = 0.04 * torch.randn_like(latents[:, :, :1, :1])
    return share * gain * latents + sigma * (torch.randn_like(latents) + tint)


def _scene_codes() -> Tensor:
    """Returns [scene, channel]: one channel for each shape, colour and background."""
    return 3.0 * torch.tensor(
        [
            [scene.shape == shape for shape in SHAPES]
            + [scene.colour == colour for colour in COLOURS]
            + [scene.background == colour for colour in COLOURS]
            for scene in SCENES
        ]
    )


class _Loss:
    """The v-prediction loss on a random batch, plus a direct lesson for the text encoder."""

    def __init__(self, vae: Any, word_tokens: dict[str, int], pictures: int, batch: int) -> None:
        device = vae.device
        self._batch = batch
        self._scenes, self._latents = _encode_pictures(vae, pictures)
        print(f"Scaled latents: deviation {self._latents.std():.3f}", flush=True)
        self._captions = caption_table(word_tokens, CAPTION_VARIANTS).to(device)
        self._codes = _scene_codes().to(device)
        self._sigmas = sigma_table().to(device)
        self._is_known = torch.zeros(VOCABULARY_SIZE, 1, dtype=torch.bool, device=device)
        self._is_known[known_tokens(word_tokens)] = True
        future = torch.full((1, 1, POSITIONS, POSITIONS), -torch.inf).triu(1)
        self._causal_mask = future.to(device, working_dtype(device))

    def _encode_text(self, text: Any, tokens: Tensor) -> Any:
        """Runs CLIP layer by layer, to freeze unknown words and keep mask building off the host."""
        words = text.embeddings.token_embedding(tokens)
        x = torch.where(self._is_known[tokens], words, words.detach())
        x = x + text.embeddings.position_embedding.weight
        for layer in text.encoder.layers:
            x = x + layer.self_attn(layer.layer_norm1(x), attention_mask=self._causal_mask)[0]
            x = x + layer.mlp(layer.layer_norm2(x))
        return text.final_layer_norm(x)

    def _text_loss(self, context: Tensor, tokens: Tensor, scenes: Tensor) -> Tensor:
        """Asks the padding to spell out the scene.

        Untrained attention averages all 77 positions, where a few words are lost among the padding.
        """
        codes = self._codes[scenes][:, None]
        error = context[:, :, : codes.shape[-1]].float() - codes
        return (error.square().mean(2) * (tokens == END_TOKEN)).mean()

    def _random_indices(self, limit: int) -> Tensor:
        return torch.randint(limit, (self._batch,), device=self._latents.device)

    def __call__(self, modules: Any) -> Tensor:
        chosen = self._random_indices(len(self._latents))
        scenes, latents = self._scenes[chosen], self._latents[chosen]
        tokens = self._captions[scenes, self._random_indices(CAPTION_VARIANTS)]
        # Every run starts on the last timestep, so it gets a larger share.
        timesteps = self._random_indices(len(self._sigmas) + 20).clamp(max=len(self._sigmas) - 1)
        sigma = self._sigmas[timesteps][:, None, None, None]
        noisy = _noised(latents, sigma)
        scale = (1 + sigma.square()).rsqrt()
        context = self._encode_text(modules.text, tokens)
        velocity = modules.unet((noisy * scale).to(context.dtype), timesteps, context).sample
        denoised: Tensor = noisy * scale.square() - velocity.float() * sigma * scale
        # Uncapped, this weight makes the plain v loss, which dwells on noise too faint to see.
        weight = (1 + sigma.pow(-2)).clamp(max=MAX_LOSS_WEIGHT)
        picture_loss = (weight * (denoised - latents).square()).mean()
        return picture_loss + TEXT_LOSS_WEIGHT * self._text_loss(context, tokens, scenes)


def train_unet(
    networks: Networks, word_tokens: dict[str, int], pictures: int, batch: int, phase: Phase
) -> None:
    """Trains on `pictures` drawings, `batch` at a time."""
    modules = nn.ModuleDict({"text": text_transformer(networks.text), "unet": networks.unet})
    train(modules, _Loss(networks.vae, word_tokens, pictures, batch), phase)
