"""Writes Qwen-Image 2.1's manifests, and golden/nodes/qwen_image_21.*.

diffusers' pipeline makes the results. ComfyUI, which lacks the family at this version, gives it the
noise levels and the noise, and applies the LoRAs.
"""

import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import diffusers
import torch
import transformers
from diffusers.loaders.single_file_utils import (
    convert_qwen_image21_transformer_checkpoint_to_diffusers as unfused,
)
from PIL import Image

import comfyui
import flow_graph
import language_encoders
import manifest
import node_cases
import qwen_image_21_models
from case_builder import Builder, Link
from comfy_large_models import read
from comfy_models import State
from flow_graph import OWL, SEED, at_vae_scale, loaded, record_run
from qwen_image_21_models import FOLDER, MANIFEST, TINY
from workflow import Recorder

FOX, EDIT = "a red fox", "put <image2> on the (table) in <image1>, 猫"
RESOLUTION = 64
STRENGTH = 0.8  # As add_lora sets it.


@dataclass(frozen=True)
class Picture:
    """A seeded one. diffusers reads it in 8 bits, as the node does only when it resizes it. So one
    with alpha is rounded first, and any other must be of a size that the node changes."""

    name: str
    width: int
    height: int
    has_alpha: bool = False

    def link(self, g: Builder) -> Link:
        picture = g.source(node_cases.image(self.name, self.width, self.height))
        if not self.has_alpha:
            return picture
        size = {"width": self.width, "height": self.height}
        picture = g.step(
            "ImageScale", image=picture, upscale_method="lanczos", crop="disabled", **size
        )
        # diffusers rounds what it lays over white, so each pixel is either clear or opaque.
        clear = g.step(
            "ThresholdMask", mask=g.source(node_cases.mask(self.name, **size)), value=0.7
        )
        return g.step("JoinImageWithAlpha", image=picture, alpha=clear)

    def pillow(self) -> Image.Image:
        size = (self.name, self.width, self.height, 1)
        pixels = node_cases.SOURCES["SeededImage"](*size)[0][0]
        if self.has_alpha:
            opaque = node_cases.SOURCES["SeededMask"](*size)[0][0] <= 0.7
            pixels = torch.cat([pixels, opaque[..., None]], 2)
        return Image.fromarray((pixels * 255).byte().numpy())


@dataclass(frozen=True)
class Drawing:
    prompt: str = FOX
    negative: str | None = None  # With one, the cfg is 4.
    file: str = f"{MANIFEST}.safetensors"
    lora: str = ""
    pictures: list[Picture] = field(default_factory=list)
    has_vae: bool = True
    size: tuple[int, int] | None = (64, 32)  # Otherwise that of the node's own latent.
    batch: int = 1
    steps: int = 2
    cache: str = "auto"
    is_recorded_whole: bool = False  # With the prompt's state and the picture.
    is_tiled: bool = False  # With the picture, decoded in tiles.
    appended: Picture | None = None  # By ReferenceLatent, to a prompt from CLIPTextEncode.


class Graph(flow_graph.Graph):
    def __init__(self, drawing: Drawing) -> None:
        super().__init__(MANIFEST, drawing.file, "tiny-qwen3-vl.safetensors", "qwen_image")
        clip, vae = self.clip, self.vae
        if drawing.file != FOLDER:
            self.manifests.remove("tiny-causal-vae")
            self.prompt[vae[0]]["inputs"]["vae_name"] = f"{MANIFEST}-vae.safetensors"
        if drawing.lora:
            self.add_lora(f"{MANIFEST}-{drawing.lora}")
        model = self.step(
            "QwenImage21Cache", model=self.model, device=drawing.cache, dtype="default"
        )
        # Sockets may be left out between those in use.
        inputs = {f"images.image_{9 * i + 1}": p.link(self) for i, p in enumerate(drawing.pictures)}
        inputs |= {"vae": vae} if drawing.has_vae else {}
        positive = self.step(
            "TextEncodeQwenImage21", clip=clip, prompt=drawing.prompt, resolution=RESOLUTION,
            negative_prompt=drawing.negative or "", **inputs,
        )  # fmt: skip
        negative, start = [positive[0], 1], [positive[0], 2]
        if drawing.appended:
            text = self.step("CLIPTextEncode", clip=clip, text=drawing.prompt)
            extra = self.step("VAEEncode", pixels=drawing.appended.link(self), vae=vae)
            positive = self.step("ReferenceLatent", conditioning=text, latent=extra)
        if drawing.size:
            size = {"width": drawing.size[0], "height": drawing.size[1]}
            start = self.step("EmptyLatentImage", **size, batch_size=drawing.batch)
        latent = self.check(
            "KSampler", model=model, positive=positive, negative=negative, seed=SEED,
            latent_image=start, steps=drawing.steps, cfg=1.0 if drawing.negative is None else 4.0,
            sampler_name="euler", scheduler="simple", denoise=1.0,
        )  # fmt: skip
        if drawing.is_recorded_whole:
            self.wires.append((positive[0], 0))
            self.check("VAEDecode", samples=latent, vae=vae)
        if drawing.is_tiled:
            self.check("VAEDecodeTiled", samples=latent, vae=vae, tile_size=64, overlap=32)


def with_lora(state: State, lora: State) -> State:
    import comfy.lora

    keys: dict[str, str] = {}
    for name in state:
        layer = name.removesuffix(".weight")
        spellings = [layer, f"diffusion_model.{layer}", f"transformer.{layer}"]
        keys |= dict.fromkeys([*spellings, "lora_unet_" + layer.replace(".", "_")], name)
    return state | {
        name: comfy.lora.calculate_weight(
            [(STRENGTH, patch, 1.0, None, None)], state[name].clone(), name
        )
        for name, patch in comfy.lora.load_lora(lora, keys).items()
    }


class Reference:
    def __init__(self, models: Path) -> None:
        self.models = models
        for name in (MANIFEST, FOLDER, language_encoders.MANIFEST):
            manifest.materialise(name, models)
        state = read(models / "text_encoders/tiny-qwen3-vl.safetensors")
        self.encoder = language_encoders.loaded(TINY.encoder, state)
        self.vae = qwen_image_21_models.vae(TINY).eval()
        state = read(models / f"vae/{MANIFEST}-vae.safetensors")
        own = self.vae.state_dict()
        self.vae.load_state_dict(
            {
                name: state[qwen_image_21_models.original_name(name)].view_as(own[name])
                for name in own
            }
        )

    def parts(self, drawing: Drawing) -> dict[str, Any]:
        if drawing.file == FOLDER:
            kinds = {
                "transformer": diffusers.QwenImage21Transformer2DModel,
                "text_encoder": transformers.Qwen3VLForConditionalGeneration,
                "vae": diffusers.AutoencoderKLQwenImage21,
            }
            root = self.models / "diffusers" / FOLDER
            return {name: loaded(kind, root / name) for name, kind in kinds.items()}
        state = read(self.models / "diffusion_models" / drawing.file)
        if drawing.lora:
            lora = read(self.models / f"loras/{MANIFEST}-{drawing.lora}.safetensors")
            state = with_lora(
                state if any("gate_up" in name for name in lora) else unfused(state), lora
            )
        transformer = qwen_image_21_models.denoiser(TINY).eval()
        transformer.load_state_dict(unfused(state))
        return {"transformer": transformer, "text_encoder": self.encoder, "vae": self.vae}

    def pipeline(self, drawing: Drawing) -> Any:
        pipeline = diffusers.QwenImage21Pipeline(
            scheduler=diffusers.FlowMatchEulerDiscreteScheduler(),  # It takes levels as they are.
            processor=language_encoders.processor(TINY.encoder),
            **self.parts(drawing),
        )
        pipeline.set_progress_bar_config(disable=True)
        return pipeline

    def draw(self, drawing: Drawing) -> list[torch.Tensor]:
        """What Graph records."""
        pipeline = self.pipeline(drawing)
        pictures = [picture.pillow() for picture in drawing.pictures]
        resized = [each.resize(fitted(each), Image.Resampling.LANCZOS) for each in pictures]
        states, _, is_picture = pipeline.encode_prompt(drawing.prompt, resized or None)
        settings: dict[str, Any] = {"prompt": drawing.prompt, "image": pictures or None}
        if drawing.has_vae:
            states = states[:, ~is_picture[0]]
        else:
            settings = {"prompt_embeds": states}
        if drawing.negative is not None:
            settings |= {"negative_prompt": drawing.negative, "true_cfg_scale": 4.0}
        width, height = drawing.size or resized[0].size
        noise = noise_for(drawing.batch, width, height)
        tokens = pipeline(
            **settings, width=width, height=height, output_resolution=RESOLUTION,
            sigmas=levels(drawing.steps), latents=noise.flatten(2).transpose(1, 2),
            num_images_per_prompt=drawing.batch, output_type="latent", use_kv_cache=False,
        ).images  # fmt: skip
        latent = on_a_wire(tokens.transpose(1, 2).view_as(noise), pipeline.vae)
        if drawing.is_tiled:
            return [latent, decoded_in_tiles(latent, pipeline.vae)]
        return [latent, states, decoded(latent, pipeline.vae)]

    def step_once(self, drawing: Drawing) -> list[torch.Tensor]:
        """For what the network can do and the pipeline cannot: an odd side, or a later picture."""
        pipeline = self.pipeline(drawing)
        grids = [noise_for(1, *drawing.size or (0, 0))]
        if drawing.appended:
            pixels = pipeline.image_processor.preprocess(drawing.appended.pillow())
            grids.insert(0, pipeline._encode_vae_image(pixels[:, :, None], None)[:, :, 0])
        tokens = torch.cat([grid.flatten(2).transpose(1, 2) for grid in grids], 1)
        states, _, is_picture = pipeline.encode_prompt(drawing.prompt)
        # The network makes room for the last grid itself, and needs a state for every four tokens
        # of the others.
        slots = is_picture.new_ones(1, tokens.shape[1] // 4)
        for grid in grids[:-1]:
            states = torch.nn.functional.pad(states, (0, 0, 0, grid[0, 0].numel() // 4))
        velocity = pipeline.transformer(
            tokens, states, torch.ones(1), [[(1, *grid.shape[2:]) for grid in grids]],
            torch.cat([is_picture, slots], 1),
        ).sample[:, -grids[-1][0, 0].numel() :]  # fmt: skip
        return [on_a_wire(grids[-1] - velocity.transpose(1, 2).view_as(grids[-1]), pipeline.vae)]


def fitted(picture: Image.Image) -> tuple[int, int]:
    from diffusers.pipelines.qwenimage21.pipeline_qwenimage21 import calculate_dimensions

    return calculate_dimensions(RESOLUTION**2, picture.width / picture.height)[:2]


def levels(steps: int) -> list[float]:
    from comfy.model_sampling import ModelSamplingFlux
    from comfy.samplers import calculate_sigmas

    sampling = ModelSamplingFlux()
    sampling.set_parameters(shift=0.69)  # From a later version's supported_models.py.
    return calculate_sigmas(sampling, "simple", steps)[:-1].tolist()


def noise_for(batch: int, width: int, height: int) -> torch.Tensor:
    from comfy.sample import prepare_noise

    return prepare_noise(torch.zeros(batch, 64, height // 16, width // 16), SEED)


def on_a_wire(latent: torch.Tensor, vae: Any) -> torch.Tensor:
    return at_vae_scale(latent[:, :, None], vae)


def decoded(latent: torch.Tensor, vae: Any) -> torch.Tensor:
    return (vae.decode(latent[:, :, None]).sample[:, :, 0].permute(0, 2, 3, 1) + 1) / 2


def decoded_in_tiles(latent: torch.Tensor, vae: Any) -> torch.Tensor:
    """As ComfyUI does it with tiles of 64 pixels: the mean of tall, wide and square ones."""
    from comfy.utils import tiled_scale

    def decode(tile: torch.Tensor) -> torch.Tensor:
        return vae.decoder(vae.post_quant_conv(tile[:, :, None]), first_chunk=True)[:, :, 0]

    passes = [tiled_scale(latent, decode, *tile, 1, 16, 4) for tile in ((2, 8), (8, 2), (4, 4))]
    return (torch.stack(passes).mean(0).clamp(-1, 1).permute(0, 2, 3, 1) + 1) / 2


def drawings() -> dict[str, Drawing]:
    wide, cut_out = Picture("wide", 80, 50), Picture("cut-out", 64, 64, has_alpha=True)
    edit = Drawing(EDIT, pictures=[wide, cut_out], size=None)
    rows = {
        "text_to_image": Drawing(steps=4, is_recorded_whole=True),
        "tiles": Drawing(size=(96, 64), steps=1, is_tiled=True),
        "guided": Drawing(negative="", batch=2),
        # These prompts have as many tokens, and so share a pass.
        "one_pass": replace(edit, prompt="1", negative="2", size=(32, 64), batch=2),
        "edit": replace(edit, is_recorded_whole=True),
        "edit_without_a_cache": replace(edit, negative="blurry", cache="off"),
        "edit_without_a_vae": replace(edit, has_vae=False, size=(64, 32)),
        "folder": Drawing(EDIT, file=FOLDER, pictures=[wide], is_recorded_whole=True),
        "int8": replace(edit, file=f"{MANIFEST}-int8.safetensors"),
        "int8_lora": Drawing(file=f"{MANIFEST}-int8.safetensors", lora="comfy"),
        "gguf_lora": Drawing(file=f"{MANIFEST}.gguf", lora="diffusers"),
    }
    dialects = ("comfy", "diffusers", "diffsynth", "kohya", "lokr")
    return rows | {f"lora_{dialect}": Drawing(lora=dialect) for dialect in dialects}


def control_for(drawing: Drawing) -> Drawing:
    """It has no LoRA, or else another first picture, or else another prompt."""
    if drawing.lora:
        return replace(drawing, lora="")
    if drawing.pictures:
        first, *rest = drawing.pictures
        return replace(drawing, pictures=[replace(first, name="other"), *rest])
    return replace(drawing, prompt=OWL)


@torch.no_grad()
def main() -> None:
    parser = comfyui.argument_parser(__doc__, comfyui.LATER_VERSION)
    comfyui.activate(parser.parse_args().comfyui, version=comfyui.LATER_VERSION)
    qwen_image_21_models.save_manifests()
    recorder = Recorder()
    with tempfile.TemporaryDirectory() as folder:
        reference = Reference(Path(folder))
        rows = [(name, drawing, reference.draw) for name, drawing in drawings().items()]
        rows.append(("odd_side", Drawing(size=(48, 64), steps=1), reference.step_once))
        appended = Drawing(steps=1, appended=Picture("later", 32, 64, has_alpha=True))
        rows.append(("reference_latent", appended, reference.step_once))
        for name, drawing, run in rows:
            record_run(recorder, name, Graph(drawing), run(drawing), run(control_for(drawing))[0])
    recorder.save("nodes/qwen_image_21")


if __name__ == "__main__":
    main()
