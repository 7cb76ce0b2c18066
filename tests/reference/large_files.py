"""Describes a large model's files for a manifest, from the reference's own modules."""

import functools
import itertools
import json
import math
from collections.abc import Iterator
from typing import Any

import gguf

import stored_types
from manifest import Files
from weight_policy import scale_and_offset

Shapes = dict[str, list[int]]
File = dict[str, Any]


def shapes_of(module: Any, prefix: str = "") -> Shapes:
    return {prefix + name: list(tensor.shape) for name, tensor in module.state_dict().items()}


def file_of(shapes: Shapes, dtype: str = "F32", **settings: Any) -> File:
    """`settings` are what shapes cannot tell."""
    return {
        "metadata": {f"gesso.{key}": str(value) for key, value in settings.items()},
        "tensors": {
            name: [dtype, shape, *scale_and_offset(name, shape)]
            for name, shape in sorted(shapes.items())
        },
    }


def is_matrix(name: str, shape: list[int]) -> bool:
    return len(shape) == 2 and name.endswith(".weight")


def scaled_file(shapes: Shapes, dtype: str = "F8_E4M3", scale_name: str = "scale_weight") -> File:
    """Each linear layer in fp8 over its whole range, with a scale of its own."""
    file = file_of(shapes, "BF16")
    rows = file["tensors"]
    for name, shape in shapes.items():
        if is_matrix(name, shape) and not any(
            word in name for word in ("shared.", "embed_", "_bias")
        ):
            scale = rows[name][2] / 256
            rows[name] = [dtype, shape, 256.0, 0.0]
            rows[name.removesuffix("weight") + scale_name] = ["F32", [], scale / 4, scale]
    if scale_name == "scale_weight":
        rows["scaled_fp8"] = [dtype, [0], 0.0, 0.0]
    return file


def gguf_file(shapes: Shapes, architecture: str, dtypes: list[str], **metadata: str) -> File:
    """The matrices take the types in turn."""
    file = file_of(shapes)
    turns: Iterator[str] = itertools.cycle(dtypes)
    for name, row in file["tensors"].items():
        if not is_matrix(name, row[1]) or math.prod(row[1]) % 256 != 0:
            continue
        row[0] = next(turns)
        if row[0] in stored_types.HALVES:
            row[2:] = stored_types.halves_for(row[0], row[2] / math.sqrt(3))
    return {
        "metadata": {"general.architecture": architecture} | metadata,
        "blocks": {dtype: stored_types.block_facts(dtype) for dtype in ["F32", *dtypes]},
        "tensors": file["tensors"],
    }


@functools.cache
def _name_map(architecture: str) -> Any:
    kind = gguf.MODEL_ARCH.LLAMA if architecture == "llama" else gguf.MODEL_ARCH.T5ENCODER
    return gguf.get_tensor_name_map(kind, 32)


def gguf_name(name: str, architecture: str) -> str:
    """llama.cpp's name for one of transformers'."""
    tied = name.replace("encoder.embed_tokens", "shared")
    return _name_map(architecture).get_name(tied, try_suffixes=[".weight"])


def config_of(module: Any) -> dict[str, Any]:
    if hasattr(module, "to_json_string"):
        return json.loads(module.to_json_string())
    return json.loads(module.config.to_json_string())


def component_files(folder: str, module: Any, dtype: str, shards: int) -> Files:
    """As save_pretrained lays them out."""
    stem = "diffusion_pytorch_model" if hasattr(module, "to_json_string") else "model"
    shapes = shapes_of(module)
    shapes.pop("encoder.embed_tokens.weight", None)  # T5 ties it to shared.weight.
    files: Files = {f"{folder}/config.json": {"json": config_of(module)}}
    if shards == 1:
        return files | {f"{folder}/{stem}.safetensors": file_of(shapes, dtype)}
    places = {
        name: f"{stem}-{i * shards // len(shapes) + 1:05}-of-{shards:05}.safetensors"
        for i, name in enumerate(shapes)
    }
    for shard in sorted(set(places.values())):
        own = {name: shapes[name] for name in shapes if places[name] == shard}
        files[f"{folder}/{shard}"] = file_of(own, dtype)
    index = {"metadata": {}, "weight_map": places}
    return files | {f"{folder}/{stem}.safetensors.index.json": {"json": index}}


def folder_files(name: str, pipeline: str, scheduler: Any, dtype: str, **modules: Any) -> Files:
    root = f"diffusers/{name}"
    files: Files = {
        f"{root}/model_index.json": {"json": {"_class_name": pipeline}},
        f"{root}/scheduler/scheduler_config.json": {"json": config_of(scheduler)},
    }
    for component, module in modules.items():
        is_large = component == "transformer" or type(module).__name__.startswith(("T5", "Llama"))
        files |= component_files(f"{root}/{component}", module, dtype, 2 if is_large else 1)
    return files
