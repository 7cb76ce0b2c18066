"""Samples with SD 3.5 large, FLUX.1 and HiDream at full width and reduced depth, in ComfyUI and in
Gesso, from the same files and prompt.

Prints how far the latents lie apart, and exits 1 if that is over 1e-4, or if another prompt's lies
within 1e-2. The models take 9 GB of disk.
"""

import gc
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file

import comfy_large_models
import comfyui
import large_architectures as sizes
import make_large_cases
import make_large_manifests
import manifest
from large_architectures import SHALLOW
from large_files import file_of
from node_cases import Case, Runner
from workflow import node

# ComfyUI's class and config for each.
FAMILIES = {
    "sd3": ("SD3", sizes.sd3_config(SHALLOW) | {"num_blocks": 3}),
    "flux": ("Flux", sizes.flux_config(SHALLOW)),
    "hidream": ("HiDream", sizes.hidream_config(SHALLOW)),
}


def write_models(models: Path) -> None:
    with torch.device("meta"):
        files = make_large_manifests.encoder_files(SHALLOW, "shallow-", "F16")
        for family, kind in FAMILIES.items():
            shapes = make_large_manifests.denoiser(*kind)
            files[f"diffusion_models/shallow-{family}.safetensors"] = file_of(shapes, "BF16")
    manifest.write_files({k: v for k, v in files.items() if not (models / k).exists()}, models)


def case_of(family: str) -> Case:
    g = make_large_cases.Graph(family, f"tiny-{family}-denoiser")
    size = {"width": 256, "height": 192, "batch_size": 1}
    latent = g.sample(g.text(make_large_cases.FOX), g.text("blurry"), size=size)
    g.prompt["save"] = node("SaveLatent", samples=latent, filename_prefix=family)
    for entry in g.prompt.values():
        for name, value in entry["inputs"].items():
            if isinstance(value, str) and value.startswith("tiny-"):
                entry["inputs"][name] = value.replace("tiny", "shallow").replace("-denoiser", "")
    case = g.done()
    case.models = []
    return case


def latents_in_comfyui(family: str, case: Case, models: Path) -> list[torch.Tensor]:
    """The case's, and its control's. Its loaders would take every network to have full depth."""
    from comfy.model_patcher import ModelPatcher

    base = sizes.comfy_model(*FAMILIES[family])
    path = models / f"diffusion_models/shallow-{family}.safetensors"
    base.diffusion_model.load_state_dict(load_file(path))
    patcher = ModelPatcher(base, torch.device("cpu"), torch.device("cpu"))

    def encoders(**inputs: str) -> tuple[Any]:
        paths = [models / "text_encoders" / inputs[key] for key in inputs if "name" in key]
        states = [comfy_large_models.read(each) for each in paths]
        return (comfy_large_models.clip_of(family, states, models, SHALLOW),)

    loaders = {f"{count}CLIPLoader": encoders for count in ("Dual", "Triple", "Quadruple")}
    runner = Runner(models, ["nodes_sd3"], {"UNETLoader": lambda **_: (patcher,), **loaders})
    return [runner.run(case, prompt)[0] for prompt in (case.prompt, case.control or {})]


@torch.inference_mode()
def main() -> int:
    parser = comfyui.argument_parser(__doc__)
    parser.add_argument("--gesso", type=Path, required=True, metavar="PROGRAM")
    parser.add_argument(
        "--models", type=Path, required=True, metavar="DIR", help="filled if need be"
    )
    arguments = parser.parse_args()
    models = arguments.models
    comfyui.activate(arguments.comfyui)
    import comfy.model_management
    import comfy.supported_models  # It makes tensors as it is imported.

    write_models(models)
    failures = 0
    for family in FAMILIES:
        case = case_of(family)
        theirs = latents_in_comfyui(family, case, models)
        comfy.model_management.unload_all_models()
        gc.collect()
        graph = models / f"{family}.json"
        graph.write_text(json.dumps(case.prompt))
        places = ["--models", models, "--out", models / "latents", "--device", "cpu", "--json"]
        report = json.loads(subprocess.check_output([arguments.gesso, "render", graph, *places]))
        ours = load_file(report["outputs"][0])["latent_tensor"]
        error, control = (float((ours - each).abs().max() / each.abs().max()) for each in theirs)
        failures += not (error <= 1e-4 and control > 1e-2)
        print(f"{family:8} off by {error:.1e}; from its control {control:.1e}", flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
