"""Reads, writes and materialises manifests: a model's files, with no tensor data."""

import json
from pathlib import Path
from typing import Any

from safetensors.numpy import save_file

import seeded

FOLDER = Path(__file__).parent / "manifests"

# By path under a models folder: {"json": config} or {"metadata": strings, "tensors": entries}.
Files = dict[str, dict[str, Any]]


def names() -> list[str]:
    return sorted(path.stem for path in FOLDER.glob("*.json"))


def load(name: str) -> Files:
    return json.loads((FOLDER / f"{name}.json").read_text())["files"]


def save(name: str, files: Files) -> None:
    """One tensor a line, so that a change reads as a diff."""
    entries = []
    for path, file in files.items():
        if "json" in file:
            entries.append(f'"{path}": {json.dumps(file)}')
            continue
        metadata = json.dumps(file["metadata"])
        rows = ",\n".join(f'"{key}": {json.dumps(row)}' for key, row in file["tensors"].items())
        entries.append(f'"{path}": {{"metadata": {metadata}, "tensors": {{\n{rows}\n}}}}')
    (FOLDER / f"{name}.json").write_text('{"files": {\n' + ",\n".join(entries) + "\n}}\n")


def materialise(name: str, models: Path) -> None:
    for relative, file in load(name).items():
        path = models / relative
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(path.name + ".partial")
        if "json" in file:
            partial.write_text(json.dumps(file["json"], indent=2) + "\n")
        else:
            tensors = {key: seeded.tensor(key, *row) for key, row in file["tensors"].items()}
            save_file(tensors, partial, file["metadata"] or None)
        partial.replace(path)
