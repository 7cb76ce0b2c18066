"""Seeded tensors in the types that NumPy lacks, and the files that hold them."""

import functools
import json
import math
from pathlib import Path
from typing import Any

import gguf
import numpy as np
import torch
from numpy.typing import NDArray

import seeded

TORCH_TYPES = {
    "BF16": torch.bfloat16,
    "F8_E4M3": torch.float8_e4m3fn,
    "F8_E5M2": torch.float8_e5m2,
}
# Where a block has its fp16 scale, and its fp16 minimum if it has one.
HALVES = {
    "Q4_0": [0],
    "Q4_1": [0, 2],
    "Q5_0": [0],
    "Q5_1": [0, 2],
    "Q8_0": [0],
    "Q2_K": [80, 82],
    "Q3_K": [108],
    "Q4_K": [0, 2],
    "Q5_K": [0, 2],
    "Q6_K": [208],
}


def block_facts(dtype: str) -> dict[str, Any]:
    """What the C++ tests need to write a tensor of this type."""
    kind = gguf.GGMLQuantizationType[dtype]
    elements, size = gguf.GGML_QUANT_SIZES[kind]
    return {"type": int(kind), "elements": elements, "bytes": size, "halves": HALVES.get(dtype, [])}


def stored_bytes(
    name: str, dtype: str, shape: list[int], scale: Any, offset: float = 0
) -> NDArray[np.uint8]:
    """A GGUF tensor is seeded bytes, with `scale` and `offset` as each block's halves.

    A text, or a list of fp32 numbers, in place of `scale` is the tensor itself.
    """
    if isinstance(scale, str):
        return np.frombuffer(scale.encode(), np.uint8)
    if isinstance(scale, list):
        return np.array(scale, np.float32).view(np.uint8)
    if dtype in ("I8", "U8"):
        numbers = seeded.tensor(name, "F32", [math.prod(shape)], scale, offset)
        return numbers.astype(np.int32).astype(np.uint8)
    if dtype in HALVES:
        facts = block_facts(dtype)
        count = math.prod(shape) // facts["elements"]
        blocks = seeded.tensor(name, "F32", [count, facts["bytes"]], 128, 128).astype(np.uint8)
        for place, value in zip(facts["halves"], (scale, offset), strict=False):
            blocks[:, place : place + 2] = np.array([value], np.float16).view(np.uint8)
        return blocks.reshape(-1)
    if dtype not in TORCH_TYPES:
        return seeded.tensor(name, dtype, shape, scale, offset).reshape(-1).view(np.uint8)
    values = torch.from_numpy(seeded.tensor(name, "F32", [math.prod(shape)], scale, offset))
    return values.to(TORCH_TYPES[dtype]).view(torch.uint8).numpy()


@functools.cache
def halves_for(dtype: str, deviation: float) -> tuple[float, float]:
    """The halves that give seeded blocks this deviation, about a mean near 0."""

    def sample(scale: float, offset: float) -> NDArray[Any]:
        data = stored_bytes("sample", dtype, [1 << 16], scale, offset)
        return gguf.dequantize(data, gguf.GGMLQuantizationType[dtype])

    ratio = -sample(1, 0).mean() / sample(0, 1).mean() if len(HALVES[dtype]) > 1 else 0
    scale = deviation / sample(1, ratio).std()
    return float(np.float16(scale)), float(np.float16(scale * ratio))


def write_safetensors(path: Path, file: dict[str, Any]) -> None:
    """A tensor at a time, since a model may be larger than memory."""
    header: dict[str, Any] = {"__metadata__": file["metadata"] | {"format": "pt"}}
    end = 0
    sizes = {row[0]: stored_bytes("", row[0], [1], 0).size for row in file["tensors"].values()}
    # The widest types come first, so that every tensor is aligned.
    rows = sorted(file["tensors"].items(), key=lambda item: -sizes[item[1][0]])
    for name, (dtype, shape, *_) in rows:
        start, end = end, end + math.prod(shape) * sizes[dtype]
        header[name] = {"dtype": dtype, "shape": shape, "data_offsets": [start, end]}
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    with path.open("wb") as out:
        out.write(len(text).to_bytes(8, "little") + text)
        for name, row in rows:
            out.write(stored_bytes(name, *row).data)


def write_gguf(path: Path, file: dict[str, Any], tokens: list[str] | None = None) -> None:
    metadata = dict(file["metadata"])
    writer = gguf.GGUFWriter(path, metadata.pop("general.architecture"))
    for key, text in metadata.items():
        writer.add_string(key, text)
    if tokens:
        writer.add_tokenizer_model("gpt2")
        writer.add_token_list(tokens)
    for name, row in file["tensors"].items():
        dtype, shape = row[:2]
        data = stored_bytes(name, *row)
        block = block_facts(dtype)["elements"]
        if shape[-1] % block != 0:  # As ComfyUI-GGUF converts it.
            writer.add_array(f"comfy.gguf.orig_shape.{name}", shape)
            shape = [math.prod(shape) // 256, 256]
        kind = gguf.GGMLQuantizationType[dtype]
        writer.add_tensor(name, data.reshape([*shape[:-1], -1]), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def read_gguf(path: Path) -> dict[str, torch.Tensor]:
    reader = gguf.GGUFReader(path)
    state = {}
    for tensor in reader.tensors:
        values = torch.tensor(gguf.dequantize(tensor.data, tensor.tensor_type)).float()
        original = reader.get_field(f"comfy.gguf.orig_shape.{tensor.name}")
        state[tensor.name] = values.reshape(original.contents()) if original else values
    return state
