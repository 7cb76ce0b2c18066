"""Turns a manifest's file into its quantised forms, laid out as ComfyUI and bitsandbytes save them.

The codes are seeded like any tensor, and the scales give them the deviation of the weight that they
replace. So a quantised file is another model of the same sizes, not a rounded copy.
"""

import json
import math
import re
from collections.abc import Callable
from functools import partial
from typing import Any

File = dict[str, Any]
# A layer's tensors by what follows its name, and its description as `comfy_quant`.
Layer = dict[str, Any]
Form = Callable[[int, int, float], Layer | None]

TABLES = r"embed_tokens|shared\.weight|token_embedding"
NEVER = r"pos(ition(al)?)?_embed|relative_attention_bias|^(vae|first_stage_model)\."
BYTES = [128.0, 128.0]  # The scale and offset that give every byte.
INT8_DEVIATION = 127 / math.sqrt(3)
FP8_DEVIATION = 256 / math.sqrt(3)


def _scales(dtype: str, shape: list[int], middle: float) -> list[Any]:
    return [dtype, shape, float(f"{middle / 4:.4g}"), float(f"{middle:.4g}")]


def _rotation(columns: int) -> int | None:
    """Published files rotate 256 columns at a time, or fewer where that does not divide them."""
    return next((size for size in (256, 64, 16) if columns % size == 0), None)


def _tiled(rows: int, blocks: int) -> list[int]:
    return [-(-rows // 128) * 128, -(-blocks // 4) * 4]


def _fp8(rows: int, columns: int, deviation: float) -> Layer:
    return {
        "weight": ["F8_E4M3", [rows, columns], 256.0, 0.0],
        "weight_scale": _scales("F32", [], deviation / FP8_DEVIATION),
        "input_scale": _scales("F32", [], 0.02),
        "comfy_quant": {"format": "float8_e4m3fn"},
    }


def _int8(rows: int, columns: int, deviation: float, *, by_row: bool) -> Layer:
    return {
        "weight": ["I8", [rows, columns], 127.0, 0.0],
        "weight_scale": _scales("F32", [rows, 1] if by_row else [], deviation / INT8_DEVIATION),
        "comfy_quant": {"format": "int8_tensorwise"},
    }


def _int8_convrot(rows: int, columns: int, deviation: float) -> Layer:
    layer = _int8(rows, columns, deviation, by_row=True)
    if size := _rotation(columns):
        layer["comfy_quant"] |= {"convrot": True, "convrot_groupsize": size}
    return layer


def _w4a4(rows: int, columns: int, deviation: float) -> Layer | None:
    if columns % 64 != 0:
        return None
    return {
        "weight": ["I8", [rows, columns // 2], 127.0, 0.0],
        "weight_scale": _scales("F32", [rows], deviation / 4.6),
        "comfy_quant": {"format": "convrot_w4a4", "convrot_groupsize": _rotation(columns)},
    }


def _grouped(rows: int, columns: int, deviation: float, *, bits: int) -> Layer | None:
    if columns % (16 if bits == 4 else 32) != 0:
        return None
    # The largest level times the largest group's scale stays within int8.
    group_scale, level_deviation = (96.0, 0.57) if bits == 4 else (3.0, 18.5)
    layer: Layer = {
        "weight": ["I8", [rows, columns * bits // 8], 127.0, 0.0],
        "weight_s_rel": _scales("F8_E4M3", [rows, columns // 16], group_scale),
        "weight_s_channel": _scales("F32", [rows], deviation / group_scale / level_deviation),
        "comfy_quant": {
            "format": "asym_w4a8_int8" if bits == 4 else "w6a8_int8",
            "group_size": 16,
            "convrot_groupsize": _rotation(columns),
        },
    }
    if bits == 4:
        levels = [round(math.copysign(abs(i / 15) ** 1.2, i), 2) for i in range(-15, 16, 2)]
        layer["weight_codebook"] = ["F32", [16], levels]
    return layer


def _mxfp8(rows: int, columns: int, deviation: float) -> Layer | None:
    if rows % 32 != 0 or columns % 32 != 0:
        return None
    power = 127.5 + math.log2(deviation / FP8_DEVIATION)
    return {
        "weight": ["F8_E4M3", [rows, columns], 256.0, 0.0],
        "weight_scale": ["U8", _tiled(rows, columns // 32), 1.0, float(round(power))],
        "comfy_quant": {"format": "mxfp8"},
    }


def _nvfp4(rows: int, columns: int, deviation: float) -> Layer | None:
    if rows % 16 != 0 or columns % 16 != 0:
        return None
    return {
        "weight": ["U8", [rows, columns // 2], *BYTES],
        "weight_scale": _scales("F8_E4M3", _tiled(rows, columns // 16), 256.0),
        "weight_scale_2": _scales("F32", [], deviation / 256 / 2.93),
        "input_scale": _scales("F32", [], 0.02),
        "comfy_quant": {"format": "nvfp4"},
    }


def _bitsandbytes(
    rows: int, columns: int, deviation: float, *, kind: str, nested: bool
) -> Layer | None:
    from bitsandbytes.functional import get_4bit_type

    if columns % 2 != 0:
        return None
    levels = get_4bit_type(kind, device="cpu")
    largest = float(f"{deviation / levels.square().mean().sqrt().item():.4g}")
    blocks = -(-rows * columns // 64)
    state = {"quant_type": kind, "blocksize": 64, "dtype": "float32", "shape": [rows, columns]}
    layer: Layer = {
        "weight": ["U8", [rows * columns // 2, 1], *BYTES],
        "weight.absmax": _scales("F32", [blocks], largest),
        "weight.quant_map": ["F32", [16], [float(f"{level:.9g}") for level in levels.tolist()]],
    }
    if nested:
        state |= {"nested_blocksize": 256, "nested_dtype": "float32", "nested_offset": largest}
        layer["weight.absmax"] = ["U8", [blocks], *BYTES]
        layer["weight.nested_absmax"] = _scales("F32", [-(-blocks // 256)], largest / 4)
        layer["weight.nested_quant_map"] = ["F32", [256], 1.0, 0.0]
    return layer | {f"weight.quant_state.bitsandbytes__{kind}": state}


FORMS: dict[str, Form] = {
    "int8_convrot": _int8_convrot,
    "int8_rowwise": partial(_int8, by_row=True),
    "int8": partial(_int8, by_row=False),
    "fp8": _fp8,
    "mxfp8": _mxfp8,
    "nvfp4": _nvfp4,
    "w4a8": partial(_grouped, bits=4),
    "w6a8": partial(_grouped, bits=6),
    "w4a4": _w4a4,
    "nf4": partial(_bitsandbytes, kind="nf4", nested=False),
    "nf4_nested": partial(_bitsandbytes, kind="nf4", nested=True),
    "fp4": partial(_bitsandbytes, kind="fp4", nested=False),
}


def quantised(
    file: File, form: str, *, only: str = "", tables: str = "", in_metadata: bool = False
) -> File:
    """`file` with its linear layers in one of FORMS, where their sizes allow.

    `only` is a pattern for the weights to take. Embedding tables take the form `tables`, if one is
    given. `in_metadata` describes the layers in the header, not in a tensor beside each. A second
    call leaves the layers of the first as they are, which gives a mixed file.
    """
    tensors: dict[str, Any] = {}
    metadata = dict(file["metadata"])
    described = json.loads(metadata.get("_quantization_metadata", "{}")).get("layers", {})
    for name, row in file["tensors"].items():
        own = tables if re.search(TABLES, name) else form if re.search(only, name) else ""
        is_linear = name.endswith(".weight") and len(row[1]) == 2 and not re.search(NEVER, name)
        is_wanted = own and is_linear and row[0] in ("F32", "F16", "BF16")
        layer = FORMS[own](row[1][0], row[1][1], row[2] / math.sqrt(3)) if is_wanted else None
        if layer is None:
            tensors[name] = row
            continue
        prefix = name.removesuffix(".weight")
        if in_metadata and "comfy_quant" in layer:
            described[prefix] = layer.pop("comfy_quant")
        for role, value in layer.items():
            text = json.dumps(value)
            tensors[f"{prefix}.{role}"] = (
                ["U8", [len(text)], text] if isinstance(value, dict) else value
            )
    if described:
        whole = {"format_version": "1.0", "layers": described}
        metadata["_quantization_metadata"] = json.dumps(whole)
    return file | {"metadata": metadata, "tensors": dict(sorted(tensors.items()))}
