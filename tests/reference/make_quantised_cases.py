"""Writes the manifests of Z-Image's quantised files, and golden/nodes/quantised.*"""

import tempfile
from pathlib import Path
from typing import Any

import torch
from torch.nn import functional

import comfyui
import make_z_image_cases as z_image
import manifest
import node_cases
from manifest import Files
from node_cases import Case, NodeFunction
from quantised_files import File, quantised

MANIFEST = "tiny-quantised"
BLOCKS = r"^(layers|\w+_refiner)\.\d+\.(attention|feed_forward|adaLN)"
# The forms that ComfyUI 0.29 loads.
COMFY_FORMS = ["int8_convrot", "mxfp8", "nvfp4", "fp8"]
OTHER_FORMS = ["w4a8", "nf4_nested", "mixed"]
MIXED = {"int8": "qkv", "int8_rowwise": "out", "w6a8": "w1", "w4a4": "w2", "fp4": "w3", "nf4": ""}


def in_form(file: File, form: str) -> File:
    if form != "mixed":
        return quantised(file, form, only=BLOCKS, in_metadata=form in ("mxfp8", "fp8"))
    for each, layer in MIXED.items():
        file = quantised(file, each, only=rf"{layer}\.weight")
    return file


def save_manifests() -> None:
    def file(name: str, path: str) -> File:
        return manifest.load(name)[f"{path}.safetensors"]

    denoiser = file("tiny-z-image", "diffusion_models/tiny-z-image")
    encoder = file("tiny-language", "text_encoders/tiny-qwen3")
    control = file("tiny-large-controls", "controlnet/tiny-flux-xlabs")
    files: Files = {
        f"diffusion_models/tiny-z-image-{form}": in_form(denoiser, form)
        for form in COMFY_FORMS + OTHER_FORMS
    }
    files["text_encoders/tiny-qwen3-w4a8"] = quantised(encoder, "w4a8", tables="int8_convrot")
    files["controlnet/tiny-flux-xlabs-int8"] = quantised(control, "int8_convrot")
    manifest.save(MANIFEST, {f"{path}.safetensors": each for path, each in files.items()})
    full = in_form(file("z-image", "diffusion_models/z-image"), "int8_convrot")
    manifest.save("z-image-int8", {"diffusion_models/z-image-int8.safetensors": full})


def with_comfys_layers(path: Path, model: Any) -> None:
    """Has ComfyUI's own layers read the file. They expand their weights for each product."""
    import comfy.ops
    import comfy.utils

    state, metadata = comfy.utils.load_torch_file(str(path), return_metadata=True)
    state, _ = comfy.utils.convert_old_quants(state, metadata=metadata)
    operations = comfy.ops.mixed_precision_ops({}, torch.float32, full_precision_mm=True)
    for key in [key for key in state if key.endswith(".comfy_quant")]:
        name = key.removesuffix(".comfy_quant")
        plain = model.get_submodule(name)
        layer = operations.Linear(plain.in_features, plain.out_features, plain.bias is not None)
        own = {k.removeprefix(f"{name}."): v for k, v in state.items() if k.startswith(f"{name}.")}
        layer.load_state_dict(own)
        # In fp32, 0.29 would round an int8 layer's inputs to int8 even so. That is 1% of a latent.
        layer._forward = lambda x, weight, bias: functional.linear(x, weight.dequantize(), bias)
        model.set_submodule(name, layer)


def stand_ins(models: Path, *, expanded: bool) -> dict[str, NodeFunction]:
    loaders = z_image.stand_ins(models)

    def denoiser(unet_name: str, **_: str) -> Any:
        (patcher,) = loaders["UNETLoader"](unet_name)
        if not expanded and any(f"-{form}." in unet_name for form in COMFY_FORMS):
            with_comfys_layers(
                models / "diffusion_models" / unet_name, patcher.model.diffusion_model
            )
        return (patcher,)

    return loaders | {"UNETLoader": denoiser}


def case(form: str, lora: str = "", encoder: str = "tiny-qwen3") -> Case:
    g = z_image.Graph(lora=lora)
    g.manifests.append(MANIFEST)
    for entry in g.prompt.values():
        inputs = entry["inputs"]
        if "unet_name" in inputs:
            inputs["unet_name"] = f"tiny-z-image-{form}.safetensors"
        if "clip_name" in inputs:
            inputs["clip_name"] = f"{encoder}.safetensors"
    g.sample(g.text(z_image.FOX), steps=2, latent=g.empty(48, 32))
    return g.done()


@torch.no_grad()
def main() -> None:
    parser = comfyui.argument_parser(__doc__, comfyui.LATER_VERSION)
    comfyui.activate(parser.parse_args().comfyui, version=comfyui.LATER_VERSION)
    save_manifests()
    forms = COMFY_FORMS + OTHER_FORMS
    plain = {form: case(form) for form in forms}
    plain["encoder"] = case("int8_convrot", encoder="tiny-qwen3-w4a8")
    # ComfyUI quantises a weight again once it has added a LoRA, so it is given expanded ones.
    # These LoRAs take queries, keys and values as one layer and as three; LoKr is no side path.
    dialects = ["ai-toolkit", "kohya", "diffusers", "comfy", "ai-toolkit", "diffusers", "lokr"]
    adapted = {form: case(form, lora) for form, lora in zip(forms, dialects, strict=True)}
    with tempfile.TemporaryDirectory() as folder:
        for name, cases in (("quantised", plain), ("quantised_loras", adapted)):
            loaders = stand_ins(Path(folder), expanded=cases is adapted)
            node_cases.record(name, cases, node_cases.Runner(Path(folder), z_image.EXTRAS, loaders))


if __name__ == "__main__":
    main()
