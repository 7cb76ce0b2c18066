"""Renders everyday graphs at 128x128 with full-size seeded models, in ComfyUI and in Gesso.

Prints each picture's PSNR, and exits 1 if one is under 40 dB, or not 20 dB above its control's.
The models take 10 GB of disk, and ComfyUI holds SDXL whole in fp32.
"""

import copy
import gc
import json
import subprocess
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from safetensors.numpy import save_file

import comfyui
import manifest
import seeded
from compare_pictures import MINIMUM_DB, psnr, read_pixels
from workflow import (
    CONTROL,
    DECODE_NODE,
    SAMPLER_NODE,
    SAVE_NODE,
    Prompt,
    evaluator,
    node,
    text_to_image,
    with_second_sampler,
)

SIDE = 128
# Some samplers are rightly within 40 dB of each other, so a control cannot be held under that.
MARGIN_DB = 20
LORA = "sd15-lora.safetensors"
CONTROLNET = "control-sd15"


def drawn(model: str = "sd15", **settings: Any) -> Prompt:
    return text_to_image(model, width=SIDE, height=SIDE, **settings)


def rewired(prompt: Prompt, nodes: Prompt, **sampler: Any) -> Prompt:
    changed = copy.deepcopy(prompt) | nodes
    changed[SAMPLER_NODE]["inputs"] |= sampler
    return changed


def sd15_cases(samplers: list[str]) -> dict[str, Prompt]:
    source = {"10": node("LoadImage", image="source.png")}
    pixels = {"pixels": ["10", 0], "vae": ["1", 2]}
    inpainting = node("VAEEncodeForInpaint", **pixels, mask=["10", 1], grow_mask_by=6)
    strengths = {"strength_model": 0.8, "strength_clip": 0.8}
    lora = node("LoraLoader", model=["1", 0], clip=["1", 1], lora_name=LORA, **strengths)
    with_lora = rewired(drawn(), {"10": lora}, model=["10", 0])
    for prompt_node in ("2", "3"):
        with_lora[prompt_node]["inputs"]["clip"] = ["10", 1]
    (controlnet_file,) = manifest.load(CONTROLNET)
    control = source | {
        "11": node("ControlNetLoader", control_net_name=Path(controlnet_file).name),
        "12": node(
            "ControlNetApplyAdvanced",
            positive=["2", 0],
            negative=["3", 0],
            control_net=["11", 0],
            image=["10", 0],
            strength=0.9,
            start_percent=0.0,
            end_percent=0.7,
        ),
    }
    two_pass = with_second_sampler(drawn(), seed=7, denoise=0.55, latent_image=["10", 0]) | {
        "10": node(
            "LatentUpscaleBy", samples=[SAMPLER_NODE, 0], upscale_method="bislerp", scale_by=1.5
        )
    }
    return {
        "text-to-image": drawn(),
        "image-to-image": rewired(drawn(denoise=0.6), source | {"4": node("VAEEncode", **pixels)}),
        "inpainting": rewired(drawn(), source | {"4": inpainting}),
        "lora": with_lora,
        "controlnet": rewired(drawn(), control, positive=["12", 0], negative=["12", 1]),
        "two-pass": two_pass,
    } | {f"sampler-{name}": drawn(sampler_name=name, scheduler="karras") for name in samplers}


def write_inputs(models: Path, out: Path) -> None:
    for name in ("sd15", "sdxl", CONTROLNET):
        if not all((models / file).exists() for file in manifest.load(name)):
            manifest.materialise(name, models)
    rank, tensors = 4, {}
    prefixes = {"model.diffusion_model.": "lora_unet_", "cond_stage_model.transformer.": "lora_te_"}
    (checkpoint,) = manifest.load("sd15").values()
    for key, (_, shape, *_) in checkpoint["tensors"].items():
        for prefix, kohya in prefixes.items():
            if key.startswith(prefix) and "attn" in key and len(shape) == 2:
                layer = kohya + key.removeprefix(prefix).removesuffix(".weight").replace(".", "_")
                for part, size in (("down", [rank, shape[1]]), ("up", [shape[0], rank])):
                    name = f"{layer}.lora_{part}.weight"
                    tensors[name] = seeded.tensor(name, "F16", size, 0.08, 0)
    (models / "loras").mkdir(exist_ok=True)
    save_file(tensors, models / "loras" / LORA)
    coarse = seeded.tensor("source", "F32", [8, 8, 3], 127, 128).astype(np.uint8)
    picture = np.array(Image.fromarray(coarse).resize((SIDE, SIDE)).convert("RGBA"))
    picture[30:90, 40:100, 3] = 0
    Image.fromarray(picture).save(out / "source.png")


def render_in_comfyui(cases: dict[str, Prompt], model: str, out: Path) -> None:
    from nodes import CheckpointLoaderSimple

    load: Callable[[], Any] = cache(
        lambda: CheckpointLoaderSimple().load_checkpoint(f"{model}.safetensors")
    )
    for name, prompt in cases.items():
        prompt[SAVE_NODE]["inputs"]["filename_prefix"] = name
        (out / f"{name}.json").write_text(json.dumps(prompt, indent=2) + "\n")
        if not (out / f"{name}.png").exists():
            pixels = evaluator(prompt, load())(DECODE_NODE)[0][0].numpy()
            Image.fromarray(np.clip(255 * pixels, 0, 255).astype(np.uint8)).save(
                out / f"{name}.png"
            )


@torch.inference_mode()
def main() -> int:
    parser = comfyui.argument_parser(__doc__)
    parser.add_argument("--gesso", type=Path, required=True, metavar="PROGRAM")
    parser.add_argument(
        "--models", type=Path, required=True, metavar="DIR", help="filled if need be"
    )
    parser.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="ComfyUI's pictures there are kept"
    )
    arguments = parser.parse_args()
    models, out = arguments.models, arguments.out
    comfyui.activate(arguments.comfyui)
    import comfy.model_management
    import folder_paths

    def gesso(*words: Any) -> Any:
        return json.loads(subprocess.check_output([arguments.gesso, *words, "--json"]))

    for kind in ("checkpoints", "loras", "controlnet"):
        folder_paths.add_model_folder_path(kind, str(models / kind), is_default=True)
    out.mkdir(parents=True, exist_ok=True)
    folder_paths.set_input_directory(str(out))
    write_inputs(models, out)
    (sampler,) = gesso("nodes", "KSampler")["nodes"]
    (samplers,) = (each["choices"] for each in sampler["inputs"] if each["name"] == "sampler_name")

    failures = 0
    for model, cases in {"sd15": sd15_cases(samplers), "sdxl": {"sdxl": drawn("sdxl")}}.items():
        # A case's control is the plain picture, and that one's is another prompt's.
        plain = next(iter(cases))
        render_in_comfyui(cases | {f"{plain}-control": drawn(model, positive=CONTROL)}, model, out)
        comfy.model_management.unload_all_models()
        gc.collect()
        graphs = [out / f"{name}.json" for name in cases]
        places = ["--models", models, "--inputs", out, "--out", out / "gesso"]
        ours = gesso("render", *graphs, *places, "--device", "cpu")["outputs"]
        for name, file in zip(cases, ours, strict=True):
            picture = read_pixels(Path(file))
            score = psnr(picture, read_pixels(out / f"{name}.png"))
            other = read_pixels(out / f"{plain}{'-control' if name == plain else ''}.png")
            control = psnr(picture[:SIDE, :SIDE], other)
            failures += score < max(MINIMUM_DB, control + MARGIN_DB)
            print(f"{name:40} {score:5.1f} dB; from its control {control:4.1f} dB", flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
