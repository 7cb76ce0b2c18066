"""Writes ComfyUI's sigma schedules and first noise."""

import itertools
import tempfile
from pathlib import Path

import torch

import comfy_models
import comfyui
import golden
import manifest

# At an odd count, `normal` lands halfway between two timesteps.
STEPS = (1, 2, 3, 4, 5, 7, 13, 19, 20, 25, 37, 55)
DENOISES = (1.0, 0.6, 0.05)
SEEDS = (0, 42, 2**32 + 5, 2**64 - 1)
# Torch draws normals in blocks of 16, and takes other paths for a remainder and for under 16.
NOISE_SHAPES = {"noise": (2, 4, 8, 8), "noise_odd": (1, 4, 9, 7), "noise_small": (1, 4, 1, 3)}


def main() -> None:
    comfyui.activate(comfyui.argument_parser(__doc__).parse_args().comfyui)
    from comfy.sample import prepare_noise
    from comfy.samplers import KSampler

    with tempfile.TemporaryDirectory() as folder:
        manifest.materialise("tiny-sd1", Path(folder))
        model = comfy_models.load("tiny-sd1", Path(folder)).model
    sampling = model.get_model_object("model_sampling")

    cases = []
    for scheduler, steps, denoise in itertools.product(KSampler.SCHEDULERS, STEPS, DENOISES):
        sigmas = KSampler(model, steps, "cpu", "euler", scheduler, denoise).sigmas
        if sigmas.isnan().any():  # kl_optimal, at one step.
            continue
        cases.append(
            {
                "scheduler": scheduler,
                "steps": steps,
                "denoise": denoise,
                "sigmas": sigmas.tolist(),
                "timesteps": sampling.timestep(sigmas[:-1]).tolist(),
            }
        )
    golden.save_cases("sigmas", cases)

    tensors = {"sigma_table": sampling.sigmas}
    for (name, shape), seed in itertools.product(NOISE_SHAPES.items(), SEEDS):
        tensors[f"{name}.{seed}"] = prepare_noise(torch.zeros(shape), seed)
    golden.save_tensors("sampling", tensors)


if __name__ == "__main__":
    main()
