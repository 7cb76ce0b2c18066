"""Cases for a family that reads a language model and the causal autoencoder."""

import copy
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

import causal_vae
import comfy_language
import dequantised
import golden
import language_encoders
from case_builder import Builder, Link
from comfy_large_models import read
from comfy_models import State
from node_cases import Case, NodeFunction
from workflow import Recorder

OWL = "an owl"
# Of Graph.draw's latent.
WIDTH, HEIGHT, SEED = 64, 48, 5


def patcher_of(base: Any, state: State) -> Any:
    from comfy.model_patcher import ModelPatcher

    base.diffusion_model.load_state_dict(state)
    return ModelPatcher(base, torch.device("cpu"), torch.device("cpu"))


def stand_ins(models: Path, model_of: Callable[[State], Any]) -> dict[str, NodeFunction]:
    """ComfyUI's loaders cannot detect a tiny model. All that these give is of its own classes."""

    def denoiser(unet_name: str, **_: str) -> tuple[Any]:
        return (model_of(read(models / "diffusion_models" / unet_name)),)

    def vae(vae_name: str) -> tuple[Any]:
        return (causal_vae.comfy_vae(dequantised.read(models / "vae" / vae_name)),)

    loaders = comfy_language.stand_ins(models)
    loaders.update(UNETLoader=denoiser, UnetLoaderGGUF=denoiser, VAELoader=vae)
    return loaders


class Graph(Builder):
    """`file` is a denoiser's, a checkpoint's under checkpoints/, or a diffusers folder's name."""

    def __init__(self, manifest: str, file: str, encoder: str, encoder_type: str) -> None:
        super().__init__()
        self.manifests = [manifest]
        is_whole = file.startswith("checkpoints/") or "." not in file
        if "." not in file:
            self.manifests.append(file)
            self.model = self.step("DiffusersLoader", model_path=file)
        elif is_whole:
            self.model = self.step("CheckpointLoaderSimple", ckpt_name=Path(file).name)
        else:
            self.load_denoiser(file)
        self.clip, self.vae = [self.model[0], 1], [self.model[0], 2]
        if "." in file:
            self.manifests += [language_encoders.MANIFEST, "tiny-causal-vae"]
        if not is_whole:
            self.clip = self.step("CLIPLoader", clip_name=encoder, type=encoder_type)
            self.vae = self.step("VAELoader", vae_name="tiny-causal-vae.safetensors")
        self.control: dict[str, Any] = {"text": OWL}

    def load_denoiser(self, file: str) -> None:
        """For the samplers from here on, which can so share one encoded prompt."""
        if file.endswith(".gguf"):
            self.model = self.step("UnetLoaderGGUF", unet_name=file)
        else:
            self.model = self.step("UNETLoader", unet_name=file, weight_dtype="default")

    def add_lora(self, name: str) -> None:
        self.model = self.step(
            "LoraLoaderModelOnly", model=self.model, lora_name=f"{name}.safetensors",
            strength_model=0.8,
        )  # fmt: skip
        self.control = {"strength_model": 0.0}

    def text(self, words: str) -> Link:
        return self.step("CLIPTextEncode", text=words, clip=self.clip)

    def empty(self, width: int = WIDTH, height: int = HEIGHT, batch: int = 1) -> Link:
        """With four channels, as in ComfyUI's templates for these families."""
        return self.step("EmptyLatentImage", width=width, height=height, batch_size=batch)

    def sample(self, positive: Link, negative: Link | None = None, **changes: Any) -> Link:
        settings: dict[str, Any] = {"seed": SEED, "steps": 2, "cfg": 4.0 if negative else 1.0}
        settings |= {"sampler_name": "euler", "scheduler": "simple", "denoise": 1.0}
        settings |= {"model": self.model, "latent_image": changes.pop("latent", 0) or self.empty()}
        negative = negative or self.step("ConditioningZeroOut", conditioning=positive)
        return self.check("KSampler", positive=positive, negative=negative, **settings | changes)

    def draw(self, words: str, negative: str | None = None, **changes: Any) -> None:
        """Records the latent, the prompt's hidden state and the picture."""
        positive = self.text(words)
        latent = self.sample(positive, None if negative is None else self.text(negative), **changes)
        self.wires.append((positive[0], 0))
        self.check("VAEDecode", samples=latent, vae=self.vae)

    def done(self) -> Case:
        """The control has the values in `control`, each in the first node that has the input."""
        other = copy.deepcopy(self.prompt)
        for name, value in self.control.items():
            next(each for each in other.values() if name in each["inputs"])["inputs"][name] = value
        return self.case(*self.manifests, control=other, tolerance=1e-4)


def first_noise() -> torch.Tensor:
    shape = [1, 16, HEIGHT // 8, WIDTH // 8]
    return torch.randn(shape, generator=torch.manual_seed(SEED))


def loaded(kind: Any, folder: Path) -> Any:
    module, report = kind.from_pretrained(folder, output_loading_info=True)
    if any(report.values()):
        raise ValueError(f"{folder} does not match its config: {report}")
    return module.float().eval()


def at_vae_scale(latent: torch.Tensor, vae: Any) -> torch.Tensor:
    """From a diffusers pipeline's latent of one frame to what a wire carries."""
    mean, deviation = (
        torch.tensor(vae.config[f"latents_{name}"]).view(1, -1, 1, 1) for name in ("mean", "std")
    )
    return latent[:, :, 0] * deviation + mean


def record_run(
    recorder: Recorder, name: str, g: Graph, results: list[torch.Tensor], control: torch.Tensor
) -> None:
    """A case whose results another program than ComfyUI made: one for each wire, or more."""
    golden.require_distinct(name, control, results[0])
    wires = [
        {"node": node, "output": output, "tensor": recorder.keep(f"{name}.{node}", result)}
        for (node, output), result in zip(g.wires, results, strict=False)
    ]
    wires[0]["control"] = recorder.keep(f"{name}.control", control)
    case = {"name": name, "models": g.manifests, "prompt": g.prompt, "wires": wires}
    recorder.cases.append(case | {"tolerance": 1e-4})
