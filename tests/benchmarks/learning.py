"""Teaches the self-test model a shape that it has never seen: a circle with a bar across it.

Prints the loss on pictures that it was not shown, before and after, and writes what it draws: a row
of the data, a row before and a row after. Exits 1 unless the loss falls by a tenth.
"""

import argparse
import csv
import json
import random
import statistics
import subprocess
import sys
import tempfile
from itertools import permutations
from pathlib import Path

from PIL import Image, ImageDraw

ROOT = Path(__file__).parents[2]
SIDE = 256
COLOURS = {"red": "#d93025", "blue": "#1a5fd6", "yellow": "#f7d117", "green": "#1e9e4a"}
HELD_OUT = [("red", "blue"), ("yellow", "green"), ("blue", "yellow"), ("green", "red")]


def draw_signs(folder: Path, pairs: list[tuple[str, str]], each: int) -> None:
    folder.mkdir()
    generator = random.Random(each)
    for index, (disc, ground) in enumerate(pairs * each):
        radius = generator.randint(70, 96)
        x, y = (generator.randint(radius + 8, SIDE - radius - 8) for _ in range(2))
        image = Image.new("RGB", (SIDE, SIDE), COLOURS[ground])
        box = (x - radius, y - radius, x + radius, y + radius)
        pen = ImageDraw.Draw(image)
        pen.ellipse(box, fill=COLOURS[disc])
        pen.rectangle((x - radius, y - radius // 4, x + radius, y + radius // 4), fill="white")
        image.save(folder / f"{index:02}.png")
        (folder / f"{index:02}.txt").write_text(f"a {disc} circle on {ground}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--picture", type=Path, default=ROOT / "docs/images/learning.png")
    parser.add_argument("--steps", type=int, default=600)
    parser.add_argument("--gesso", type=Path, default=ROOT / "build/cpu/bin/gesso")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        draw_signs(work / "train", [p for p in permutations(COLOURS, 2) if p not in HELD_OUT], 4)
        draw_signs(work / "held", HELD_OUT, 3)

        def gesso(*words: str | Path) -> list[str]:
            places = [f"--models={work}/models", f"--out={work}/models/loras", "--json"]
            outputs: list[str] = json.loads(
                subprocess.check_output([arguments.gesso, *words, *places])
            )["outputs"]
            return outputs

        (work / "models/loras").mkdir(parents=True)
        model = ["--model", "gesso-self-test.safetensors", f"--size={SIDE}"]
        settings = [f"--steps={arguments.steps}", "--learning-rate=2e-3", "--set=schedule=cosine"]
        gesso("train", "lora", *model, "--data", work / "train", *settings)

        # At a learning rate of 0, training only measures the loss.
        graph = json.loads((ROOT / "resources/workflows/train-lora.gesso.json").read_text())
        nodes = graph["nodes"]
        nodes["1"]["inputs"]["ckpt_name"] = "gesso-self-test.safetensors"
        nodes["2"]["inputs"] |= {"dataset_folder": "held", "size": SIDE}
        lora = {"model": {"node": "1", "output": 0}, "lora_name": "lora_00001/lora.safetensors"}
        nodes["lora"] = {"type": "LoraLoaderModelOnly", "inputs": lora}
        nodes["3"]["inputs"] |= {"model": {"node": "lora", "output": 0}, "sample_prompt": ""}
        nodes["3"]["inputs"] |= {"learning_rate": 0.0, "steps": 96}
        nodes["5"]["inputs"]["text"] = ""
        nodes["6"]["inputs"] |= {"width": SIDE, "height": SIDE}
        nodes["7"]["inputs"] |= {"steps": 12, "cfg": 2.0}
        (work / "graph.json").write_text(json.dumps(graph))

        rows, losses = [sorted((work / "train").glob("*.png"))[:8:2]], []
        for strength in (0, 1):
            rows.append([])
            for seed, (disc, ground) in enumerate(HELD_OUT):
                values = [
                    f"strength_model={strength}",
                    f"seed={seed}",
                    f"prompt=a {disc} circle on {ground}",
                ]
                sets = (f"--set={value}" for value in values)
                *_, log, picture = gesso("render", work / "graph.json", "--inputs", work, *sets)
                rows[-1].append(Path(picture))
            with Path(log).open(newline="") as file:
                losses.append(statistics.mean(float(row["loss"]) for row in csv.DictReader(file)))
        sheet = Image.new("RGB", (4 * 132 - 4, 3 * 132 - 4), "white")
        for top, row in enumerate(rows):
            for left, path in enumerate(row):
                sheet.paste(Image.open(path).resize((128, 128)), (132 * left, 132 * top))
        sheet.save(arguments.picture)
    print(f"Held-out loss: {losses[0]:.4f} before, {losses[1]:.4f} after")
    return int(losses[1] > 0.9 * losses[0])


if __name__ == "__main__":
    sys.exit(main())
