"""Writes docs/nodes.md from the nodes' declarations, or with --check says whether it is current."""

import argparse
import json
import re
import sys
from collections import Counter
from pathlib import Path
from typing import Any

PAGE = Path(__file__).resolve().parent.parent / "docs/nodes.md"
INTRODUCTION = """# Nodes

`tools/node_reference.py` writes this page from the nodes' declarations, and `gesso nodes TYPE`
prints one. A node that ComfyUI also has takes its type, its inputs and its defaults. Reroutes,
notes and primitives are under [Graphs](graphs.md).
"""

Declaration = dict[str, Any]


def plain(text: str) -> str:
    return re.sub(r"([\\|*_<\[`])", r"\\\1", text)


def number(value: float) -> str:
    return str(int(value)) if value == int(value) else str(value)


def type_of(socket: Declaration) -> str:
    kind = "Any type" if socket["type"] == "*" else plain(socket["type"].replace(",", ", "))
    return f"{kind}, as a list" if socket.get("is_list") else kind


def takes(socket: Declaration) -> str:
    match socket["kind"]:
        case "socket":
            return type_of(socket) + (", optional" if socket.get("optional") else "")
        case "integer" | "real":
            return f"{number(socket['min'])} to {number(socket['max'])} {socket.get('unit', '')}"
        case "choice":
            return plain(", ".join(socket["choices"]))
        case "model":
            return f"A name in `{socket['folder']}`"
        case "image":
            return "A name in the inputs folder"
    return {"seed": "A seed", "boolean": "true, false", "text": "Text"}[socket["kind"]]


def default(socket: Declaration) -> str:
    value = socket.get("default", "")
    return plain(value) if isinstance(value, str) else json.dumps(value)


def section(node: Declaration) -> list[str]:
    lines = [f"### {node['id']}", "", f"**{plain(node['title'])}.** {plain(node['summary'])}", ""]
    lines += ["| | Takes or gives | Default | |", "|---|---|---|---|"]
    seen: Counter[str] = Counter()
    for socket in node["inputs"]:
        group = socket.get("growing_group", socket["name"])
        seen[group] += 1
        # The first two of a growing input stand for all.
        if "growing_group" in socket and seen[group] > 2:
            continue
        condition = f"In the mode {socket['shown_for']}. " if "shown_for" in socket else ""
        tooltip = plain(condition + socket["tooltip"])
        cells = [f"`{socket['name']}`", takes(socket), default(socket), tooltip]
        lines.append(f"| {' | '.join(cell.strip() for cell in cells)} |")
    for socket in node["outputs"]:
        kind = type_of(socket)
        lines.append(f"| → `{socket['name']}` | {kind} | | {plain(socket['tooltip'])} |")
    return [*lines, ""]


def page(nodes: list[Declaration]) -> str:
    categories: dict[str, list[Declaration]] = {}
    for node in sorted(nodes, key=lambda node: (node["category"], node["id"].lower())):
        categories.setdefault(node["category"], []).append(node)
    lines = [INTRODUCTION, "| Category | Nodes |", "|---|---|"]
    for category, members in categories.items():
        links = ", ".join(f"[{node['id']}](#{node['id'].lower()})" for node in members)
        lines.append(f"| {category} | {links} |")
    lines.append("")
    for category, members in categories.items():
        lines += [f"## {category}", ""]
        for node in members:
            lines += section(node)
    return "\n".join(lines)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("catalogue", type=Path, help="build/cpu/share/gesso/nodes.json")
    parser.add_argument("--check", action="store_true")
    options = parser.parse_args()
    text = page(json.loads(options.catalogue.read_text(encoding="utf-8"))["nodes"])
    if not options.check:
        PAGE.write_text(text, encoding="utf-8")
    elif PAGE.read_text(encoding="utf-8") != text:
        print(f"docs/nodes.md is out of date. Run: python3 {sys.argv[0]} {options.catalogue}")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
