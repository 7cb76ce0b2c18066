"""Writes golden/declarations.json: how ComfyUI declares the nodes that Gesso has too.

The files in golden/declarations have the same form, for the nodes that are later or have changed.
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import comfyui
import golden

Entry = dict[str, Any]


def describe_input(name: str, declared: tuple[Any, ...]) -> Iterator[Entry]:
    """A menu comes with the inputs of its choices, and a growing input as its first socket."""
    kind, options = declared[0], declared[1] if len(declared) > 1 else {}
    if kind == "COMFY_AUTOGROW_V3":
        pattern = options["template"]
        first = pattern["names"][0] if "names" in pattern else pattern["prefix"] + "0"
        for entry in describe_inputs(pattern["input"]):
            yield entry | {"name": f"{name}.{first}"}
        return
    if kind == "COMFY_DYNAMICCOMBO_V3":
        yield from describe_input(name, ([option["key"] for option in options["options"]],))
        for option in options["options"]:
            for entry in describe_inputs(option["inputs"], f"{name}."):
                yield {"shown_for": option["key"]} | entry
        return
    if kind == "COMFY_MATCHTYPE_V3":
        kind = options["template"]["allowed_types"]
    is_choice = not isinstance(kind, str) or kind == "COMBO"
    entry = {"name": name, "type": "COMBO" if is_choice else str(kind)}
    choices = options.get("options", []) if isinstance(kind, str) else list(kind)
    if "default" in options or choices:
        entry["default"] = options["default"] if "default" in options else choices[0]
    if choices:
        entry["choices"] = choices
    yield entry | {key: options[key] for key in ("min", "max") if key in options}


def describe_inputs(groups: dict[str, Any], prefix: str = "") -> Iterator[Entry]:
    for name, declared in (groups.get("required", {}) | groups.get("optional", {})).items():
        yield from describe_input(prefix + name, declared)


def describe(node_type: str, node_class: Any) -> Entry:
    outputs = [str(kind).replace("COMFY_MATCHTYPE_V3", "*") for kind in node_class.RETURN_TYPES]
    inputs = list(describe_inputs(node_class.INPUT_TYPES()))
    return {"id": node_type, "inputs": inputs, "outputs": outputs}


def main() -> None:
    parser = comfyui.argument_parser(__doc__, comfyui.LATER_VERSION)
    parser.add_argument("catalogue", type=Path, help="Gesso's nodes.json")
    arguments = parser.parse_args()
    ours = {node["id"] for node in json.loads(arguments.catalogue.read_text())["nodes"]}
    comfyui.activate(arguments.comfyui, version=comfyui.LATER_VERSION)
    from nodes import NODE_CLASS_MAPPINGS

    classes = dict(NODE_CLASS_MAPPINGS)
    node_id = re.compile(r"""(?:node_id ?= ?|NodeId = |^    )["']([\w ]+)["']""", re.MULTILINE)
    for file in sorted((arguments.comfyui / "comfy_extras").glob("nodes_*.py")):
        # Others need packages that the references do not.
        if ours & set(node_id.findall(file.read_text())):
            classes |= comfyui.extra_nodes(file.stem)
    shared = sorted(ours & classes.keys())
    golden.save_cases("declarations", [describe(name, classes[name]) for name in shared])


if __name__ == "__main__":
    main()
