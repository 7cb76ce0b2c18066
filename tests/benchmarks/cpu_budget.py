"""Renders a full-size 512x512 picture on the CPU, with and without --ram 1500M, in turn.

Compares time, the resident size that the OS reports, and the forecasts. Exits 1 if a target is
missed.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
CAP_MIB = 1500
ROUNDS = 3
SETTINGS = ["1.ckpt_name=sd15.safetensors", "4.width=512", "4.height=512", "5.steps=4"]


@dataclass
class Run:
    seconds: float
    forecast_seconds: float
    resident: int
    peak: int
    forecast_peak: int
    picture: bytes


def render(command: list[str | Path]) -> Run:
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert process.stdout
        report = json.load(process.stdout)
        # The largest of gesso and the worker that it has reaped.
        resident = os.wait4(process.pid, 0)[2].ru_maxrss * 1024
    if report["status"] != "done":
        raise RuntimeError(report["problems"])
    run, memory = report["runs"][0], report["memory"]
    picture = Path(report["outputs"][0]).read_bytes()
    return Run(
        run["seconds"],
        run["forecast_seconds"],
        resident,
        memory["peak"],
        memory["forecast_peak"],
        picture,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--models", type=Path, required=True, help="holds checkpoints/sd15.safetensors"
    )
    parser.add_argument("--gesso", type=Path, default=ROOT / "build/cpu/bin/gesso")
    arguments = parser.parse_args()
    graph = [ROOT / "resources/workflows/hello.gesso.json", "--models", arguments.models]
    options = [*graph, *(f"--set={setting}" for setting in SETTINGS), "--device=cpu", "--json"]

    free: list[Run] = []
    capped: list[Run] = []
    with tempfile.TemporaryDirectory() as home:
        os.environ["GESSO_HOME"] = home
        start = time.perf_counter()
        subprocess.run([arguments.gesso, "plan", *options], check=True, capture_output=True)
        plan_seconds = time.perf_counter() - start
        for _ in range(ROUNDS):
            for runs, cap in ((free, []), (capped, [f"--ram={CAP_MIB}M"])):
                run = render([arguments.gesso, "render", *options, "--out", home, *cap])
                runs.append(run)
                print(
                    f"{'capped' if cap else 'free':6} {run.seconds:.1f} s, "
                    f"forecast {run.forecast_seconds:.1f} s; resident {run.resident >> 20} MiB; "
                    f"peak {run.peak} B, forecast {run.forecast_peak} B",
                    flush=True,
                )

    every = free + capped
    slowdown = statistics.median(run.seconds for run in capped) / statistics.median(
        run.seconds for run in free
    )
    excess = max(run.resident for run in capped) - (CAP_MIB << 20)
    time_errors = [abs(run.forecast_seconds / run.seconds - 1) for run in every]
    checks = {
        f"plan, with calibration: {plan_seconds:.2f} s": plan_seconds < 3,
        f"capped time over free: {slowdown:.2f}": slowdown <= 1.25,
        f"resident size over the cap: {excess / 1e6:.0f} MB": excess <= 400e6,
        f"worst time forecast: {max(time_errors):.0%} off": max(time_errors) <= 0.15,
        "peaks forecast": all(run.peak <= run.forecast_peak <= 1.1 * run.peak for run in every),
        "the same file every time": len({run.picture for run in every}) == 1,
    }
    for what, passed in checks.items():
        print("ok    " if passed else "MISSED", what)
    sys.exit(0 if all(checks.values()) else 1)


if __name__ == "__main__":
    main()
