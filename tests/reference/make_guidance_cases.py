"""Writes golden/nodes/guidance.*: areas, masks, time ranges and model patches."""

from functools import partial

import comfyui
import node_cases
import toy_model
from node_cases import Case
from sampling_graph import Graph, Link, case

EXTRAS = [
    "nodes_custom_sampler",
    "nodes_differential_diffusion",
    "nodes_latent",
    "nodes_model_advanced",
    "nodes_pag",
]


def area(
    g: Graph, text: str, x: int, y: int, width: int = 64, height: int = 64, strength: float = 1.3
) -> Link:
    return g.add(
        "ConditioningSetArea",
        conditioning=g.text(text),
        x=x,
        y=y,
        width=width,
        height=height,
        strength=strength,
    )


def masked(g: Graph, text: str, mask: Link, crop: str) -> Link:
    return g.add(
        "ConditioningSetMask",
        conditioning=g.text(text),
        mask=mask,
        strength=0.8,
        set_cond_area=crop,
    )


def mixing(g: Graph) -> list[Link]:
    short, long = g.positive, g.text("owl", 5)
    average = partial(g.add, "ConditioningAverage", conditioning_to_strength=0.7)
    return [
        average(conditioning_to=short, conditioning_from=long),
        average(conditioning_to=long, conditioning_from=short),
        g.add("ConditioningConcat", conditioning_to=short, conditioning_from=long),
        g.add("ConditioningZeroOut", conditioning=short),
        g.sample(
            positive=g.combine(
                short, g.add("ConditioningSetAreaStrength", conditioning=long, strength=0.3)
            )
        ),
    ]


def areas(g: Graph) -> list[Link]:
    g.start = g.latent(14, 12)
    inner, past_the_edge = area(g, "owl", 24, 16), area(g, "cat", 56, 0, 128, 72)
    share = g.add(
        "ConditioningSetAreaPercentage",
        conditioning=g.text("elk"),
        x=0.25,
        y=0.125,
        width=0.75,
        height=0.55,
        strength=2.0,
    )
    negative = g.combine(g.negative, area(g, "fog", 8, 8, 96, 80), area(g, "ice", 56, 0, 128, 72))
    return [
        g.sample(positive=g.combine(g.positive, inner, past_the_edge, share)),
        g.sample(positive=g.combine(g.positive, inner, past_the_edge), negative=negative),
        g.sample(negative=negative, cfg=1.0),
        g.sample(positive=inner),
    ]


def masks(g: Graph) -> list[Link]:
    g.start = g.latent(11, 10, 2)
    return [
        g.sample(positive=g.combine(g.positive, masked(g, "owl", g.mask(30, 21, batch), "default")))
        for batch in (1, 2, 3)
    ]


def bounded(g: Graph, text: str, x: int, y: int, width: int, height: int) -> Link:
    return masked(g, text, g.add("ToyBox", x=x, y=y, width=width, height=height), "mask bounds")


def bounds(g: Graph) -> list[Link]:
    g.start = g.latent(14, 13)
    wide, twin = bounded(g, "owl", 3, 9, 25, 20), bounded(g, "cat", 3, 9, 25, 20)
    corner, empty = bounded(g, "elk", 25, 26, 4, 4), bounded(g, "bee", 0, 0, 0, 0)
    return [
        g.sample(positive=g.combine(g.positive, wide, twin, corner, empty)),
        g.sample(positive=g.combine(g.positive, wide), negative=g.combine(g.negative, twin)),
    ]


def times(g: Graph) -> list[Link]:
    during = partial(g.add, "ConditioningSetTimestepRange")
    early = during(conditioning=g.positive, start=0.0, end=0.45)
    late = during(conditioning=g.text("owl"), start=0.3, end=1.0)
    negative = during(conditioning=g.negative, start=0.0, end=0.7)
    return [
        g.sample(name, steps=10, positive=g.combine(early, late), negative=negative)
        for name in ("euler", "dpm_2")
    ]


def inpainting(g: Graph) -> list[Link]:
    g.start = g.add("SetLatentNoiseMask", samples=g.latent(5, 4, 3), mask=g.mask(17, 13, 2))
    first = g.sample("euler_ancestral")
    differential = partial(g.add, "DifferentialDiffusion", model=g.model)
    return [
        first,
        g.sample("ddim", latent_image=first, denoise=0.7),
        g.sample("dpmpp_2s_ancestral_cfg_pp"),
        g.sample("uni_pc"),
        *(g.sample("heun", model=differential(strength=each)) for each in (1.0, 0.4, 0.0)),
        g.advanced("euler", 2, 6, model=differential(strength=1.0)),
    ]


def discrete(g: Graph) -> list[Link]:
    described = partial(g.add, "ModelSamplingDiscrete", model=g.model)
    consistent = described(sampling="lcm", zsnr=False)
    terminal = described(sampling="v_prediction", zsnr=True)
    return [
        *(
            g.sample(model=described(sampling=kind, zsnr=False))
            for kind in ("eps", "v_prediction", "x0", "img_to_img")
        ),
        *(
            g.sample("lcm", model=consistent, scheduler=each)
            for each in ("sgm_uniform", "simple", "beta", "ddim_uniform")
        ),
        g.sample(model=terminal, scheduler="normal"),
        g.sample("dpmpp_2m_sde", model=terminal),
    ]


def continuous(g: Graph) -> list[Link]:
    described = partial(
        g.add, "ModelSamplingContinuousEDM", model=g.model, sigma_max=80.0, sigma_min=0.01
    )
    late = g.add("ConditioningSetTimestepRange", conditioning=g.text("owl"), start=0.4, end=1.0)
    g.positive = g.combine(g.positive, late)
    blank = g.add("EmptyLatentImage", width=40, height=32, batch_size=1)
    return [
        *(
            g.sample(model=described(sampling=kind), scheduler="normal")
            for kind in ("v_prediction", "edm", "eps", "cosmos_rflow")
        ),
        *(
            g.sample(
                model=described(sampling="edm_playground_v2.5"), latent_image=each, denoise=0.7
            )
            for each in (g.start, blank)
        ),
    ]


def patches(g: Graph) -> list[Link]:
    g.start = g.latent(6, 5, 2)
    tonemap = g.add("LatentOperationTonemapReinhard", multiplier=0.6)
    sharpen = g.add("LatentOperationSharpen", sharpen_radius=3, sigma=0.7, alpha=0.05)
    rescaled = g.add("RescaleCFG", model=g.model, multiplier=0.7)
    perturbed = g.add("PerturbedAttentionGuidance", model=g.model, scale=2.0)
    mapped = g.add("LatentApplyOperationCFG", model=rescaled, operation=tonemap)
    everything = g.add("PerturbedAttentionGuidance", model=mapped, scale=1.5)
    everything = g.add("LatentApplyOperationCFG", model=everything, operation=sharpen)
    prompts = {"cond1": g.positive, "cond2": g.text("owl"), "negative": g.negative}
    dual = partial(
        g.add, "DualCFGGuider", model=everything, cfg_conds=2.0, cfg_cond2_negative=1.5, **prompts
    )
    custom = partial(
        g.add,
        "SamplerCustomAdvanced",
        noise=g.add("RandomNoise", noise_seed=1),
        sampler=g.add("KSamplerSelect", sampler_name="euler_cfg_pp"),
        sigmas=g.sigmas(3),
        latent_image=g.start,
    )
    return [
        *(g.sample(model=model) for model in (rescaled, perturbed, mapped, everything)),
        g.sample(model=everything, cfg=1.0),
        *(custom(guider=dual(style=style)) for style in ("regular", "nested")),
        *(
            g.add("LatentApplyOperation", samples=g.start, operation=each)
            for each in (tonemap, sharpen)
        ),
    ]


def on_unet(g: Graph) -> list[Link]:
    start = g.add("SetLatentNoiseMask", samples=g.latent(12, 9, 2), mask=g.mask(20, 20))
    positive = g.combine(g.positive, area(g, "an owl", 24, 0), bounded(g, "a cat", 14, 2, 10, 20))
    return [g.sample(positive=positive, latent_image=start, steps=2, cfg=7.5)]


def perturbed(scale: float, g: Graph) -> list[Link]:
    model = g.add("PerturbedAttentionGuidance", model=g.model, scale=scale)
    return [g.sample(model=model, latent_image=g.latent(16, 12), steps=2, cfg=1.5)]


def cases() -> dict[str, Case]:
    builders = (mixing, areas, masks, bounds, times, inpainting, discrete, continuous, patches)
    attention = case(partial(perturbed, 6.0), "tiny-sd1")
    attention.control = case(partial(perturbed, 0.0), "tiny-sd1").prompt
    return {build.__name__: case(build) for build in builders} | {
        "unet": case(on_unet, "tiny-sd1"),
        "perturbed-attention": attention,
    }


if __name__ == "__main__":
    node_cases.main(
        "guidance", cases, EXTRAS, lambda _models: toy_model.NODES, version=comfyui.VERSION
    )
