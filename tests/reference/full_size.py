"""Runs the full-size checkpoints through ComfyUI's own loader and nodes. Takes minutes."""

import json
import tempfile
from pathlib import Path

import torch

import comfyui
import manifest
from workflow import SAVE_NODE, Recorder, text_to_image

SIZES = {"sd21": (128,), "sd15": (128, 512)}
CONTROL_SIZE = 128


def record_model(recorder: Recorder, model: str, models: Path, out: Path) -> None:
    import folder_paths
    from nodes import CheckpointLoaderSimple

    file = f"{model}.safetensors"
    if not (models / "checkpoints" / file).exists():
        manifest.materialise(model, models)
    checkpoint = CheckpointLoaderSimple().load_checkpoint(file)
    for size in SIZES[model]:
        name = f"{model}-{size}"
        prompt = text_to_image(model, width=size, height=size)
        prompt[SAVE_NODE]["inputs"]["filename_prefix"] = name
        (out / f"{name}.json").write_text(json.dumps(prompt, indent=2) + "\n")
        evaluate = recorder.record(
            name, prompt, checkpoint, conditioning=False, control=size == CONTROL_SIZE
        )
        # SaveImage numbers its files. A scratch folder lets a second run replace the first's.
        with tempfile.TemporaryDirectory(dir=out) as scratch:
            folder_paths.set_output_directory(scratch)
            evaluate(SAVE_NODE)
            (picture,) = Path(scratch).iterdir()
            picture.replace(out / f"{name}.png")


@torch.inference_mode()
def main() -> None:
    parser = comfyui.argument_parser(__doc__)
    parser.add_argument(
        "--models", type=Path, required=True, metavar="DIR", help="missing models are written here"
    )
    parser.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="for the pictures and their prompts"
    )
    arguments = parser.parse_args()
    comfyui.activate(arguments.comfyui)
    import folder_paths

    checkpoints = str(arguments.models / "checkpoints")
    folder_paths.add_model_folder_path("checkpoints", checkpoints, is_default=True)
    arguments.out.mkdir(parents=True, exist_ok=True)
    recorder = Recorder()
    for model in SIZES:
        record_model(recorder, model, arguments.models, arguments.out)
    recorder.save("full_size")


if __name__ == "__main__":
    main()
