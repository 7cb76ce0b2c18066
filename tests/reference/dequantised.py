"""Reads a safetensors file in fp32. Quantised layers are expanded by their makers' own code."""

import json
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open

State = dict[str, torch.Tensor]


def _comfy_weight(state: State, layer: str, description: dict[str, Any]) -> torch.Tensor:
    """Takes the layer's scales out of `state`."""
    import comfy_kitchen as kitchen
    from comfy_kitchen.backends import eager

    def take(role: str) -> Any:
        return state.pop(f"{layer}.{role}", None)

    codes, scale, kind = state[f"{layer}.weight"], take("weight_scale"), description["format"]
    rotation = description.get("convrot_groupsize", 256)
    take("input_scale")
    if kind == "nvfp4":
        blocks = scale.view(torch.float8_e4m3fn)
        return eager.dequantize_nvfp4(codes, take("weight_scale_2"), blocks, torch.float32)
    if kind == "mxfp8":
        return eager.dequantize_mxfp8(codes, scale.view(torch.float8_e8m0fnu), torch.float32)
    if kind == "convrot_w4a4":
        return eager.dequantize_convrot_w4a4_weight(codes, scale, rotation)
    if kind in ("asym_w4a8_int8", "w6a8_int8"):
        return eager.dequantize_w4a8_int8_weight(
            codes, take("weight_s_rel"), take("weight_s_channel"), take("weight_codebook"),
            group_size=description.get("group_size", 16), convrot_groupsize=rotation,
            output_dtype=torch.float32,
        )  # fmt: skip
    if kind == "int8_tensorwise":
        layout = kitchen.tensor.TensorWiseINT8Layout
        settings = {"convrot": description.get("convrot", False), "convrot_groupsize": rotation}
        return layout.dequantize(
            codes, layout.Params(scale, torch.float32, tuple(codes.shape), **settings)
        )
    return eager.dequantize_per_tensor_fp8(codes, scale, torch.float32)


def _bitsandbytes_weight(state: State, name: str) -> torch.Tensor:
    from bitsandbytes.functional import QuantState, dequantize_4bit

    beside = {key: state.pop(key) for key in list(state) if key.startswith(f"{name}.")}
    scales = QuantState.from_dict(beside, torch.device("cpu"))
    scales.dtype = torch.float32
    return dequantize_4bit(state[name], scales)


def read(path: Path) -> State:
    with safe_open(path, "pt") as file:
        state: State = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        metadata = file.metadata() or {}
    layers = json.loads(metadata.get("_quantization_metadata", "{}")).get("layers", {})
    state.pop("scaled_fp8", None)
    for name in list(state):
        layer, _, role = name.rpartition(".")
        if role == "comfy_quant":
            layers[layer] = json.loads(state.pop(name).numpy().tobytes())
        elif role.startswith("bitsandbytes__"):
            weight = layer.removesuffix(".quant_state")
            state[weight] = _bitsandbytes_weight(state, weight)
    for layer, description in layers.items():
        state[f"{layer}.weight"] = _comfy_weight(state, layer, description)
    state = {name: tensor.float() for name, tensor in state.items()}
    for name in list(state):
        layer, _, role = name.rpartition(".")
        if role in ("scale_weight", "weight_scale", "pre_quant_scale"):
            state[f"{layer}.weight"] *= state.pop(name)
    return state
