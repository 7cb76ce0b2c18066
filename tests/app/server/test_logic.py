import json
from pathlib import Path
from typing import Any

from served import ServerTest, node

DECLARATIONS = Path(__file__).parents[2] / "reference/golden/logic_declarations.json"
# Gesso's savers name their files after it.
OWN_DEFAULTS = {"filename_prefix"}


class LogicTest(ServerTest):
    def assert_inputs_match(self, ours: Any, theirs: Any) -> None:
        """Gesso may take more than ComfyUI: other choices, a wider range, fewer links."""
        mine = ours["required"] | ours.get("optional", {})
        wanted = theirs["required"] | theirs.get("optional", {})
        self.assertEqual([name for name in mine if name in wanted], list(wanted))
        self.assertLessEqual(set(ours["required"]), set(wanted))
        for name, (kind, options) in wanted.items():
            with self.subTest(name):
                self.assert_input_matches(name, mine[name], kind, options)

    def assert_input_matches(self, name: str, ours: Any, kind: str, wanted: Any) -> None:
        mine = ours[1]
        if isinstance(ours[0], list):
            self.assertEqual(
                [each for each in ours[0] if each in wanted["options"]], wanted["options"]
            )
            self.assertEqual(mine["default"], wanted.get("default", wanted["options"][0]))
            return
        self.assertEqual(ours[0], kind)
        for key in ("lazy", "multiline", "forceInput"):
            self.assertEqual(mine.get(key, False), wanted.get(key, False), key)
        if "default" in wanted and name not in OWN_DEFAULTS:
            self.assertEqual(mine["default"], wanted["default"])
        if "min" in wanted:
            self.assertLessEqual(mine["min"], wanted["min"])
            self.assertGreaterEqual(mine["max"], wanted["max"])
        for key in ("template_id", "allowed_types", "prefix", "names"):
            self.assertEqual(mine.get("template", {}).get(key), wanted.get("template", {}).get(key))
        if kind == "COMFY_AUTOGROW_V3":
            self.assertLessEqual(mine["template"]["min"], wanted["template"]["min"])
            self.assert_inputs_match(mine["template"]["input"], wanted["template"]["input"])

    def test_each_choice_of_a_menu_has_its_own_inputs(self) -> None:
        saver = self.server.ask("/object_info/SaveImageAdvanced")[1]["SaveImageAdvanced"]
        kind, menu = saver["input"]["required"]["format"]
        self.assertEqual(kind, "COMFY_DYNAMICCOMBO_V3")
        inputs = {option["key"]: option["inputs"]["required"] for option in menu["options"]}
        self.assertEqual(inputs["png"]["bit_depth"][0], ["8-bit", "16-bit"])
        self.assertEqual(inputs["exr"]["bit_depth"][1]["default"], "16-bit float")
        animated = inputs["avif"]["save_mode"][1]["options"][1]
        self.assertEqual(list(animated["inputs"]["required"]), ["fps", "loop_count"])

    def test_the_nodes_are_declared_as_in_comfyui(self) -> None:
        nodes = self.server.ask("/object_info")[1]
        for theirs in json.loads(DECLARATIONS.read_bytes())["cases"]:
            ours = nodes[theirs["id"]]
            with self.subTest(theirs["id"]):
                self.assertEqual(ours["output_is_list"], list(map(bool, theirs["output_is_list"])))
                for key in ("output", "output_matchtypes", "is_input_list"):
                    self.assertEqual(ours.get(key), theirs[key], key)
                self.assert_inputs_match(ours["input"], theirs["input"])

    def test_a_loops_mode_is_a_dynamic_combo(self) -> None:
        start = self.server.ask("/object_info/StartLoop")[1]["StartLoop"]
        self.assertEqual(start["input_order"]["required"], ["mode"])
        kind, menu = start["input"]["required"]["mode"]
        self.assertEqual(kind, "COMFY_DYNAMICCOMBO_V3")
        self.assertEqual(
            {option["key"]: list(option["inputs"]["required"]) for option in menu["options"]},
            {
                "simple": ["num_iterations"],
                "For": ["start_iteration_index", "max_iteration", "step"],
                "List": ["list"],
            },
        )

    def test_a_list_gives_a_text_for_each_item(self) -> None:
        graph = {
            "1": node("CreateList", **{"inputs.input0": 3, "inputs.input1": 0.5}),
            "2": node("ComfyMathExpression", expression="a * 2", **{"values.a": ["1", 0]}),
            "3": node("PreviewAny", source=["2", 0]),
            "4": node("SaveText", text=["3", 0], filename_prefix="doubled", format="md"),
        }
        listener = self.listener("lists")
        prompt_id = self.server.submit(graph, "lists")
        listener.until_the_end_of(prompt_id)
        outputs = self.server.entry(prompt_id)["outputs"]
        self.assertEqual(outputs["3"]["text"], ["6.0", "1.0"])
        names = [file["filename"] for file in outputs["4"]["files"]]
        self.assertEqual(names, ["doubled_00001.md", "doubled_00002.md"])
