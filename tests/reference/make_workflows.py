"""Writes whole-workflow goldens: ComfyUI's nodes run on the tiny single-file models."""

import tempfile
from pathlib import Path

import torch

import comfy_models
import comfyui
import manifest
from workflow import SAMPLER_NODE, Prompt, Recorder, text_to_image, with_second_sampler

SCENE = "a quiet harbour at dawn with small wooden boats, gulls and a stone lighthouse, "
WITH_IMAGE = ("euler-normal", "batch-2", "chained")


def prompts(model: str) -> dict[str, Prompt]:
    cases = {
        f"{sampler}-{scheduler}": text_to_image(model, sampler_name=sampler, scheduler=scheduler)
        for sampler in ("euler", "euler_ancestral", "dpmpp_2m")
        for scheduler in ("normal", "karras", "simple")
    }
    return cases | {
        "cfg-1": text_to_image(model, cfg=1.0),
        "batch-2": text_to_image(model, batch=2, sampler_name="euler_ancestral"),
        "weighted": text_to_image(
            model, positive="a (red:1.4) ((fox)) in (fresh snow:0.6)", negative="(blurry:1.2)"
        ),
        "empty-negative": text_to_image(model, negative=""),
        # ComfyUI batches the first pair by repeating the negative, and runs the second apart.
        "chunks-2-and-1": text_to_image(model, positive=SCENE * 6 + "(fog:1.3)"),
        "chunks-5-and-1": text_to_image(model, positive=SCENE * 20),
        "chained": with_second_sampler(
            text_to_image(model), seed=7, denoise=0.6, sampler_name="dpmpp_2m", scheduler="karras"
        ),
        "empty-latent-denoise": text_to_image(model, denoise=0.6),
        "1-step": text_to_image(model, steps=1),
        "20-steps": text_to_image(model, steps=20, sampler_name="dpmpp_2m", scheduler="karras"),
        "largest-seed": text_to_image(model, seed=2**64 - 1, sampler_name="euler_ancestral"),
        "odd-size": text_to_image(model, width=56, height=72, sampler_name="euler_ancestral"),
    }


@torch.inference_mode()
def main() -> None:
    parser = comfyui.argument_parser(__doc__)
    parser.add_argument(
        "--cuda", action="store_true", help="record the cases whose noise comes from the GPU"
    )
    arguments = parser.parse_args()
    comfyui.activate(arguments.comfyui, cuda=arguments.cuda)
    recorder = Recorder()
    with tempfile.TemporaryDirectory() as folder:
        for model in ("tiny-sd1", "tiny-sd2"):
            manifest.materialise(model, Path(folder))
            checkpoint = comfy_models.load(model, Path(folder))
            for name, prompt in prompts(model).items():
                if not arguments.cuda:
                    recorder.record(f"{model}-{name}", prompt, checkpoint, image=name in WITH_IMAGE)
                elif prompt[SAMPLER_NODE]["inputs"]["sampler_name"] == "euler_ancestral":
                    recorder.record(f"{model}-{name}-cuda", prompt, checkpoint, conditioning=False)
    recorder.save("workflows_cuda" if arguments.cuda else "workflows")


if __name__ == "__main__":
    main()
