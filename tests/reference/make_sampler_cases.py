"""Writes golden/nodes/samplers.*: every sampler, the custom-sampler nodes and A1111's noise."""

from functools import partial
from pathlib import Path
from typing import Any

import a1111_noise
import comfyui
import node_cases
import toy_model
from node_cases import Case, NodeFunction
from sampling_graph import Graph, Link, case, second

EXTRAS = ["nodes_custom_sampler", "nodes_align_your_steps"]


def on_toy(name: str, g: Graph) -> list[Link]:
    return [
        g.sample(name, steps=9, seed=2**63 + 11),
        g.sample(name, steps=2, scheduler="sgm_uniform"),
        g.sample(name, steps=3, scheduler="karras", denoise=0.6, latent_image=g.latent(3, 2, 2)),
        g.advanced(name, 1, 6, cfg=1.0),
    ]


def on_unet(names: list[str], g: Graph) -> list[Link]:
    return [g.sample(name, cfg=7.5, scheduler="karras") for name in names]


def stages(g: Graph) -> list[Link]:
    base = g.advanced("dpmpp_2m", 0, 5)
    return [
        g.advanced("euler", 5, 10000, latent_image=base, add_noise="disable"),
        g.advanced("dpm_2", 2, 5, return_with_leftover_noise="disable"),
        g.advanced("euler", 8, 10000),
        g.advanced("euler", 0, 0),
        g.sample(denoise=0.0),
        g.sample("euler_ancestral", latent_image=g.add("ToyReordered", samples=g.latent(3, 3, 3))),
        g.sample(steps=10, denoise=0.05),
        g.sample(steps=7, scheduler="ddim_uniform"),
    ]


def options(g: Graph) -> list[Link]:
    noisy = {"eta": 0.6, "s_noise": 1.1}
    adams = {"model": g.model, "sde_start_percent": 0.1, "sde_end_percent": 0.6, **noisy}
    samplers = [
        g.add("SamplerEulerAncestral", **noisy),
        g.add("SamplerEulerAncestral", eta=1.3, s_noise=1.0),
        g.add("SamplerEulerAncestralCFGPP", **noisy),
        g.add("SamplerDPMPP_2S_Ancestral", **noisy),
        g.add("SamplerDPMPP_3M_SDE", noise_device="gpu", **noisy),
        g.add("SamplerDPMPP_2M_SDE", solver_type="heun", noise_device="cpu", **noisy),
        g.add("SamplerDPMPP_2M_SDE", solver_type="midpoint", noise_device="gpu", eta=0, s_noise=1),
        g.add("SamplerDPMPP_SDE", r=0.3, noise_device="cpu", **noisy),
        g.add("SamplerLMS", order=1),
        g.add("SamplerLMS", order=5),
        g.add("SamplerER_SDE", solver_type="ER-SDE", max_stage=2, eta=0.0, s_noise=0.9),
        g.add("SamplerER_SDE", solver_type="Reverse-time SDE", max_stage=3, **noisy),
        g.add("SamplerER_SDE", solver_type="ODE", max_stage=1, **noisy),
    ]
    for predictor, corrector, flag in ((2, 2, True), (4, 0, False)):
        orders = {"predictor_order": predictor, "corrector_order": corrector}
        samplers.append(
            g.add("SamplerSASolver", use_pece=flag, simple_order_2=flag, **orders | adams)
        )
    sigmas = g.sigmas(8)
    return [g.custom(sampler, sigmas) for sampler in samplers]


def parts(g: Graph) -> list[Link]:
    ancestral = g.add("KSamplerSelect", sampler_name="euler_ancestral")
    multistep = g.add("KSamplerSelect", sampler_name="dpmpp_2m")
    high = g.add("SplitSigmas", sigmas=g.sigmas(), step=4)
    noise, quiet = g.add("RandomNoise", noise_seed=9), g.add("DisableNoise")
    half = g.custom(ancestral, high)
    # A first step from FlipSigmas' own 0.0001 would multiply rounding errors by thousands.
    rising = g.add("SetFirstSigma", sigmas=g.add("FlipSigmas", sigmas=g.sigmas()), sigma=0.1)
    guiders = [
        g.add("BasicGuider", model=g.model, conditioning=g.positive),
        g.add("CFGGuider", model=g.model, positive=g.positive, negative=g.negative, cfg=2.5),
    ]
    prompts = {
        "model": g.model,
        "cond1": g.positive,
        "cond2": g.text("owl"),
        "negative": g.negative,
    }
    for style, first, middle in (
        ("regular", 3, 1.5),
        ("regular", 2, 1),
        ("regular", 1, 1),
        ("nested", 3, 1.5),
    ):
        guiders.append(
            g.add(
                "DualCFGGuider", style=style, cfg_conds=first, cfg_cond2_negative=middle, **prompts
            )
        )
    advanced = partial(g.add, "SamplerCustomAdvanced", sampler=ancestral)
    return [
        half,
        second(half),
        advanced(noise=quiet, guider=guiders[1], sigmas=second(high), latent_image=half),
        *(
            advanced(noise=noise, guider=each, sigmas=high, latent_image=g.start)
            for each in guiders
        ),
        g.custom(multistep, rising, add_noise=False),
        g.custom(multistep, g.add("SplitSigmas", sigmas=high, step=0)),
        g.add("AddNoise", model=g.model, noise=noise, sigmas=high, latent_image=g.start),
    ]


def schedules(g: Graph) -> list[Link]:
    span = {"steps": 7, "sigma_max": 12.0, "sigma_min": 0.2}
    karras = g.add("KarrasScheduler", rho=5.0, **span)
    splits = [g.add("SplitSigmasDenoise", sigmas=karras, denoise=share) for share in (0.5, 0.0)]
    splits += [g.add("SplitSigmas", sigmas=karras, step=step) for step in (2, 50)]
    extend = partial(g.add, "ExtendIntermediateSigmas", sigmas=karras, steps=3, end_at_sigma=1.0)
    level = partial(g.add, "SamplingPercentToSigma", model=g.model)
    return [
        karras,
        g.add("ExponentialScheduler", **span),
        g.add("PolyexponentialScheduler", rho=1.7, **span),
        g.add("LaplaceScheduler", mu=0.3, beta=0.8, **span),
        g.add("VPScheduler", steps=7, beta_d=4.0, beta_min=0.1, eps_s=0.01),
        g.add("BetaSamplingScheduler", model=g.model, steps=9, alpha=0.2, beta=1.7),
        g.add("BetaSamplingScheduler", model=g.model, steps=60, alpha=50.0, beta=0.05),
        *(
            g.add("SDTurboScheduler", model=g.model, steps=4, denoise=share)
            for share in (1.0, 0.35, 0.0)
        ),
        g.add("AlignYourStepsScheduler", model_type="SD1", steps=10, denoise=1.0),
        g.add("AlignYourStepsScheduler", model_type="SDXL", steps=13, denoise=0.5),
        g.add("AlignYourStepsScheduler", model_type="SVD", steps=4, denoise=1.0),
        g.sigmas(7, "ddim_uniform"),
        g.sigmas(5, "beta", 0.4),
        g.sigmas(denoise=0.0),
        *splits,
        *map(second, splits),
        g.add("FlipSigmas", sigmas=karras),
        g.add("SetFirstSigma", sigmas=karras, sigma=20.0),
        extend(start_at_sigma=-1.0, spacing="linear"),
        extend(start_at_sigma=8.0, spacing="cosine"),
        extend(start_at_sigma=8.0, spacing="sine"),
        *(
            level(sampling_percent=at, return_actual_sigma=flag)
            for at in (0.0, 1.0)
            for flag in (False, True)
        ),
    ]


def a1111(source: str, g: Graph) -> list[Link]:
    sample = partial(g.sample, noise_source=source, latent_image=g.latent(3, 2, 2), seed=2**32 + 3)
    return [
        sample("euler_ancestral", noise_seed_delta=0),
        sample("dpmpp_2s_ancestral", noise_seed_delta=31337),
        sample("dpmpp_2m_sde", noise_seed_delta=31337, denoise=0.5),
        sample("dpmpp_3m_sde", noise_seed_delta=0),
    ]


def cases() -> dict[str, Case]:
    from comfy.samplers import SAMPLER_NAMES

    names = [name for name in SAMPLER_NAMES if name != "dpm_adaptive"]
    # One of each solver and each kind of noise that people use most.
    common = (
        "euler euler_ancestral heun dpm_2 dpm_2_ancestral lms dpmpp_2s_ancestral dpmpp_2m "
        "dpmpp_sde dpmpp_2m_sde dpmpp_3m_sde dpmpp_2m_sde_gpu ddim uni_pc uni_pc_bh2 "
        "lcm res_multistep"
    )
    return {name: case(partial(on_toy, name)) for name in names} | {
        "unet": case(partial(on_unet, common.split()), "tiny-sd1"),
        "stages": case(stages),
        "options": case(options),
        "parts": case(parts),
        "schedules": case(schedules, control=False),
        "a1111-cpu": case(partial(a1111, "a1111_cpu")),
        "a1111-gpu": case(partial(a1111, "a1111_gpu")),
    }


def stand_ins(_models: Path) -> dict[str, NodeFunction]:
    from nodes import KSampler

    def sample(**inputs: Any) -> Any:
        return (a1111_noise.sample if "noise_source" in inputs else KSampler().sample)(**inputs)

    return toy_model.NODES | {"KSampler": sample}


if __name__ == "__main__":
    node_cases.main("samplers", cases, EXTRAS, stand_ins, version=comfyui.VERSION)
