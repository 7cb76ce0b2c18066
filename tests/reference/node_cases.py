"""Runs small graphs through ComfyUI's own nodes, and records their wires in golden/nodes.

A script describes its cases and calls `main`. NodeParityTest runs every case that it finds there.
"""

import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch

import comfy_models
import comfyui
import golden
import manifest
import seeded
from workflow import Prompt, Recorder, node

Wire = tuple[str, int]
NodeFunction = Callable[..., Any]


@dataclass
class Case:
    prompt: Prompt
    wires: list[Wire]
    models: list[str] = field(default_factory=list)  # Manifests.
    control: Prompt | None = None  # Must give something else on the first wire.
    tolerance: float = 1e-4


def image(name: str, width: int, height: int, batch: int = 1) -> dict[str, Any]:
    return node("SeededImage", name=name, width=width, height=height, batch=batch)


def mask(name: str, width: int, height: int, batch: int = 1) -> dict[str, Any]:
    return node("SeededMask", name=name, width=width, height=height, batch=batch)


def latent(name: str, width: int, height: int, batch: int = 1) -> dict[str, Any]:
    """Its size is in latent cells."""
    return node("SeededLatent", name=name, width=width, height=height, batch=batch)


def _values(name: str, shape: list[int], scale: float, offset: float) -> torch.Tensor:
    return torch.from_numpy(seeded.tensor(name, "F32", shape, scale, offset))


SOURCES: dict[str, NodeFunction] = {
    "SeededImage": lambda name, width, height, batch: (
        _values(name, [batch, height, width, 3], 0.5, 0.5),
    ),
    "SeededMask": lambda name, width, height, batch: (
        _values(name, [batch, height, width], 0.5, 0.5),
    ),
    "SeededLatent": lambda name, width, height, batch: (
        {"samples": _values(name, [batch, 4, height, width], 4, 0)},
    ),
}


class Runner:
    """`stand_ins` replace nodes by type, for loaders that cannot detect a tiny model."""

    def __init__(self, models: Path, extras: Iterable[str], stand_ins: dict[str, NodeFunction]):
        import folder_paths
        from nodes import NODE_CLASS_MAPPINGS

        self.models = models
        self.written: set[str] = set()
        for kind in folder_paths.folder_names_and_paths:
            folder_paths.add_model_folder_path(kind, str(models / kind), is_default=True)
        folder_paths.set_input_directory(str(golden.FOLDER / "images"))
        self.classes = dict(NODE_CLASS_MAPPINGS)
        for name in extras:
            self.classes |= comfyui.extra_nodes(name)
        self.functions = SOURCES | {"CheckpointLoaderSimple": self.checkpoint} | stand_ins

    def checkpoint(self, ckpt_name: str) -> Any:
        return comfy_models.load(ckpt_name.removesuffix(".safetensors"), self.models)

    def call(self, node_type: str, inputs: dict[str, Any]) -> Any:
        if node_type in self.functions:
            return self.functions[node_type](**inputs)
        node_class = self.classes[node_type]
        if hasattr(node_class, "define_schema"):
            result = node_class.execute(**inputs)
        else:
            result = getattr(node_class(), node_class.FUNCTION)(**inputs)
        return result["result"] if isinstance(result, dict) else getattr(result, "result", result)

    def run(self, case: Case, prompt: Prompt) -> list[Any]:
        for name in set(case.models) - self.written:
            manifest.materialise(name, self.models)
            self.written.add(name)
        outputs: dict[str, Any] = {}

        def evaluate(node_id: str) -> Any:
            if node_id not in outputs:
                inputs = {
                    name: evaluate(value[0])[value[1]] if isinstance(value, list) else value
                    for name, value in prompt[node_id]["inputs"].items()
                }
                outputs[node_id] = self.call(prompt[node_id]["class_type"], inputs)
            return outputs[node_id]

        return [chief_value(evaluate(node_id)[output]) for node_id, output in case.wires]


def chief_value(carried: Any) -> Any:
    """A latent's samples, the first prompt's hidden state, or else what the wire carries."""
    if isinstance(carried, dict):
        samples = carried["samples"]
        # In Gesso's latents, the batch is each video's frames in turn.
        return samples.movedim(2, 1).flatten(0, 1) if samples.ndim == 5 else samples
    return carried[0][0] if isinstance(carried, list) else getattr(carried, "image_embeds", carried)


def record(name: str, cases: dict[str, Case], runner: Runner) -> None:
    recorder = Recorder()
    for title, case in cases.items():
        wires: list[dict[str, Any]] = []
        results = runner.run(case, case.prompt)
        for (node_id, output), result in zip(case.wires, results, strict=True):
            wires.append({"node": node_id, "output": output})
            if isinstance(result, torch.Tensor):
                wires[-1]["tensor"] = recorder.keep(f"{title}.{node_id}.{output}", result.float())
            else:
                wires[-1]["value"] = result
        if case.control:
            control = runner.run(case, case.control)[0]
            golden.require_distinct(title, control, results[0])
            wires[0]["control"] = recorder.keep(f"{title}.control", control.float())
        recorder.cases.append(
            {
                "name": title,
                "models": case.models,
                "prompt": case.prompt,
                "wires": wires,
                "tolerance": case.tolerance,
            }
        )
    recorder.save(f"nodes/{name}")


@torch.inference_mode()
def main(
    name: str,
    cases: Callable[[], dict[str, Case]],
    extras: Iterable[str] = (),
    stand_ins: Callable[[Path], dict[str, NodeFunction]] = lambda _models: {},
    version: str = comfyui.LATER_VERSION,
) -> None:
    """`extras` are the modules of comfy_extras that the cases need, such as nodes_mask."""
    parser = comfyui.argument_parser(f"Writes golden/nodes/{name}.*", version)
    comfyui.activate(parser.parse_args().comfyui, version=version)
    with tempfile.TemporaryDirectory() as folder:
        record(name, cases(), Runner(Path(folder), extras, stand_ins(Path(folder))))
