"""Writes Qwen-Image's manifests, and golden/nodes/qwen_image*: through ComfyUI and diffusers."""

import tempfile
from pathlib import Path
from typing import Any

import diffusers
import torch
import transformers

import causal_vae
import comfy_language
import comfyui
import dequantised
import flow_graph
import language_encoders
import manifest
import node_cases
import qwen_image_models as models
from case_builder import Link
from comfy_models import State, under
from flow_graph import OWL, SEED, patcher_of
from node_cases import Case, NodeFunction, image, mask
from qwen_image_models import CONTROLS, FOLDER, MANIFEST, TINY
from workflow import Recorder

EXTRAS = ["nodes_model_advanced", "nodes_qwen", "nodes_flux", "nodes_edit_model", "nodes_cfg"]
EXTRAS += ["nodes_controlnet", "nodes_model_patch", "nodes_model_merging_model_specific"]
EXTRAS += ["nodes_latent", "nodes_sd3"]
FOX, BLURRY = "a red fox in the snow, 猫", " "
EDIT_2511 = "tiny-qwen-image-2511-int8.safetensors"
CPU = torch.device("cpu")


def model_of(state: State) -> Any:
    version = "layered" if models.LAYERED_TABLE in state else ""
    version = "2511" if models.CLEAN_MARKER in state else version
    return patcher_of(models.comfy_denoiser(TINY, version), state)


def stand_ins(folder: Path) -> dict[str, NodeFunction]:
    """ComfyUI's loaders take every network to be full size."""
    from comfy.controlnet import ControlNet, QwenFunControlNet
    from comfy.latent_formats import Wan21
    from comfy.model_patcher import ModelPatcher

    def control(control_net_name: str) -> tuple[Any]:
        inpaints, is_fun = "inpaint" in control_net_name, "fun" in control_net_name
        own = models.comfy_fun(TINY) if is_fun else models.comfy_instantx(TINY, inpaints=inpaints)
        own.load_state_dict(dequantised.read(folder / "controlnet" / control_net_name))
        settings = {"compression_ratio": 1, "latent_format": Wan21(), "load_device": CPU}
        kind = QwenFunControlNet if is_fun else ControlNet
        return (kind(own, concat_mask=inpaints, extra_conds=[], **settings),)

    def patch(name: str) -> tuple[Any]:
        own = models.comfy_blockwise(TINY, inpaints="inpaint" in name)
        own.load_state_dict(dequantised.read(folder / "model_patches" / name))
        return (ModelPatcher(own, CPU, CPU),)

    def checkpoint(ckpt_name: str) -> tuple[Any, Any, Any]:
        state = dequantised.read(folder / "checkpoints" / ckpt_name)
        encoder = under("text_encoders.qwen25_7b.transformer.", state)
        return (
            model_of(under("model.diffusion_model.", state)),
            comfy_language.clip_of(encoder, "qwen_image"),
            causal_vae.comfy_vae(under("vae.", state)),
        )

    own = {"ControlNetLoader": control, "ModelPatchLoader": patch}
    return flow_graph.stand_ins(folder, model_of) | own | {"CheckpointLoaderSimple": checkpoint}


class Graph(flow_graph.Graph):
    def __init__(self, file: str = "tiny-qwen-image.safetensors") -> None:
        super().__init__(MANIFEST, file, "tiny-qwen25-vl.safetensors", "qwen_image")

    def picture(self, name: str, width: int, height: int) -> Link:
        return self.source(image(name, width, height))

    def with_references(self, prompt: Link, *sizes: tuple[int, int], method: str = "") -> Link:
        for number, size in enumerate(sizes):
            latent = self.step("VAEEncode", pixels=self.picture(f"r{number}", *size), vae=self.vae)
            prompt = self.step("ReferenceLatent", conditioning=prompt, latent=latent)
        if not method:
            return prompt
        return self.step(
            "FluxKontextMultiReferenceLatentMethod", conditioning=prompt,
            reference_latents_method=method,
        )  # fmt: skip

    def controlled(self, kind: str, *prompts: Link, **changes: Any) -> tuple[Link, Link]:
        self.manifests += [] if CONTROLS in self.manifests else [CONTROLS]
        file = f"tiny-qwen-image-{kind}.safetensors"
        inputs = {"strength": 0.7, "start_percent": 0.0, "end_percent": 1.0} | changes
        both = self.step(
            "ControlNetInpaintingAliMamaApply" if "mask" in changes else "ControlNetApplyAdvanced",
            positive=prompts[0], negative=prompts[1], vae=self.vae,
            control_net=self.step("ControlNetLoader", control_net_name=file),
            image=self.picture("hint", 50, 44), **inputs,
        )  # fmt: skip
        self.control = {"strength": 0.0}
        return both, [both[0], 1]

    def patch(self, kind: str, **more: Link) -> None:
        self.manifests += [] if CONTROLS in self.manifests else [CONTROLS]
        patch = self.step("ModelPatchLoader", name=f"tiny-qwen-image-{kind}.safetensors")
        self.model = self.step(
            "QwenImageDiffsynthControlnet", model=self.model, model_patch=patch, vae=self.vae,
            image=self.picture("edges", 90, 60), strength=0.6, **more,
        )  # fmt: skip
        self.control = {"strength": 0.0}


def drawing_graphs() -> dict[str, Graph]:
    graphs: dict[str, Graph] = {}
    # Its latent's sides are odd, and so is one side of its patches.
    g = graphs["guided"] = Graph()
    g.model = g.step("ModelSamplingAuraFlow", model=g.model, shift=3.1)
    g.model = g.step("CFGNorm", model=g.model, strength=1.0)
    start = g.step("EmptySD3LatentImage", width=56, height=40, batch_size=1)
    g.draw(FOX, BLURRY, latent=start, steps=4)

    # Its prompts share a pass, and the model is not to read the padding in them.
    g = graphs["padding"] = Graph("tiny-qwen-image-fp8.safetensors")
    g.sample(g.text("a b<|endoftext|>c"), g.text("a<|endoftext|>b c"), latent=g.empty(batch=2))

    g = graphs["from_a_picture"] = Graph("checkpoints/tiny-qwen-image-whole.safetensors")
    start = g.step("VAEEncode", pixels=g.picture("start", 64, 48), vae=g.vae)
    masked = g.step("SetLatentNoiseMask", samples=start, mask=g.source(mask("m", 64, 48)))
    g.sample(g.text(FOX), latent=masked, denoise=0.8, sampler_name="euler_ancestral")
    g.manifests.remove("tiny-causal-vae")

    for dialect in ("lightning", "ai-toolkit", "diffusers", "diffsynth", "musubi", "simpletuner"):
        file = {"lightning": EDIT_2511, "musubi": "tiny-qwen-image.gguf"}.get(dialect)
        g = graphs[f"lora_{dialect}"] = Graph(file or "tiny-qwen-image.safetensors")
        g.add_lora(f"qwen-image-{dialect}")
        g.sample(g.text(FOX))

    g = graphs["merged"] = Graph()
    other = g.step("UNETLoader", unet_name=EDIT_2511, weight_dtype="default")
    parts = ["pos_embeds.", "img_in.", "txt_norm.", "txt_in.", "time_text_embed.", "proj_out."]
    shares = dict.fromkeys(parts + [f"transformer_blocks.{i}." for i in range(60)], 1.0)
    shares["transformer_blocks.1."] = 0.25
    g.model = g.step("ModelMergeQwenImage", model1=g.model, model2=other, **shares)
    g.control = {"transformer_blocks.1.": 1.0}
    g.sample(g.text(FOX))
    return graphs


def editing_graphs() -> dict[str, Graph]:
    graphs: dict[str, Graph] = {}
    sizes = (40, 64), (48, 24), (32, 32)
    for method in ("", "offset", "uxo/uno", "index_timestep_zero"):
        g = graphs[f"references_{method.replace('/', '_') or 'by_default'}"] = Graph()
        g.sample(g.with_references(g.text(FOX), *sizes, method=method), latent=g.empty(batch=2))
        g.control = {"name": "another"}
    g = graphs["edit_2511"] = Graph("tiny-qwen-image-2511-fp8.safetensors")
    g.sample(*(g.with_references(g.text(words), *sizes[:2]) for words in (FOX, BLURRY)))
    g.sample(g.with_references(g.text(FOX), sizes[0], method="index"))

    # These two nodes make each reference a megapixel, so they get one step and one of those each.
    g = graphs["edit_node"] = Graph()
    inputs = {"clip": g.clip, "prompt": "make it blue", "vae": g.vae}
    g.sample(g.step("TextEncodeQwenImageEdit", image=g.picture("a", 70, 50), **inputs), steps=1)
    del inputs["vae"]
    g.sample(g.step("TextEncodeQwenImageEdit", **inputs), steps=1)
    g.control = {"vae": None}

    g = graphs["edit_plus_node"] = Graph(EDIT_2511)
    inputs = {"clip": g.clip, "prompt": "swap them"}
    first = g.step(
        "TextEncodeQwenImageEditPlus", image2=g.picture("a", 45, 70), vae=g.vae, **inputs
    )
    g.sample(first, steps=1)
    pictures = {"image1": g.picture("b", 30, 20), "image3": g.picture("c", 20, 50)}
    g.sample(g.step("TextEncodeQwenImageEditPlus", **inputs, **pictures))
    g.check("TextEncodeQwenImageEditPlus", **inputs)
    g.control = {"vae": None}

    g = graphs["layered"] = Graph("tiny-qwen-image-layered.safetensors")
    g.vae = g.step("VAELoader", vae_name="tiny-causal-vae-alpha.safetensors")
    empty = g.step("EmptyQwenImageLayeredLatentImage", width=32, height=16, layers=2, batch_size=2)
    prompts = [g.with_references(g.text(words), (32, 16)) for words in (FOX, BLURRY)]
    layers = g.sample(*prompts, latent=empty)
    kept = g.check("LatentCut", samples=layers, dim="t", index=1, amount=9)
    g.check("LatentConcat", samples1=kept, samples2=layers, dim="-t")
    stills = g.step("LatentCutToBatch", samples=kept, dim="t", slice_size=1)
    g.check("VAEDecode", samples=stills, vae=g.vae)
    return graphs


def control_graphs() -> dict[str, Graph]:
    graphs: dict[str, Graph] = {}
    g = graphs["instantx_union"] = Graph()
    prompts = g.controlled("union", g.text(FOX), g.text(BLURRY), end_percent=0.5)
    g.sample(*prompts, latent=g.empty(56, 40, 2), steps=3)

    g = graphs["instantx_inpainting"] = Graph()
    hole = g.source(mask("hole", 30, 34))
    g.sample(*g.controlled("inpainting", g.text(FOX), g.text(BLURRY), mask=hole))

    # It reads the model's own embedders, which this LoRA changes.
    g = graphs["fun"] = Graph()
    g.add_lora("qwen-image-diffusers")
    g.sample(*g.controlled("fun", g.text(FOX), g.text(BLURRY)), latent=g.empty(56, 40))

    g = graphs["diffsynth"] = Graph()
    g.patch("canny")
    g.sample(g.with_references(g.text(FOX), (32, 32)), g.text(BLURRY), latent=g.empty(batch=2))

    g = graphs["diffsynth_inpaint_and_instantx"] = Graph()
    g.patch("inpaint", mask=g.source(mask("hole", 30, 34)))
    g.patch("inpaint")
    g.sample(*g.controlled("union", g.text(FOX), g.text(BLURRY)))
    return graphs


def comfy_cases() -> dict[str, Case]:
    graphs = drawing_graphs() | editing_graphs() | control_graphs()
    return {name: graph.done() for name, graph in graphs.items()}


class Diffusers:
    """Its latents are 8 by 8, since it centres an odd number of patches in its own way."""

    def __init__(self, folder: Path) -> None:
        manifest.materialise(FOLDER, folder)
        root = folder / "diffusers" / FOLDER
        kinds = {
            "transformer": diffusers.QwenImageTransformer2DModel,
            "text_encoder": transformers.Qwen2_5_VLForConditionalGeneration,
            "vae": diffusers.AutoencoderKLQwenImage,
        }
        parts = {name: flow_graph.loaded(kind, root / name) for name, kind in kinds.items()}
        scheduler = diffusers.FlowMatchEulerDiscreteScheduler.from_pretrained(root / "scheduler")
        words = language_encoders.tokenizer()
        self.pipeline = diffusers.QwenImagePipeline(scheduler=scheduler, tokenizer=words, **parts)
        self.pipeline.set_progress_bar_config(disable=True)
        opening = self.pipeline.prompt_template_encode.split("{}")[0]
        self.pipeline.prompt_template_encode_start_idx = len(words.encode(opening))
        self.control = models.diffusers_instantx(TINY).eval()
        file = folder / "controlnet/tiny-qwen-image-union.safetensors"
        self.control.load_state_dict(dequantised.read(file))
        self.noise = self.packed(torch.randn([1, 16, 8, 8], generator=torch.manual_seed(SEED)))

    def packed(self, latent: torch.Tensor) -> Any:
        return self.pipeline._pack_latents(latent, 1, 16, *latent.shape[-2:])

    def on_wire(self, tokens: torch.Tensor) -> torch.Tensor:
        latent = self.pipeline._unpack_latents(tokens, 64, 64, 8)
        return flow_graph.at_vae_scale(latent, self.pipeline.vae)

    def encoded(self, pixels: torch.Tensor) -> Any:
        vae = self.pipeline.vae
        latent = vae.encode(pixels.permute(0, 3, 1, 2)[:, :, None] * 2 - 1).latent_dist.mode()
        mean = flow_graph.at_vae_scale(latent * 0, vae)
        deviation = flow_graph.at_vae_scale(latent * 0 + 1, vae) - mean
        return self.packed((latent[:, :, 0] - mean) / deviation)

    def draw(self, words: str) -> list[torch.Tensor]:
        settings = {"prompt": words, "true_cfg_scale": 1.0, "width": 64, "height": 64}
        settings |= {"sigmas": [1, 0.75, 0.5, 0.25], "latents": self.noise}
        return [
            self.on_wire(self.pipeline(**settings, output_type="latent").images),
            self.pipeline.encode_prompt(words)[0],
            self.pipeline(**settings, output_type="pt").images.permute(0, 2, 3, 1),
        ]

    def step(self, *, reference: str = "", hint: str = "") -> torch.Tensor:
        """One step from pure noise, which gives the network's own output."""
        seeded = node_cases.SOURCES["SeededImage"]
        inputs: dict[str, Any] = {"hidden_states": self.noise, "img_shapes": [[(1, 4, 4)]]}
        inputs |= {"encoder_hidden_states": self.pipeline.encode_prompt(FOX)[0]}
        inputs |= {"timestep": torch.ones(1), "return_dict": False}
        if hint:
            pixels = seeded(hint, 50, 44, 1)[0][:, :, 3:47].permute(0, 3, 1, 2)
            pixels = torch.nn.functional.interpolate(pixels, (64, 64), mode="nearest-exact")
            inputs["controlnet_block_samples"] = self.control(
                controlnet_cond=self.encoded(pixels.permute(0, 2, 3, 1)), conditioning_scale=0.7,
                **inputs,
            )  # fmt: skip
        if reference:
            tokens = self.encoded(seeded(reference, 32, 64, 1)[0])
            inputs["hidden_states"] = torch.cat([self.noise, tokens], 1)
            inputs["img_shapes"][0].append((1, 4, 2))
        return self.on_wire(self.noise - self.pipeline.transformer(**inputs)[0][:, :16])


def record_diffusers(folder: Path) -> None:
    reference, recorder = Diffusers(folder), Recorder()
    g = Graph(FOLDER)
    g.draw(FOX, latent=g.empty(64, 64), steps=4)
    flow_graph.record_run(recorder, "four_steps", g, reference.draw(FOX), reference.draw(OWL)[0])

    g = Graph(FOLDER)
    g.sample(g.with_references(g.text(FOX), (32, 64)), latent=g.empty(64, 64), steps=1)
    results = [reference.step(reference="r0")]
    flow_graph.record_run(recorder, "clean_reference", g, results, reference.step(reference="r1"))

    g = Graph(FOLDER)
    prompts = g.controlled("union", g.text(FOX), g.text(FOX))
    g.sample(*prompts, latent=g.empty(64, 64), steps=1, cfg=1.0)
    flow_graph.record_run(recorder, "instantx", g, [reference.step(hint="hint")], reference.step())
    recorder.save("nodes/qwen_image_diffusers")


def main() -> None:
    parser = comfyui.argument_parser(__doc__, comfyui.LATER_VERSION)
    comfyui.activate(parser.parse_args().comfyui, version=comfyui.LATER_VERSION)
    models.save_manifests()
    with tempfile.TemporaryDirectory() as name, torch.inference_mode():
        folder = Path(name)
        runner = node_cases.Runner(folder, EXTRAS, stand_ins(folder))
        node_cases.record("qwen_image", comfy_cases(), runner)
        record_diffusers(folder)


if __name__ == "__main__":
    main()
