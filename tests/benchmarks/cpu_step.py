"""Times a guided full-size 512x512 step in Gesso and in diffusers, in turn, on the same threads.

Gesso's time is a whole one-step job, so it includes validation, the first noise and the prompt's
keys and values, which a longer run pays once. Exits 1 under the target.
"""

import argparse
import json
import os
import statistics
import sys
from pathlib import Path
from typing import Any

import torch

from diffusers_step import GUIDANCE, DiffusersStep
from worker import Worker

ROOT = Path(__file__).parents[2]
TARGET = 1.15
ROUNDS = 5
LOADER, LATENT, SAMPLER = "1", "4", "5"


def one_step_graph(seed: int) -> dict[str, Any]:
    graph: dict[str, Any] = json.loads((ROOT / "resources/workflows/hello.gesso.json").read_text())
    nodes = graph["nodes"]
    nodes[LOADER]["inputs"]["ckpt_name"] = "sd15.safetensors"
    nodes[LATENT]["inputs"].update(width=512, height=512)
    nodes[SAMPLER]["inputs"].update(seed=seed, steps=1, cfg=GUIDANCE, sampler_name="euler")
    return graph


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--models", type=Path, required=True, help="holds checkpoints/sd15.safetensors"
    )
    parser.add_argument("--worker", type=Path, default=ROOT / "build/cpu/bin/gesso-worker")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    arguments = parser.parse_args()

    torch.set_num_threads(arguments.threads)
    reference = DiffusersStep("cpu", torch.float32)
    worker = Worker(arguments.worker, "cpu", arguments.threads)
    capability = torch.backends.cpu.get_cpu_capability()
    print(f"{worker.description['deviceName']}, {capability}, {arguments.threads} threads")
    ours, theirs = [], []
    for seed in range(ROUNDS + 1):
        job = worker.run(one_step_graph(seed), arguments.models, SAMPLER)
        ours.append(job["seconds"])
        theirs.append(reference.seconds())
        label = f"round {seed}" if seed else "warm-up"
        print(f"{label}: Gesso {ours[-1]:.2f} s, diffusers {theirs[-1]:.2f} s", flush=True)
    worker.close()

    gesso, diffusers = statistics.median(ours[1:]), statistics.median(theirs[1:])
    print(f"median: Gesso {gesso:.2f} s, diffusers {diffusers:.2f} s, {diffusers / gesso:.2f}x")
    print(f"Gesso's peak: {job['peakBytes'] / 2**30:.2f} GiB")
    sys.exit(0 if diffusers / gesso >= TARGET else 1)


if __name__ == "__main__":
    main()
