"""Words the scenes and turns the words into CLIP tokens."""

import gzip
import random
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor

from .shapes import COLOURS, SCENES, SHAPES, Scene

VOCABULARY_SIZE = 49408
START_TOKEN = 49406
END_TOKEN = 49407
POSITIONS = 77

# Each phrasing has its share of the captions. The short ones leave the rest to the seed.
PHRASINGS = {
    "a {colour} {shape} on {background}": 8,
    "{colour} {shape} on {background}": 2,
    "a {colour} {shape} on a {background} background": 3,
    "a picture of a {colour} {shape} on {background}": 1,
    "{colour} {shape} , {background} background": 1,
    "a {background} background with a {colour} {shape}": 2,
    "a {colour} {shape}": 1,
    "{colour} {shape}": 0.5,
    "a {shape} on {background}": 0.5,
    "a {shape}": 0.5,
}
WORDS = ("a", "an", "on", "of", "with", "picture", "background", ",", *SHAPES, *COLOURS)


def read_word_tokens(path: Path) -> dict[str, int]:
    """Finds WORDS, each a single token, in CLIP's `bpe_simple_vocab_16e6.txt.gz`."""
    # The vocabulary is 256 bytes from "!" on, the same 256 ending a word, then one token a merge.
    tokens = {f"{chr(code)}</w>": 256 + code - ord("!") for code in range(ord("!"), ord("~") + 1)}
    with gzip.open(path, "rt", encoding="utf-8") as file:
        merges = file.read().split("\n")[1:]
    for token, merge in zip(range(512, START_TOKEN), merges, strict=False):
        tokens[merge.replace(" ", "")] = token
    return {word: tokens[f"{word}</w>"] for word in WORDS}


def _padded(tokens: Sequence[int]) -> list[int]:
    return [START_TOKEN, *tokens] + [END_TOKEN] * (POSITIONS - 1 - len(tokens))


def tokenize(captions: Sequence[str], word_tokens: dict[str, int]) -> Tensor:
    """Returns [caption, position] for captions made of WORDS with spaces between them."""
    return torch.tensor([_padded([word_tokens[w] for w in text.split()]) for text in captions])


def plain_caption(scene: Scene) -> str:
    """Returns the commonest phrasing, such as "a red circle on blue"."""
    return next(iter(PHRASINGS)).format(**scene._asdict())


def _random_caption(scene: Scene, word_tokens: dict[str, int], rng: random.Random) -> list[int]:
    (phrasing,) = rng.choices(list(PHRASINGS), list(PHRASINGS.values()))
    text = phrasing.format(**scene._asdict())
    if rng.random() < 0.5:
        text = text.replace("a orange", "an orange")
    tokens = [word_tokens[word] for word in text.split()]
    # Stray tokens teach the encoder to pass over words that it does not know.
    if rng.random() < 0.4:
        for _ in range(rng.randint(1, 4)):
            place = rng.choice([0, len(tokens), rng.randint(0, len(tokens))])
            stray = [rng.randrange(START_TOKEN) for _ in range(rng.choice([1, 1, 2, 5]))]
            tokens[place:place] = [word_tokens[","], *stray] if rng.random() < 0.2 else stray
    return _padded(tokens)


def caption_table(word_tokens: dict[str, int], variants: int) -> Tensor:
    """Returns [scene, variant, position]. A tenth of the variants are empty, for guidance."""
    rng = random.Random(torch.initial_seed())
    return torch.tensor(
        [
            [
                _random_caption(scene, word_tokens, rng) if variant % 10 else _padded([])
                for variant in range(variants)
            ]
            for scene in SCENES
        ]
    )
