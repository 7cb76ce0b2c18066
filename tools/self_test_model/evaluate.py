"""Measures how often a checkpoint draws what it is asked for, and saves a grid of samples."""

import argparse
from collections.abc import Sequence
from pathlib import Path

import torch
from PIL import Image
from torch import Tensor

from .captions import plain_caption, read_word_tokens, tokenize
from .checkpoint import read_checkpoint
from .judge import judge
from .networks import Networks
from .sampling import Settings, sample
from .shapes import SCENES, Scene

SETTINGS = (
    Settings("euler", "normal", 20, 3),
    Settings("euler", "normal", 12, 3),
    Settings("euler", "normal", 20, 1),
    Settings("euler", "normal", 20, 7),
    Settings("euler_ancestral", "normal", 20, 3),
    Settings("dpmpp_2m", "karras", 12, 3),
)
CLEAN_OVERLAP = 0.9
GRID_COLUMNS = 8


def _draw(
    networks: Networks, word_tokens: dict[str, int], scenes: Sequence[Scene], settings: Settings
) -> Tensor:
    """Samples each scene with its place in the list as the seed."""
    positive = tokenize([plain_caption(scene) for scene in scenes], word_tokens)
    negative = tokenize([""] * len(scenes), word_tokens)
    return sample(networks, positive, negative, range(len(scenes)), settings)


def _scores(scenes: Sequence[Scene], pictures: Tensor) -> str:
    rows = []
    for wanted, picture in zip(scenes, pictures, strict=True):
        seen, overlap = judge(picture)
        parts = [a == b for a, b in zip(seen, wanted, strict=True)]
        rows.append([*parts, seen == wanted and overlap >= CLEAN_OVERLAP, overlap])
    names = (*Scene._fields, "all and clean", "mean overlap")
    means = torch.tensor(rows).mean(0).tolist()
    return ", ".join(f"{name} {mean:.1%}" for name, mean in zip(names, means, strict=True))


def _save_grid(pictures: Tensor, path: Path) -> None:
    rows = pictures.unflatten(0, (-1, GRID_COLUMNS)).permute(0, 3, 1, 4, 2)
    pixels = ((rows.flatten(2, 3).flatten(0, 1) + 1) * 127.5).byte()
    Image.fromarray(pixels.cpu().numpy()).save(path)


def main() -> None:
    """Runs the command line."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("--vocabulary", type=Path, required=True, help="CLIP's merges, .txt.gz")
    parser.add_argument("--grid", type=Path, help="PNG file for a sheet of samples")
    parser.add_argument("--pictures", type=int, default=2 * len(SCENES), help="for each setting")
    args = parser.parse_args()

    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    networks = read_checkpoint(args.checkpoint, device)
    word_tokens = read_word_tokens(args.vocabulary)
    # A stride coprime to the number of scenes visits them all, and varies even a short run.
    scenes = [SCENES[index * 55 % len(SCENES)] for index in range(args.pictures)]
    if args.grid:
        shown = [Scene("circle", "red", "blue")] * GRID_COLUMNS + scenes[: 4 * GRID_COLUMNS]
        shown = shown[: len(shown) // GRID_COLUMNS * GRID_COLUMNS]
        _save_grid(_draw(networks, word_tokens, shown, SETTINGS[0]), args.grid)
    for settings in SETTINGS:
        scores = _scores(scenes, _draw(networks, word_tokens, scenes, settings))
        print("{} {}, {} steps, cfg {}:".format(*settings), scores, flush=True)


if __name__ == "__main__":
    main()
