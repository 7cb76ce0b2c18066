"""Writes golden/nodes/skipped_layers_*: skip-layer guidance on each family that has it."""

import tempfile
from pathlib import Path
from typing import Any

import torch

import comfyui
import make_flux2_cases as flux2
import make_large_cases as large
import make_qwen_image_cases as qwen_image
import make_uso_cases
import node_cases
from case_builder import Link
from node_cases import Case

EXTRAS = ["nodes_slg", "nodes_sd3", "nodes_custom_sampler", "nodes_cfg", "nodes_flux"]
FOX, BLURRY = "a red fox", "blurry"
# Of two steps, the second.
LATE = {"start_percent": 0.3, "end_percent": 1.0}


def steered(g: Any, doubles: str, singles: str, rescaling: float = 0.0) -> Link:
    return g.step(
        "SkipLayerGuidanceDiT", model=g.model, double_layers=doubles, single_layers=singles,
        scale=2.0, rescaling_scale=rescaling, **LATE,
    )  # fmt: skip


def weakened(g: Any, doubles: str, singles: str) -> Link:
    layers = {"double_layers": doubles, "single_layers": singles}
    return g.step("SkipLayerGuidanceDiTSimple", model=g.model, **layers, **LATE)


def flux_1() -> Case:
    g = large.Graph("flux", "tiny-flux")
    size = {"width": 32, "height": 32, "batch_size": 2}
    g.sample(g.text(FOX), model=steered(g, "1, 9", "0", 0.6), size=size)
    return g.done("SkipLayerGuidanceDiT", scale=0.0)


def sd_3() -> Case:
    g = large.Graph("sd3", "tiny-sd3")
    size = {"width": 32, "height": 32, "batch_size": 1}
    skipping = g.step("SkipLayerGuidanceSD3", model=g.model, layers="0", scale=2.0, **LATE)
    g.sample(g.text(FOX), g.text(BLURRY), model=skipping, size=size)
    # The limit comes before the steering, as its node does.
    g.model = g.step("CFGNorm", model=g.model, strength=1.0)
    g.sample(g.text(FOX), g.text(BLURRY), model=steered(g, "1", ""), size=size)
    return g.done("SkipLayerGuidanceSD3", scale=0.0)


def later_family(g: Any, singles: str) -> Case:
    positive, negative, latent = g.text(FOX), g.text(BLURRY), g.empty(32, 32)
    g.sample(positive, negative, model=weakened(g, "0", singles), latent=latent)
    g.sample(positive, model=steered(g, "1;", singles), latent=latent)
    g.control = {"start_percent": 0.99}
    return g.done()


def with_a_control_net() -> Case:
    """Its residuals are still added after a block that is left out."""
    g = qwen_image.Graph()
    prompts = g.controlled("union", g.text(FOX), g.text(BLURRY))
    g.sample(*prompts, model=steered(g, "0 2", ""), latent=g.empty(32, 32))
    g.control = {"scale": 0.0}
    return g.done()


def with_a_weaker_model() -> Case:
    """The second model is the first with a LoRA, which must not reach the positive prompt's run."""
    g = qwen_image.Graph()
    # In ComfyUI two models from one loader share their weights, and so their LoRAs.
    plain = g.step("UNETLoader", **g.prompt[g.model[0]]["inputs"])
    g.add_lora("qwen-image-ai-toolkit")
    prompts = {"positive": g.text(FOX), "negative": g.text(BLURRY)}
    g.check(
        "SamplerCustomAdvanced",
        noise=g.step("RandomNoise", noise_seed=1),
        guider=g.step("DualModelGuider", model=plain, model_negative=g.model, cfg=3.0, **prompts),
        sampler=g.step("KSamplerSelect", sampler_name="euler"),
        sigmas=g.step("BasicScheduler", model=plain, scheduler="simple", steps=2, denoise=1.0),
        latent_image=g.empty(32, 32),
    )
    return g.done()


def earlier_stand_ins(models: Path) -> dict[str, node_cases.NodeFunction]:
    """FLUX.1's own are for a ComfyUI whose norms had other names."""
    return large.stand_ins(models) | make_uso_cases.stand_ins(models)


@torch.no_grad()
def main() -> None:
    parser = comfyui.argument_parser(__doc__, comfyui.LATER_VERSION)
    comfyui.activate(parser.parse_args().comfyui, version=comfyui.LATER_VERSION)
    of_qwen_image = {
        "skipping": later_family(qwen_image.Graph(), ""),
        "controlled": with_a_control_net(),
        "two_models": with_a_weaker_model(),
    }
    of_flux2 = {"skipping": later_family(flux2.Graph("tiny-flux2-dev"), "1")}
    with tempfile.TemporaryDirectory() as folder:
        for name, stand_ins, cases in (
            ("qwen_image", qwen_image.stand_ins, of_qwen_image),
            ("flux2", flux2.stand_ins, of_flux2),
            ("large", earlier_stand_ins, {"flux": flux_1(), "sd3": sd_3()}),
        ):
            runner = node_cases.Runner(Path(folder), EXTRAS, stand_ins(Path(folder)))
            node_cases.record(f"skipped_layers_{name}", cases, runner)


if __name__ == "__main__":
    main()
