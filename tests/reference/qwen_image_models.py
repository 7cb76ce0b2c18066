"""Qwen-Image's sizes, its networks and controls in each reference, and their files' manifests."""

from dataclasses import dataclass, replace
from typing import Any

import diffusers
import torch

import causal_vae
import language_encoders
import large_architectures
import large_loras
import manifest
from large_files import Shapes, file_of, folder_files, gguf_file, shapes_of
from manifest import Files
from quantised_files import quantised

MANIFEST, CONTROLS = "tiny-qwen-image", "tiny-qwen-image-controls"
FOLDER = "tiny-qwen-image-diffusers"
CLEAN_MARKER = "__index_timestep_zero__"
LAYERED_TABLE = "time_text_embed.addition_t_embedding.weight"
IN_BLOCKS = r"transformer_blocks\."


@dataclass(frozen=True)
class Size:
    heads: int
    axes: tuple[int, int, int]  # They add up to a head's width.
    layers: int
    text_width: int
    control_layers: int

    @property
    def width(self) -> int:
        return self.heads * sum(self.axes)


TINY = Size(2, (4, 14, 14), 4, 64, 2)
FULL = Size(24, (16, 56, 56), 60, 3584, 5)
# Full width, and few enough blocks for two cores.
SHALLOW = replace(FULL, layers=1)


def _settings(size: Size, layers: int) -> dict[str, Any]:
    """Both references name them alike."""
    return {
        "num_layers": layers,
        "attention_head_dim": sum(size.axes),
        "num_attention_heads": size.heads,
        "joint_attention_dim": size.text_width,
        "axes_dims_rope": size.axes,
    }


def comfy_denoiser(size: Size, version: str = "", device: str = "cpu") -> Any:
    """`version` is 2511, layered, or else any of the others."""
    config = _settings(size, size.layers)
    if version == "2511":
        config["default_ref_method"] = "index_timestep_zero"
    if version == "layered":
        config |= {"default_ref_method": "negative_index", "use_additional_t_cond": True}
    return large_architectures.comfy_model("QwenImage", config, device)


def comfy_instantx(size: Size, *, inpaints: bool) -> Any:
    import comfy.ops
    from comfy.ldm.qwen_image.controlnet import QwenImageControlNetModel

    network = QwenImageControlNetModel(
        4 * inpaints, torch.float32, operations=comfy.ops.disable_weight_init,
        **_settings(size, size.control_layers),
    )  # fmt: skip
    network.main_model_double = size.layers
    return network


def comfy_fun(size: Size) -> Any:
    import comfy.ops
    from comfy.ldm.qwen_image.controlnet import QwenImageFunControlNetModel

    places = range(0, size.layers, size.layers // size.control_layers)
    return QwenImageFunControlNetModel(
        132, size.width, size.heads, sum(size.axes), size.control_layers, size.layers, places,
        torch.float32, operations=comfy.ops.disable_weight_init,
    )  # fmt: skip


def comfy_blockwise(size: Size, *, inpaints: bool) -> Any:
    import comfy.ops
    from comfy_extras.nodes_model_patch import QwenImageBlockWiseControlNet

    return QwenImageBlockWiseControlNet(
        size.layers, 64, 4 * inpaints, size.width, operations=comfy.ops.disable_weight_init
    )


def diffusers_denoiser(size: Size, **settings: Any) -> Any:
    return diffusers.QwenImageTransformer2DModel(**_settings(size, size.layers) | settings)


def diffusers_instantx(size: Size) -> Any:
    return diffusers.QwenImageControlNetModel(**_settings(size, size.control_layers))


def denoiser_shapes(size: Size, version: str = "", prefix: str = "") -> Shapes:
    with torch.device("cpu"):
        return shapes_of(comfy_denoiser(size, version, "meta").diffusion_model, prefix)


def denoiser_file(size: Size, version: str = "", dtype: str = "BF16") -> dict[str, Any]:
    file = file_of(denoiser_shapes(size, version), dtype)
    if version == "2511":
        file["tensors"][CLEAN_MARKER][0] = "F32"
    return file


def lora_files(size: Size) -> Files:
    """In each trainer's names."""
    every = large_loras.linear_layers(denoiser_shapes(size))
    blocks = {name: shape for name, shape in every.items() if name.startswith("transformer_")}
    last = {name: shape for name, shape in blocks.items() if f".{size.layers - 1}." in name}
    alphas: Shapes = {f"{name}.alpha": [] for name in last}
    shapes = {
        "lightning": large_loras.pairs(last, "lora_down.weight", "lora_up.weight") | alphas,
        "ai-toolkit": large_loras.peft(last, "diffusion_model."),
        "diffusers": large_loras.peft(every, "transformer."),
        "diffsynth": large_loras.pairs(last, "lora_A.default.weight", "lora_B.default.weight"),
        "musubi": large_loras.kohya(last, "lora_unet_"),
        "simpletuner": large_loras.lokr(
            {"lycoris_" + name.replace(".", "_"): shape for name, shape in last.items()}
        ),
    }
    files = {f"loras/qwen-image-{k}.safetensors": file_of(own, "F16") for k, own in shapes.items()}
    for file in files.values():
        for name, row in file["tensors"].items():
            if name.endswith(".alpha"):
                row[2:] = [0.5, 3.0]
    return large_loras.weakened(files)


def _lightning_file() -> dict[str, Any]:
    """At full size: rank 64, on all of the blocks' layers but their modulations."""
    shapes: Shapes = {}
    for name, (rows, columns) in large_loras.linear_layers(denoiser_shapes(FULL)).items():
        if name.startswith("transformer_") and "_mod" not in name:
            shapes |= {f"{name}.lora_down.weight": [64, columns], f"{name}.alpha": []}
            shapes[f"{name}.lora_up.weight"] = [rows, 64]
    return file_of(shapes, "BF16")


def control_files(size: Size, stem: str) -> Files:
    networks = {
        "controlnet/{}-union": comfy_instantx(size, inpaints=False),
        "controlnet/{}-inpainting": comfy_instantx(size, inpaints=True),
        "controlnet/{}-fun": comfy_fun(size),
        "model_patches/{}-canny": comfy_blockwise(size, inpaints=False),
        "model_patches/{}-inpaint": comfy_blockwise(size, inpaints=True),
    }
    return {
        f"{path.format(stem)}.safetensors": file_of(shapes_of(network), "BF16")
        for path, network in networks.items()
    }


def _tiny_files() -> Files:
    encoder = language_encoders.shapes(language_encoders.TINY["tiny-qwen25-vl"])
    whole = denoiser_shapes(TINY, prefix="model.diffusion_model.") | causal_vae.shapes(
        prefix="vae."
    )
    whole |= {f"text_encoders.qwen25_7b.transformer.{k}": shape for k, shape in encoder.items()}
    checkpoint = causal_vae.balanced(file_of(whole, "F16", head_dim=32, num_heads=2))
    stem = "diffusion_models/tiny-qwen-image"
    return {
        f"{stem}.safetensors": denoiser_file(TINY),
        f"{stem}-fp8.safetensors": denoiser_file(TINY, dtype="F8_E4M3"),
        f"{stem}-2511-int8.safetensors": quantised(
            denoiser_file(TINY, "2511"), "int8_convrot", only=IN_BLOCKS
        ),
        f"{stem}-2511-fp8.safetensors": quantised(denoiser_file(TINY, "2511"), "fp8", only="_mlp"),
        f"{stem}-layered.safetensors": denoiser_file(TINY, "layered"),
        f"{stem}.gguf": gguf_file(denoiser_shapes(TINY), "qwen_image", ["Q8_0", "Q4_K", "Q5_1"]),
        "checkpoints/tiny-qwen-image-whole.safetensors": checkpoint,
    } | lora_files(TINY)


def _tiny_folder() -> Files:
    with torch.device("cpu"):
        scheduler = diffusers.FlowMatchEulerDiscreteScheduler(shift=5.0)
    # Neither is the default, so that the folder's config must be read.
    denoiser = diffusers_denoiser(TINY, axes_dims_rope=(8, 12, 12), zero_cond_t=True)
    files = folder_files(
        FOLDER, "QwenImagePipeline", scheduler, "BF16", transformer=denoiser,
        text_encoder=language_encoders.module(language_encoders.TINY["tiny-qwen25-vl"]),
        vae=causal_vae.diffusers_vae(),
    )  # fmt: skip
    causal_vae.balanced(files[f"diffusers/{FOLDER}/vae/diffusion_pytorch_model.safetensors"])
    vocabulary = {"json": language_encoders.qwen_vocabulary()}
    return files | {f"diffusers/{FOLDER}/tokenizer/tokenizer.json": vocabulary}


def save_manifests() -> None:
    # They make tensors as they are imported.
    import comfy.supported_models  # noqa: F401
    import comfy_extras.nodes_model_patch  # noqa: F401

    with torch.device("meta"):
        edit = quantised(denoiser_file(FULL, "2511"), "int8_convrot", only=IN_BLOCKS)
        controls = control_files(FULL, "qwen-image")
        manifests = {
            MANIFEST: _tiny_files(),
            CONTROLS: control_files(TINY, "tiny-qwen-image"),
            FOLDER: _tiny_folder(),
            "qwen-image": {
                "diffusion_models/qwen-image.safetensors": denoiser_file(FULL, dtype="F8_E4M3")
            },
            "qwen-image-edit-int8": {"diffusion_models/qwen-image-edit-int8.safetensors": edit},
            "qwen-image-lightning": {"loras/qwen-image-lightning.safetensors": _lightning_file()},
            "qwen-image-controls": {k: v for k, v in controls.items() if "inpaint" not in k},
        }
    for name, files in manifests.items():
        manifest.save(name, files)
