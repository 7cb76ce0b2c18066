"""One guided Stable Diffusion 1.5 step in diffusers. Run alone, it times 20 of them on a GPU."""

import json
import statistics
import time
from pathlib import Path

import torch
from diffusers import EulerDiscreteScheduler, UNet2DConditionModel

MANIFEST = Path(__file__).parents[1] / "reference/manifests/sd15-diffusers.json"
GUIDANCE = 7.5


class DiffusersStep:
    """What the pipeline's loop does, channels-last. The weights' values do not affect the time."""

    def __init__(self, device: str, dtype: torch.dtype) -> None:
        files = json.loads(MANIFEST.read_text())["files"]
        config = files["diffusers/sd15-diffusers/unet/config.json"]["json"]
        with torch.device(device):
            unet = UNet2DConditionModel.from_config(config)
        self._unet = unet.to(dtype).to(memory_format=torch.channels_last).eval()
        self._prompts = torch.randn(2, 77, 768, device=device, dtype=dtype)
        self._scheduler = EulerDiscreteScheduler(
            beta_start=0.00085, beta_end=0.012, beta_schedule="scaled_linear"
        )

    @torch.inference_mode()
    def seconds(self, size: int = 512, batch: int = 1) -> float:
        scheduler = self._scheduler
        prompts = self._prompts.repeat_interleave(batch, 0)
        scheduler.set_timesteps(20, device=prompts.device)
        scheduler.set_begin_index(0)
        timestep = scheduler.timesteps[0]
        latent = (
            torch.randn(batch, 4, size // 8, size // 8).to(prompts) * scheduler.init_noise_sigma
        )
        start = time.perf_counter()
        pair = scheduler.scale_model_input(torch.cat([latent] * 2), timestep)
        negative, positive = self._unet(pair, timestep, prompts).sample.chunk(2)
        noise = negative + GUIDANCE * (positive - negative)
        scheduler.step(noise, timestep, latent).prev_sample.sum().item()  # Waits for the device.
        return time.perf_counter() - start


def main() -> None:
    step = DiffusersStep("cuda", torch.float16)
    print(f"{torch.cuda.get_device_name()}, fp16, PyTorch {torch.__version__}")
    for size, batch in ((512, 1), (512, 4), (1024, 1)):
        times = [step.seconds(size, batch) for _ in range(25)][5:]
        print(f"size {size}, batch {batch}: {1 / statistics.median(times):.1f} steps/s")


if __name__ == "__main__":
    main()
