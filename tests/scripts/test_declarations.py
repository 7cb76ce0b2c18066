"""The built catalogue against ComfyUI's declarations, the recorded cases and the manual."""

import json
import os
import subprocess
import sys
import unittest
from pathlib import Path
from typing import Any

from sandbox import SOURCE

GOLDEN = SOURCE / "tests/reference/golden"
# What ComfyUI has and Gesso lacks, by node and input: its editor's views, and options for video.
LACKING_INPUTS = {
    ("CreateVideo", "bit_depth"),
    ("ImageCompare", "compare_view"),
}
# Choices that Gesso refuses by name.
LACKING_CHOICES = {"dpm_adaptive"}
# These have a choice for each of ComfyUI's families, and Gesso has those of its own.
FAMILY_MENUS = {("CLIPLoader", "type"), ("DualCLIPLoader", "type")}

Input = dict[str, Any]


def comfyuis_declarations() -> dict[str, Any]:
    """ComfyUI 0.29's, with later ones in their place."""
    files = [GOLDEN / "declarations.json", *sorted((GOLDEN / "declarations").glob("*.json"))]
    return {case["id"]: case for file in files for case in json.loads(file.read_bytes())["cases"]}


def key_of(entry: Input) -> tuple[str, str]:
    return entry["name"], entry.get("shown_for", "")


@unittest.skipUnless("GESSO_NODES" in os.environ, "ctest names the built nodes.json in GESSO_NODES")
class DeclarationsTest(unittest.TestCase):
    def setUp(self) -> None:
        self.catalogue = Path(os.environ["GESSO_NODES"])
        self.nodes: dict[str, Any] = {
            node["id"]: node for node in json.loads(self.catalogue.read_bytes())["nodes"]
        }

    def check_input(self, node: str, mine: Input, wanted: Input) -> None:
        self.assertEqual(mine["type"], wanted["type"])
        if mine["kind"] in ("integer", "real", "boolean", "choice"):
            self.assertEqual(mine["default"], wanted.get("default", mine["default"]))
        if mine["kind"] == "choice" and (node, mine["name"]) not in FAMILY_MENUS:
            lacking = set(wanted.get("choices", [])) - set(mine["choices"])
            self.assertEqual(lacking - LACKING_CHOICES, set())
        if mine["kind"] in ("integer", "real"):
            # Some of its limits are only those of a 64-bit number.
            limits = mine | wanted
            self.assertLessEqual(mine["min"], max(limits["min"], -(2**31)))
            self.assertGreaterEqual(mine["max"], min(limits["max"], 2**31 - 1))

    def test_inputs_and_outputs_are_comfyuis(self) -> None:
        for name, theirs in comfyuis_declarations().items():
            with self.subTest(name):
                outputs = [output["type"] for output in self.nodes[name]["outputs"]]
                self.assertEqual(outputs, theirs["outputs"])
                ours = {key_of(entry): entry for entry in self.nodes[name]["inputs"]}
                wanted = {
                    key_of(entry): entry
                    for entry in theirs["inputs"]
                    if (name, entry["name"]) not in LACKING_INPUTS
                }
                self.assertEqual([key for key in wanted if key not in ours], [])
                for key, entry in wanted.items():
                    with self.subTest(name, input=key):
                        self.check_input(name, ours[key], entry)
                # A workflow has a node's values as a list, so ours must come after theirs.
                values = [key for key, entry in ours.items() if entry["kind"] != "socket"]
                their_values = [key for key in wanted if key in values]
                self.assertEqual(values[: len(their_values)], their_values)
                extras = [entry for key, entry in ours.items() if key not in wanted]
                for extra in extras:
                    self.assertTrue(extra.get("optional") or "growing_group" in extra, extra)

    def test_every_node_is_in_a_recorded_case(self) -> None:
        """So NodeParityTest checks its result and its dry run, and runs it on a tight budget."""
        covered = {
            node["class_type"]
            for file in (GOLDEN / "nodes").glob("*.json")
            for case in json.loads(file.read_bytes())["cases"]
            for node in case["prompt"].values()
        }
        # An output node has no wire to record; the tests of files and of merging run those.
        # Primitives and reroutes never reach the engine, and training is compared with PEFT.
        # No reference has StepCache, which has a suite of its own in tests/gpu.
        # LogicNodesTest has those that ComfyUI 0.29 lacks, or that give it no plain value.
        covered |= {"StartLoop", "EndLoop", "SaveText", "TruncateText"}
        missing = [
            name
            for name, node in self.nodes.items()
            if name not in covered | {"StepCache"}
            and node["outputs"]
            and not node["is_output"]
            and not node["category"].startswith(("utils", "training"))
        ]
        self.assertEqual(missing, [])

    def test_reference_is_current(self) -> None:
        script = SOURCE / "tools/node_reference.py"
        subprocess.run([sys.executable, script, self.catalogue, "--check"], check=True)
