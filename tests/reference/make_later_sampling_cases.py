"""Writes golden/nodes/later_sampling.*: the samplers and guidance nodes of ComfyUI 0.29."""

from collections.abc import Callable
from functools import partial
from typing import Any

import node_cases
import toy_model
from node_cases import Case
from sampling_graph import Graph, Link, case

EXTRAS = [
    "nodes_advanced_samplers",
    "nodes_apg",
    "nodes_custom_sampler",
    "nodes_eps",
    "nodes_fresca",
    "nodes_latent",
    "nodes_lumina2",
    "nodes_mahiro",
    "nodes_model_advanced",
    "nodes_optimalsteps",
    "nodes_perpneg",
    "nodes_tcfg",
]
# The toy model's guidance is small beside its estimates, so that a low cfg would hide these nodes.
CFG = 12.0
Patch = Callable[[Graph], list[Link]]


def flowing(g: Graph) -> Link:
    return g.add("ModelSamplingSD3", model=g.model, shift=2.0)


def guided(g: Graph, guider: Link, sampler: str = "euler") -> Link:
    return g.add(
        "SamplerCustomAdvanced", noise=g.add("RandomNoise", noise_seed=1), guider=guider,
        sampler=g.add("KSamplerSelect", sampler_name=sampler), sigmas=g.sigmas(4),
        latent_image=g.start,
    )  # fmt: skip


def samplers(g: Graph) -> list[Link]:
    lcm = partial(g.add, "SamplerLCM")
    seeds = partial(g.add, "SamplerSEEDS2", s_noise=1.1)
    chosen = [
        *(g.add("KSamplerSelect", sampler_name=f"exp_heun_2_x0{end}") for end in ("", "_sde")),
        seeds(solver_type="phi_1", eta=0.6, r=0.3),
        seeds(solver_type="phi_2", eta=0.8, r=0.7),
        lcm(s_noise=1.2, s_noise_end=0.4, noise_clip_std=0.0),
        lcm(s_noise=0.0, s_noise_end=1.5, noise_clip_std=1.1),
        *(g.add("SamplerEulerCFGpp", version=each) for each in ("regular", "alternative")),
    ]
    links = [g.custom(each, g.sigmas(4)) for each in chosen]
    g.model = flowing(g)
    return links + [g.custom(each, g.sigmas(4, denoise=0.9)) for each in chosen]


def schedules(g: Graph) -> list[Link]:
    settings = [("FLUX", 10, 1.0), ("FLUX", 7, 0.6), ("Wan", 33, 1.0), ("Chroma", 12, 0.5)]
    return [
        g.add("OptimalStepsScheduler", model_type=kind, steps=steps, denoise=denoise)
        for kind, steps, denoise in settings
    ]


def overrides(g: Graph) -> list[Link]:
    def override(model: Link, cfg: float, start: float, end: float) -> Link:
        return g.add("CFGOverride", model=model, cfg=cfg, start_percent=start, end_percent=end)

    late = override(g.model, 1.0, 0.4, 1.0)
    # The levels are those of the model at the node, not of the one that is sampled.
    shifted = g.add("ModelSamplingSD3", model=override(flowing(g), 1.0, 0.3, 0.8), shift=6.0)
    return [
        g.sample(model=late, cfg=CFG),
        g.sample("heun", model=override(late, 20.0, 0.2, 0.6), cfg=CFG),
        g.sample(model=override(g.model, CFG, 0.0, 0.3), cfg=1.0),
        g.sample("euler_cfg_pp", model=late),
        g.sample(model=shifted, cfg=CFG),
    ]


def projected(g: Graph) -> list[Link]:
    apg = partial(g.add, "APG", model=g.model)
    settings = [(0.2, 1.5, 0.0), (-0.5, 0.0, -0.6), (1.0, 2.0, 0.5)]
    return [
        g.sample(model=apg(eta=eta, norm_threshold=longest, momentum=momentum), cfg=CFG)
        for eta, longest, momentum in settings
    ]


def tangential(g: Graph) -> list[Link]:
    return [g.sample(model=g.add("TCFG", model=g.model), cfg=CFG)]


def frequencies(g: Graph) -> list[Link]:
    fresca = partial(g.add, "FreSca", model=g.model, scale_low=0.4, scale_high=1.8)
    return [g.sample(model=fresca(freq_cutoff=cutoff), cfg=CFG) for cutoff in (1, 2, 20)]


def noise_scaling(g: Graph) -> list[Link]:
    return [g.sample(model=g.add("Epsilon Scaling", model=g.model, scaling_factor=1.1))]


def score_rescaling(g: Graph) -> list[Link]:
    rescaled = partial(g.add, "TemporalScoreRescaling", tsr_k=0.7, tsr_sigma=3.0)
    # ComfyUI's node takes only one picture at a time.
    g.start = g.latent(6, 5)
    return [g.sample(model=rescaled(model=each)) for each in (g.model, flowing(g))]


def positive_bias(g: Graph) -> list[Link]:
    return [g.sample(model=g.add("Mahiro", model=g.model), cfg=CFG)]


def renorm(g: Graph) -> list[Link]:
    limited = partial(g.add, "RenormCFG", model=g.model)
    g.start = g.latent(6, 5)  # As for the score's rescaling.
    return [
        g.sample(model=limited(cfg_trunc=below, renorm_cfg=most), cfg=CFG)
        for below, most in ((100.0, 0.8), (3.0, 0.0), (100.0, 5.0))
    ]


def perpendicular(g: Graph) -> list[Link]:
    prompts = {"positive": g.positive, "negative": g.negative, "empty_conditioning": g.text("")}
    guider = partial(g.add, "PerpNegGuider", cfg=CFG, **prompts)
    tonemap = g.add("LatentOperationTonemapReinhard", multiplier=2.0)
    patched = g.add("LatentApplyOperationCFG", model=g.model, operation=tonemap)
    patched = g.add("Epsilon Scaling", model=patched, scaling_factor=1.1)
    patched = g.add("CFGOverride", model=patched, cfg=2.0, start_percent=0.4, end_percent=1.0)
    return [
        guided(g, guider(model=g.model, neg_scale=1.5)),
        guided(g, guider(model=g.model, neg_scale=0.0)),
        guided(g, guider(model=patched, neg_scale=0.5), "euler_cfg_pp"),
    ]


def two_models(g: Graph) -> list[Link]:
    other = g.add("ModelSamplingDiscrete", model=g.add("ToyModel"), sampling="x0", zsnr=False)
    guider = partial(g.add, "DualModelGuider", model=g.model, positive=g.positive)
    return [
        guided(g, guider(cfg=1.5, model_negative=other, negative=g.negative)),
        guided(g, guider(cfg=CFG, negative=g.negative)),
        guided(g, guider(cfg=1.0, model_negative=other)),
    ]


def against_plain_guidance(build: Patch) -> Case:
    """On two pictures. The control leaves the node out."""

    def in_a_batch(g: Graph) -> list[Link]:
        g.start = g.latent(6, 5, 2)
        return build(g)

    result = case(in_a_batch)
    inputs: dict[str, Any] = result.prompt[result.wires[0][0]]["inputs"]
    if "model" in inputs:
        plain = result.prompt[result.wires[0][0]] | {"inputs": inputs | {"model": ["1", 0]}}
        result.control = result.prompt | {result.wires[0][0]: plain}
    return result


def cases() -> dict[str, Case]:
    patches = [overrides, projected, tangential, frequencies, noise_scaling, score_rescaling]
    patches += [positive_bias, renorm, perpendicular, two_models]
    return {"samplers": case(samplers), "schedules": case(schedules, control=False)} | {
        build.__name__: against_plain_guidance(build) for build in patches
    }


if __name__ == "__main__":
    node_cases.main("later_sampling", cases, EXTRAS, lambda _models: toy_model.NODES)
