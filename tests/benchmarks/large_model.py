"""Takes one step of full-size FLUX.1 dev at 256x256 on the CPU, under --ram 6G.

Exits 1 if the resident size that the OS reports is over the cap by more than 400 MB, for the
program's own code, or the peak is over its forecast.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from cpu_budget import ROOT, render

CAP = 6 << 30
SETTINGS = (
    "1.unet_name=flux-dev.safetensors",
    "8.clip_name2=t5xxl.safetensors",
    "4.width=256",
    "4.height=256",
    "5.steps=1",
)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--models", type=Path, required=True, help="holds the manifests flux-dev and encoders"
    )
    parser.add_argument("--gesso", type=Path, default=ROOT / "build/cpu/bin/gesso")
    arguments = parser.parse_args()
    graph = [ROOT / "resources/workflows/flux-dev.gesso.json", "--models", arguments.models]
    options = [*(f"--set={setting}" for setting in SETTINGS), "--device=cpu", "--ram=6G", "--json"]
    with tempfile.TemporaryDirectory() as home:
        os.environ["GESSO_HOME"] = home
        run = render([arguments.gesso, "render", *graph, *options, "--out", home])
    print(
        f"{run.seconds:.0f} s, forecast {run.forecast_seconds:.0f} s; "
        f"resident {run.resident >> 20} MiB; peak {run.peak} B, forecast {run.forecast_peak} B"
    )
    return int(run.resident > CAP + 400e6 or run.peak > run.forecast_peak)


if __name__ == "__main__":
    sys.exit(main())
