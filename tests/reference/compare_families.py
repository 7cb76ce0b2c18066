"""Samples with each family at full width and reduced depth, in ComfyUI and in Gesso.

Both read the same files, and use Qwen's real vocabulary. Exits 1 if a latent is over 1e-4 from
ComfyUI's or within 1e-2 of its control's, or if a picture is under 40 dB. Each family's models take
several GB of disk.
"""

import gc
import importlib
import json
import math
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from safetensors.torch import load_file

import comfyui
import manifest
from comparison import Comparison
from node_cases import Case, Runner
from workflow import node

# Each has its ROW in compare_NAME.py.
FAMILIES = [
    "qwen_image",
    "anima",
    "krea2",
    "z_image",
    "flux2",
]

LARGEST_ERROR = 1e-4
LEAST_FROM_CONTROL = 1e-2
LEAST_DECIBELS = 40


def write_models(row: Comparison, models: Path, comfy: Path) -> None:
    with torch.device("meta"):
        files = row.files()
    manifest.write_files({k: v for k, v in files.items() if not (models / k).exists()}, models)
    vocabulary = comfy / "comfy/text_encoders/qwen25_tokenizer"
    shutil.copytree(vocabulary, models / "tokenizers/qwen", dirs_exist_ok=True)


def in_comfyui(row: Comparison, case: Case, models: Path) -> list[torch.Tensor]:
    """The control's latent, and then the case's wires."""
    import comfy.model_management

    with ExitStack() as stack:
        runner = Runner(models, row.extras, row.adapt(stack, models))
        results = runner.run(Case(case.prompt, case.wires[:1]), case.control or {})
        gc.collect()
        results += runner.run(case, case.prompt)
    comfy.model_management.unload_all_models()
    gc.collect()
    return results


def in_gesso(program: Path, case: Case, models: Path) -> dict[str, Path]:
    """The saved files, by suffix."""
    prompt = dict(case.prompt)
    prompt["latent"] = node("SaveLatent", samples=list(case.wires[0]), filename_prefix="latent")
    if len(case.wires) > 1:
        prompt["image"] = node("SaveImage", images=list(case.wires[1]), filename_prefix="picture")
    graph = models / "graph.json"
    graph.write_text(json.dumps(prompt))
    places: list[str | Path] = [
        "--models",
        models,
        "--out",
        models / "results",
        "--device",
        "cpu",
        "--json",
    ]
    report = json.loads(subprocess.check_output([program, "render", graph, *places]))
    return {Path(file).suffix: Path(file) for file in report["outputs"]}


def relative_error(ours: torch.Tensor, theirs: torch.Tensor) -> float:
    """A picture's latent may have a time axis of one frame in either program."""
    return float((ours.squeeze() - theirs.squeeze()).abs().max() / theirs.abs().max())


def decibels(ours: Path, theirs: torch.Tensor) -> float:
    levels = (theirs[0] * 255).clamp(0, 255).to(torch.uint8).numpy()
    squared = np.mean((np.asarray(Image.open(ours), dtype=np.float64) - levels) ** 2)
    return 10 * math.log10(255**2 / squared) if squared else math.inf


def matches(title: str, ours: dict[str, Path], theirs: list[torch.Tensor]) -> bool:
    latent = load_file(ours[".latent"])["latent_tensor"]
    control, error = (relative_error(latent, each) for each in theirs[:2])
    line = f"{title}: off by {error:.1e}; from its control {control:.1e}"
    picture = math.inf
    if len(theirs) > 2:
        picture = decibels(ours[".png"], theirs[2])
        line += f"; the picture at {picture:.1f} dB"
    print(line, flush=True)
    return error <= LARGEST_ERROR and control > LEAST_FROM_CONTROL and picture >= LEAST_DECIBELS


@torch.inference_mode()
def main() -> int:
    parser = comfyui.argument_parser(__doc__, comfyui.LATER_VERSION)
    parser.add_argument("--gesso", type=Path, required=True, metavar="PROGRAM")
    parser.add_argument(
        "--models", type=Path, required=True, metavar="DIR", help="gets a folder for each family"
    )
    parser.add_argument("--family", action="append", choices=FAMILIES, help="all, if none is given")
    arguments = parser.parse_args()
    comfyui.activate(arguments.comfyui, version=comfyui.LATER_VERSION)
    import comfy.supported_models  # noqa: F401  It makes tensors as it is imported.

    failures = 0
    for family in arguments.family or FAMILIES:
        row: Comparison = importlib.import_module(f"compare_{family}").ROW
        models = arguments.models / family
        write_models(row, models, arguments.comfyui)
        for name, case in row.cases().items():
            theirs = in_comfyui(row, case, models)
            ours = in_gesso(arguments.gesso, case, models)
            failures += not matches(f"{family}, {name}", ours, theirs)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
