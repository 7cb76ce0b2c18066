"""Tiny ControlNets, adapters and CLIP vision models: their manifests and their loaders.

ComfyUI's own loaders know only full sizes. These run its code with its detection replaced.
"""

import json
import re
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import torch
from safetensors.torch import load_file

import architectures
import manifest
from architectures import MODELS, Model
from make_manifests import Shapes, shapes_of, tensor_file

UNION_TYPES = 6
VISION = {
    "model_type": "clip_vision_model",
    "hidden_act": "quick_gelu",
    "hidden_size": 32,
    "intermediate_size": 64,
    "image_size": 28,
    "patch_size": 7,
    "num_channels": 3,
    "num_attention_heads": 4,
    "num_hidden_layers": 2,
    "projection_dim": architectures.TINY_CLIP_G.width,
}


@dataclass(frozen=True)
class ControlNet:
    model: Model
    prefix: str = ""
    diffusers: bool = False
    union: bool = False
    difference: bool = False


@dataclass(frozen=True)
class Adapter:
    channels: tuple[int, ...]
    inputs: int
    light: bool = False
    kernel: int = 1
    strided: bool = False
    diffusers: bool = False


SD1, SDXL = MODELS["tiny-sd1"], MODELS["tiny-sdxl"]
CONTROL_NETS = {
    "tiny-control-sd1": ControlNet(SD1, "control_model."),
    "tiny-control-sd1-difference": ControlNet(SD1, "control_model.", difference=True),
    "tiny-control-sd2_shuffle": ControlNet(MODELS["tiny-sd2"]),
    "tiny-control-sdxl-union": ControlNet(SDXL, diffusers=True, union=True),
    "tiny-control-sdxl-small": ControlNet(replace(SDXL, unet=replace(SDXL.unet, depths=(0, 0, 0)))),
    "control-sd15": ControlNet(MODELS["sd15"], "control_model."),
}
ADAPTERS = {
    "tiny-adapter": Adapter((64, 128, 128), 64),
    "tiny-adapter-strided": Adapter((64, 128, 128), 192, kernel=3, strided=True),
    "tiny-adapter-light": Adapter((64, 128, 128), 192, light=True),
    "tiny-adapter-xl": Adapter((32, 64, 128, 128), 768, diffusers=True),
}


def comfy_config(net: ControlNet) -> dict[str, Any]:
    return architectures.comfy_unet_config(net.model) | {"use_temporal_attention": False}


def comfy_control_net(full_size: Any, **config: Any) -> Any:
    """With a union's layers as wide as the model, where ComfyUI makes them 320."""
    from comfy.cldm import cldm
    from comfy.ops import disable_weight_init as layers

    network = full_size(**config)
    if types := config.get("union_controlnet_num_control_type"):
        width = config["model_channels"]
        network.task_embedding = torch.nn.Parameter(torch.empty(types, width))
        network.transformer_layes[0] = cldm.ResBlockUnionControlnet(width, 8, operations=layers)
        network.spatial_ch_projs = layers.Linear(width, width)
    return network


def control_net_shapes(net: ControlNet) -> Shapes:
    from comfy.cldm import cldm
    from diffusers import ControlNetModel

    config = comfy_config(net) | {"hint_channels": 3}
    del config["out_channels"]
    if net.union:
        config["union_controlnet_num_control_type"] = UNION_TYPES
    shapes = shapes_of(comfy_control_net(cldm.ControlNet, **config).state_dict(), net.prefix)
    if not net.diffusers:
        return shapes
    union = re.compile(r"task_embedding|transformer_layes|spatial_ch_projs|control_add_embedding")
    body = ControlNetModel.from_config(architectures.diffusers_unet_config(net.model))
    return shapes_of(body.state_dict()) | {
        key.replace("in_proj.", "in_proj_"): shape
        for key, shape in shapes.items()
        if union.match(key)
    }


def comfy_adapter(adapter: Adapter) -> Any:
    from comfy.t2i_adapter import adapter as networks

    channels = list(adapter.channels)
    if adapter.light:
        return networks.Adapter_light(channels, 2, adapter.inputs)
    xl = adapter.inputs == 768
    return networks.Adapter(channels, 2, adapter.inputs, adapter.kernel, True, adapter.strided, xl)


def adapter_shapes(adapter: Adapter) -> Shapes:
    from diffusers import T2IAdapter

    if adapter.diffusers:
        return shapes_of(
            T2IAdapter(3, list(adapter.channels), 2, 16, "full_adapter_xl").state_dict()
        )
    return shapes_of(comfy_adapter(adapter).state_dict())


def control_lora_shapes() -> Shapes:
    shapes: Shapes = {"lora_controlnet": [0]}
    for name, shape in control_net_shapes(ControlNet(SDXL)).items():
        if len(shape) == 1 or name.startswith(("input_hint", "zero_convs", "middle_block_out")):
            shapes[name] = shape
        else:
            layer = name.removesuffix(".weight")
            shapes[f"{layer}.down"] = [4, *shape[1:]]
            shapes[f"{layer}.up"] = [shape[0], 4, *[1] * (len(shape) - 2)]
    return shapes


def open_clip_vision_name(name: str) -> str:
    for old, new in {
        "embeddings.class_embedding": "class_embedding",
        "embeddings.patch_embedding": "conv1",
        "embeddings.position_embedding.weight": "positional_embedding",
        "pre_layrnorm": "ln_pre",
        "post_layernorm": "ln_post",
        "encoder.layers": "transformer.resblocks",
        "layer_norm": "ln_",
        "self_attn.q_proj.": "attn.in_proj_",
        "self_attn": "attn",
        "fc1": "c_fc",
        "fc2": "c_proj",
        "vision_model": "visual",
    }.items():
        name = name.replace(old, new)
    return name


def vision_shapes(*, open_clip: bool) -> Shapes:
    from transformers import CLIPVisionConfig, CLIPVisionModelWithProjection

    shapes = shapes_of(CLIPVisionModelWithProjection(CLIPVisionConfig(**VISION)).state_dict())
    if not open_clip:
        return shapes
    renamed = {"visual.proj": shapes.pop("visual_projection.weight")[::-1]}
    for name, (rows, *rest) in shapes.items():
        if not re.search("[kv]_proj", name):
            renamed[open_clip_vision_name(name)] = [rows * (3 if "q_proj" in name else 1), *rest]
    return renamed


def write_manifests() -> None:
    def save(folder: str, name: str, file: dict[str, Any]) -> None:
        manifest.save(name, {f"{folder}/{name}.safetensors": file})

    with torch.device("meta"):
        for name, net in CONTROL_NETS.items():
            file = tensor_file(control_net_shapes(net), net.model.dtype, net.model.metadata)
            if net.difference:
                file["tensors"]["difference"] = ["F32", [], 0.0, 1.0]
            save("controlnet", name, file)
        save("controlnet", "tiny-control-lora", tensor_file(control_lora_shapes(), "F32", {}))
        for name, adapter in ADAPTERS.items():
            save("controlnet", name, tensor_file(adapter_shapes(adapter), "F32", {}))
        for name, open_clip in (("tiny-vision", False), ("tiny-vision-open-clip", True)):
            shapes = vision_shapes(open_clip=open_clip)
            save("clip_vision", name, tensor_file(shapes, "F32", {"gesso.clip_heads": "4"}))


def load_control(models: Path, control_net_name: str, model: Any = None) -> Any:
    from comfy import controlnet, model_detection
    from comfy.cldm import cldm
    from comfy.t2i_adapter import adapter as networks

    name = control_net_name.removesuffix(".safetensors")
    patches: list[tuple[Any, str, Any]] = []
    if name in ADAPTERS:
        network = comfy_adapter(ADAPTERS[name])
        patches = [(networks, kind, lambda **_: network) for kind in ("Adapter", "Adapter_light")]
    elif name in CONTROL_NETS:
        config = comfy_config(CONTROL_NETS[name])
        detected = mock.Mock(unet_config=config, supported_inference_dtypes=[torch.float32])
        patches = [
            (model_detection, "unet_config_from_diffusers_unet", lambda *_: config),
            (model_detection, "model_config_from_unet", lambda *_: detected),
            (cldm, "ControlNet", partial(comfy_control_net, cldm.ControlNet)),
        ]
    with ExitStack() as stack:
        for module, attribute, replacement in patches:
            stack.enter_context(mock.patch.object(module, attribute, replacement))
        return (controlnet.load_controlnet(str(models / "controlnet" / control_net_name), model),)


def load_vision(models: Path, clip_name: str) -> Any:
    from comfy import clip_vision

    config = models / "vision.json"
    config.write_text(json.dumps(VISION))
    model = clip_vision.ClipVisionModel(config)
    state = load_file(models / "clip_vision" / clip_name)
    model.model.load_state_dict(clip_vision.convert_to_transformers(state, "visual."))
    return (model,)


def stand_ins(models: Path) -> dict[str, Callable[..., Any]]:
    return {
        "ControlNetLoader": partial(load_control, models),
        "DiffControlNetLoader": partial(load_control, models),
        "CLIPVisionLoader": partial(load_vision, models),
    }
