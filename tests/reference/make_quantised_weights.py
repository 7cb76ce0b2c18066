"""Writes golden/coded*: matrices as their makers' quantisers store them and expand them again."""

import json
from typing import Any

import bitsandbytes.functional as bnb
import comfy_kitchen as kitchen
import torch
from comfy_kitchen.backends import eager
from comfy_kitchen.float_utils import from_blocked
from comfy_kitchen.tensor import QuantizedTensor
from safetensors.torch import save_file

import golden
import seeded

# A layer's tensors by what follows its name, and its values.
Layer = tuple[dict[str, torch.Tensor], torch.Tensor]
INT8, GROUPED = "TensorWiseINT8Layout", "AsymW4A8Int8Layout"
TALL = (144, 80)  # Its scales fill one tile and start another, in both directions.


def matrix(rows: int, columns: int) -> torch.Tensor:
    """Its sizes vary by row and by column, so that no scale can stand for another."""
    values = torch.randn(rows, columns) * 0.05
    return values * (torch.rand(rows, 1) + 0.2) * (torch.rand(1, columns) + 0.2)


def comfy(shape: tuple[int, int], layout: str, kind: str, **settings: Any) -> Layer:
    weight = QuantizedTensor.from_float(matrix(*shape), layout, **settings)
    tensors = weight.state_dict("weight")
    if kind == "mxfp8":
        tensors["weight_scale"] = tensors["weight_scale"].view(torch.uint8)
    described = ("convrot", "convrot_groupsize", "group_size")
    text = json.dumps(
        {"format": kind} | {key: settings[key] for key in described if key in settings}
    )
    tensors["comfy_quant"] = torch.tensor(list(text.encode()), dtype=torch.uint8)
    return tensors, weight.dequantize()


def rotated(shape: tuple[int, int], size: int) -> Layer:
    settings = {"per_channel": True, "convrot": True, "convrot_groupsize": size}
    return comfy(shape, INT8, "int8_tensorwise", **settings)


def grouped(bits: int, **settings: Any) -> Layer:
    kind = "w6a8_int8" if bits == 6 else "asym_w4a8_int8"
    return comfy((6, 512), GROUPED, kind, bits=bits, **settings)


def with_bias(layer: Layer) -> Layer:
    return layer[0] | {"bias": torch.zeros(len(layer[1]))}, layer[1]


def smoothed(layer: Layer) -> Layer:
    """ComfyUI multiplies the layer's inputs by these."""
    scales = (torch.rand(layer[1].shape[1]) + 0.5).bfloat16()
    return layer[0] | {"pre_quant_scale": scales}, layer[1] * scales.float()


def fp8_by_row(dtype: torch.dtype) -> Layer:
    values = matrix(6, 48)
    scales = values.abs().amax(1) / torch.finfo(dtype).max
    codes = (values / scales[:, None]).to(dtype)
    return {"weight": codes, "weight_scale": scales}, codes.float() * scales[:, None]


def model_opt() -> Layer:
    """The same numbers as ComfyUI's, with the low nibble first and the scales row by row."""
    values = matrix(16, 80)
    scale = values.abs().max() / (448 * 6)
    codes, blocks = eager.quantize_nvfp4(values, scale, hi_first=False)
    tensors = {
        "weight": codes,
        "weight_scale": from_blocked(blocks, 16, 5),
        "weight_scale_2": scale,
    }
    return tensors, eager.dequantize_nvfp4(codes, scale, blocks, torch.float32, hi_first=False)


def four_bits(shape: tuple[int, int], kind: str, **settings: Any) -> Layer:
    codes, state = bnb.quantize_4bit(matrix(*shape), quant_type=kind, **settings)
    beside = {f"weight.{role}": tensor for role, tensor in state.as_dict(packed=True).items()}
    return {"weight": codes} | beside, bnb.dequantize_4bit(codes, state)


def eight_bits() -> Layer:
    codes, sizes, _ = bnb.int8_vectorwise_quant(matrix(6, 48).half())
    tensors = {"weight": codes, "SCB": sizes, "weight_format": torch.tensor(0, dtype=torch.uint8)}
    return tensors, bnb.int8_vectorwise_dequant(codes, sizes)


def layers() -> dict[str, Layer]:
    return {
        "int8": comfy((6, 48), INT8, "int8_tensorwise"),
        "int8_by_row": comfy((6, 48), INT8, "int8_tensorwise", per_channel=True),
        "int8_odd": comfy((6, 21), INT8, "int8_tensorwise", per_channel=True),
        "convrot_4": rotated((6, 48), 4),
        "convrot_16": rotated((6, 304), 16),
        "convrot_64": rotated((6, 320), 64),
        "convrot_256": rotated((6, 512), 256),
        "convrot_1024": rotated((6, 1024), 1024),
        "w4a4": comfy((6, 512), "TensorCoreConvRotW4A4Layout", "convrot_w4a4"),
        "w3a8": grouped(3),
        "w4a8": grouped(4),
        "w4a8_uniform": grouped(4, codebook=False, group_size=32, scale_dtype=torch.float32),
        "w4a8_fine": grouped(4, group_size=8, convrot_groupsize=64),
        "w5a8": grouped(5),
        "w6a8": grouped(6),
        "fp8": comfy((6, 48), "TensorCoreFP8Layout", "float8_e4m3fn"),
        "fp8_e4m3_by_row": fp8_by_row(torch.float8_e4m3fn),
        "fp8_e5m2_by_row": fp8_by_row(torch.float8_e5m2),
        "mxfp8": comfy((160, 160), "TensorCoreMXFP8Layout", "mxfp8"),
        "nvfp4": comfy(TALL, "TensorCoreNVFP4Layout", "nvfp4"),
        "nvfp4_padded": with_bias(comfy((12, 32), "TensorCoreNVFP4Layout", "nvfp4")),
        "nvfp4_smoothed": smoothed(comfy((16, 32), "TensorCoreNVFP4Layout", "nvfp4")),
        "nvfp4_model_opt": model_opt(),
        "nf4": four_bits((6, 128), "nf4"),
        "nf4_nested": four_bits((144, 176), "nf4", compress_statistics=True),
        "nf4_ragged": four_bits((7, 22), "nf4"),
        "fp4": four_bits((6, 80), "fp4", blocksize=128),
        "llm_int8": eight_bits(),
    }


def main() -> None:
    torch.manual_seed(0)
    stored: dict[str, torch.Tensor] = {}
    expected: dict[str, torch.Tensor] = {}
    with kitchen.use_backend("eager"):
        for name, (tensors, values) in layers().items():
            stored |= {
                f"{name}.{role}": each.contiguous().clone() for role, each in tensors.items()
            }
            # Every value counts in a product, which is a fraction of their size.
            inputs = torch.from_numpy(seeded.tensor(name, "F32", [values.shape[1], 2], 1, 0))
            expected[f"{name}.product"] = (values.double() @ inputs.double()).float()
            expected[f"{name}.last_row"] = values[-1:].float()
    save_file(stored, golden.FOLDER / "coded.safetensors", {"quantization": "nvfp4"})
    golden.save_tensors("coded_values", expected)


if __name__ == "__main__":
    main()
