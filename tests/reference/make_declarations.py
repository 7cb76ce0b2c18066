"""Writes golden/declarations.json: how ComfyUI declares the nodes that Gesso has too."""

import importlib
import json
import re
from pathlib import Path
from typing import Any

import comfyui
import golden


def describe_input(name: str, declared: tuple[Any, ...]) -> dict[str, Any]:
    kind, options = declared[0], declared[1] if len(declared) > 1 else {}
    is_choice = not isinstance(kind, str) or kind == "COMBO"
    entry: dict[str, Any] = {"name": name, "type": "COMBO" if is_choice else str(kind)}
    choices = options.get("options", []) if isinstance(kind, str) else list(kind)
    if "default" in options or choices:
        entry["default"] = options["default"] if "default" in options else choices[0]
    return entry | {key: options[key] for key in ("min", "max") if key in options}


def describe(node_type: str, node_class: Any) -> dict[str, Any]:
    groups = node_class.INPUT_TYPES()
    inputs = groups.get("required", {}) | groups.get("optional", {})
    return {
        "id": node_type,
        "inputs": [describe_input(name, declared) for name, declared in inputs.items()],
        "outputs": [str(kind) for kind in node_class.RETURN_TYPES],
    }


def main() -> None:
    parser = comfyui.argument_parser(__doc__)
    parser.add_argument("catalogue", type=Path, help="Gesso's nodes.json")
    arguments = parser.parse_args()
    ours = {node["id"] for node in json.loads(arguments.catalogue.read_text())["nodes"]}
    comfyui.activate(arguments.comfyui)
    from nodes import NODE_CLASS_MAPPINGS

    classes = dict(NODE_CLASS_MAPPINGS)
    for file in sorted((arguments.comfyui / "comfy_extras").glob("nodes_*.py")):
        # Others need packages that the references do not.
        if ours & set(re.findall(r'(?:node_id=|^    )"(\w+)"', file.read_text(), re.MULTILINE)):
            classes |= comfyui.node_classes(importlib.import_module(f"comfy_extras.{file.stem}"))
    shared = sorted(ours & classes.keys())
    golden.save_cases("declarations", [describe(name, classes[name]) for name in shared])


if __name__ == "__main__":
    main()
