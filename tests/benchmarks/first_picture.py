"""Launches Gesso, diffusers, ComfyUI and stable-diffusion.cpp in turn, each for one SD 1.5 picture.

It is 512x512, with four guided Euler steps on the CPU. The files have been read once before, and
each program starts with no settings or caches. ComfyUI's nodes are called without its server.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[2]
sys.path.append(str(ROOT / "tests/reference"))
STEPS = 4
GUIDANCE = 7.5
PROMPT = "a red fox"

# The seconds of sampling and of decoding, from what a program printed.
Reader = Callable[[str], tuple[float, float]]


def timed(work: Callable[[], Any], label: str) -> Any:
    start = time.perf_counter()
    result = work()
    print(f"{label} completed, taking {time.perf_counter() - start:.2f}s")
    return result


def in_comfyui(arguments: argparse.Namespace) -> None:
    import torch

    import comfyui

    comfyui.activate(arguments.comfyui)
    import folder_paths
    import nodes

    folder_paths.add_model_folder_path("checkpoints", str(arguments.models / "checkpoints"))
    folder_paths.set_output_directory(os.environ["GESSO_HOME"])
    with torch.inference_mode():
        model, clip, vae = nodes.CheckpointLoaderSimple().load_checkpoint("sd15.safetensors")
        prompts = [nodes.CLIPTextEncode().encode(clip, text)[0] for text in (PROMPT, "")]
        (blank,) = nodes.EmptyLatentImage().generate(512, 512)
        settings = (1, STEPS, GUIDANCE, "euler", "normal")
        (latent,) = timed(
            lambda: nodes.KSampler().sample(model, *settings, *prompts, blank), "sampling"
        )
        (picture,) = timed(lambda: nodes.VAEDecode().decode(vae, latent), "decode_first_stage")
        nodes.SaveImage().save_images(picture)


def in_diffusers(arguments: argparse.Namespace) -> None:
    import torch
    from diffusers import EulerDiscreteScheduler, StableDiffusionPipeline
    from transformers import CLIPTokenizer

    folder = arguments.models / "diffusers/sd15-diffusers"
    pipeline = StableDiffusionPipeline.from_pretrained(
        folder,
        tokenizer=CLIPTokenizer.from_pretrained(
            arguments.comfyui / "comfy/sd1_tokenizer", model_max_length=77
        ),
        scheduler=EulerDiscreteScheduler.from_pretrained(folder / "scheduler"),
        variant="fp16",
        safety_checker=None,
        feature_extractor=None,
    )
    for part in (pipeline.unet, pipeline.vae):
        part.to(memory_format=torch.channels_last)
    settings = {"num_inference_steps": STEPS, "guidance_scale": GUIDANCE, "output_type": "latent"}
    with torch.inference_mode():
        latent = timed(lambda: pipeline(PROMPT, **settings).images, "sampling")
        pixels = timed(lambda: pipeline.vae.decode(latent).sample, "decode_first_stage")
    pipeline.image_processor.postprocess(pixels)[0].save(Path(os.environ["GESSO_HOME"], "a.png"))


def from_log(text: str) -> tuple[float, float]:
    sampling, decoding = (
        float(re.findall(rf"{label} completed, taking ([0-9.]+)s", text)[-1])
        for label in ("sampling", "decode_first_stage")
    )
    return sampling, decoding


def from_report(text: str) -> tuple[float, float]:
    nodes = {node["node"]: node["actual"] for node in json.loads(text)["runs"][0]["nodes"]}
    return nodes["5"]["seconds"], nodes["6"]["seconds"]


def launch(name: str, command: list[Any], read: Reader) -> None:
    with tempfile.TemporaryDirectory() as home:
        start = time.perf_counter()
        with subprocess.Popen(
            [str(word) for word in command],
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
            cwd=home,
            env=os.environ | {"GESSO_HOME": home},
        ) as process:
            assert process.stdout
            text = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
    if status != 0:
        sys.exit(f"{name} failed. To see why, run: {shlex.join(map(str, command))}")
    sampling, decoding = read(text)
    print(
        f"| {name} | {seconds:.0f} s | {sampling / STEPS:.1f} s | {decoding:.1f} s "
        f"| {usage.ru_maxrss >> 10} MiB |",
        flush=True,
    )


def main() -> None:
    def whole(text: str) -> Path:
        return Path(text).resolve()

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--models", type=whole, required=True, help="holds the manifests sd15 and sd15-diffusers"
    )
    parser.add_argument("--comfyui", type=whole, required=True, metavar="DIR")
    parser.add_argument("--sd-cli", type=whole, help="stable-diffusion.cpp's program")
    parser.add_argument("--gesso", type=whole, default=ROOT / "build/cpu/bin/gesso")
    parser.add_argument("--as", dest="role", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.role:
        {"ComfyUI": in_comfyui, "diffusers": in_diffusers}[arguments.role](arguments)
        return

    checkpoint = arguments.models / "checkpoints/sd15.safetensors"
    for file in (checkpoint, *(arguments.models / "diffusers").rglob("*.safetensors")):
        with file.open("rb") as stream:
            while stream.read(1 << 24):
                pass
    print("| | First picture | A step | Decoding | Peak resident |\n|---|---|---|---|---|")
    settings = ["1.ckpt_name=sd15.safetensors", "4.width=512", "4.height=512"]
    settings += [f"5.steps={STEPS}", f"5.cfg={GUIDANCE}", "5.sampler_name=euler"]
    render = [arguments.gesso, "render", ROOT / "resources/workflows/hello.gesso.json", "--json"]
    render += ["--device=cpu", "--models", arguments.models, *(f"--set={s}" for s in settings)]
    launch("Gesso", render, from_report)
    launch("Gesso, `--ram 1500M`", [*render, "--ram=1500M"], from_report)
    for role in ("diffusers", "ComfyUI"):
        folders = ["--models", arguments.models, "--comfyui", arguments.comfyui]
        launch(role, [sys.executable, whole(__file__), *folders, "--as", role], from_log)
    if arguments.sd_cli:
        command = [arguments.sd_cli, "-m", checkpoint, "-p", PROMPT, "--steps", STEPS]
        command += ["--cfg-scale", GUIDANCE, "--sampling-method", "euler", "--diffusion-fa"]
        launch("stable-diffusion.cpp", [*command, "-t", len(os.sched_getaffinity(0))], from_log)


if __name__ == "__main__":
    main()
