"""Trains full-size SD 1.5 at 512x512: two steps of each kind on `sim` under its cap, and a LoRA on
the CPU beside diffusers with PEFT. Exits 1 if a target is missed.
"""

import argparse
import json
import re
import statistics
import subprocess
import sys
import time
from pathlib import Path

import torch
from diffusers import UNet2DConditionModel
from peft import LoraConfig, inject_adapter_in_model
from PIL import Image

from diffusers_step import MANIFEST

ROOT = Path(__file__).parents[2]
STEPS = 4  # The first of which is not timed.
LAYERS = ["to_q", "to_k", "to_v", "to_out.0", "ff.net.0.proj", "ff.net.2"]


def peft_step_seconds() -> float:
    """With cached latents and embeddings, as Gesso has them."""
    files = json.loads(MANIFEST.read_text())["files"]
    config = files["diffusers/sd15-diffusers/unet/config.json"]["json"]
    unet = UNet2DConditionModel.from_config(config).to(memory_format=torch.channels_last)
    inject_adapter_in_model(LoraConfig(r=16, lora_alpha=16, target_modules=LAYERS), unet)
    trained = [each for each in unet.parameters() if each.requires_grad]
    optimiser = torch.optim.AdamW(trained, lr=1e-4)
    times = []
    for _ in range(STEPS):
        start = time.perf_counter()
        output = unet(torch.randn(1, 4, 64, 64), 500, torch.randn(1, 77, 768)).sample
        torch.nn.functional.mse_loss(output, torch.randn_like(output)).backward()
        torch.nn.utils.clip_grad_norm_(trained, 1)
        optimiser.step()
        optimiser.zero_grad()
        times.append(time.perf_counter() - start)
    return statistics.mean(times[1:])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, required=True, help="the manifest sd15, seeded")
    parser.add_argument("--out", type=Path, required=True, help="a new folder; takes 13 GB")
    parser.add_argument("--gesso", type=Path, default=ROOT / "build/cpu/bin/gesso")
    parser.add_argument("parts", nargs="*", default=["caps", "speed"], help="caps, speed")
    arguments = parser.parse_args()
    data = arguments.out / "data"
    data.mkdir(parents=True)
    Image.radial_gradient("L").resize((512, 512)).save(data / "glow.png")

    def train(kind: str, *options: str) -> subprocess.CompletedProcess[str]:
        places = ["--model", arguments.model, "--data", data, "--out", arguments.out]
        command = [arguments.gesso, "train", kind, *places, "--prompt=a glow", "--json", *options]
        return subprocess.run(command, check=True, capture_output=True, text=True)

    missed = False
    for kind, cap in (("lora", 3), ("dreambooth", 6)) if "caps" in arguments.parts else ():
        report = json.loads(train(kind, "--steps=2", "--device=sim", f"--vram={cap}G").stdout)
        memory = report["memory"]
        missed |= memory["peak"] > memory["forecast_peak"] or memory["forecast_peak"] > cap << 30
        print(
            f"{kind} in {cap}G: {memory}, {report['seconds']:.0f} s {report['problems']}",
            flush=True,
        )
    if "speed" in arguments.parts:
        progress = train("lora", f"--steps={STEPS}", "--device=cpu").stderr
        ours, theirs = float(re.findall(r"([0-9.]+) s/step", progress)[-1]), peft_step_seconds()
        missed |= ours > theirs
        print(f"A LoRA step: {ours:.1f} s, and {theirs:.1f} s with PEFT: {theirs / ours:.2f}x")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
