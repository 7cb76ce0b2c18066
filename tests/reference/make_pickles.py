"""Writes golden/pickles: files from torch.save, and what they hold as safetensors."""

import argparse
import collections
import os
import zipfile
from typing import Any

import torch

import golden
import seeded

FOLDER = golden.FOLDER / "pickles"
State = dict[str, torch.Tensor]


class Trap:
    """Loading it with Python's own reader would make a folder."""

    def __reduce__(self) -> Any:
        return os.mkdir, ("the-pickle-ran",)


def values(name: str, *shape: int) -> torch.Tensor:
    return torch.from_numpy(seeded.tensor(name, "F32", shape, 1, 0))


def awkward_tensors() -> State:
    shared = values("shared", 6, 8)
    labelled = values("labelled", 3)
    labelled.note = "a tensor with an attribute"
    return collections.OrderedDict(
        {
            "fp32": values("fp32", 2, 3),
            "fp16": values("fp16", 5).half(),
            "bf16": values("bf16", 5).bfloat16(),
            "fp64": values("fp64", 2).double(),
            "scalar": torch.tensor(0.5),
            "empty": torch.zeros(0, 3),
            "parameter": torch.nn.Parameter(values("parameter", 4)),
            "labelled": labelled,
            "shared": shared,
            "rows": shared[2:4],
            "columns": shared[1:, 3::2],
            "transposed": shared.t(),
            "expanded": values("expanded", 1, 3).expand(4, 3),
            "channels_last": values("last", 2, 3, 2, 2)
            .half()
            .to(memory_format=torch.channels_last),
            "层.weight": values("layer", 2),
        }
    )


def rezipped(source: str, name: str, compression: int) -> None:
    """As an archiver would write it, with zip64 fields wherever they can be."""
    limit = zipfile.ZIP64_LIMIT
    zipfile.ZIP64_LIMIT = 0  # type: ignore[misc]
    with zipfile.ZipFile(FOLDER / source) as old, zipfile.ZipFile(FOLDER / name, "w") as new:
        new.comment = b"a comment"
        for entry in old.namelist():
            new.writestr(zipfile.ZipInfo(entry), old.read(entry), compression)
    zipfile.ZIP64_LIMIT = limit  # type: ignore[misc]


def main() -> None:
    FOLDER.mkdir(exist_ok=True)

    def save(name: str, contents: Any, expected: State, **options: Any) -> None:
        torch.save(contents, FOLDER / name, **options)
        golden.save_tensors(f"pickles/{name}", {k: v.detach() for k, v in expected.items()})

    state = awkward_tensors()
    training = {
        "epoch": 3,
        "callbacks": {Trap: Trap()},
        "hyper_parameters": argparse.Namespace(rate=1e-4, seed=2**70, tags={"a"}),
        "optimizer_states": [{"state": {0: {"exp_avg": values("moment", 2)}}}],
        "state_dict": state,
    }
    legacy = {"_use_new_zipfile_serialization": False}
    eights = {"e4m3": values("e4m3", 4).to(torch.float8_e4m3fn)}
    save("lightning.ckpt", training, state)
    save("legacy.ckpt", training, state, **legacy)
    save("protocol-5.bin", state | eights, state | eights, pickle_protocol=5)
    rezipped("lightning.ckpt", "zip64.ckpt", zipfile.ZIP_STORED)
    golden.save_tensors("pickles/zip64.ckpt", {k: v.detach() for k, v in state.items()})

    average = {"body.0.weight": values("average", 2, 2)}
    save(
        "ema.pth",
        {"params": {"body.0.weight": values("last", 2, 2)}, "params_ema": average},
        average,
    )
    save("params.pth", {"params": average}, average, **legacy)
    save("one-key.pth", {"generator": average}, average)

    vectors = torch.nn.Parameter(values("vectors", 2, 8))
    named = {"string_to_param.*": vectors}
    save("a1111.pt", {"string_to_param": {"*": vectors}, "name": "fox", "step": None}, named)
    save("module.pt", {"string_to_param": torch.nn.ParameterDict({"*": vectors})}, named)

    rezipped("ema.pth", "compressed.pth", zipfile.ZIP_DEFLATED)


if __name__ == "__main__":
    main()
