"""Writes golden/nodes/layout.*: boxes through ComfyUI, and FLUX 3's tables of them."""

import json
import tempfile
from pathlib import Path
from typing import Any

import comfyui
import node_cases
from case_builder import Builder, Link
from node_cases import Case, image

BOXES: list[dict[str, Any]] = [
    {"x": 512, "y": 288, "width": 224, "height": 225, "metadata": {"desc": 'a "gold" ring'}},
    {"x": 1400, "y": 700.5, "width": -333, "height": 90},
    {
        "x": 17, "y": 3, "width": 99, "height": 47,
        "metadata": {"type": "text", "text": "OPEN", "desc": "", "palette": ["#ff00aa", ""] * 6},
    },
]  # fmt: skip
ELEMENTS = [{"type": "text", "bbox": [900, 20, 100, 333], "text": "Hi", "desc": "a sign"}]


def create(**inputs: Any) -> Any:
    """In a prompt, a list that is no link is wrapped."""
    from comfy_extras.nodes_bounding_boxes import CreateBoundingBoxes

    own = {k: v["__value__"] if isinstance(v, dict) else v for k, v in inputs.items()}
    return CreateBoundingBoxes.execute(**own).result


def layout_prompt(prompt: str, element: list[dict[str, Any]]) -> tuple[str]:
    """Stands in for Flux3LayoutPrompt, which is later than this ComfyUI."""
    table = []
    for number, each in enumerate(element, 1):
        words = [each["desc"], f'"{each["text"]}"' if each.get("text") else ""]
        table.append({"id": f"obj_{number}", "bbox": each["bbox"], "desc": " ".join(words).strip()})
    return (f"{prompt.rstrip()} {json.dumps(table, ensure_ascii=False)}" if table else prompt,)


def cases() -> dict[str, Case]:
    g = Builder()

    def boxes(drawn: list[Any], last: list[Any], **links: Link) -> Link:
        lists = {"editor_state": {"__value__": drawn}, "last_incoming": {"__value__": last}}
        made = g.step("CreateBoundingBoxes", width=1360, height=752, **lists, **links)
        for output in (1, 2):
            g.check("PreviewAny", source=[made[0], output])
        g.check("Flux3LayoutPrompt", prompt="Put <obj_1> by the 猫. \n", element=[made[0], 2])
        return made

    first = boxes(BOXES, [])
    boxes([], [], bboxes=[first[0], 2])
    boxes(BOXES[:1], [], bboxes=g.step("PrimitiveString", value=json.dumps(ELEMENTS)))
    # Its link brings what it did before, so the drawn box counts.
    boxes(BOXES[:1], BOXES[1:2], bboxes=g.step("PrimitiveString", value=json.dumps([BOXES[1:2]])))
    # ComfyUI writes on boxes in a font that Gesso lacks, so only the ground is compared.
    blank = boxes([], [], background=g.source(image("ground", 24, 16, 2)))
    g.wires.append((blank[0], 0))
    return {"boxes": g.case()}


def main() -> None:
    parser = comfyui.argument_parser(__doc__, comfyui.LATER_VERSION)
    comfyui.activate(parser.parse_args().comfyui, version=comfyui.LATER_VERSION)
    stand_ins: dict[str, node_cases.NodeFunction] = {
        "CreateBoundingBoxes": create,
        "Flux3LayoutPrompt": layout_prompt,
    }
    with tempfile.TemporaryDirectory() as folder:
        runner = node_cases.Runner(
            Path(folder), ["nodes_preview_any", "nodes_primitive"], stand_ins
        )
        node_cases.record("layout", cases(), runner)


if __name__ == "__main__":
    main()
