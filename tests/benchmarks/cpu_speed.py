"""Times full-size work in Gesso and in diffusers, in turn, on the same threads.

A step is one after the first of a run, and a decoding is a whole job. Missing models are written,
seeded. Exits 1 if a target is missed.
"""

import argparse
import json
import os
import re
import statistics
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from diffusers_step import GUIDANCE, Reference, Work, seconds_of
from worker import Worker

ROOT = Path(__file__).parents[2]
sys.path.append(str(ROOT / "tests/reference"))
import manifest  # noqa: E402

Graph = dict[str, Any]
WARM_UP_SIZE = 256


def starter(name: str, size: int, seed: int) -> Graph:
    graph: Graph = json.loads((ROOT / f"resources/workflows/{name}.gesso.json").read_text())
    graph["nodes"]["4"]["inputs"].update(width=size, height=size)
    graph["nodes"]["5"]["inputs"].update(seed=seed, sampler_name="euler")
    return graph


def step_of(model: str) -> Callable[[int, int], Graph]:
    def graph_of(size: int, seed: int) -> Graph:
        graph = starter("hello", size, seed)
        graph["nodes"]["1"]["inputs"]["ckpt_name"] = f"{model}.safetensors"
        graph["nodes"]["5"]["inputs"]["cfg"] = GUIDANCE
        return graph

    return graph_of


def decoding(size: int, seed: int) -> Graph:
    """A sampler that takes no step gives the decoder a new input each time."""
    graph = step_of("sd15")(size, seed)
    graph["nodes"]["5"]["inputs"]["denoise"] = 0
    return graph


def two_flux_blocks(size: int, seed: int) -> Graph:
    graph = starter("flux-dev", size, seed)
    nodes = graph["nodes"]
    nodes["1"]["inputs"]["unet_name"] = "cut-flux-dev.safetensors"
    nodes["8"]["inputs"].update(
        clip_name1="cut-clip_l.safetensors", clip_name2="cut-t5xxl.safetensors"
    )
    return graph


def write_missing(name: str, stem: str, models: Path) -> None:
    """A stem that starts with cut- keeps only the first block of each list."""
    for path, file in manifest.load(name).items():
        target = str(Path(path).with_stem(stem))
        if Path(path).stem != stem.removeprefix("cut-") or (models / target).exists():
            continue
        if stem.startswith("cut-"):
            kept = {k: v for k, v in file["tensors"].items() if not re.search(r"blocks?\.[1-9]", k)}
            file["tensors"] = kept
        manifest.write_files({target: file}, models)


@dataclass(frozen=True)
class Case:
    files: list[tuple[str, str]]
    graph: Callable[[int, int], Graph]
    node: str
    reference: Callable[[Reference], Work]
    size: int
    rounds: int
    target: float
    fits_twice: bool = True  # Otherwise all of Gesso's rounds come first.


SD15 = [("sd15", "sd15")]
FLUX = [("flux-dev", "cut-flux-dev"), ("encoders", "cut-clip_l"), ("encoders", "cut-t5xxl")]
CASES = {
    "sd15": Case(SD15, step_of("sd15"), "5", lambda r: r.unet(xl=False), 512, 5, 1.5),
    "vae": Case(SD15, decoding, "6", Reference.decoder, 512, 3, 1.25),
    "flux": Case(FLUX, two_flux_blocks, "5", lambda r: r.flux(1, 1), 1024, 3, 1.25),
    "sdxl": Case(
        [("sdxl", "sdxl")], step_of("sdxl"), "5", lambda r: r.unet(xl=True), 1024, 2, 1.25, False
    ),
}


def race(name: str, arguments: argparse.Namespace) -> bool:
    case = CASES[name]
    for files in case.files:
        write_missing(*files, arguments.models)
    worker = Worker(arguments.worker, "cpu", arguments.threads)

    def in_gesso(size: int, seed: int, rounds: int) -> list[float]:
        graph = case.graph(size, seed)
        graph["nodes"]["5"]["inputs"]["steps"] = 1 + rounds
        job = worker.run(graph, arguments.models, case.node)
        return job["stepSeconds"][1:] or [job["seconds"]]

    ours: list[float] = []
    theirs = []
    in_gesso(WARM_UP_SIZE, case.rounds, 0)
    if not case.fits_twice:
        ours = in_gesso(case.size, 0, case.rounds)
        worker.close()
    work = case.reference(Reference("cpu", torch.float32))
    seconds_of(work, WARM_UP_SIZE)
    for seed in range(case.rounds):
        if case.fits_twice:
            ours += in_gesso(case.size, seed, 1)
        theirs.append(seconds_of(work, case.size))
        print(f"  Gesso {ours[seed]:.2f} s, diffusers {theirs[seed]:.2f} s", flush=True)
    if case.fits_twice:
        worker.close()
    gesso, diffusers = statistics.median(ours), statistics.median(theirs)
    print(f"{name}: Gesso {gesso:.2f} s, diffusers {diffusers:.2f} s, {diffusers / gesso:.2f}x")
    return diffusers / gesso >= case.target


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--models", type=Path, required=True)
    parser.add_argument("--worker", type=Path, default=ROOT / "build/cpu/bin/gesso-worker")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    arguments = parser.parse_args()
    torch.set_num_threads(arguments.threads)
    print(f"{torch.backends.cpu.get_cpu_capability()}, {arguments.threads} threads")
    missed = [name for name in arguments.only if not race(name, arguments)]
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main())
