"""Writes golden/training.*: ten steps of diffusers' training loop, with PEFT for the LoRAs.

Only the draws, which are no part of the mathematics, are made as Gesso makes them.
"""

import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from diffusers import DDPMScheduler, UNet2DConditionModel
from diffusers.optimization import get_scheduler
from diffusers.training_utils import compute_snr
from peft import LoraConfig, inject_adapter_in_model
from transformers import CLIPTextModel, CLIPTextModelWithProjection, CLIPTokenizer

import comfyui
import diffusers_models
import golden
import manifest
import seeded

STEPS, SEED, RANK, ALPHA, RATE = 10, 7, 4, 8, 1e-3
# A caption, its latent's height and width, and its repeats. The last two are the prior's.
EXAMPLES = [
    ("a red fox", 8, 8, 2),
    ("an owl at night", 6, 10, 1),
    ("a boat", 9, 7, 1),
    ("a dog", 8, 8, 1),
    ("another dog", 8, 8, 1),
]
ATTENTION = ["to_q", "to_k", "to_v", "to_out.0", "q_proj", "k_proj", "v_proj", "out_proj"]
FEED_FORWARD = ["ff.net.0.proj", "ff.net.2", "fc1", "fc2"]
SAMPLED = 32  # Numbers that are kept of each tensor.


@dataclass
class Case:
    name: str
    model: str
    layers: str  # Of a LoRA: transformer or attention. Empty for the whole UNet.
    text: bool = False
    prior: bool = False
    accumulation: int = 1
    schedule: str = "constant"
    warmup: int = 0
    gamma: float = 0
    clipping: float = 1


CASES = [
    Case("sd1_lora", "tiny-sd1", "transformer", True, True, 2, "cosine", 2, 5),
    Case("sd2_lora", "tiny-sd2", "attention", schedule="linear", gamma=5, clipping=0.01),
    Case("sdxl_lora", "tiny-sdxl-diffusers", "transformer", text=True),
    Case("sd1_dreambooth", "tiny-sd1", "", prior=True, warmup=3),
    Case("sd2_dreambooth", "tiny-sd2", "", accumulation=2, clipping=0),
]


def mixed(seed: int, index: int) -> int:
    z = (seed + (index + 1) * 0x9E3779B97F4A7C15) % 2**64
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
    return z ^ z >> 31


def draw(stream: int, index: int) -> tuple[int, int, int]:
    """An example, a timestep and a seed for its noise."""
    seed = mixed(SEED, stream)
    order = [i for i in ([0, 1, 2], [3, 4])[stream] for _ in range(EXAMPLES[i][3])]
    for i in range(len(order) - 1, 0, -1):
        j = mixed(mixed(mixed(seed, 0), index // len(order)), i) % (i + 1)
        order[i], order[j] = order[j], order[i]
    timestep, noise = (mixed(mixed(seed, use), index) for use in (2, 3))
    return order[index % len(order)], timestep % 1000, noise >> 32


def values(name: str, shape: list[int], scale: float) -> torch.Tensor:
    return torch.from_numpy(seeded.tensor(name, "F32", shape, scale, 0))


class Student:
    def __init__(self, case: Case, models: Path, comfy: Path) -> None:
        manifest.materialise(case.model, models)
        self.case, self.is_xl = case, "sdxl" in case.model
        if self.is_xl:
            root = models / "diffusers" / case.model
            self.unet = UNet2DConditionModel.from_pretrained(root / "unet").float()
            self.encoders = [
                CLIPTextModel.from_pretrained(root / "text_encoder").float(),
                CLIPTextModelWithProjection.from_pretrained(root / "text_encoder_2").float(),
            ]
        else:
            clip, self.unet, _ = diffusers_models.load(case.model, models)
            self.encoders = [clip]
        self.tokenizer = CLIPTokenizer.from_pretrained(comfy / "comfy/sd1_tokenizer")
        self.scheduler = DDPMScheduler(
            beta_start=0.00085, beta_end=0.012, beta_schedule="scaled_linear"
        )
        for encoder in self.encoders:
            encoder.requires_grad_(False)
        self.trained = self.add_loras() if case.layers else dict(self.unet.named_parameters())

    def add_loras(self) -> dict[str, Any]:
        """By kohya's names. Neither factor starts at zero, so both have gradients."""
        targets = ATTENTION + (FEED_FORWARD if self.case.layers == "transformer" else [])
        networks = {"unet": self.unet}
        if self.case.text:
            networks |= dict(
                zip(["te1", "te2"] if self.is_xl else ["te"], self.encoders, strict=True)
            )
        trained = {}
        for prefix, network in networks.items():
            inject_adapter_in_model(
                LoraConfig(r=RANK, lora_alpha=ALPHA, target_modules=targets), network
            )
            for name, parameter in network.named_parameters():
                layer, _, role = name.partition(".lora_")
                if role:
                    side = "down" if role.startswith("A") else "up"
                    key = f"lora_{prefix}_{layer.replace('.', '_')}.lora_{side}.weight"
                    parameter.data = values(key, list(parameter.shape), 0.1)
                    trained[key] = parameter
        return trained

    def conditions(self, caption: str, height: int, width: int) -> dict[str, Any]:
        ids = self.tokenizer(caption).input_ids
        states = []
        for i, encoder in enumerate(self.encoders):
            pad = 0 if i == 1 or "sd2" in self.case.model else ids[-1]
            output = encoder(
                torch.tensor([ids + [pad] * (77 - len(ids))]), output_hidden_states=True
            )
            if self.is_xl:
                states.append(output.hidden_states[-2])
            elif "sd2" in self.case.model:
                states.append(encoder.text_model.final_layer_norm(output.hidden_states[-2]))
            else:
                states.append(output.last_hidden_state)
        conditions: dict[str, Any] = {"encoder_hidden_states": torch.cat(states, -1)}
        if self.is_xl:
            sizes = torch.tensor([[8 * height, 8 * width, 0, 0, 8 * height, 8 * width]]).float()
            conditions["added_cond_kwargs"] = {"text_embeds": output.text_embeds, "time_ids": sizes}
        return conditions

    def loss(self, stream: int, index: int) -> torch.Tensor:
        example, step, seed = draw(stream, index)
        caption, height, width, _ = EXAMPLES[example]
        clean = values(caption, [1, 4, height, width], 8) * (0.13025 if self.is_xl else 0.18215)
        noise = torch.randn(clean.shape, generator=torch.Generator().manual_seed(seed))
        timestep = torch.tensor([step])
        noisy = self.scheduler.add_noise(clean, noise, timestep)
        is_v = "sd2" in self.case.model
        target = self.scheduler.get_velocity(clean, noise, timestep) if is_v else noise
        output = self.unet(noisy, timestep, **self.conditions(caption, height, width)).sample
        loss = torch.nn.functional.mse_loss(output, target)
        if self.case.gamma:
            snr = compute_snr(self.scheduler, timestep)[0]
            loss = loss * snr.clamp(max=self.case.gamma) / (snr + is_v)
        return loss


def sampled(tensors: dict[str, torch.Tensor]) -> torch.Tensor:
    flat = [tensors[name].detach().flatten() for name in sorted(tensors)]
    return torch.cat([each[:: len(each) // SAMPLED + 1] for each in flat])


def train(student: Student) -> dict[str, torch.Tensor]:
    case, trained = student.case, student.trained
    optimiser = torch.optim.AdamW(trained.values(), lr=RATE, weight_decay=0.01)
    kind = "constant_with_warmup" if case.schedule == "constant" else case.schedule
    rates = get_scheduler(kind, optimiser, num_warmup_steps=case.warmup, num_training_steps=STEPS)
    before, losses, results = sampled(trained), [], {}
    for step in range(STEPS):
        indices = range(step * case.accumulation, (step + 1) * case.accumulation)
        parts = [student.loss(0, i) for i in indices]
        parts += [0.5 * student.loss(1, i) for i in indices if case.prior]
        loss = torch.stack(parts).sum() / case.accumulation
        loss.backward()
        losses.append(loss.item())
        if step == 0:
            results["gradients"] = sampled(
                {k: torch.zeros_like(v) if v.grad is None else v.grad for k, v in trained.items()}
            )
        if case.clipping:
            torch.nn.utils.clip_grad_norm_(trained.values(), case.clipping)
        optimiser.step()
        rates.step()
        optimiser.zero_grad()
    return results | {"losses": torch.tensor(losses), "change": sampled(trained) - before}


def main() -> None:
    comfy = comfyui.argument_parser(__doc__).parse_args().comfyui
    tensors: dict[str, torch.Tensor] = {}
    with tempfile.TemporaryDirectory() as folder:
        for case in CASES:
            results = train(Student(case, Path(folder), comfy))
            tensors |= {f"{case.name}.{key}": value for key, value in results.items()}
    golden.save_tensors("training", tensors)
    golden.save_cases("training", [asdict(case) | {"examples": EXAMPLES} for case in CASES])


if __name__ == "__main__":
    main()
