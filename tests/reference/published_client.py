"""Runs a published ComfyUI client, unchanged, against `gesso serve` on loopback.

Its pictures must be those of `gesso render`.
"""

import argparse
import io
import json
import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from comfy_api_simplified import ComfyApiWrapper, ComfyWorkflowWrapper
from PIL import Image, ImageOps

HELLO = Path(__file__).resolve().parents[2] / "resources/workflows/hello.gesso.json"
TOKEN = "a-token-for-this-check"


def require_same(name: str, png: bytes, expected: Image.Image) -> None:
    if not np.array_equal(np.asarray(Image.open(io.BytesIO(png))), np.asarray(expected)):
        raise SystemExit(f"{name}: the picture differs")
    print(f"{name}: the same pixels")


def use(api: ComfyApiWrapper, rendered: Path) -> None:
    workflow = ComfyWorkflowWrapper("api.json")
    workflow.set_node_param("KSampler", "seed", 2**64 - 1)
    (png,) = api.queue_and_wait_images(workflow, "Save Image").values()
    require_same("Text to image", png, Image.open(rendered))

    name = api.upload_image(str(rendered), subfolder="sent")
    kinds = {"1": "LoadImage", "2": "ImageFlip", "3": "PreviewImage"}
    inputs = {
        "1": {"image": f"{name['subfolder']}/{name['name']}"},
        "2": {"image": ["1", 0], "flip_method": "x-axis: vertically"},
        "3": {"images": ["2", 0]},
    }
    flipping = {
        key: {"class_type": kind, "inputs": inputs[key], "_meta": {"title": kind}}
        for key, kind in kinds.items()
    }
    (png,) = api.queue_and_wait_images(ComfyWorkflowWrapper(flipping), "PreviewImage").values()
    require_same("An upload, flipped", png, ImageOps.flip(Image.open(rendered)))
    print(len(api.get_object_info()), "node types;", api.get_queue(), api.get_embeddings())
    print(api.get_system_stats()["devices"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gesso", type=Path, required=True, metavar="PROGRAM")
    gesso = parser.parse_args().gesso.resolve()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ |= {"GESSO_HOME": f"{folder}/home", "GESSO_TOKEN": TOKEN, "no_proxy": "*"}
        subprocess.run([gesso, "convert", HELLO, "api.json", "--to", "comfy-api"], check=True)
        report = subprocess.check_output(
            [gesso, "render", HELLO, "--set", f"seed={2**64 - 1}", "--json"]
        )
        with subprocess.Popen(
            [gesso, "serve", "--port", "0"], stdout=subprocess.PIPE, text=True
        ) as server:
            try:
                assert server.stdout
                api = ComfyApiWrapper(server.stdout.readline().strip(), "anyone", TOKEN)
                use(api, Path(json.loads(report)["outputs"][0]))
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
