"""Writes the manifests of SD 3, FLUX, HiDream and SVD.

Names and shapes in the original naming come from ComfyUI's classes, and all others from diffusers'
and transformers'.
"""

from dataclasses import replace
from typing import Any

import diffusers
import torch

import comfyui
import large_architectures as sizes
import large_loras
import llama_vocabulary
import manifest
from large_architectures import FULL, TINY, Size
from large_files import (
    File,
    Shapes,
    file_of,
    folder_files,
    gguf_file,
    gguf_name,
    scaled_file,
    shapes_of,
)
from manifest import Files
from stored_types import HALVES

DENOISER = "model.diffusion_model."
VOCABULARY = "tokenizers/llama3/tokenizer.json"
CONTINUOUS = diffusers.EulerDiscreteScheduler(
    prediction_type="v_prediction",
    timestep_type="continuous",
    timestep_spacing="leading",
    use_karras_sigmas=True,
    sigma_min=0.002,
    sigma_max=700.0,
)


def denoiser(family: str, config: dict[str, Any], prefix: str = "") -> Shapes:
    with torch.device("cpu"):
        return shapes_of(sizes.comfy_model(family, config, "meta").diffusion_model, prefix)


def tiny_denoiser(name: str, prefix: str = "") -> Shapes:
    return denoiser(*sizes.TINY_DENOISERS[name], prefix)


def encoders_inside(size: Size, letters: str) -> Shapes:
    shapes = shapes_of(sizes.t5(size), "text_encoders.t5xxl.transformer.")
    for letter in letters:
        shapes |= shapes_of(sizes.clip(size, letter), f"text_encoders.clip_{letter}.transformer.")
    return shapes


def open_clip_vision(size: Size) -> Shapes:
    """transformers' tensors under the names that ComfyUI converts from."""
    from comfy.clip_vision import convert_to_transformers

    prefix = "conditioner.embedders.0.open_clip.model.visual."
    theirs = shapes_of(sizes.vision(size))
    width = size.vision["hidden_size"]
    shapes = {
        "class_embedding": [width],
        "conv1.weight": theirs["vision_model.embeddings.patch_embedding.weight"],
        "positional_embedding": theirs["vision_model.embeddings.position_embedding.weight"],
        "proj": theirs["visual_projection.weight"][::-1],
    }
    layers = {"ln_pre": [width], "ln_post": [width]}
    for i in range(size.vision["num_hidden_layers"]):
        block, inner = f"transformer.resblocks.{i}.", size.vision["intermediate_size"]
        layers |= {block + "ln_1": [width], block + "ln_2": [width]}
        layers |= {block + "mlp.c_fc": [inner, width], block + "mlp.c_proj": [width, inner]}
        layers[block + "attn.out_proj"] = [width, width]
        shapes[block + "attn.in_proj_weight"] = [3 * width, width]
        shapes[block + "attn.in_proj_bias"] = [3 * width]
    for name, shape in layers.items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
    shapes = {prefix + name: shape for name, shape in shapes.items()}
    converted = convert_to_transformers({k: torch.empty(v) for k, v in shapes.items()}, prefix)
    if {name: list(tensor.shape) for name, tensor in converted.items()} != theirs:
        raise ValueError("ComfyUI does not convert these names to transformers'.")
    return shapes


def svd_checkpoint(size: Size) -> Shapes:
    shapes = denoiser("SVD_img2vid", sizes.svd_config(size), DENOISER)
    shapes |= shapes_of(sizes.comfy_vae(size, video=True), "first_stage_model.")
    return shapes | open_clip_vision(size)


def language_gguf(module: Any, architecture: str, dtypes: list[str], **metadata: str) -> File:
    shapes = {gguf_name(name, architecture): shape for name, shape in shapes_of(module).items()}
    return gguf_file(shapes, architecture, dtypes, **metadata)


def encoder_files(size: Size, stem: str, dtype: str) -> Files:
    is_tiny = size is TINY
    heads = {"clip_heads": 2} if is_tiny else {}
    files = {}
    for letter in "lg":
        plain = shapes_of(sizes.clip(size, letter, projected=letter == "g"))
        files[f"clip_{letter}"] = file_of(plain, dtype, **heads)
        long = shapes_of(sizes.clip(size, letter, long=True))
        files[f"clip_{letter}_hidream"] = file_of(long, dtype, **heads)
    files["t5xxl"] = file_of(shapes_of(sizes.t5(size)), dtype)
    head = {"head_dim": 16} if is_tiny else {}
    files["llama"] = file_of(shapes_of(sizes.llama(size).model, "model."), dtype, **head)
    result = {f"text_encoders/{stem}{name}.safetensors": file for name, file in files.items()}
    result[f"vae/{stem}ae.safetensors"] = file_of(shapes_of(sizes.comfy_vae(size)))
    return result | {VOCABULARY: {"json": llama_vocabulary.tiny()}}


def folders(size: Size, stem: str, dtype: str) -> dict[str, Files]:
    def flow(**settings: Any) -> Any:
        with torch.device("cpu"):
            return diffusers.FlowMatchEulerDiscreteScheduler(**settings)

    own_attention = (0,) if size is TINY else ()
    parts: dict[str, tuple[str, Any, dict[str, Any]]] = {
        "sd35": (
            "StableDiffusion3Pipeline",
            flow(shift=3.0),
            {
                "transformer": diffusers.SD3Transformer2DModel(
                    qk_norm="rms_norm",
                    dual_attention_layers=own_attention,
                    **sizes.diffusers_sd3_config(size),
                ),
                "text_encoder": sizes.clip(size, "l"),
                "text_encoder_2": sizes.clip(size, "g"),
                "text_encoder_3": sizes.t5(size),
                "vae": sizes.diffusers_vae(size, "sd3"),
            },
        ),
        "flux": (
            "FluxPipeline",
            flow(shift=3.0, use_dynamic_shifting=True),
            {
                "transformer": diffusers.FluxTransformer2DModel(
                    **sizes.diffusers_flux_config(size)
                ),
                "text_encoder": sizes.clip(size, "l", projected=False),
                "text_encoder_2": sizes.t5(size),
                "vae": sizes.diffusers_vae(size, "flux"),
            },
        ),
        "hidream": (
            "HiDreamImagePipeline",
            flow(shift=6.0),
            {
                "transformer": diffusers.HiDreamImageTransformer2DModel(
                    **sizes.hidream_config(size)
                ),
                "text_encoder": sizes.clip(size, "l", long=True),
                "text_encoder_2": sizes.clip(size, "g", long=True),
                "text_encoder_3": sizes.t5(size),
                "text_encoder_4": sizes.llama(size),
                "vae": sizes.diffusers_vae(size, "flux"),
            },
        ),
        "svd": (
            "StableVideoDiffusionPipeline",
            CONTINUOUS,
            {
                "unet": sizes.diffusers_svd(size),
                "image_encoder": sizes.vision(size),
                "vae": sizes.diffusers_vae(size, "svd"),
            },
        ),
    }
    result = {}
    for family, (pipeline, scheduler, modules) in parts.items():
        name = f"{stem}{family}-diffusers"
        result[name] = folder_files(name, pipeline, scheduler, dtype, **modules)
    vocabulary = f"diffusers/{stem}hidream-diffusers/tokenizer_4/tokenizer.json"
    result[f"{stem}hidream-diffusers"][vocabulary] = {"json": llama_vocabulary.tiny()}
    return result


def controls(size: Size, stem: str) -> Files:
    import comfy.ops
    from comfy.cldm.dit_embedder import ControlNetEmbedder
    from comfy.ldm.flux.controlnet import ControlNetFlux
    from comfy.ldm.flux.redux import ReduxImageEncoder
    from comfy.utils import MMDIT_MAP_BASIC

    is_tiny = size is TINY
    operations = comfy.ops.disable_weight_init
    few = replace(size, flux=(*size.flux[:2], 2, 1))
    xlabs = sizes.flux_config(replace(size, flux=(*size.flux[:2], 2, 0)))
    medium = sizes.diffusers_sd3_config(size if is_tiny else sizes.SD3_MEDIUM)
    files = {
        "flux-union": shapes_of(
            diffusers.FluxControlNetModel(num_mode=3, **sizes.diffusers_flux_config(few))
        ),
        "flux-xlabs": shapes_of(ControlNetFlux(operations=operations, **xlabs)),
        "sd3-instantx": shapes_of(diffusers.SD3ControlNetModel(**medium | {"num_layers": 1})),
    }
    theirs = {entry[0]: entry[1] for entry in MMDIT_MAP_BASIC}
    for name, is_parallel in (("sd35-canny", False), ("sd35-depth", True)):
        module = ControlNetEmbedder(
            None, 2, 16, 64, size.sd3_depth, size.pool, 2, size.sd3_depth, is_parallel, None, None,
            operations=operations,
        )  # fmt: skip
        own = {k: v for k, v in shapes_of(module).items() if not k.startswith("orig_y_embedder")}
        files[name] = {theirs.get(key, key): shape for key, shape in own.items()}
    result = {f"controlnet/{stem}{k}.safetensors": file_of(v, "F16") for k, v in files.items()}
    for name, kind in (("sd35-canny", 1.0), ("sd35-depth", 2.0)):
        rows = result[f"controlnet/{stem}{name}.safetensors"]["tensors"]
        rows["control_type"] = ["F32", [1], 0.0, kind]

    redux = shapes_of(ReduxImageEncoder(size.siglip["hidden_size"], size.text))
    result[f"style_models/{stem}redux.safetensors"] = file_of(redux, "BF16")
    heads = {"clip_heads": 2} if is_tiny else {}
    siglip = file_of(shapes_of(sizes.siglip(size)), "F16", **heads)
    return result | {f"clip_vision/{stem}siglip.safetensors": siglip}


def tiny_manifests() -> dict[str, Files]:
    def alone(name: str, dtype: str = "F32", **settings: int) -> Files:
        file = file_of(tiny_denoiser(name), dtype, **settings)
        return {f"diffusion_models/{name}.safetensors": file}

    def whole(name: str, letters: str, vae: str, dtype: str) -> Files:
        shapes = tiny_denoiser(name, DENOISER) | encoders_inside(TINY, letters)
        shapes |= shapes_of(sizes.comfy_vae(TINY), vae)
        return {f"checkpoints/{name}.safetensors": file_of(shapes, dtype, clip_heads=2)}

    flux = tiny_denoiser("tiny-flux")
    t5 = sizes.t5(TINY)
    compact = {
        "diffusion_models/tiny-flux-scaled.safetensors": scaled_file(flux),
        "diffusion_models/tiny-flux.gguf": gguf_file(flux, "flux", [*HALVES, "BF16", "F16"]),
        "text_encoders/tiny-t5xxl-scaled.safetensors": scaled_file(
            shapes_of(t5), "F8_E5M2", "weight_scale"
        ),
        "text_encoders/tiny-t5xxl.gguf": language_gguf(t5, "t5encoder", ["Q8_0", "Q5_0"]),
        "text_encoders/tiny-llama.gguf": language_gguf(
            sizes.llama(TINY), "llama", ["Q8_0", "Q4_0"], **{"llama.attention.head_count": "6"}
        ),
    }
    svd = file_of(svd_checkpoint(TINY), num_attention_heads=2, hidden_act="gelu")
    return {
        "tiny-encoders": encoder_files(TINY, "tiny-", "F16"),
        "tiny-sd3": whole("tiny-sd3", "lg", "first_stage_model.", "F16") | alone("tiny-sd35"),
        "tiny-flux": alone("tiny-flux", "BF16")
        | alone("tiny-flux-fill")
        | alone("tiny-flux-canny")
        | whole("tiny-flux-schnell", "l", "vae.", "F8_E4M3"),
        "tiny-compact": compact,
        "tiny-hidream": alone("tiny-hidream", "BF16", attention_head_dim=16),
        "tiny-svd": {"checkpoints/tiny-svd.safetensors": svd},
        "tiny-large-controls": controls(TINY, "tiny-"),
    } | folders(TINY, "tiny-", "F16")


def full_manifests() -> dict[str, Files]:
    def sd3(name: str, config: dict[str, Any], more: Shapes) -> Files:
        shapes = denoiser("SD3", config, DENOISER) | more
        shapes |= shapes_of(sizes.comfy_vae(FULL), "first_stage_model.")
        return {f"checkpoints/{name}.safetensors": file_of(shapes, "F16")}

    dev = denoiser("Flux", sizes.flux_config(FULL))
    schnell = denoiser("FluxSchnell", sizes.flux_config(FULL, guided=False), DENOISER)
    schnell |= encoders_inside(FULL, "l") | shapes_of(sizes.comfy_vae(FULL), "vae.")
    fill = denoiser("FluxInpaint", sizes.flux_config(FULL, inputs=96))
    hidream = denoiser("HiDream", sizes.hidream_config(FULL))
    medium = sizes.sd3_config(sizes.SD3_MEDIUM, norms=False)
    return {
        "encoders": encoder_files(FULL, "", "F16"),
        "encoders-gguf": {
            "text_encoders/t5xxl.gguf": language_gguf(sizes.t5(FULL), "t5encoder", ["Q5_K"]),
            "text_encoders/llama.gguf": language_gguf(sizes.llama(FULL), "llama", ["Q6_K"]),
        },
        "sd3-medium": sd3("sd3-medium", medium, encoders_inside(FULL, "lg")),
        "sd35-medium": sd3(
            "sd35-medium", sizes.sd3_config(sizes.SD35_MEDIUM, own_attention=13), {}
        ),
        "sd35-large": sd3("sd35-large", sizes.sd3_config(FULL), {}),
        "flux-dev": {"diffusion_models/flux-dev.safetensors": file_of(dev, "BF16")},
        "flux-dev-gguf": {"diffusion_models/flux-dev.gguf": gguf_file(dev, "flux", ["Q4_K"])},
        "flux-fill": {"diffusion_models/flux-fill.safetensors": scaled_file(fill)},
        "flux-schnell": {"checkpoints/flux-schnell.safetensors": file_of(schnell, "F8_E4M3")},
        "hidream": {"diffusion_models/hidream.safetensors": file_of(hidream, "BF16")},
        "svd-xt": {"checkpoints/svd-xt.safetensors": file_of(svd_checkpoint(FULL), "F16")},
        "large-controls": controls(FULL, ""),
    } | folders(FULL, "", "BF16")


def main() -> None:
    comfyui.activate(comfyui.argument_parser(__doc__).parse_args().comfyui)
    import comfy.supported_models  # noqa: F401  It makes tensors as it is imported.

    with torch.device("meta"):
        for name, files in (tiny_manifests() | full_manifests()).items():
            manifest.save(name, files)
    manifest.save("tiny-large-loras", large_loras.files())


if __name__ == "__main__":
    main()
