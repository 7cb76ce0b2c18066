"""Writes golden/nodes/large.*: SD 3, FLUX, HiDream and SVD through ComfyUI's nodes."""

import copy
from pathlib import Path
from typing import Any

import comfy_large_models
import comfyui
import node_cases
from case_builder import Builder, Link
from node_cases import Case, NodeFunction, image, mask

EXTRAS = [
    "nodes_cfg",
    "nodes_custom_sampler",
    "nodes_edit_model",
    "nodes_flux",
    "nodes_hidream",
    "nodes_ip2p",
    "nodes_model_advanced",
    "nodes_model_merging",
    "nodes_sd3",
    "nodes_video_model",
    "nodes_controlnet",
]
FOX = "a (red:1.3) fox in the snow, 猫"
LONG = "a very old lighthouse on a cliff, " * 18
FLOW_SAMPLERS = [
    "euler_ancestral",
    "euler_cfg_pp",
    "heun",
    "dpm_2_ancestral",
    "dpmpp_2s_ancestral",
    "dpmpp_sde",
    "dpmpp_2m",
    "dpmpp_2m_sde",
    "dpmpp_3m_sde",
    "lcm",
    "deis",
    "res_multistep",
    "er_sde",
    "seeds_2",
    "seeds_3",
    "sa_solver",
    "uni_pc",
]


def out(link: Link, index: int) -> Link:
    return [link[0], index]


class Graph(Builder):
    """The wire that is checked first is the one that a control must change."""

    def __init__(self, family: str, file: str, *, encoders: dict[str, str] | None = None) -> None:
        super().__init__()
        self.manifests = ["tiny-encoders", f"tiny-{family}"]
        if file in ("tiny-sd3", "tiny-flux-schnell"):
            self.model = self.step("CheckpointLoaderSimple", ckpt_name=f"{file}.safetensors")
            self.clip, self.vae = out(self.model, 1), out(self.model, 2)
            return
        if file.endswith(".gguf"):
            self.model = self.step("UnetLoaderGGUF", unet_name=file)
        else:
            self.model = self.step(
                "UNETLoader", unet_name=f"{file}.safetensors", weight_dtype="default"
            )
        loader, names = {
            "sd3": ("TripleCLIPLoader", ["t5xxl", "clip_g", "clip_l"]),
            "flux": ("DualCLIPLoader", ["t5xxl", "clip_l"]),
            "hidream": (
                "QuadrupleCLIPLoader",
                ["clip_l_hidream", "clip_g_hidream", "t5xxl", "llama"],
            ),
        }[family]
        files = [(encoders or {}).get(name, f"tiny-{name}.safetensors") for name in names]
        inputs = {f"clip_name{i + 1}": name for i, name in enumerate(files)}
        loader += "GGUF" if any(name.endswith(".gguf") for name in files) else ""
        self.clip = self.step(loader, **inputs, **({"type": "flux"} if family == "flux" else {}))
        self.vae = self.step("VAELoader", vae_name="tiny-ae.safetensors")
        if encoders:
            self.manifests.append("tiny-compact")

    def text(self, words: str) -> Link:
        return self.step("CLIPTextEncode", text=words, clip=self.clip)

    def picture(self, name: str, width: int = 64, height: int = 48) -> Link:
        return self.source(image(name, width, height))

    def encoded(self, name: str, width: int = 64, height: int = 48) -> Link:
        return self.step("VAEEncode", pixels=self.picture(name, width, height), vae=self.vae)

    def lora(self, name: str) -> None:
        self.manifests.append("tiny-large-loras")
        self.model = self.step(
            "LoraLoader", model=self.model, clip=self.clip, lora_name=f"{name}.safetensors",
            strength_model=0.8, strength_clip=0.6,
        )  # fmt: skip
        self.clip = out(self.model, 1)

    def sample(self, positive: Link, negative: Link | None = None, **changes: Any) -> Link:
        if "latent_image" not in changes:
            size = changes.pop("size", {"width": 64, "height": 48, "batch_size": 1})
            changes["latent_image"] = self.step("EmptySD3LatentImage", **size)
        settings: dict[str, Any] = {
            "seed": 5,
            "steps": 2,
            "cfg": 3.0 if negative else 1.0,
            "denoise": 1.0,
        }
        settings |= {"sampler_name": "euler", "scheduler": "simple", "model": self.model}
        return self.check(
            "KSampler", positive=positive, negative=negative or positive, **settings | changes
        )

    def also(self, link: Link) -> Link:
        self.wires.append((link[0], link[1]))
        return link

    def done(
        self, control_type: str = "CLIPTextEncode", tolerance: float = 1e-4, **other: Any
    ) -> Case:
        """The control has `other` inputs on every node of that type, or another prompt."""
        control = copy.deepcopy(self.prompt)
        for entry in control.values():
            if entry["class_type"] == control_type:
                entry["inputs"] |= other or {"text": "an owl at night"}
        return self.case(*self.manifests, control=control, tolerance=tolerance)


def plain(g: Graph, words: str = FOX, *, guided: bool = False, **changes: Any) -> Case:
    positive = g.text(words)
    latent = g.sample(positive, g.text("blurry") if guided else None, **changes)
    g.also(positive)
    g.check("VAEDecode", samples=latent, vae=g.vae)
    return g.done()


def with_lora(g: Graph, name: str) -> Case:
    g.lora(name)
    g.sample(g.text(FOX))
    return g.done("LoraLoader", strength_model=0.0, strength_clip=0.0)


def with_control(g: Graph, name: str, node: str = "ControlNetApplyAdvanced") -> Case:
    g.manifests.append("tiny-large-controls")
    network = g.step("ControlNetLoader", control_net_name=f"tiny-{name}.safetensors")
    if "union" in name:
        network = g.step("SetUnionControlNetType", control_net=network, type="depth")
    both = g.step(
        node, positive=g.text(FOX), negative=g.text("blurry"), control_net=network,
        image=g.picture("hint", 40, 40), strength=0.7, start_percent=0.0, end_percent=0.6,
        **({} if "xlabs" in name else {"vae": g.vae}),
    )  # fmt: skip
    g.sample(both, out(both, 1), steps=3)
    return g.done(node, strength=0.0)


def sd3_cases() -> dict[str, Case]:
    odd = {"width": 56, "height": 40, "batch_size": 2}
    cases = {
        "sd3": plain(Graph("sd3", "tiny-sd3"), guided=True, scheduler="sgm_uniform"),
        "sd35_long_odd": plain(Graph("sd3", "tiny-sd35"), LONG, guided=True, size=odd),
        "sd35_lora": with_lora(Graph("sd3", "tiny-sd35"), "sd35-diffusers"),
        "sd3_instantx": with_control(
            Graph("sd3", "tiny-sd3"), "sd3-instantx", "ControlNetApplySD3"
        ),
        "sd35_canny": with_control(Graph("sd3", "tiny-sd35"), "sd35-canny"),
        "sd35_depth": with_control(Graph("sd3", "tiny-sd35"), "sd35-depth"),
        "sd35_gguf_t5": plain(Graph("sd3", "tiny-sd35", encoders={"t5xxl": "tiny-t5xxl.gguf"})),
    }

    g = Graph("sd3", "tiny-sd35", encoders={"t5xxl": "tiny-t5xxl.gguf"})
    g.clip = g.step("CLIPLoaderGGUF", clip_name="tiny-t5xxl.gguf", type="sd3")
    g.also(g.text(FOX))
    cases["sd35_t5_alone"] = g.done()

    g = Graph("sd3", "tiny-sd3")
    texts = {"clip": g.clip, "clip_l": LONG, "clip_g": "a fox", "t5xxl": ""}
    g.model = g.step("ModelSamplingSD3", model=g.model, shift=1.7)
    g.model = g.step("CFGZeroStar", model=g.model)
    own = g.step("CLIPTextEncodeSD3", **texts, empty_padding="none")
    g.sample(own, g.step("ConditioningZeroOut", conditioning=own), scheduler="normal", steps=3)
    g.also(own)
    g.clip = g.step("CLIPSetLastLayer", clip=g.clip, stop_at_clip_layer=-2)
    g.check("CLIPTextEncodeSD3", **texts | {"clip": g.clip}, empty_padding="empty_prompt")
    cases["sd3_own_texts"] = g.done("ModelSamplingSD3", shift=6.0)

    g = Graph("sd3", "tiny-sd3")
    positive, negative = g.text(FOX), g.text("blurry")
    for sampler in FLOW_SAMPLERS:
        g.sample(positive, negative, sampler_name=sampler, steps=5, size=odd | {"batch_size": 1})
    cases["flow_samplers"] = g.done(tolerance=3e-4)

    g = Graph("sd3", "tiny-sd3")
    masked = g.step(
        "SetLatentNoiseMask", samples=g.encoded("start"), mask=g.source(mask("m", 64, 48))
    )
    g.sample(g.text(FOX), latent_image=masked, denoise=0.6, scheduler="beta", steps=3)
    shared = {"model": g.model, "noise_seed": 2, "steps": 4, "cfg": 1.0, "sampler_name": "euler"}
    shared |= {"scheduler": "simple", "positive": g.text(FOX), "negative": g.text("")}
    latent = g.encoded("start")
    for first, noise, leftover in ((0, "enable", "enable"), (2, "disable", "disable")):
        latent = g.check(
            "KSamplerAdvanced", **shared, latent_image=latent, add_noise=noise,
            start_at_step=first, end_at_step=first + 2, return_with_leftover_noise=leftover,
        )  # fmt: skip
    cases["flow_from_a_picture"] = g.done()
    return cases


def flux_cases() -> dict[str, Case]:
    quantised = {"t5xxl": "tiny-t5xxl.gguf"}
    scaled = {"t5xxl": "tiny-t5xxl-scaled.safetensors"}
    odd = {"width": 56, "height": 40, "batch_size": 2}
    cases = {
        "flux": plain(Graph("flux", "tiny-flux"), guided=True, size=odd),
        "flux_schnell_fp8": plain(Graph("flux", "tiny-flux-schnell")),
        "flux_scaled": plain(Graph("flux", "tiny-flux-scaled", encoders=scaled)),
        "flux_gguf": plain(Graph("flux", "tiny-flux.gguf", encoders=quantised)),
        "flux_gguf_lora": with_lora(
            Graph("flux", "tiny-flux.gguf", encoders=quantised), "flux-kohya"
        ),
        "flux_gguf_lokr": with_lora(
            Graph("flux", "tiny-flux.gguf", encoders=quantised), "flux-lokr"
        ),
        "flux_scaled_lora": with_lora(
            Graph("flux", "tiny-flux-scaled", encoders=scaled), "flux-diffusers"
        ),
        "flux_union": with_control(Graph("flux", "tiny-flux"), "flux-union"),
        "flux_xlabs": with_control(Graph("flux", "tiny-flux"), "flux-xlabs"),
    }
    for dialect in ("onetrainer", "comfy"):
        cases[f"flux_lora_{dialect}"] = with_lora(Graph("flux", "tiny-flux"), f"flux-{dialect}")

    g = Graph("flux", "tiny-flux")
    g.model = g.step(
        "ModelSamplingFlux", model=g.model, max_shift=1.2, base_shift=0.4, width=768, height=512
    )
    own = g.step("CLIPTextEncodeFlux", clip=g.clip, clip_l="a fox", t5xxl=LONG * 2, guidance=2.0)
    g.sample(own, scheduler="normal", steps=3)
    g.sample(g.step("FluxGuidance", conditioning=own, guidance=7.0))
    g.sample(g.step("FluxDisableGuidance", conditioning=own))
    cases["flux_guidance"] = g.done("CLIPTextEncodeFlux", guidance=5.0)

    g = Graph("flux", "tiny-flux")
    prompt = g.text(FOX)
    for name, size in (("first", (40, 56)), ("second", (64, 32)), ("third", (24, 24))):
        prompt = g.step("ReferenceLatent", conditioning=prompt, latent=g.encoded(name, *size))
    g.sample(prompt, g.text("blurry"))
    for method in ("index", "uxo/uno"):
        g.sample(
            g.step(
                "FluxKontextMultiReferenceLatentMethod",
                conditioning=prompt,
                reference_latents_method=method,
            )
        )
    large = g.step("FluxKontextImageScale", image=g.picture("first", 50, 31))
    g.check(
        "ImageScale",
        image=large,
        upscale_method="nearest-exact",
        width=0,
        height=20,
        crop="disabled",
    )
    cases["flux_kontext"] = g.done("SeededImage", name="other")

    g = Graph("flux", "tiny-flux-fill")
    both = {"positive": g.text(FOX), "negative": g.text(""), "vae": g.vae, "pixels": g.picture("p")}
    filled = g.step(
        "InpaintModelConditioning", **both, mask=g.source(mask("m", 64, 48)), noise_mask=False
    )
    g.sample(filled, latent_image=out(filled, 2))
    g.sample(both["positive"])
    cases["flux_fill"] = g.done("SeededMask", name="other")

    for title, file in (("flux_canny", "tiny-flux-canny"), ("flux_control_lora", "tiny-flux")):
        g = Graph("flux", file)
        if file == "tiny-flux":
            g.lora("flux-control")
        both = {"positive": g.text(FOX), "negative": g.text(""), "vae": g.vae}
        edited = g.step("InstructPixToPixConditioning", **both, pixels=g.picture("p"))
        g.sample(edited, latent_image=out(edited, 2))
        cases[title] = g.done("SeededImage", name="other")

    g = Graph("flux", "tiny-flux")
    g.manifests.append("tiny-large-controls")
    vision = g.step("CLIPVisionLoader", clip_name="tiny-siglip.safetensors")
    seen = g.step("CLIPVisionEncode", clip_vision=vision, image=g.picture("p"), crop="center")
    style = g.step("StyleModelLoader", style_model_name="tiny-redux.safetensors")
    g.sample(
        g.step(
            "StyleModelApply",
            conditioning=g.text(FOX),
            style_model=style,
            clip_vision_output=seen,
            strength=0.8,
            strength_type="multiply",
        )
    )
    cases["flux_redux"] = g.done("StyleModelApply", strength=3.0)

    g = Graph("flux", "tiny-flux")
    g.manifests.append("tiny-compact")
    options = {"dequant_dtype": "default", "patch_dtype": "default", "patch_on_device": False}
    other = g.step("UnetLoaderGGUFAdvanced", unet_name="tiny-flux.gguf", **options)
    g.model = g.step("ModelMergeSimple", model1=g.model, model2=other, ratio=0.7)
    g.sample(g.text(FOX))
    cases["flux_merged"] = g.done("ModelMergeSimple", ratio=1.0)
    return cases


def hidream_cases() -> dict[str, Case]:
    quantised = {"llama": "tiny-llama.gguf"}
    cases = {
        "hidream": plain(Graph("hidream", "tiny-hidream"), guided=True),
        "hidream_long": plain(Graph("hidream", "tiny-hidream"), LONG, sampler_name="lcm"),
        "hidream_gguf_llama": plain(Graph("hidream", "tiny-hidream", encoders=quantised)),
        "hidream_lora": with_lora(Graph("hidream", "tiny-hidream"), "hidream"),
    }
    g = Graph("hidream", "tiny-hidream")
    texts = {"clip_l": "a", "clip_g": "b", "t5xxl": "make it snow", "llama": "(an owl:1.2)"}
    own = g.step("CLIPTextEncodeHiDream", clip=g.clip, **texts)
    blank = g.step("ConditioningZeroOut", conditioning=own)
    edited = g.step(
        "InstructPixToPixConditioning",
        positive=own,
        negative=blank,
        vae=g.vae,
        pixels=g.picture("p", 56, 48),
    )
    g.model = g.step("CFGNorm", model=g.model, strength=0.9)
    g.sample(edited, out(edited, 1), latent_image=out(edited, 2))
    cases["hidream_edit"] = g.done("SeededImage", name="other")
    return cases


def video_case(guidance: str) -> Case:
    g = Builder()
    model = g.step("ImageOnlyCheckpointLoader", ckpt_name="tiny-svd.safetensors")
    prompts = g.step(
        "SVD_img2vid_Conditioning", clip_vision=out(model, 1), vae=out(model, 2),
        init_image=g.source(image("p", 70, 50)), width=48, height=40, video_frames=5,
        motion_bucket_id=90, fps=7, augmentation_level=0.0,
    )  # fmt: skip
    latent = g.check(
        "KSampler", model=g.step(guidance, model=model, min_cfg=1.5), positive=prompts,
        negative=out(prompts, 1), latent_image=out(prompts, 2), seed=3, steps=3, cfg=3.0,
        sampler_name="euler", scheduler="karras", denoise=1.0,
    )  # fmt: skip
    g.wires.append((prompts[0], 0))
    frames = g.check("VAEDecode", samples=latent, vae=out(model, 2))
    g.check("CreateVideo", images=frames, fps=6.0)
    control = copy.deepcopy(g.prompt)
    control[prompts[0]]["inputs"]["motion_bucket_id"] = 200
    return g.case("tiny-svd", control=control, tolerance=1e-4)


def cases() -> dict[str, Case]:
    videos = {
        "svd": video_case("VideoLinearCFGGuidance"),
        "svd_triangle": video_case("VideoTriangleCFGGuidance"),
    }
    return videos | hidream_cases() | flux_cases() | sd3_cases()


def stand_ins(models: Path) -> dict[str, NodeFunction]:
    # ComfyUI's video is an object around the same frames.
    return comfy_large_models.stand_ins(models) | {"CreateVideo": lambda images, fps: (images,)}


if __name__ == "__main__":
    node_cases.main("large", cases, EXTRAS, stand_ins, version=comfyui.VERSION)
