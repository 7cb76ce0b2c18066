"""Writes golden files, and checks that their controls can fail."""

import json
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file

FOLDER = Path(__file__).parent / "golden"
# A hundred times the parity tolerance, so that a control cannot pass by rounding.
CONTROL_MARGIN = 1e-2


def relative_error(actual: torch.Tensor, expected: torch.Tensor) -> float:
    return float((actual - expected).abs().max() / expected.abs().max())


def require_distinct(label: str, control: torch.Tensor, output: torch.Tensor) -> None:
    error = relative_error(control, output)
    print(f"{label}: deviation {output.std():.3g}, control differs by {error:.3g}", flush=True)
    if not error > CONTROL_MARGIN:
        raise ValueError(f"{label}: the control differs by only {error:.3g}. Change the weights.")


def save_tensors(name: str, tensors: dict[str, torch.Tensor]) -> None:
    # Copies, because safetensors refuses tensors that share memory.
    copies = {key: value.contiguous().clone() for key, value in tensors.items()}
    save_file(copies, FOLDER / f"{name}.safetensors")


def save_cases(name: str, cases: list[dict[str, Any]]) -> None:
    """One case a line, in ASCII."""
    rows = ",\n".join(json.dumps(case, separators=(",", ":"), allow_nan=False) for case in cases)
    (FOLDER / f"{name}.json").write_text(f'{{"cases": [\n{rows}\n]}}\n')
