"""A1111's reading of a prompt, written apart from Gesso's, for CLIPTextEncode's `syntax`."""

import re
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file

Segment = tuple[str, float]
Token = tuple[Any, float]  # An id or an embedding's vector, and its weight.

START, END, COMMA = 49406, 49407, 267
BREAK: Segment = ("BREAK", -1)


def segments(prompt: str) -> list[Segment]:
    texts: list[str] = []
    weights: list[float] = []
    opened: dict[str, list[int]] = {"(": [], "[": []}

    def add(text: str, weight: float = 1) -> None:
        texts.append(text)
        weights.append(weight)

    def scale(start: int, factor: float) -> None:
        weights[start:] = [weight * factor for weight in weights[start:]]

    at = 0
    while at < len(prompt):
        first, rest = prompt[at], prompt[at + 1 :]
        stated = re.match(r"\s*([+-]?[\d.]+)\s*\)", rest) if first == ":" else None
        length = 1
        if first == "\\":
            length += rest[:1] in tuple("()[]\\")
            add(prompt[at + 1 : at + length])
        elif first in opened:
            opened[first].append(len(texts))
        elif stated and opened["("]:
            length += stated.end()
            scale(opened["("].pop(), float(stated[1]))
        elif first == ")" and opened["("]:
            scale(opened["("].pop(), 1.1)
        elif first == "]" and opened["["]:
            scale(opened["["].pop(), 1 / 1.1)
        elif first in ":)]":
            add(first)
        else:
            plain = re.split(r"[][():\\]", prompt[at:], maxsplit=1)[0]
            length = len(plain)
            for index, part in enumerate(re.split(r"\bBREAK\b", plain)):
                if index:
                    add(*BREAK)
                add(part)
        at += length
    for bracket, factor in (("(", 1.1), ("[", 1 / 1.1)):
        for start in opened[bracket]:
            scale(start, factor)

    merged: list[Segment] = []
    for text, weight in zip(texts, weights, strict=True):
        before = merged.pop()[0] if merged and merged[-1][1] == weight else ""
        merged.append((before + text, weight))
    return merged


def chunks(prompt: str, tokenize: Any, embeddings: dict[str, torch.Tensor]) -> list[list[Token]]:
    """Without their frames and padding."""
    names = sorted(((tokenize(name), name) for name in embeddings), key=lambda n: -len(n[0]))
    done: list[list[Token]] = []
    chunk: list[Token] = []
    for text, weight in segments(prompt):
        if (text, weight) == BREAK:
            done.append(chunk)
            chunk = []
            continue
        ids = tokenize(text)
        while ids:
            if len(chunk) == 75:
                commas = [i for i in range(55, 75) if isinstance(chunk[i][0], int)]
                commas = [i for i in commas if chunk[i][0] == COMMA]
                cut = commas[-1] + 1 if commas and ids[0] != COMMA else 75
                done.append(chunk[:cut])
                chunk = chunk[cut:]
            used, items = next(
                (
                    (len(each), list(embeddings[name]))
                    for each, name in names
                    if ids[: len(each)] == each
                ),
                (1, ids[:1]),
            )
            if len(chunk) + len(items) > 75:
                done.append(chunk)
                chunk = []
            chunk += [(item, weight) for item in items]
            ids = ids[used:]
    return [*done, chunk] if chunk or not done else done


def embeddings_for(folder: Path, widths: dict[str, int]) -> dict[str, dict[str, torch.Tensor]]:
    """By encoder and name, those that suit every encoder of the model."""
    usable: dict[str, dict[str, torch.Tensor]] = {key: {} for key in widths}
    for path in folder.rglob("*.safetensors"):
        file = load_file(path)
        parts = {key: file.get(key, next(iter(file.values()))) for key in widths}
        if all(parts[key].shape[-1] == width for key, width in widths.items()):
            for key, width in widths.items():
                usable[key][path.stem] = parts[key].reshape(-1, width)
    return usable


def encode(clip: Any, prompt: str, embeddings_folder: Path) -> list[Any]:
    """A conditioning, from ComfyUI's bare encoders. An empty prompt is taken to be negative."""
    model = clip.cond_stage_model
    model.reset_clip_options()
    towers = {key: getattr(model, key) for key in ("clip_l", "clip_g") if hasattr(model, key)}
    widths = {key: each.transformer.text_projection.in_features for key, each in towers.items()}
    embeddings = embeddings_for(embeddings_folder, widths)

    def tokenize(text: str) -> list[int]:
        return clip.tokenizer.clip_l.tokenizer(text, add_special_tokens=False)["input_ids"]

    hidden = []
    for key, tower in towers.items():
        outputs, pools = [], []
        for chunk in chunks(prompt, tokenize, embeddings[key]):
            padding = [(tower.special_tokens["pad"], 1.0)] * (75 - len(chunk))
            framed = [(START, 1.0), *chunk, (END, 1.0), *padding]
            output, pooled = tower([[item for item, _ in framed]])
            weighted = output * torch.tensor([weight for _, weight in framed]).view(1, 77, 1)
            outputs.append(weighted * (output.mean() / weighted.mean()))
            pools.append(pooled)
        hidden.append(torch.cat(outputs, dim=1))
    kept = 0.0 if not prompt and "clip_g" in towers else 1.0
    return [[torch.cat(hidden, dim=2) * kept, {"pooled_output": pools[0] * kept}]]
