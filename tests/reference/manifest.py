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
        head = json.dumps({key: file[key] for key in file if key != "tensors"})[:-1]
        rows = ",\n".join(f'"{key}": {json.dumps(row)}' for key, row in file["tensors"].items())
        entries.append(f'"{path}": {head}, "tensors": {{\n{rows}\n}}}}')
    (FOLDER / f"{name}.json").write_text('{"files": {\n' + ",\n".join(entries) + "\n}}\n")


def materialise(name: str, models: Path) -> None:
    write_files(load(name), models)


def write_files(files: Files, models: Path) -> None:
    for relative, file in files.items():
        path = models / relative
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(path.name + ".partial")
        if "json" in file:
            partial.write_text(json.dumps(file["json"], indent=2) + "\n")
        elif "blocks" in file or any(
            row[0] not in seeded.DTYPES for row in file["tensors"].values()
        ):
            import stored_types  # Only these need PyTorch.

            is_gguf = "blocks" in file
            (stored_types.write_gguf if is_gguf else stored_types.write_safetensors)(partial, file)
        else:
            tensors = {key: seeded.tensor(key, *row) for key, row in file["tensors"].items()}
            save_file(tensors, partial, file["metadata"] or None)
        partial.replace(path)
