"""FLUX.2's sizes, its networks and autoencoder in each reference, and its files' manifests."""

import re
from dataclasses import dataclass, replace
from typing import Any

import diffusers
import torch

import language_encoders
import large_loras
import manifest
from comfy_models import State
from large_files import Shapes, file_of, folder_files, gguf_file, shapes_of
from manifest import Files
from quantised_files import quantised

VAE_MANIFEST, VAE = "tiny-flux2-vae", "tiny-flux2-vae.safetensors"
SMALL_DECODER = "tiny-flux2-small-decoder.safetensors"
FOLDER = "tiny-flux2-diffusers"


@dataclass(frozen=True)
class Size:
    heads: int
    head_width: int
    doubles: int
    singles: int
    text: int
    is_guided: bool


TINY_DEV = Size(2, 32, 2, 2, 3 * 64, is_guided=True)
TINY_KLEIN = replace(TINY_DEV, is_guided=False)
DEV = Size(48, 128, 8, 48, 15360, is_guided=True)
KLEIN_4B = Size(24, 128, 5, 20, 7680, is_guided=False)
KLEIN_9B = Size(32, 128, 8, 24, 12288, is_guided=False)


def comfy_denoiser(size: Size, device: str = "cpu") -> Any:
    from comfy.supported_models import Flux2

    config = {
        "image_model": "flux2",
        "in_channels": 128,
        "out_channels": 128,
        "patch_size": 1,
        "vec_in_dim": None,
        "context_in_dim": size.text,
        "hidden_size": size.heads * size.head_width,
        "mlp_ratio": 3.0,
        "num_heads": size.heads,
        "depth": size.doubles,
        "depth_single_blocks": size.singles,
        "axes_dim": [size.head_width // 4] * 4,
        "theta": 2000,
        "qkv_bias": False,
        "ops_bias": False,
        "guidance_embed": size.is_guided,
        "txt_ids_dims": [3],
        "global_modulation": True,
        "mlp_silu_act": True,
        "default_ref_method": "index",
        "ref_index_scale": 10.0,
    }
    known = Flux2(config)
    known.set_inference_dtype(torch.float32, None)
    with torch.device("cpu"):
        return known.get_model({}, device=torch.device(device))


def diffusers_denoiser(size: Size, **settings: Any) -> Any:
    return diffusers.Flux2Transformer2DModel(
        num_layers=size.doubles,
        num_single_layers=size.singles,
        attention_head_dim=size.head_width,
        num_attention_heads=size.heads,
        joint_attention_dim=size.text,
        axes_dims_rope=[size.head_width // 4] * 4,
        guidance_embeds=size.is_guided,
        **settings,
    )


def denoiser_shapes(size: Size) -> Shapes:
    """The published files call a norm's weight its scale."""
    own = shapes_of(comfy_denoiser(size, "meta").diffusion_model)
    return {name.replace("_norm.weight", "_norm.scale"): shape for name, shape in own.items()}


def diffusers_vae(*, tiny: bool) -> Any:
    sizes = {"block_out_channels": (32, 32, 32, 32), "layers_per_block": 1} if tiny else {}
    return diffusers.AutoencoderKLFlux2(**sizes)


def comfy_vae_network(encoder: int, decoder: int, *, tiny: bool) -> Any:
    """With these widths at the picture's end."""
    from comfy.ldm.models.autoencoder import AutoencoderKL

    config = {"double_z": True, "z_channels": 32, "resolution": 256, "in_channels": 3, "out_ch": 3}
    levels = {"ch_mult": [1] * 4 if tiny else [1, 2, 4, 4], "num_res_blocks": 1 if tiny else 2}
    shared = config | levels | {"attn_resolutions": [], "batch_norm_latent": True}
    return AutoencoderKL(
        embed_dim=32, ddconfig=shared | {"ch": encoder}, decoder_ddconfig=shared | {"ch": decoder}
    )


def comfy_vae(state: State) -> Any:
    """ComfyUI takes the encoder to be full size, so the network is put in afterwards."""
    import comfy.sd
    from comfy.diffusers_convert import convert_vae_state_dict
    from comfy.model_patcher import ModelPatcher

    if "decoder.conv_norm_out.weight" in state:
        state = convert_vae_state_dict(state)
    state = {re.sub(r"^..coder\.(?=.*quant_conv)", "", name): state[name] for name in state}
    widths = (len(state[f"{name}.bias"]) for name in ("encoder.conv_in", "decoder.norm_out"))
    vae = comfy.sd.VAE(sd={})
    vae.first_stage_model = comfy_vae_network(*widths, tiny=True).eval()
    vae.first_stage_model.load_state_dict(state)
    vae.latent_channels, vae.downscale_ratio, vae.upscale_ratio = 128, 16, 16
    vae.device = vae.output_device = torch.device("cpu")
    vae.vae_dtype = torch.float32
    vae.patcher = ModelPatcher(vae.first_stage_model, vae.device, vae.device)
    return vae


def small_decoder_shapes(encoder: int, decoder: int, *, tiny: bool) -> Shapes:
    """In the makers' names, which have the two 1x1 convolutions inside the halves."""
    halves = {"quant_conv": "encoder.", "post_quant_conv": "decoder."}
    own = shapes_of(comfy_vae_network(encoder, decoder, tiny=tiny))
    return {halves.get(name.split(".")[0], "") + name: shape for name, shape in own.items()}


def vae_file(shapes: Shapes) -> dict[str, Any]:
    """Its latents are standardised already, so its first layer needs no damping."""
    file = file_of(shapes)
    name = next(name for name in shapes if name.endswith("post_quant_conv.weight"))
    file["tensors"][name][2] *= 5
    return file


def lora_files(size: Size) -> Files:
    """In each trainer's names."""
    fused = large_loras.linear_layers(denoiser_shapes(size))
    split = large_loras.linear_layers(shapes_of(diffusers_denoiser(replace(size, is_guided=False))))
    in_blocks = {name: shape for name, shape in fused.items() if "_blocks." in name}
    shapes = {
        "comfy": large_loras.peft(fused, "diffusion_model."),
        "diffusers": large_loras.peft(split, "transformer."),
        "kohya": large_loras.kohya(in_blocks, "lora_unet_"),
        "lokr": large_loras.lokr({f"diffusion_model.{k}": v for k, v in in_blocks.items()}),
    }
    files = {f"loras/flux2-{k}.safetensors": file_of(own, "F16") for k, own in shapes.items()}
    return large_loras.weakened(files)


def sharpened(files: Files) -> Files:
    """Flat attention would average a few reference tokens away among the prompt's hundreds."""
    for file in files.values():
        for name, row in file.get("tensors", {}).items():
            if re.search(r"_norm\.scale$|\.norm_(added_)?[qk]\.weight$", name):
                row[2:] = [0.25, 1.5]
    return files


def mixed_fp8(size: Size) -> dict[str, Any]:
    """As Comfy-Org's dev: the double blocks' attention stays in bf16."""
    return quantised(file_of(denoiser_shapes(size), "BF16"), "fp8", only=r"_mlp\.|\.linear[12]\.")


def scaled_fp8(size: Size) -> dict[str, Any]:
    """As the makers' klein."""
    whole = file_of(denoiser_shapes(size), "BF16")
    return quantised(whole, "fp8", only=r"_blocks\.", in_metadata=True)


def _tiny_files() -> Files:
    klein = denoiser_shapes(TINY_KLEIN)
    files = {
        "tiny-flux2-dev.safetensors": file_of(denoiser_shapes(TINY_DEV), "BF16"),
        "tiny-flux2-dev-fp8.safetensors": mixed_fp8(TINY_DEV),
        "tiny-flux2-klein.safetensors": file_of(klein, "BF16"),
        "tiny-flux2-klein-fp8.safetensors": scaled_fp8(TINY_KLEIN),
        "tiny-flux2-klein.gguf": gguf_file(klein, "flux", ["Q8_0", "Q4_K", "Q5_1", "Q6_K", "BF16"]),
    }
    return {f"diffusion_models/{name}": file for name, file in files.items()} | lora_files(TINY_DEV)


def folder_of(name: str, pipeline: str, scheduler: Any, transformer: Any, encoder: str) -> Files:
    """A tiny diffusers folder, with one of language_encoders.TINY."""
    text = language_encoders.TINY[encoder]
    files = folder_files(
        name, pipeline, scheduler, "BF16", transformer=transformer,
        text_encoder=language_encoders.module(text), vae=diffusers_vae(tiny=True),
    )  # fmt: skip
    words = files[f"diffusers/{name}/text_encoder/model.safetensors"]
    del words["tensors"]["lm_head.weight"]
    language_encoders.tamed(words, text)
    vae = f"diffusers/{name}/vae/diffusion_pytorch_model.safetensors"
    files[vae] = vae_file(shapes_of(diffusers_vae(tiny=True)))
    vocabulary = {"json": language_encoders.qwen_vocabulary()}
    return sharpened(files) | {f"diffusers/{name}/tokenizer/tokenizer.json": vocabulary}


def save_manifests() -> None:
    import comfy.supported_models  # noqa: F401  It makes tensors as it is imported.

    scheduler = diffusers.FlowMatchEulerDiscreteScheduler(shift=3.0, use_dynamic_shifting=True)
    with torch.device("meta"):
        # It is not the default, so that the folder's config must be read.
        unusual = diffusers_denoiser(TINY_KLEIN, rope_theta=100)
        manifests = {
            "tiny-flux2": sharpened(_tiny_files()),
            VAE_MANIFEST: {
                f"vae/{VAE}": vae_file(shapes_of(diffusers_vae(tiny=True))),
                f"vae/{SMALL_DECODER}": vae_file(small_decoder_shapes(64, 32, tiny=True)),
            },
            FOLDER: folder_of(FOLDER, "Flux2KleinPipeline", scheduler, unusual, "tiny-qwen3-36"),
        }
        full = {
            "diffusion_models/flux2-dev-fp8": mixed_fp8(DEV),
            "diffusion_models/flux2-klein-4b": file_of(denoiser_shapes(KLEIN_4B), "BF16"),
            "diffusion_models/flux2-klein-9b-fp8": scaled_fp8(KLEIN_9B),
            "vae/flux2-vae": vae_file(shapes_of(diffusers_vae(tiny=False))),
            "vae/flux2-small-decoder": vae_file(small_decoder_shapes(128, 96, tiny=False)),
        }
    manifests |= {path.split("/")[1]: {f"{path}.safetensors": file} for path, file in full.items()}
    for name, files in manifests.items():
        manifest.save(name, files)
