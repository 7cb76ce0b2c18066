"""Writes golden/nodes/coder.* and its manifests: lone VAEs, tiles, TAESD and upscalers."""

import re
from pathlib import Path
from typing import Any

from safetensors.torch import load_file

import architectures
import manifest
import node_cases
from case_builder import Builder
from node_cases import Case, NodeFunction, image, latent
from weight_policy import scale_and_offset

UPSCALERS: dict[str, dict[str, Any]] = {
    "old-4x": {"scale": 4, "num_blocks": 2},
    "old-1x": {"scale": 1},
    "plus-8x": {"scale": 8, "plus": True},
    "bsrgan-2x": {"scale": 2},
    "real-4x": {"scale": 4, "num_blocks": 2},
    "real-2x": {"scale": 4, "in_nc": 12, "shuffle_factor": 2},
    "real-1x": {"scale": 4, "in_nc": 48, "shuffle_factor": 4},
}
COMPACTS = {"compact-2x": 2, "compact-3x": 3}
NEW_NAMES = {
    "bsrgan": ("RRDB_trunk", "RDB", "trunk_conv", "upconv", "HRconv"),
    "real": ("body", "rdb", "conv_body", "conv_up", "conv_hr"),
}


def seeded_file(state: dict[str, Any], last_layer: tuple[float, float]) -> dict[str, Any]:
    """`last_layer` is its gain and its bias, which keep pixels clear of the clamp."""
    tensors: dict[str, list[Any]] = {
        name: ["F32", list(tensor.shape), *scale_and_offset(name, tensor.shape)]
        for name, tensor in state.items()
    }
    *_, weight, bias = tensors.values()
    weight[2] = round(weight[2] * last_layer[0], 5)
    bias[3] = last_layer[1]
    return {"metadata": {}, "tensors": tensors}


def renamed(state: dict[str, Any], naming: str) -> dict[str, Any]:
    blocks, dense, after, doubler, full = NEW_NAMES[naming]
    layers = dict.fromkeys(key.rpartition(".")[0] for key in state if ".RDB" not in key)
    doublers = [f"{doubler}{i + 1}" for i in range(len(layers) - 4)]
    names = dict(zip(layers, ["conv_first", after, *doublers, full, "conv_last"], strict=True))
    result = {}
    for key, tensor in state.items():
        layer, _, kind = key.rpartition(".")
        inner = re.sub(r"model\.1\.sub\.(\d+)\.RDB(.*)\.0", rf"{blocks}.\1.{dense}\2", layer)
        result[f"{names.get(layer, inner)}.{kind}"] = tensor
    return result


def write_manifests() -> None:
    from comfy.taesd.taesd import Decoder, Encoder
    from spandrel.architectures.Compact import Compact
    from spandrel.architectures.ESRGAN import ESRGAN

    upscalers = {}
    for name, settings in UPSCALERS.items():
        state = ESRGAN(**{"num_filters": 8, "num_blocks": 1} | settings).state_dict()
        naming = name.partition("-")[0]
        upscalers[name] = seeded_file(
            renamed(state, naming) if naming in NEW_NAMES else state, (0.5, 0.5)
        )
    for name, scale in COMPACTS.items():
        network = Compact(num_feat=8, num_conv=2, upscale=scale)
        upscalers[name] = seeded_file(
            network.state_dict(prefix="module." * (scale - 2)), (0.3, 0.0)
        )
    manifest.save(
        "tiny-upscalers",
        {f"upscale_models/{name}.safetensors": file for name, file in upscalers.items()},
    )

    halves = {
        "decoder": seeded_file(Decoder().state_dict(), (0.8, 0.5)),
        "encoder": seeded_file(Encoder().state_dict(), (1.0, 0.0)),
    }
    manifest.save(
        "taesd", {f"vae_approx/taesd_{half}.safetensors": file for half, file in halves.items()}
    )
    manifest.save(
        "taesdxl", {f"vae_approx/taesdxl_{half}.safetensors": file for half, file in halves.items()}
    )

    (checkpoint,) = manifest.load("tiny-sd1").values()
    original = {
        key.removeprefix("first_stage_model."): row
        for key, row in checkpoint["tensors"].items()
        if key.startswith("first_stage_model.")
    }
    folder = manifest.load("tiny-diffusers")
    manifest.save(
        "tiny-vaes",
        {
            "vae/tiny-sd1.safetensors": {"metadata": {}, "tensors": original},
            "vae/tiny-diffusers.safetensors": next(
                file for path, file in folder.items() if "/vae/" in path and "tensors" in file
            ),
        },
    )


def coding(name: str, model: str) -> Case:
    def build(subject: str) -> Builder:
        b = Builder()
        vae = b.step("VAELoader", vae_name=name)
        b.check("VAEDecode", samples=b.source(latent(subject, 3, 2)), vae=vae)
        b.check("VAEEncode", pixels=b.source(image(subject, 27, 16, 2)), vae=vae)
        return b

    return build("fox").case(model, control=build("owl").prompt, tolerance=1e-4)


def tiling() -> Case:
    def build(overlap: int) -> Builder:
        b = Builder()
        vae = b.step("VAELoader", vae_name="tiny-sd1.safetensors")
        rest = {"vae": vae, "tile_size": 64, "temporal_size": 64, "temporal_overlap": 8}
        b.check("VAEDecodeTiled", samples=b.source(latent("fox", 11, 9)), overlap=overlap, **rest)
        b.check("VAEEncodeTiled", pixels=b.source(image("fox", 75, 50, 2)), overlap=8, **rest)
        return b

    return build(64).case("tiny-vaes", control=build(0).prompt, tolerance=1e-4)


def upscaling(name: str) -> Case:
    def build(subject: str) -> Builder:
        b = Builder()
        model = b.step("UpscaleModelLoader", model_name=f"{name}.safetensors")
        b.check(
            "ImageUpscaleWithModel", upscale_model=model, image=b.source(image(subject, 7, 2, 2))
        )
        return b

    return build("fox").case("tiny-upscalers", control=build("owl").prompt)


def upscaling_in_tiles() -> Case:
    b = Builder()
    model = b.step("UpscaleModelLoader", model_name="compact-2x.safetensors")
    large = b.step(
        "ImageUpscaleWithModel", upscale_model=model, image=b.source(image("fox", 530, 515))
    )
    b.check("ImageCrop", image=large, width=80, height=6, x=952, y=956)
    b.check("ImageCrop", image=large, width=6, height=80, x=1020, y=952)
    return b.case("tiny-upscalers")


def cases() -> dict[str, Case]:
    write_manifests()
    return {
        "vae": coding("tiny-sd1.safetensors", "tiny-vaes"),
        "vae-diffusers": coding("tiny-diffusers.safetensors", "tiny-vaes"),
        "taesd": coding("taesd", "taesd"),
        "taesdxl": coding("taesdxl", "taesdxl"),
        "vae-in-tiles": tiling(),
        "upscaler-in-tiles": upscaling_in_tiles(),
    } | {name: upscaling(name) for name in UPSCALERS | COMPACTS}


def stand_ins(models: Path) -> dict[str, NodeFunction]:
    def load_vae(vae_name: str) -> Any:
        from comfy.sd import VAE
        from nodes import VAELoader

        if not vae_name.endswith(".safetensors"):
            return VAELoader().load_vae(vae_name)
        # ComfyUI detects only the full width.
        config = architectures.comfy_vae_config(architectures.MODELS[Path(vae_name).stem])
        return (VAE(load_file(models / "vae" / vae_name), config={"params": config}),)

    return {"VAELoader": load_vae}


EXTRAS = ["nodes_upscale_model", "nodes_images"]

if __name__ == "__main__":
    node_cases.main("coder", cases, EXTRAS, stand_ins)
